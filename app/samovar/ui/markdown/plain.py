"""Text that is shown as typed, where each line is a block."""

import re
from copy import copy
from typing import Self

from samovar.ui.markdown.blocks import Block, BlockKind, StyledText

# Stricter than a reply's: what follows the marks must be a language, or it would not be shown.
_OPENING = re.compile(r"\s*(`{3,}|~{3}) ?([\w+#.-]{0,20})\s*")


class PlainScanner:
    def __init__(self, fences: bool) -> None:
        """With `fences`, what they hold is code."""
        self._fences = fences
        self._opening: re.Match[str] | None = None
        self._begun = False  # the open fence has a line
        self._after_code = False
        self._blank_lines = 0  # held back, since a fence brings its own space

    def fork(self) -> Self:
        return copy(self)

    def read(self, line: str, joined: bool) -> list[Block]:
        if self._opening:
            return self._read_code(self._opening, line, joined)
        if self._fences and not joined:
            if opening := _OPENING.fullmatch(line):
                self._opening, self._begun, self._blank_lines = opening, False, 0
                return []
            if not line and not self._blank_lines:
                self._blank_lines = 1
                return []
        lines = [""] * (self._blank_lines and not self._after_code) + [line]
        blocks = [_prose(each, joined) for each in lines]
        blocks[0] = blocks[0]._replace(opens=self._after_code)
        self._blank_lines, self._after_code = 0, False
        return blocks

    def finish(self) -> list[Block]:
        return [_prose(self._opening.string)] if self._opening and not self._begun else []

    def _read_code(self, opening: re.Match[str], line: str, joined: bool) -> list[Block]:
        fence = opening[1]
        # People also close a fence at the end of its last line.
        if line.rstrip().endswith(fence) and line.count(fence[0] * 3) == len(fence) // 3:
            self._opening, self._after_code = None, True
            line = line.rstrip().rstrip(fence[0])
            if self._begun and not line.strip():
                return []
        opens, self._begun = not self._begun, True
        language = opening[2].lower() if opens else ""
        spans = (StyledText(line),)
        return [Block(BlockKind.CODE, spans, opens=opens, joined=joined, language=language)]


def _prose(line: str, joined: bool = False) -> Block:
    return Block(BlockKind.PARAGRAPH, (StyledText(line),), opens=False, joined=joined)
