"""A web page's text, as a browser shows it. Nothing is fetched, and no script is run."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from samovar.documents.content import Heading
from samovar.documents.limits import check_length
from samovar.documents.notation import (
    AS_ABOVE,
    Piece,
    bracketed,
    list_item,
    quoted,
    symbol_font,
    symbols,
    table_row,
    written,
)
from samovar.documents.numerals import numeral
from samovar.documents.web.formulas import latex
from samovar.documents.web.styles import Rule, Styles, script_of

_UNSEEN = {"script", "style", "template", "title", "desc", "iframe", "rp", "datalist", "metadata"}
_BLOCKS = {
    *("p", "div", "section", "article", "aside", "main", "nav", "header", "footer", "address"),
    *("figure", "figcaption", "center", "details", "summary", "dl", "dt", "dd", "form", "hr"),
    *("fieldset", "legend", "caption", "hgroup", "dialog", "text", "td", "th", "pre"),
}
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_SCRIPTS = {"sup": "^", "sub": "_"}
_SPANS = ("span", "a", "font", "small", "i", "em")
_NUMERALS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_SPACE = re.compile(r"[ \t\n\r\f\xa0]+")
_INVISIBLE = str.maketrans("", "", "\xad\u200b\u034f\ufeff")
_ADDRESS = re.compile(r"(?:https?|mailto):\S{1,120}")  # longer ones are for tracking
_MOST_COLUMNS = 1000


class _Format(NamedTuple):
    script: str = ""
    struck: bool = False
    link: str = ""
    keeps_space: bool = False
    font: str = ""  # if it is a symbol font


def blocks(page: LexborHTMLParser, linked: Iterable[Rule] = ()) -> list[str]:
    return _Flow(Styles(page, linked)).blocks_of(page.body, _Format()) if page.body else []


class _Flow:
    """The blocks inside one element."""

    def __init__(self, styles: Styles) -> None:
        self._styles = styles
        self._blocks: list[str] = []
        self._pieces: list[Piece] = []

    def blocks_of(self, parent: LexborNode, format: _Format) -> list[str]:
        self._children(parent, format)
        self._end()
        return self._blocks

    def _inside(self, parent: LexborNode, format: _Format) -> list[str]:
        return _Flow(self._styles).blocks_of(parent, format)

    def _end(self, *following: str) -> None:
        text = written(self._pieces).rstrip().lstrip("\n") if self._pieces else ""
        self._blocks += filter(None, (re.sub(r"(?<! ) +\n", "\n", text), *following))
        self._pieces = []

    def _add(self, text: str, format: _Format) -> None:
        text = text.translate(_INVISIBLE)
        if not format.keeps_space:
            text = _SPACE.sub(" ", text)
            if not self._pieces or self._pieces[-1].text[-1] in " \n":
                text = text.lstrip()
        if text:
            text = symbols(format.font, text) if format.font else text
            self._pieces.append(Piece(text, *format[:3]))

    def _children(self, parent: LexborNode, format: _Format) -> None:
        for node in parent.iter(include_text=True):
            self._node(node, format)

    def _node(self, node: LexborNode, format: _Format) -> None:
        if node.is_text_node:
            self._add(node.text_content or "", format)
        elif node.is_element_node:
            self._element(node, format)

    def _seen(self, node: LexborNode, format: _Format) -> tuple[_Format, bool] | None:
        """Its format, and whether it is a block. None if it is hidden."""
        tag, attributes = node.tag or "", node.attributes
        style = self._styles.of(node, attributes.get("style"))
        if (
            tag in _UNSEEN
            or style.get("display") == "none"
            or attributes.get("hidden", "until-found") != "until-found"
            or attributes.get("class") == "katex-html"  # a formula again, as it is drawn
        ):
            return None
        address = attributes.get("href") or ""
        is_block = tag in _BLOCKS or style.get("display") == "block"
        font = style.get("font-family") or attributes.get("face")
        script = _SCRIPTS.get(tag) or (script_of(style) if tag in _SPANS else "") or format.script
        return _Format(
            "" if is_block else script,
            format.struck
            or tag in ("s", "del", "strike")
            or "line-through" in style.get("text-decoration", ""),
            address if _ADDRESS.fullmatch(address) else format.link,
            format.keeps_space
            or tag in ("pre", "textarea")
            or style.get("white-space", "").startswith("pre"),
            symbol_font(font.split(",")[0].strip("'\" ")) if font else format.font,
        ), is_block

    def _element(self, node: LexborNode, outer: _Format) -> None:
        if not (seen := self._seen(node, outer)):
            return
        tag, (format, is_block) = node.tag, seen
        if tag in _HEADINGS:
            title = " ".join(self._inside(node, format._replace(link="")))
            self._end(title and Heading.of(int(tag[1]), title))
        elif tag in ("ul", "ol", "menu"):
            self._end(self._list(node, format))
        elif tag == "li":
            self._end(list_item("-", self._inside(node, format)))
        elif tag == "table":
            self._end(*self._table(node, format))
        elif tag == "blockquote":
            self._end(quoted(self._inside(node, format)))
        elif tag == "br":
            self._pieces.append(Piece("\n"))
        elif (text := _stand_in(node)) is not None:
            self._add(text, format._replace(link=""))
        elif is_block:
            self._end()
            self._children(node, format)
            self._end()
        else:
            self._children(node, format)

    def _list(self, node: LexborNode, format: _Format) -> str:
        step = -1 if "reversed" in node.attributes else 1
        children = list(node.iter(include_text=True))
        count = _number(node, "start", 1 if step > 0 else sum(n.tag == "li" for n in children))
        lines = []
        for each in children:
            if each.tag != "li":  # editors put a list straight inside a list
                flow = _Flow(self._styles)
                flow._node(each, format)
                flow._end()
                lines.append(list_item("  ", flow._blocks))
            elif seen := self._seen(each, format):
                count = _number(each, "value", count)
                label = f"{numeral(count, _NUMERALS.get(node.attrs.sget('type'), 'decimal'))}."
                label = label if node.tag == "ol" else "-"
                lines.append(list_item(label, self._inside(each, seen[0])))
                count += step
        return "\n".join(filter(None, lines))

    def _parts(
        self, parent: LexborNode, format: _Format, *tags: str
    ) -> list[tuple[LexborNode, _Format]]:
        found = ((each, self._seen(each, format)) for each in parent.iter() if each.tag in tags)
        return [(each, seen[0]) for each, seen in found if seen]

    def _table(self, table: LexborNode, format: _Format) -> list[str]:
        """A row that only lays out other things is given as those things."""
        found = [
            text for each in self._parts(table, format, "caption") for text in self._inside(*each)
        ]
        groups = self._parts(table, format, "thead", "tbody", "tfoot")
        groups.sort(key=lambda group: group[0].tag == "tfoot")
        rows = [[self._parts(*row, "td", "th") for row in self._parts(*g, "tr")] for g in groups]
        is_layout = table.attrs.sget("role") == "presentation" or all(
            len(row) < 2 for group in rows for row in group
        )
        lines: list[str] = []
        length = 0
        for group in rows:
            spans: dict[int, tuple[int, str]] = {}  # by column: its last row, and what it shows
            for y, row in enumerate(group):
                contents = [self._inside(*cell) for cell in row]
                if is_layout or any(cell.css_first("table, h1, h2") for cell, _ in row):
                    found += ["\n".join(lines), *(text for cell in contents for text in cell)]
                    lines = []
                    continue
                cells = _in_columns(zip((cell for cell, _ in row), contents, strict=True), y, spans)
                if any(contents):
                    lines.append(table_row(cells))
                    check_length(length := length + len(lines[-1]))
        return [*found, "\n".join(lines)]


def _in_columns(
    row: Iterable[tuple[LexborNode, list[str]]], y: int, spans: dict[int, tuple[int, str]]
) -> list[str]:
    cells: list[str] = []

    def pass_merged() -> None:
        while (span := spans.get(len(cells))) and span[0] >= y:
            cells.append(span[1])

    for cell, content in row:
        pass_merged()
        last = y + (_number(cell, "rowspan", 1) or 1 << 16) - 1
        for n in range(min(max(_number(cell, "colspan", 1), 1), _MOST_COLUMNS)):
            spans[len(cells)] = (last, AS_ABOVE if content and not n else "")
            cells.append("" if n else "\n".join(content))
    pass_merged()
    return cells


def _stand_in(node: LexborNode) -> str | None:
    """The text for an element that does not show its own."""
    tag, given = node.tag or "", node.attrs.sget
    if tag == "img":
        return bracketed("Image", text) if (text := given("alt").strip()) else ""
    if tag.rpartition(":")[2] == "math":
        return f"${latex(node)}$"
    if tag == "rt":
        return f"({node.text().strip()})"
    if tag == "select":
        options = node.css("option[selected]") or node.css("option")[:1]
        return f" {', '.join(option.text().strip() for option in options)} "
    if tag == "input":
        if (kind := given("type").lower()) in ("checkbox", "radio"):
            return " ☒ " if "checked" in node.attributes else " ☐ "
        return "" if kind in ("hidden", "password") else f" {given('value')} "
    return None


def _number(node: LexborNode, attribute: str, default: int) -> int:
    with suppress(ValueError):
        return int(node.attrs.sget(attribute))
    return default
