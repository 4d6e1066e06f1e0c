"""The formatting that changes what a text says, whether set directly or by a style."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from samovar.documents.notation import symbol_font
from samovar.documents.office.package import NOTHING, OFF, W, child, is_on, number, value

_SCRIPTS = {"superscript": "^", "subscript": "_"}
_VANISH, _ALIGN, _FONTS, _STYLE = (W + name for name in ("vanish", "vertAlign", "rFonts", "rStyle"))
_STRIKES = (W + "strike", W + "dstrike")


class RunFormat(NamedTuple):
    hidden: bool = False
    script: str = ""
    struck: bool = False
    symbol_font: str = ""


class ParagraphFormat(NamedTuple):
    style: str = ""
    heading: int = 0
    list_id: str = ""
    level: int | None = None
    runs: RunFormat = RunFormat()


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get(W + "styleId", ""): style for style in root.iter(W + "style")}
        defaults = (
            name
            for name, style in self._styles.items()
            if style.get(W + "type") == "paragraph" and style.get(W + "default", "0") not in OFF
        )
        self._default = next(defaults, "")
        self._paragraphs: dict[str, ParagraphFormat] = {}

    def paragraph(self, properties: Element) -> ParagraphFormat:
        return _with_paragraph(self.named(value(properties, "pStyle", self._default)), properties)

    def named(self, name: str) -> ParagraphFormat:
        if name not in self._paragraphs:
            format = ParagraphFormat(name)
            for style in self._lineage(name):
                if heading := re.fullmatch(r"heading ?([1-9])", value(style, "name"), re.I):
                    format = format._replace(heading=int(heading[1]))
                format = _with_paragraph(format, child(style, "pPr"))
                format = format._replace(runs=_with_run(format.runs, child(style, "rPr")))
            self._paragraphs[name] = format
        return self._paragraphs[name]

    def run(self, format: RunFormat, properties: Element) -> RunFormat:
        if properties.find(_STYLE) is not None:
            for style in self._lineage(value(properties, "rStyle")):
                format = _with_run(format, child(style, "rPr"))
        return _with_run(format, properties)

    def _lineage(self, name: str) -> Iterator[Element]:
        """The style and those that it is based on, oldest first."""
        found: dict[str, Element] = {}
        while name in self._styles and name not in found:
            found[name] = self._styles[name]
            name = value(found[name], "basedOn")
        return reversed(found.values())


def _with_paragraph(format: ParagraphFormat, properties: Element) -> ParagraphFormat:
    if outline := value(properties, "outlineLvl"):
        format = format._replace(heading=(number(outline, 9) + 1) % 10)  # 9 is body text
    if (numbering := child(properties, "numPr")) is not NOTHING:
        if list_id := value(numbering, "numId"):
            format = format._replace(list_id=list_id)
        if level := value(numbering, "ilvl"):
            format = format._replace(level=number(level))
    return format


def _with_run(format: RunFormat, properties: Element) -> RunFormat:
    for setting in properties:
        if (tag := setting.tag) == _FONTS:
            font = setting.get(W + "asciiTheme") or setting.get(W + "ascii")
            if font and symbol_font(font) != format.symbol_font:
                format = format._replace(symbol_font=symbol_font(font))
        elif tag == _ALIGN:
            format = format._replace(script=_SCRIPTS.get(setting.get(W + "val", ""), ""))
        elif tag == _VANISH:
            format = format._replace(hidden=is_on(properties, "vanish"))
        elif tag in _STRIKES:
            struck = is_on(properties, "strike") or is_on(properties, "dstrike")
            format = format._replace(struck=struck)
    return format
