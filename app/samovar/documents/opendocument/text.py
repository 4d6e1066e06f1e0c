"""Amends OpenDocument's text, so that anydoc gives what is shown and nothing else."""

import posixpath
from collections import defaultdict
from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from samovar.documents.notation import NOT_READ, bracketed, comment, symbol_font, symbols, table_row
from samovar.documents.office import dates
from samovar.documents.office.converted import marked
from samovar.documents.office.package import NOTHING, Package, local_name, named, number
from samovar.documents.opendocument.names import (
    CHART,
    DRAW,
    FORM,
    ID,
    LINK,
    OFFICE,
    STYLE,
    SVG,
    TABLE,
    TEXT,
)

_PARAGRAPHS = (TEXT + "p", TEXT + "h")
_HOLD_TEXT = (*_PARAGRAPHS, TEXT + "span", TEXT + "a")
_INDEXES = (TEXT + "table-index", TEXT + "user-index", TEXT + "object-index")
_FRAME, _BOX = DRAW + "frame", DRAW + "text-box"
_GROUPS = (DRAW + "g", DRAW + "a")


class _Format(NamedTuple):
    script: str = ""
    font: str = ""  # if it is a symbol font
    hidden: bool = False


_PLAIN = _Format()


class Amender:
    def __init__(self, package: Package, *roots: Element) -> None:
        self._package = package
        styles = (style for root in roots for style in root.iter(STYLE + "style"))
        self._styles = {style.get(STYLE + "name"): style for style in styles}
        controls = (each for root in roots for each in root.iterfind(f".//{FORM}form/*"))
        self._controls = {each.get(FORM + "id") or each.get(ID): each for each in controls}
        self._styled = cache(self._style)

    def property(self, style: str | None, name: str) -> str | None:
        seen = set()
        while style in self._styles and style not in seen:
            seen.add(style)
            for properties in (self._styles[style], *self._styles[style]):
                if name in properties.attrib:
                    return properties.get(name)
            style = self._styles[style].get(STYLE + "parent-style-name")
        return None

    def amend(self, element: Element, format: _Format = _PLAIN) -> None:
        tag = element.tag
        if holds_text := tag in _HOLD_TEXT:
            style = element.get(TEXT + "style-name")
            format = self._styled(style, format)
            element.text = _shown(element.text, format)
            if tag == TEXT + "h" and self.property(style, STYLE + "list-style-name") == "":
                element.set(TEXT + "is-list-header", "true")  # which has no number
        elif _is_hidden(element):
            _replace(element, "")
        elif tag == OFFICE + "annotation":
            text = comment(author_of(element), words(element))[1:-1]
            _replace(element, "", TEXT + "note")
            SubElement(element, TEXT + "note-body").append(paragraph(marked(text)))
            format = _PLAIN
        elif tag == TEXT + "note":
            format = _PLAIN
        elif tag.endswith("}fieldmark"):
            _replace(element, _field_value(element))
        elif tag == TEXT + "ruby-text":
            element.text = f"({element.text or ''})"
        elif tag == TEXT + "numbered-paragraph":
            label = element.findtext(TEXT + "number", "")
            for each in element.findall(TEXT + "p"):
                each.text = f"{label} {each.text or ''}"
            element.tag = TEXT + "section"
        elif tag in _INDEXES:
            element.tag = TEXT + "section"
        elif tag in _GROUPS:
            element.tag = DRAW + "g"
            element[:] = [shape for shape in element if shape.tag.startswith(DRAW)]
        elif tag == DRAW + "control":
            _replace(element, _control_value(self._controls.get(element.get(tag), NOTHING)))
        elif tag.startswith(DRAW):
            format = _PLAIN
            self._amend_shape(element)
        for each in element:
            if holds_text and each.tag == _FRAME and (text := self._described(each)):
                _replace(each, marked(text))
            self.amend(each, format)
            if holds_text:
                each.tail = _shown(each.tail, format)

    def _style(self, style: str | None, outer: _Format) -> _Format:
        script, font, hidden = outer
        if position := self.property(style, STYLE + "text-position"):
            rise = position.split()[0].replace("super", "1").replace("sub", "-1").rstrip("%")
            script = "^" if float(rise) > 0 else "_" if float(rise) else ""
        if name := self.property(style, STYLE + "font-name"):
            font = symbol_font(name.rstrip("1"))
        if display := self.property(style, TEXT + "display"):
            hidden = display == "none"
        return _Format(script, font, hidden)

    def _amend_shape(self, shape: Element) -> None:
        """Makes it a text box, if it has something to say."""
        if shape.tag == _FRAME:
            if not (text := self._described(shape)):
                return
            content = [paragraph(marked(text))]
        else:
            content = [each for each in shape if each.tag.startswith(TEXT)]
            if shape.tag == _BOX or not content:
                return
        shape.tag, shape[:] = _FRAME, []
        SubElement(shape, _BOX).extend(content)

    def _described(self, frame: Element) -> str:
        """Empty for a text box, a table or a formula, which anydoc reads."""
        kinds = {local_name(each): each for each in frame}
        if "text-box" in kinds or "table" in kinds:
            return ""
        if (embedded := kinds.get("object")) is not None:
            part = posixpath.normpath(f"{embedded.get(LINK, '?')}/content.xml")
            root = self._package.xml(part)
            if local_name(root) == "math" or embedded.find("{*}math") is not None:
                return ""
            if (chart := root.find(f".//{CHART}chart")) is not None:
                return bracketed("Chart", _chart(chart))
        if "object" in kinds or "object-ole" in kinds:
            return NOT_READ
        description = frame.findtext(SVG + "title") or frame.findtext(SVG + "desc", "")
        return bracketed("Image", " ".join(description.split())) if "image" in kinds else ""


