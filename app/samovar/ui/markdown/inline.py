"""Emphasis, code, links, formulas and table cells, through the `markdown` package."""

import html
import re
import string
from collections.abc import Iterator
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement

from markdown import Markdown
from markdown.extensions.tables import TableProcessor
from markdown.inlinepatterns import InlineProcessor, LinkInlineProcessor, SimpleTagInlineProcessor
from markdown.util import AtomicString

from samovar.ui.markdown.blocks import Cell, Mark, StyledText, may_open
from samovar.ui.markdown.references import References

_Found = tuple[Element | str | None, int | None, int | None]

_MARKS = {
    "strong": Mark.BOLD,
    "em": Mark.ITALIC,
    "del": Mark.STRUCK,
    "code": Mark.CODE,
    "math": Mark.MATH,
    "display": Mark.MATH | Mark.DISPLAY,
}
_UNUSED = (
    "html",  # stays as typed
    "entity",
    "linebreak",  # every line break is kept
    "automail",
    "image_link",
    "reference",  # these four read definitions that only its block parser finds
    "image_reference",
    "short_reference",
    "short_image_ref",
)
# \x02 and \x03 enclose the package's placeholders: here, for code.
_MATH = re.compile(
    r"""(?<!\\)(?:
        \$\$ (?P<display>(?:\\[^\x02]|[^$\\\x02])++) \$\$
      | \$\$ (?=[^$]*\\) (?P<display_with_dollars>(?:\\[^\x02]|[^$\\\x02]|\$(?!\$))++) \$\$
      | \\\[ (?=\s | [^\]]{0,80}[\\^_=+](?!\])) (?P<display_brackets>(?:(?!\\\[\s)[^\x02])+?) \\\]
      | (?P<display_environment>\\begin\{(?P<name>[a-z]+\*?)\} [^\x02]+? \\end\{(?P=name)\})
      | \\\( (?P<parentheses>(?:(?!\\\()[^\x02])+?) \\\)
      # A price has a space before the next dollar sign, or a digit after it.
      | (?<![A-Za-z0-9$]) \$ (?![\s,.;)]) (?P<dollars>(?:\\.|[^$\\\n\x02])++) (?<!\s) \$
        (?! \{ | _[A-Z] | (?!(?:th|s)\b)[A-Za-z0-9] )
      # One that touches a word or a number has to look like a formula too.
      | (?<!\$) \$ (?= [-+=<>]\$ | _(?:[\d{\\]|[A-Za-z]\$) | [\d.]*\\[A-Za-z,;%] | \w{0,9}\^[^\s$] )
        (?P<touching>(?:\\.|[^$\\\n\x02])++) (?<!\s) \$
      # With spaces inside, it has to look like a formula.
      | (?<![A-Za-z0-9$]) (?<!\d\ ) \$ \ (?=[A-Za-z]\ \$ | [^$\n]*[\\^_=])
        (?P<spaced>[^$\n\x02]+) \ \$ (?![A-Za-z0-9])
    )""",
    re.VERBOSE,
)
_BARE_LINK = r"(?<![A-Za-z0-9])https?://(?:[^\s<>()\[\]\"*\x02\u3000-\u303f\uff00-\uff65]|\(\w*\))+"
_MAIL = r"<([\w.+-]+@[\w.-]+)>"
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|\w{2,31});")
_ESCAPED = re.compile(r"\x02(\d+)\x03")
_PLAIN = re.compile(r"(?:[^\\`*_~$\[<&:]|:(?!//))*+")
_BREAK = re.compile(r"<br ?/?>")
_IMAGE = r"!\[([^\[\]]*)\](?:\((?:[^()]|\([^()]*\))*+\)|\[[^\[\]]*\])"
_REFERENCE = r"!?\[((?:[^\[\]]|\[[^\[\]]*\])++)\](?:\[([^\[\]]*)\])?"
_NOTE = r"\[\^([^\s\[\]]+)\]"
_BAR = "\x04"  # stands for a formula's | while a row is split into cells
_MOST_LINKS = 64  # the package looks ahead from each one, which takes quadratic time


class InlineParser:
    def __init__(self, references: References | None = None) -> None:
        self.references = references or References()
        self._markdown = parser = Markdown()
        parser.ESCAPED_CHARS = list(string.punctuation)
        patterns = parser.inlinePatterns
        for name in _UNUSED:
            patterns.deregister(name)
        patterns.register(_Math(), "math", 185)  # after code, before escapes
        patterns.register(_LineBreak(r"\\\n"), "linebreak", 175)  # after escapes
        patterns.register(_Link(r"!?\[", parser), "link", 160)
        if references:
            patterns.register(_NoteNumber(_NOTE, references), "note", 165)
            patterns.register(_Reference(_REFERENCE, references), "reference", 155)
        patterns.register(_Address(_MAIL, parser), "mail", 110)
        patterns.register(_Address(_BARE_LINK, parser), "bare_link", 105)
        patterns.register(SimpleTagInlineProcessor(r"(~~)(?=\S)([^~]+)~~", "del"), "del", 65)
        self._tables = TableProcessor(parser.parser, {"use_align_attribute": True})

    def resolving(self, references: References | None) -> "InlineParser":
        return InlineParser(references) if references else self

    def spans(self, text: str) -> tuple[StyledText, ...]:
        text = text.replace("\x02", "").replace("\x03", "")
        if _PLAIN.fullmatch(text):
            return (StyledText(text),) if text else ()
        root = Element("div")
        SubElement(root, "p").text = text
        try:
            self._markdown.treeprocessors["inline"].run(root)
            found = [span for span in _walk(root, Mark.NONE, "") if span.text]
        except RecursionError:
            return (StyledText(text),)
        return tuple(_merged(found))

    def is_table(self, heading: str, dashes: str) -> bool:
        return self._tables.test(Element("div"), f"{_with_bars_hidden(heading, dashes)}\n{dashes}")

    def cells(self, row: str, dashes: str) -> tuple[Cell, ...]:
        """The cells of a row, in a table whose heading is underlined by `dashes`."""
        row = _with_bars_hidden(row, dashes)
        # The dashes stand in for the heading, and give the row its number of columns.
        dashes = f"|{dashes.strip('|')}|"
        root = Element("div")
        self._tables.test(root, f"{dashes}\n{dashes}")
        self._tables.run(root, [f"{dashes}\n{dashes}\n{row}"])
        return tuple(
            Cell(self._cell_spans(cell.text or ""), cell.get("align", ""))
            for cell in root.iter("td")
        )

    def _cell_spans(self, text: str) -> tuple[StyledText, ...]:
        return tuple(map(_in_cell, self.spans(text.replace(_BAR, "|"))))


