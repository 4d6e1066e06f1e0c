"""What a query asks for, and where a text has it. A query is plain text, with no operators."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from samovar.chats.terms import EMPHASIS, HUMP, fold, terms
from samovar.errors import SamovarError
from samovar.text import storable

LONGEST_QUERY = 1000

Span = tuple[int, int]


class Phrase(NamedTuple):
    terms: str
    is_prefix: bool

    @property
    def needle(self) -> bytes:
        """As it stands in `terms.words`."""
        return f" {self.terms}{'' if self.is_prefix else ' '}".encode()

    def spans(self, text: str) -> Iterator[Span]:
        return _spans(text, _pattern((self.terms,)), 0)


class Query:
    def __init__(self, text: str) -> None:
        if len(text) > LONGEST_QUERY:
            raise SamovarError(f"A search can have at most {LONGEST_QUERY:,} characters.")
        folded = fold(storable(text))
        # Words in quotes must stand together, whether or not the text has the quotes too.
        runs = re.findall(r'"([^"]+)"|([^\s"]+)', folded) or [("", folded)]
        self._in_order = [
            Phrase(found, is_prefix=bool(word) and len(found.rpartition(" ")[2]) > 1)
            for quoted, word in runs
            if (found := terms(quoted or word))
        ]
        self.phrases = list(dict.fromkeys(self._in_order))

    def __bool__(self) -> bool:
        return bool(self.phrases)

    def as_one_phrase(self) -> Phrase:
        """All of its words in a row."""
        is_prefix = bool(self) and self._in_order[-1].is_prefix
        return Phrase(" ".join(each.terms for each in self._in_order), is_prefix)

    def spans(self, text: str, start: int = 0) -> Iterator[Span]:
        """Those of any of its phrases."""
        return _spans(text, _pattern(tuple(each.terms for each in self.phrases)), start)


@lru_cache(64)
def _pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Finds any of them in folded text."""

    def of(phrase: str) -> str:
        pieces = [re.escape(phrase[0])]
        for before, letter in pairwise(phrase):
            if letter != " ":
                gap = "" if letter in EMPHASIS else EMPHASIS
                gap += r"\s" * (before == " ")
                pieces.append(f"[{gap}]*+" * bool(gap) + re.escape(letter))
        return "".join(pieces)

    return re.compile("|".join(map(of, filter(None, phrases))) or "(?!)")


def _spans(text: str, pattern: re.Pattern[str], start: int) -> Iterator[Span]:
    """Where the pattern is found, other than in the middle of a word."""
    folded = fold(text)
    if not pattern.search(folded, start):
        return
    offsets = None if text.isascii() else _folded_offsets(text, len(folded))
    while found := pattern.search(folded, start):
        span = at, end = found.span()
        if offsets:
            last = bisect_left(offsets, end)  # and then the accents that follow it
            span = bisect_right(offsets, at) - 1, bisect_right(offsets, offsets[last]) - 1
        is_inside = at and re.fullmatch("[a-z0-9]{2}", folded[at - 1 : at + 1])
        if is_inside and not re.compile(HUMP).match(text, span[0]):
            start = at + 1
        else:
            start = end
            yield span


def _folded_offsets(text: str, folded_length: int) -> list[int]:
    """Where each character of the text, and its end, lie once it is folded."""
    lengths = {letter: len(fold(letter)) for letter in set(text)}
    offsets = [0, *accumulate(map(lengths.__getitem__, text))]
    if offsets[-1] == folded_length:
        return offsets
    # Some letters have merged, as those of a Korean syllable do. Three at most become one.
    offsets = [0]
    for at in range(len(text)):
        before = text[max(0, at - 2) : at]
        offsets.append(offsets[-1] + len(fold(before + text[at])) - len(fold(before)))
    return [min(each, folded_length) for each in offsets[:-1]] + [folded_length]
