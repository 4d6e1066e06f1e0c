"""OpenDocument text, spreadsheets and presentations."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from xml.etree.ElementTree import Element, SubElement

from samovar.documents import sheets, slides
from samovar.documents.content import Block
from samovar.documents.limits import LOCKED, Refusal
from samovar.documents.notation import bracketed, comment
from samovar.documents.office.converted import NEW_SLIDE, Converted, marked
from samovar.documents.office.package import Package
from samovar.documents.opendocument import lists, tables
from samovar.documents.opendocument.names import DRAW, OFFICE, PRESENTATION, STYLE, TEXT
from samovar.documents.opendocument.text import Amender, author_of, paragraph, words

_PRINTED = ("page-number", "date-time", "header", "footer")


def blocks(package: Package) -> Iterable[Block]:
    if b":encryption-data" in package.data("META-INF/manifest.xml"):
        raise Refusal(LOCKED)
    written = _amend(package)
    return written(Converted(package.repacked(), "odt"))  # it goes by the body


def _amend(package: Package) -> Callable[[Converted], Iterable[Block]]:
    """Returns how this kind of document is written out."""
    content, styles = package.xml("content.xml"), package.xml("styles.xml")
    amender = Amender(package, styles, content)
    (body,) = content.findall(f"{OFFICE}body/*")
    if body.tag == OFFICE + "spreadsheet":
        return partial(sheets.blocks, sheets=tables.amend_sheets(body, amender))
    lists.count(body, styles, content)
    if body.tag in (OFFICE + "presentation", OFFICE + "drawing"):
        body.tag = OFFICE + "presentation"
        hidden = [_amend_slide(page, amender) for page in body.findall(DRAW + "page")]
        return partial(slides.blocks, hidden=hidden)
    amender.amend(body)
    headers, footers = (_margins(styles, kind, amender) for kind in ("header", "footer"))
    body[:] = [*headers, *map(_in_paragraph, body), *footers]
    return Converted.all_blocks


def _amend_slide(page: Element, amender: Amender) -> bool:
    """True if it is hidden."""
    for note in page.findall("{*}annotation"):
        page.append(_frame(marked(comment(author_of(note), words(note))), ""))
    for notes in page.findall(PRESENTATION + "notes"):
        notes[:] = [each for each in notes if each.get(PRESENTATION + "class") not in _PRINTED]
    amender.amend(page)
    page.insert(0, _frame(NEW_SLIDE, "title"))  # titles are given first
    return amender.property(page.get(DRAW + "style-name"), PRESENTATION + "visibility") == "hidden"


def _frame(text: str, kind: str) -> Element:
    frame = Element(DRAW + "frame", {PRESENTATION + "class": kind})
    SubElement(frame, DRAW + "text-box").append(paragraph(text))
    return frame


def _in_paragraph(element: Element) -> Element:
    """anydoc passes over a shape that is anchored to a page."""
    if not element.tag.startswith(DRAW):
        return element
    (holder := paragraph("")).append(element)
    return holder


def _margins(styles: Element, kind: str, amender: Amender) -> Iterator[Element]:
    texts = []
    for margin in styles.iterfind(f".//{STYLE}master-page/*"):
        if margin.tag.startswith(STYLE + kind) and margin.get(STYLE + "display") != "false":
            for number in margin.iter(TEXT + "page-number"):
                number.text = "#"
            amender.amend(margin)
            texts.append(words(margin))
    for text in dict.fromkeys(texts):
        if text.replace("[Image]", "").strip("#-– \n"):
            yield paragraph(marked(bracketed(kind.capitalize(), text)))
