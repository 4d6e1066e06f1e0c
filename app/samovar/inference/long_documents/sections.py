"""The sections that "Read all of it" goes through. They do not depend on the question."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from samovar.inference.control import Control, JobInterruptedError
from samovar.inference.long_documents.pieces import LONGEST

if TYPE_CHECKING:
    from samovar.inference.long_documents.index import Index

SECTION_TOKENS = 4096


@dataclass(frozen=True)
class Section:
    first: int  # piece
    last: int
    tokens: int

    @property
    def pieces(self) -> range:
        return range(self.first, self.last + 1)


def _steady(limit: int) -> int:
    """The limit follows free memory, and sections of another size would have other states."""
    return 1 << limit.bit_length() - 1


def piece_room(limit: int) -> int:
    """In bytes, so that a piece fits in a section under any vocabulary."""
    return max(16, min(LONGEST, _steady(limit) // 8))


def section_room(limit: int, frame: int) -> int:
    """`frame` is the tokens around a section. The rest is for the question and the note."""
    return max(_steady(limit) // 8, min(SECTION_TOKENS, _steady(limit) * 5 // 8 - frame))


def sections_of(
    index: "Index", count: Callable[[str], int], room: int, control: Control
) -> list[Section]:
    """Each is of one document. It repeats the last piece before it, so that no fact is parted."""
    sections: list[Section] = []
    size = 0
    for piece in range(len(index)):
        if control.cancelled:
            raise JobInterruptedError
        before, size = size, count(index.text(piece, piece))
        if not index.span(piece)[1]:
            sections.append(Section(piece, piece, size))
        elif (latest := sections[-1]).tokens + size <= room:
            sections[-1] = Section(latest.first, piece, latest.tokens + size)
        elif before <= room // 16 and before + size <= room:
            sections.append(Section(piece - 1, piece, before + size))
        else:
            sections.append(Section(piece, piece, size))
    return sections
