"""Reference links and footnotes, which are defined further down than they are used.

A definition would change text that has already been shown, so they wait until a reply has ended.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from samovar.ui.markdown.blocks import may_open

# Few replies need these, so they are compiled on first use.
_LINK = r"""\[(?!\^)([^\[\]]{1,200})\]: *<?([^\s<>]+)>?(?: +["'(].*["')])?"""
_NOTE = r"\[\^([^\s\[\]]{1,200})\]:[ \t]*"
MAY_DEFINE = r"(?m)^[ >]{0,20}\[[^\[\]\n]{1,200}\]:"

_BRACKETED = r"\[([^\[\]]{1,200})\]"
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class References(NamedTuple):
    """Only links that are used and may be opened count. Any other definition stays as typed."""

    links: Mapping[str, str] = {}  # addresses, by label
    notes: Mapping[str, str] = {}  # raised numbers, by label

    def __bool__(self) -> bool:
        return bool(self.links or self.notes)

    def defines_link(self, line: str) -> bool:
        link = re.fullmatch(_LINK, line) if self.links else None
        return bool(link and self.address(link[1]))

    def note_at(self, line: str) -> tuple[str, str] | None:
        """The number of the note that this line begins, and its text."""
        note = re.match(_NOTE, line) if self.notes else None
        number = self.number(note[1]) if note else ""
        return (number, line[note.end() :]) if note and number else None

    def address(self, label: str) -> str:
        return self.links.get(_key(label), "")

    def number(self, label: str) -> str:
        return self.notes.get(_key(label), "")


def defined_in(prose: Iterable[str]) -> References:
    links: dict[str, str] = {}
    notes: dict[str, None] = {}
    used: set[str] = set()
    for line in (line.strip() for paragraph in prose for line in paragraph.split("\n")):
        if (link := re.fullmatch(_LINK, line)) and may_open(link[2]):
            links.setdefault(_key(link[1]), link[2])
        else:
            used.update(map(_key, re.findall(_BRACKETED, line)))
            if note := re.match(_NOTE, line):
                notes[_key(note[1])] = None
    is_numbered = all(label.isascii() and label.isdigit() for label in notes)
    numbers = {label: label if is_numbered else str(n) for n, label in enumerate(notes, 1)}
    return References(
        {label: address for label, address in links.items() if label in used},
        {label: number.translate(_RAISED) for label, number in numbers.items()},
    )


def _key(label: str) -> str:
    return " ".join(label.casefold().split())
