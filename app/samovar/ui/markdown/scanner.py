"""Block structure, a line at a time. A block is final once it is given out."""

import re
from copy import copy
from itertools import groupby
from typing import Any, NamedTuple, Protocol, Self

from samovar.ui.markdown.blocks import (
    BULLET,
    LONGEST_BLOCK,
    Block,
    BlockKind,
    Cell,
    Mark,
    Nest,
    StyledText,
)
from samovar.ui.markdown.lines import (
    DASHES,
    FENCE,
    HEADING,
    ITEM,
    MATH_CLOSING,
    MATH_OPENING,
    QUOTE,
    ROW,
    RULE,
    UNDERLINE,
    dedent,
    indent_of,
)
from samovar.ui.markdown.references import References
from samovar.ui.markdown.unfenced import is_code, lines_of_code_above

DEEPEST_NESTING = 10
TASKS = {"[ ] ": "☐", "[x] ": "☑", "[X] ": "☑"}

_MOST_COLUMNS = 50  # Qt takes seconds to lay out hundreds


class Inline(Protocol):
    """Parses what is inside a block."""

    references: References

    def spans(self, text: str) -> tuple[StyledText, ...]: ...
    def is_table(self, heading: str, dashes: str) -> bool: ...
    def cells(self, row: str, dashes: str) -> tuple[Cell, ...]: ...


class _Container(NamedTuple):
    nest: Nest
    sign_at: int = 0  # the column of an item's bullet or number...
    content_at: int = 0  # ...and of its text
    typed: int | None = None  # its number as written...
    shown: int = 0  # ...which differs when every item is written "1."


class _Code(NamedTuple):
    fence: str  # empty for code that has none
    indent: int  # without a fence: 4, or 0 if it is known only by its look
    language: str = ""
    begun: bool = False
    inner_fences: int = 0
    flush_left: bool = False  # its lines ignore the indentation of the list that it is in
    blank_lines: int = 0  # held back, since indented code does not end in them


