"""Bringing any number of notes down to what one prompt holds."""

from collections.abc import Callable, Iterator, Sequence

from samovar.inference.long_documents.search import Count


def merged(
    notes: Sequence[str], merge: Callable[[str], str], count: Count, batch: int, room: int
) -> str:
    """`merge` shortens notes of at most `batch` tokens. Each round leaves half or fewer."""
    while len(notes) > 1 and count(_joined(notes)) > room:
        halves = [_clipped(note, count, batch // 2 - 2) for note in notes]
        notes = [
            (len(group) > 1 and merge(_joined(group))) or _joined(group)
            for group in _groups(halves, count, batch)
        ]
    return _clipped(_joined(notes), count, room)


def _joined(notes: Sequence[str]) -> str:
    return "\n\n".join(notes)


def _groups(notes: Sequence[str], count: Count, batch: int) -> Iterator[list[str]]:
    group: list[str] = []
    left = batch
    for note in notes:
        if (size := count(note) + 2) > left and len(group) > 1:
            yield group
            group, left = [], batch
        group.append(note)
        left -= size
    yield group


def _clipped(text: str, count: Count, room: int) -> str:
    while text and (size := count(text)) > room:
        text = text[: len(text) * max(0, room) // size]
    return text
