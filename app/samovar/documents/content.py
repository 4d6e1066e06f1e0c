"""What the readers give, and the document that is made of it."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

from samovar.conversation.parts import Document, Place
from samovar.documents.limits import NO_TEXT, Refusal, check_length
from samovar.text import one_line, storable

_LONGEST_HEADING = 200


class Heading(str):
    """A block that begins a new place. It starts with a # for each level."""

    @classmethod
    def of(cls, level: int, title: str) -> "Heading":
        return cls(f"{'#' * level} {' '.join(title.split())}")

    @property
    def words(self) -> str:
        return self.lstrip("#").strip()


@dataclass(frozen=True)
class Position:
    """Where the blocks that follow are."""

    page: int = 0
    slide: int = 0
    heading: str = ""


Block = str | Position


def document_of(name: str, blocks: Iterable[Block]) -> Document:
    """Raises Refusal."""
    texts: list[str] = []
    places: list[Place] = []
    position, length, moved = Position(), 0, False
    for block in blocks:
        if isinstance(block, Position):
            position, moved = block, True
            continue
        if isinstance(block, Heading):
            position, moved = replace(position, heading=block.words), True
        if not block:
            continue
        if moved:
            heading = _normal(one_line(position.heading[:_LONGEST_HEADING]))
            places.append(Place(length, position.page, position.slide, heading))
            moved = False
        texts.append(_normal(block))
        check_length(length := length + len(texts[-1]))
        length += 2
    if all(text.isspace() for text in texts):
        raise Refusal(NO_TEXT)
    return Document(name, "\n\n".join(texts), tuple(places))


def _normal(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", storable(text))