class Scanner:
    """All state is immutable, so a shallow copy can try out a line that is not finished."""

    def __init__(self, inline: Inline) -> None:
        self._inline = inline
        self._out: list[Block] = []
        self._containers: tuple[_Container, ...] = ()
        self._marker = ""  # of an item that has no block yet
        self._prose: tuple[str, ...] = ()
        self._heading = ""  # held back, since "# | Item" may head a table
        self._joined = False
        self._math_closing = ""
        self._code: _Code | None = None
        self._dashes = ""  # of the open table

    def fork(self) -> Self:
        return copy(self)

    def read(self, line: str, joined: bool) -> list[Block]:
        """The blocks that this line completes. `joined` says that it continues the last one."""
        self._out = []
        if not joined:
            self._read(line)
        elif self._code:
            self._emit(BlockKind.CODE, (StyledText(line),), opens=not self._code.begun, joined=True)
            self._code = self._code._replace(begun=True)
        else:
            self._close_leaf()
            self._prose, self._joined = (line.strip(),), True
        return self._out

    def finish(self) -> list[Block]:
        self._out = []
        self._close_to(0)
        return self._out

    def _read(self, line: str) -> None:
        rest, depth = self._enter(line)
        if self._code and self._read_code(self._code, line, rest, depth):
            return
        text = rest.strip()
        if not text:
            self._close_leaf()
            if depth < len(self._containers):
                self._close_to(depth)
        elif self._math_closing and not FENCE.match(text):
            self._add_prose(text)  # "- b" and "=" are not structure inside a formula
        elif self._dashes and depth == len(self._containers) and ROW.match(text):
            self._add_row(text)
        elif depth < len(self._containers) or not self._read_under_prose(rest):
            if self._heading:
                self._close_leaf()
            self._read_leaf(*self._open_containers(rest, depth))

    def _enter(self, rest: str) -> tuple[str, int]:
        """Take off the prefixes of the open containers, and count those that the line is in."""
        for depth, container in enumerate(self._containers):
            if container.nest is Nest.QUOTE:
                if not (quote := QUOTE.match(rest)):
                    return rest, depth
                rest = rest[quote.end() :]
            elif indent_of(rest) >= container.content_at or not rest.strip():
                rest = dedent(rest, container.content_at)
            elif not self._code and _nearly_inside(container, rest):
                narrower = container._replace(content_at=indent_of(rest))
                self._containers = (
                    *self._containers[:depth],
                    narrower,
                    *self._containers[depth + 1 :],
                )
                rest = rest.lstrip()
            else:
                return rest, depth
        return rest, len(self._containers)

    def _read_code(self, code: _Code, line: str, rest: str, depth: int) -> bool:
        text = rest.strip()
        outside = self._containers[depth:]
        if not code.fence:
            belongs = indent_of(rest) >= (code.indent or 2) or (not code.indent and is_code(text))
            if outside or (text and not belongs) or (not code.indent and FENCE.match(text)):
                self._close_leaf()
                return False
            if text:
                for each in [""] * code.blank_lines + [rest]:
                    self._add_code(code, each)
            self._code = code._replace(blank_lines=0 if text else code.blank_lines + 1)
            return True
        if any(each.nest is Nest.QUOTE for each in outside) or (
            outside and code.begun and not code.flush_left and ITEM.match(text)
        ):
            self._close_leaf()
            return False
        if outside and not code.begun and depth == 0:
            code = code._replace(flush_left=True)
        if text.startswith(code.fence) and indent_of(rest) <= max(3, code.indent):
            if not text.strip(code.fence[0]):
                if not code.inner_fences:
                    self._close_leaf()
                    return True
                code = code._replace(inner_fences=code.inner_fences - 1)
            elif code.language in ("markdown", "md") and FENCE.match(text):
                # Models do not lengthen a fence that holds other fences.
                code = code._replace(inner_fences=code.inner_fences + 1)
        self._add_code(code, line if code.flush_left else dedent(rest, code.indent))
        return True

    def _add_code(self, code: _Code, line: str) -> None:
        spans = (StyledText(line if code.fence else dedent(line, code.indent)),)
        language = "" if code.begun else code.language
        self._emit(BlockKind.CODE, spans, opens=not code.begun, language=language)
        self._code = code if code.begun else code._replace(begun=True)

    def _read_under_prose(self, rest: str) -> bool:
        """A line can make the one above it a table's heading, a heading, or code."""
        if not (above := self._heading or "".join(self._prose[-1:]).strip()):
            return False
        text = rest.strip()
        narrow = text.count("|") <= _MOST_COLUMNS + 1
        if narrow and DASHES.fullmatch(text) and self._inline.is_table(above, text):
            self._prose, self._heading = self._prose[:-1], ""
            self._close_leaf()
            self._dashes = text
            self._emit(BlockKind.ROW, cells=self._inline.cells(above, text))
        elif self._prose and UNDERLINE.fullmatch(text):
            spans = self._inline.spans("\n".join(self._prose))
            self._prose = ()
            self._emit(BlockKind.HEADING, spans, level=1 if text[0] == "=" else 2)
        elif self._prose and (count := lines_of_code_above(self._prose, rest)) is not None:
            prose = len(self._prose) - count
            self._prose, lines = self._prose[:prose], self._prose[prose:]
            self._close_leaf()
            for line in (*lines, rest):
                self._add_code(self._code or _Code("", 0), line)
        else:
            return False
        return True

    def _open_containers(self, rest: str, depth: int) -> tuple[str, int]:
        while depth < DEEPEST_NESTING:
            text = rest.lstrip(" \t")
            if note := self._inline.references.note_at(text):
                self._close_to(depth)
                self._containers += (_Container(Nest.ITEM, content_at=indent_of(rest) + 4),)
                self._marker, rest = note
                return rest, depth + 1
            if quote := QUOTE.match(rest):
                self._close_to(depth)
                self._containers += (_Container(Nest.QUOTE),)
                rest = rest[quote.end() :]
            elif (item := ITEM.match(text)) and self._may_begin_item(item, depth):
                rest = self._open_item(item, indent_of(rest), depth)
            else:
                break
            depth += 1
        return rest, depth

    def _may_begin_item(self, item: re.Match[str], depth: int) -> bool:
        if RULE.fullmatch(item.string.rstrip()):
            return False
        if not self._prose or depth < len(self._containers):
            return True
        # "1984. What a year" may just be where a sentence wrapped, unless a lead-in is above it.
        first = item["number"] in (None, "1") or self._prose[-1].endswith((":", "**"))
        return first and bool(item.string[item.end() :].strip())

    def _open_item(self, item: re.Match[str], indent: int, depth: int) -> str:
        typed = int(item["number"]) if item["number"] else None
        shown = typed or 0
        for sibling in self._containers[depth : depth + 1]:
            if typed is not None and sibling.typed in (typed, typed - 1):
                shown = sibling.shown + 1
        self._close_to(depth)
        content_at = indent + len(item["sign"]) + max(1, len(item["gap"]))
        self._containers += (_Container(Nest.ITEM, indent, content_at, typed, shown),)
        self._marker = BULLET if typed is None else f"{shown}."
        rest = item.string[item.end() :]
        if typed is None and rest[:4] in TASKS:
            self._marker, rest = TASKS[rest[:4]], rest[4:]
        return rest

    def _read_leaf(self, rest: str, depth: int) -> None:
        text = rest.strip()
        if not text:
            return
        if fence := FENCE.match(text):
            self._close_to(depth)
            self._code = _Code(fence[1], indent_of(rest), fence[2].lower()[:40])
        elif indent_of(rest) >= 4 and not self._prose and not MATH_OPENING.match(text):
            self._close_to(depth)
            self._add_code(_Code("", 4), rest)
        elif HEADING.match(text) and indent_of(rest) < 4:
            self._close_to(depth, keep_marker=True)
            self._heading = text
        elif RULE.fullmatch(text) and indent_of(rest) < 4:
            self._close_to(depth)
            self._emit(BlockKind.RULE)
        elif self._dashes and "|" in text and depth == len(self._containers):
            self._add_row(text)
        elif self._prose:  # it goes on even where its containers' prefixes are missing
            self._add_prose(text, indent_of(rest) if depth == len(self._containers) else 0)
        else:
            self._close_to(depth, keep_marker=True)
            if not self._inline.references.defines_link(text):
                self._add_prose(text, 0 if depth else indent_of(rest))

    def _add_row(self, text: str) -> None:
        self._emit(BlockKind.ROW, opens=False, cells=self._inline.cells(text, self._dashes))

    def _add_prose(self, text: str, indent: int = 0) -> None:
        if sum(map(len, self._prose)) + len(text) > LONGEST_BLOCK or len(self._prose) >= 200:
            self._close_leaf()
            self._joined = True
        self._prose += (" " * indent + text if indent > 1 else text,)  # it may be code
        if not self._math_closing and (opening := MATH_OPENING.match(text)):
            self._math_closing, text = MATH_CLOSING[opening[0]], text[opening.end() :]
        if self._math_closing in text:
            self._math_closing = ""

    def _close_to(self, depth: int, keep_marker: bool = False) -> None:
        self._close_leaf()
        if not keep_marker or depth < len(self._containers):
            self._flush_marker()
        self._containers = self._containers[:depth]

    def _close_leaf(self) -> None:
        if self._code and not self._code.begun:
            self._add_code(self._code, "")
        if self._prose:
            self._emit_prose("\n".join(self._prose))
        if heading := HEADING.match(self._heading):
            title = self._heading[heading.end() :]
            if (bare := title.rstrip("#")).endswith(" ") or not bare:
                title = bare.rstrip()
            self._emit(BlockKind.HEADING, self._inline.spans(title), level=len(heading[1]))
        self._prose, self._joined, self._math_closing = (), False, ""
        self._code, self._dashes, self._heading = None, "", ""

    def _emit_prose(self, text: str) -> None:
        spans = self._inline.spans(text)
        for display, group in groupby(spans, lambda span: bool(span.marks & Mark.DISPLAY)):
            if display:
                for span in group:
                    self._emit(BlockKind.FORMULA, (span,))
            elif trimmed := _trimmed(list(group), spans[0]):
                self._emit(BlockKind.PARAGRAPH, trimmed, opens=not self._joined)

    def _flush_marker(self) -> None:
        if self._marker:
            self._emit(BlockKind.PARAGRAPH)

    def _emit(self, kind: BlockKind, spans: tuple[StyledText, ...] = (), **more: Any) -> None:
        if kind not in (BlockKind.PARAGRAPH, BlockKind.HEADING):
            self._flush_marker()
        nesting = tuple(container.nest for container in self._containers)
        self._out.append(Block(kind, spans, nesting, self._marker if nesting else "", **more))
        self._marker = ""


def _nearly_inside(item: _Container, line: str) -> bool:
    """Models indent by two under "1.", where CommonMark wants three."""
    if item.typed is None or indent_of(line) < item.sign_at + 2:
        return False
    inner = ITEM.match(line.lstrip())
    return not (inner and inner["number"] and int(inner["number"]) == item.typed + 1)


def _trimmed(spans: list[StyledText], first: StyledText) -> tuple[StyledText, ...]:
    """Without the spaces beside a displayed formula. The paragraph's first span keeps its own."""
    if spans[0] is not first:
        spans[0] = spans[0]._replace(text=spans[0].text.lstrip())
    spans[-1] = spans[-1]._replace(text=spans[-1].text.rstrip())
    return tuple(span for span in spans if span.text)
