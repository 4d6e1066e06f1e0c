"""A presentation's slides, each with its speaker notes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

import anydoc

from samovar.documents.content import Block, Heading, Position
from samovar.documents.limits import NO_TEXT, Refusal
from samovar.documents.notation import bracketed, comment, private_symbols, symbol_font, symbols
from samovar.documents.office import drawings
from samovar.documents.office.converted import NEW_SLIDE, Converted, marked
from samovar.documents.office.package import OFF, A, P, Package, R, child, local_name, named


def blocks(deck: Converted, hidden: list[bool]) -> Iterator[Block]:
    """Each slide begins with NEW_SLIDE. Its title comes as a heading, and its notes as a quote."""
    slides: list[list[anydoc.Block]] = []
    for part in deck.parts:
        if part.content and part.content[0].text == NEW_SLIDE:
            slides.append([])
        else:
            slides[-1].append(part)
    if not any(slides):
        raise Refusal(NO_TEXT)
    for number, (parts, is_hidden) in enumerate(zip(slides, hidden, strict=True), 1):
        texts = deck.blocks(part for part in parts if part.kind != "block_quote")
        title = " ".join(text.words for text in texts if isinstance(text, Heading))
        yield Position(slide=number, heading=title)
        yield f"## Slide {number}{' (hidden)' * is_hidden}{title and ': '}{title}"
        yield from (text for text in texts if not isinstance(text, Heading))
        for notes in (part for part in parts if part.kind == "block_quote"):
            if text := "\n".join(deck.blocks(notes.blocks)):
                yield bracketed("Speaker notes", text)


def of_powerpoint(package: Package) -> Iterator[Block]:
    hidden = []
    for entry in package.xml(package.main).iterfind(f"{P}sldIdLst/{P}sldId"):
        part = package.target(package.main, entry.get(R + "id"))
        _amend(package, part)
        hidden.append(package.xml(part).get("show") in OFF)
    if not hidden:
        raise Refusal(NO_TEXT)
    return blocks(Converted(package.repacked(), "pptx"), hidden)


def _amend(package: Package, part: str) -> None:
    (shapes,) = package.xml(part).findall(f"{P}cSld/{P}spTree")
    shapes[:] = [_text_shape(NEW_SLIDE), *_shapes(shapes, package, part)]
    _mark_runs(shapes)
    _mark_runs(package.xml(package.related(part, "notesSlide")))
    for each in named(package.xml(package.related(part, "comments")), "cm"):
        text = each.findtext(P + "text") or "\n".join(drawings.paragraphs(each))
        shapes.append(_text_shape(comment("", text)))
    layout = package.related(part, "slideLayout")  # its bullets are inherited from these
    package.xml(layout)
    package.xml(package.related(layout, "slideMaster"))


def _shapes(parent: Element, package: Package, part: str) -> Iterator[Element]:
    """Those that are seen. anydoc would close the gaps in a chart's series, moving its figures."""
    for shape in parent:
        kind = local_name(shape)
        if any(name.get("hidden", "0") not in OFF for name in shape.iterfind(f"*/{P}cNvPr")):
            continue
        if kind == "AlternateContent":
            understood = shape[0].get("Requires") == "a14"  # equations
            yield from _shapes(shape[0 if understood else -1], package, part)
        elif kind == "grpSp":
            yield from _shapes(shape, package, part)
        elif kind == "pic" or (kind == "graphicFrame" and shape.find(f".//{A}tbl") is None):
            yield _text_shape(drawings.describe(shape, package, part))
        else:
            yield shape


def _mark_runs(parent: Element) -> None:
    for run in parent.iter(A + "r"):
        if (text := run.find(A + "t")) is None or not text.text:
            continue
        format = child(run, "rPr", A)
        if font := symbol_font(child(format, "latin", A).get("typeface", "")):
            text.text = symbols(font, text.text)
        elif font := symbol_font(child(format, "sym", A).get("typeface", "")):
            text.text = private_symbols(font, text.text)
        rise = float(format.get("baseline", "0").rstrip("%"))
        text.text = marked(text.text, "^" if rise > 0 else "_" if rise else "")


def _text_shape(text: str) -> Element:
    shape = Element(P + "sp")
    run = SubElement(SubElement(SubElement(shape, P + "txBody"), A + "p"), A + "r")
    SubElement(run, A + "t").text = marked(text)
    return shape