def paragraph(text: str) -> Element:
    element = Element(TEXT + "p")
    element.text = text
    return element


def words(parent: Element) -> str:
    """A line for each paragraph."""
    for space in parent.iter():
        if space.tag in (TEXT + "s", TEXT + "tab", TEXT + "line-break"):
            space.text = " "
    lines = ("".join(each.itertext()) for each in parent.iter() if each.tag in _PARAGRAPHS)
    return "\n".join(dict.fromkeys(filter(None, map(str.strip, lines))))


def author_of(annotation: Element) -> str:
    return next(named(annotation, "creator"), NOTHING).text or ""


def _shown(text: str | None, format: _Format) -> str | None:
    if not text or format.hidden:
        return None
    text = symbols(format.font, text) if format.font else text
    return marked(text.replace("\n", " "), format.script)


def _is_hidden(element: Element) -> bool:
    return (
        element.get(TEXT + "display") == "none"
        or element.get(TEXT + "is-hidden") == "true"
        or element.tag in (TEXT + "tracked-changes", OFFICE + "binary-data")
    )


def _replace(element: Element, text: str, tag: str = TEXT + "span") -> None:
    element.tag, element.attrib, element.text, element[:] = tag, {}, text, []


def _field_value(field: Element) -> str:
    """Of a check box or a drop-down list of the kind that Word has."""
    given = defaultdict(list)
    for parameter in field:
        attributes = {name.rpartition("}")[2]: text for name, text in parameter.items()}
        given[attributes.get("name")].append(attributes.get("value", ""))
    if entries := given["Dropdown_ListEntry"]:
        return "".join(entries[number("".join(given["Dropdown_Selected"])) :][:1])
    is_box = any(text.endswith("FORMCHECKBOX") for text in field.attrib.values())
    return ("☒" if given["Checkbox_Checked"] == ["true"] else "☐") * is_box


def _control_value(control: Element) -> str:
    def given(name: str) -> str:
        return control.get(f"{FORM}current-{name}") or control.get(FORM + name, "")

    if local_name(control) in ("checkbox", "radio"):
        is_set = given("state") == "checked" or given("selected") == "true"
        return f"{'☒' if is_set else '☐'} {given('label')}"
    chosen = control.iterfind(f"*[@{FORM}current-selected='true']")
    shown = ", ".join(each.get(FORM + "label", "") for each in chosen) or given("value")
    return "" if local_name(control) == "password" else shown


def _chart(chart: Element) -> str:
    lines = [words(title) for title in chart.iter(CHART + "title")]
    by_date = chart.find(".//{*}date-scale") is not None
    for row in chart.iter(TABLE + "table-row"):
        cells = [cell.findtext(TEXT + "p", "") for cell in row]
        if by_date and (days := row[0].get(OFFICE + "value")):
            cells[0] = dates.shown(float(days), dates.ISO, False) or days
        lines.append(table_row("" if text.lower() == "nan" else text for text in cells))
    return "\n".join(lines)
