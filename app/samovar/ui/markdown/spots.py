"""Places in a text as it is shown. They hold without a widget, and in any theme or size."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from samovar.ui.markdown.blocks import Block, BlockKind, StyledText


class Spot(NamedTuple):
    block: int = 0
    cell: int = 0  # of a table's row
    offset: int = 0  # in characters of the spans, where a formula counts as its LaTeX


Stretch = tuple[Spot, Spot]
START, END = Spot(), Spot(sys.maxsize)


def between(blocks: Sequence[Block], start: Spot, end: Spot) -> list[Block]:
    """The blocks that a selection covers, cut to it. Of a table it takes whole cells."""
    first, last = start.block, min(end.block, len(blocks) - 1)
    if first > last or start >= end:
        return []
    if start[:2] == end[:2]:  # only words, not the list or the table that they are in
        block = blocks[first]
        spans = _cut(block.runs[start.cell], start.offset, end.offset)
        kind = BlockKind.CODE if block.kind is BlockKind.CODE else BlockKind.PARAGRAPH
        return [Block(kind, spans)]
    if end.block in _table_at(blocks, first):
        left, right = sorted((start.cell, end.cell))
        return [row._replace(cells=row.cells[left : right + 1]) for row in blocks[first : last + 1]]
    first = min(_table_at(blocks, first), default=first)
    if end == Spot(last) and last > first:
        last -= 1
    last = max(_table_at(blocks, last), default=last)
    taken = list(blocks[first : last + 1])
    if last == end.block:
        taken[-1] = taken[-1]._replace(spans=_cut(taken[-1].spans, 0, end.offset))
    if start.offset:
        taken[0] = taken[0]._replace(spans=_cut(taken[0].spans, start.offset, sys.maxsize))
    return taken


def _table_at(blocks: Sequence[Block], index: int) -> range:
    if blocks[index].kind is not BlockKind.ROW:
        return range(0)
    start, end = index, index + 1
    while not blocks[start].opens:
        start -= 1
    while end < len(blocks) and blocks[end].kind is BlockKind.ROW and not blocks[end].opens:
        end += 1
    return range(start, end)


def _cut(spans: Sequence[StyledText], start: int, end: int) -> tuple[StyledText, ...]:
    taken, at = [], 0
    for span in spans:
        if text := span.text[max(0, start - at) : max(0, end - at)]:
            taken.append(span._replace(text=text))
        at += len(span.text)
    return tuple(taken)
