"""Follows a text as it grows, and parses each finished line once."""

import re
from copy import copy

from samovar.ui.markdown.blocks import LONGEST_BLOCK, Block, Cell, StyledText
from samovar.ui.markdown.plain import PlainScanner
from samovar.ui.markdown.references import MAY_DEFINE, References, defined_in
from samovar.ui.markdown.scanner import Scanner


class BlockReader:
    def __init__(self, scanner: Scanner | PlainScanner) -> None:
        self.blocks: list[Block] = []
        self._scanner = scanner
        self._final = 0  # how many of the blocks no further text can change
        self._unfinished = ""
        self._joined = False

    def fork(self) -> "BlockReader":
        other = copy(self)
        other.blocks, other._scanner = list(self.blocks), self._scanner.fork()
        return other

    def feed(self, more: str) -> int:
        """Append text. Returns how many of the blocks that were there before are unchanged."""
        start = self._final
        before = self.blocks[start:]
        del self.blocks[start:]
        self._read_finished_lines(self._unfinished + more)
        self._final = len(self.blocks)

        trial = self._scanner.fork()
        if self._unfinished:
            self.blocks += trial.read(self._unfinished.removesuffix("\r"), self._joined)
        self.blocks += trial.finish()

        for old, new in zip(before, self.blocks[start : start + len(before)], strict=False):
            if old != new:
                break
            start += 1
        return start

    def _read_finished_lines(self, text: str) -> None:
        position = 0
        while True:
            limit = position + LONGEST_BLOCK
            end = text.find("\n", position, limit + 1)
            if end >= 0:
                line, position = text[position:end].removesuffix("\r"), end + 1
            elif len(text) > limit:
                half = limit - LONGEST_BLOCK // 2
                cut = text.rfind(". ", half, limit) + 2
                if cut < half:
                    cut = text.rfind(" ", half, limit) + 1 or limit
                line, position = text[position:cut], cut
            else:
                break
            self.blocks += self._scanner.read(line, self._joined)
            self._joined = end < 0
        self._unfinished = text[position:]


class _ProseCollector:
    """Stands in for the inline parser, to hear what a text says outside its code."""

    def __init__(self) -> None:
        self.references = References()
        self.prose: list[str] = []

    def spans(self, text: str) -> tuple[StyledText, ...]:
        self.prose.append(text)
        return ()

    def is_table(self, heading: str, dashes: str) -> bool:
        return False

    def cells(self, row: str, dashes: str) -> tuple[Cell, ...]:
        return ()


def references_in(text: str) -> References:
    collector = _ProseCollector()
    if "]:" in text and re.search(MAY_DEFINE, text):
        BlockReader(Scanner(collector)).feed(text)
    return defined_in(collector.prose)
