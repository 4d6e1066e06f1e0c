"""What anydoc makes of a file, as blocks of text.

anydoc has no place for some of what a reader sees, such as the 6 of 10⁶ being raised, or where a
slide ends. So each file is amended first, with marks that come through as text.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import cast

import anydoc

from samovar.documents.content import Heading
from samovar.documents.limits import LOCKED, Refusal, check_length
from samovar.documents.notation import (
    AS_ABOVE,
    Piece,
    bracketed,
    list_item,
    quoted,
    table_row,
    written,
)
from samovar.documents.numerals import numeral

# Unicode keeps these for a program's own use.
NEW_SLIDE, _NEW_LINE, _RAISED, _LOWERED, _ON_THE_LINE = map(chr, range(0xFDD0, 0xFDD5))
SCRIPT_MARKS = {"^": _RAISED, "_": _LOWERED, "": _ON_THE_LINE}
_SCRIPTS = {mark: script for script, mark in SCRIPT_MARKS.items()}
_SCRIPT_MARK = re.compile(f"([{_RAISED}-{_ON_THE_LINE}])")
_NUMERALS = {
    "lower_alpha": "lowerLetter",
    "upper_alpha": "upperLetter",
    "lower_roman": "lowerRoman",
    "upper_roman": "upperRoman",
}


def marked(text: str, script: str = "") -> str:
    """So that its line breaks come through, and its script, which is ^ or _."""
    text = text.replace("\n", _NEW_LINE)
    return SCRIPT_MARKS[script] + text + _ON_THE_LINE if script else text


def unmarked(text: str) -> str:
    return _written([Piece(text)])


class Converted:
    def __init__(self, data: bytes, format: anydoc.Format) -> None:
        try:
            self._document = anydoc.to_document(data, format)
        except anydoc.EncryptedError as error:
            raise Refusal(LOCKED) from error
        except anydoc.ResourceLimitError as error:
            raise Refusal("has more cells or markup than can be read. Split it") from error
        self._notes = {note.id: f"[^{n}]" for n, note in enumerate(self._document.notes, 1)}
        self.parts = self._document.blocks

    def all_blocks(self) -> Iterator[str]:
        yield from self.blocks(self.parts)
        for note in self._document.notes:
            yield f"{self._notes[note.id]}: " + "\n".join(self.blocks(note.blocks))

    def blocks(self, parts: Iterable[anydoc.Block] | None) -> list[str]:
        found: list[str] = []
        for is_list, run in groupby(parts or (), lambda part: part.kind == "list"):
            if not is_list:
                found += filter(None, map(self._block, run))
                continue
            items = (text for part in run for text in self._items(cast(anydoc.List, part.list)))
            for is_heading, texts in groupby(filter(None, items), _is_heading):
                lines = list(texts)
                found += lines if is_heading else ["\n".join(lines)]
        return found

    def _block(self, part: anydoc.Block) -> str:
        if (kind := part.kind) == "paragraph":
            return self._text(part.content)
        if kind == "heading":
            text = self._text(part.content)
            return text and Heading.of(part.level or 1, text)
        if table := part.table:
            return self._table(table)
        if kind == "block_quote":
            return quoted(self.blocks(part.blocks))
        if kind == "math":
            return f"${part.text}$"
        return unmarked(part.text or "").rstrip()

    def _items(self, listed: anydoc.List) -> Iterator[str]:
        for count, item in enumerate(listed.items, listed.start):
            usual = f"{numeral(count, _NUMERALS.get(listed.marker, 'decimal'))}."
            label = item.marker_label or ("-" if listed.marker == "bullet" else usual)
            blocks = self.blocks(item.blocks)
            if item.blocks and item.blocks[0].kind == "list":  # it only holds a deeper level
                label = "  "
            if not any(map(_is_heading, blocks)):
                yield list_item(label, blocks)
            elif _is_heading(blocks[0]):
                yield Heading(" ".join(blocks[0].replace(" ", f" {label} ", 1).split()))
                yield from blocks[1:]
            else:
                yield from (list_item(label, blocks[:1]), *blocks[1:])

    def _table(self, table: anydoc.Table) -> str:
        """Without its empty rows and columns."""
        rows: list[list[str]] = []
        length = 0
        for slots in table.grid:
            rows.append(row := [])
            for column, slot in enumerate(slots):
                if cell := slot.cell:
                    row.append("\n".join(self.blocks(cell.blocks)))
                else:
                    is_below = slot.origin_col == column and rows[slot.origin_row or 0][column]
                    row.append(AS_ABOVE if is_below else "")
            check_length(length := length + sum(map(len, row)))
        rows = [row for row in rows if any(text and text != AS_ABOVE for text in row)]
        used = sorted({column for row in rows for column, text in enumerate(row) if text})
        return "\n".join(table_row(row[n] if n < len(row) else "" for n in used) for row in rows)

    def _text(self, inlines: list[anydoc.Inline] | None) -> str:
        return _written(self._pieces(inlines, "")).strip()

    def _pieces(self, inlines: list[anydoc.Inline] | None, link: str) -> Iterator[Piece]:
        for inline in inlines or ():
            if (kind := inline.kind) == "text":
                yield Piece(inline.text or "", "", cast(anydoc.Style, inline.style).strike, link)
            elif target := inline.target:
                yield from self._pieces(inline.content, target.value * (target.kind == "external"))
            elif kind == "image":
                yield Piece(bracketed("Image", " ".join((inline.alt or "").split())))
            elif kind == "math":
                yield Piece(f"${inline.text}$")
            elif kind == "checkbox":
                yield Piece("☒" if inline.checked else "☐")
            elif kind == "line_break":
                yield Piece("\n")
            elif kind == "note_ref":
                yield Piece(self._notes.get(inline.note_id or "", ""))


def _is_heading(block: str) -> bool:
    return isinstance(block, Heading)


def _written(pieces: Iterable[Piece]) -> str:
    """Without the marks."""
    found, script = [], ""
    for text, _, struck, link in pieces:
        for span in _SCRIPT_MARK.split(text.replace(_NEW_LINE, "\n")):
            if span in _SCRIPTS:
                script = _SCRIPTS[span]
            elif span:
                found.append(Piece(span, script, struck, link))
    return written(found)