class _Math(InlineProcessor):
    def __init__(self) -> None:
        super().__init__("")
        self.compiled_re = _MATH

    def handleMatch(self, m: re.Match[str], data: str) -> _Found:  # type: ignore[override]
        form = m.lastgroup or ""
        element = Element("display" if form.startswith("display") else "math")
        element.text = AtomicString(" ".join(m[form].split()))
        return element, m.start(), m.end()


class _Link(LinkInlineProcessor):
    """An image is a link to it. A link that may not be opened stays as it was typed."""

    def handleMatch(self, m: re.Match[str], data: str) -> _Found:  # type: ignore[override]
        if not 0 < data.count("](") <= _MOST_LINKS:
            return None, m.start(), len(data)
        link, start, end = super().handleMatch(m, data)
        if not isinstance(link, Element) or not may_open(link.get("href", "")):
            return None, m.start(), m.end()
        return _named(link, link.text or ""), start, end


class _LineBreak(InlineProcessor):
    def handleMatch(self, m: re.Match[str], data: str) -> _Found:  # type: ignore[override]
        return "\n", m.start(), m.end()


class _Defined(InlineProcessor):
    def __init__(self, pattern: str, references: References) -> None:
        super().__init__(pattern)
        self._references = references


class _NoteNumber(_Defined):
    def handleMatch(self, m: re.Match[str], data: str) -> _Found:  # type: ignore[override]
        if not (number := self._references.number(m[1])):
            return None, m.start(), m.end()
        gap = "\u202f" if data.startswith("[^", m.end()) else ""  # or 1 and 2 would be 12
        return number + gap, m.start(), m.end()


class _Reference(_Defined):
    ANCESTOR_EXCLUDES = ("a",)

    def handleMatch(self, m: re.Match[str], data: str) -> _Found:  # type: ignore[override]
        name, label, end = m[1], m[2] or m[1], m.end()
        if name.isdigit() and self._references.address(name):  # a citation, as in [1][2]
            name, label, end = AtomicString(f"[{name}]"), name, m.end(1) + 1
        if not (address := self._references.address(label)):
            return None, m.start(), m.start() + 1
        return _named(Element("a", href=address), name), m.start(), end


class _Address(InlineProcessor):
    ANCESTOR_EXCLUDES = ("a",)

    def handleMatch(self, m: re.Match[str], data: str) -> _Found:  # type: ignore[override]
        address = m[1] if m.lastindex else m[0].rstrip(".,;:!?'_~")
        link = Element("a", href=f"mailto:{address}" if m.lastindex else address)
        link.text = AtomicString(address)
        return link, m.start(), m.end() if m.lastindex else m.start() + len(address)


def _named(link: Element, name: str) -> Element:
    """A picture in a link, such as a badge, gives it only its name."""
    if "![" in name:
        name = re.sub(_IMAGE, r"\1", name)
    link.text = name or AtomicString(link.get("href", ""))
    return link


def _with_bars_hidden(row: str, dashes: str) -> str:
    """Where a row has too many cells, the bars in its formulas do not part them."""
    row = row.replace(_BAR, "")
    if row.strip("|").count("|") <= dashes.strip("|").count("|"):
        return row
    return _MATH.sub(lambda math: math[0].replace("|", _BAR), row)


def _in_cell(span: StyledText) -> StyledText:
    if span.marks & Mark.CODE or (span.marks & Mark.MATH and span.text.count("\\|") % 2):
        return span._replace(text=span.text.replace("\\|", "|"))  # in pairs, they are a norm's
    # A row is one line, so <br> is the only way that a model has to break a line in a cell.
    return span._replace(text=_BREAK.sub("\n", span.text))


def _walk(element: Element, marks: Mark, link: str) -> Iterator[StyledText]:
    marks |= _MARKS.get(element.tag, Mark.NONE)
    if may_open(target := _decoded(element.get("href", ""))):
        link = target
    text = element.text or ""
    if element.tag == "code":
        text = html.unescape(text).replace("\n", " ")  # the package escaped it for HTML
    elif not marks & Mark.MATH:
        text = _decoded(text)
    yield StyledText(text, marks, link)
    for child in element:
        yield from _walk(child, marks, link)
        yield StyledText(_decoded(child.tail or ""), marks, link)


def _decoded(text: str) -> str:
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return _ESCAPED.sub(lambda escaped: chr(int(escaped[1])), text)


def _merged(spans: list[StyledText]) -> Iterator[StyledText]:
    for (marks, link), alike in groupby(spans, lambda span: (span.marks, span.link)):
        if marks & Mark.MATH:
            yield from alike
        else:
            yield StyledText("".join(span.text for span in alike), marks, link)
