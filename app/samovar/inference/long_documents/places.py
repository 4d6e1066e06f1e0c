"""Naming the place of a passage: its file, page and heading, or else its line."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import PurePosixPath

from samovar.conversation.parts import Document, Place
from samovar.text import one_line

_HEADING_OR_FENCE = re.compile(r"^(?:#{1,6} +(\S.*)|```|~~~)", re.MULTILINE)
# In other files, such a line is as likely to be a comment.
_HAS_HEADINGS = re.compile(r"|\.(md|markdown|txt|do[ct][xm]|odt|x?html?|epub|rtf|eml)", re.I)
_TABLE = re.compile(r"^(?:\|.*\n?)++", re.MULTILINE)
_LONGEST_HEADING = 80


class Places:
    def __init__(self, document: Document) -> None:
        self._document = document
        length = len(document.text)
        # An imported chat may say anything. Of two with one start, the later stands.
        given = {p.start: p for p in document.places if 0 <= p.start < length}
        given.setdefault(0, Place(0))
        ordered = [given[start] for start in sorted(given)]
        ends = dict(pairwise([*sorted(given), length]))
        self.all: list[Place] = []
        for file, group in groupby(ordered, lambda place: place.file):
            places = list(group)
            is_prose = _HAS_HEADINGS.fullmatch(PurePosixPath(file or document.name).suffix)
            if is_prose and not any(place.heading for place in places):
                places = [h for p in places for h in _headed(document.text, p, ends[p.start])]
            self.all += places
        self._starts = [place.start for place in self.all]

    def at(self, offset: int) -> Place:
        return self.all[bisect_right(self._starts, offset) - 1]


def label(place: Place, line: int) -> str:
    names = (
        one_line(place.file),
        f"page {place.page}" if place.page else "",
        f"slide {place.slide}" if place.slide else "",
        one_line(place.heading[:_LONGEST_HEADING]),
    )
    return ", ".join(filter(None, names)) or f"line {line:,}"


def tables_in(text: str, place: Place, end: int, name: str) -> Iterator[range]:
    if (place.file or name).lower().endswith((".csv", ".tsv")):
        named = text.find("\n", place.start, end) + 1 if place.file else 0  # a line names the file
        yield range(max(named, place.start), end)
    else:
        yield from (range(*found.span()) for found in _TABLE.finditer(text, place.start, end))


def _headed(text: str, place: Place, end: int) -> Iterator[Place]:
    """The place, parted at its Markdown headings."""
    is_code = False
    for found in _HEADING_OR_FENCE.finditer(text, place.start, end):
        if not found[1]:
            is_code = not is_code
        elif not is_code:
            if found.start() > place.start:
                yield place
            place = replace(place, start=found.start(), heading=found[1].strip(" #"))
    yield place
