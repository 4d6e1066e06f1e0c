"""The search index of a chat's long documents. It is kept in memory only.

It is one sorted array, with a key for each term of each piece: the term's hash above the piece's
number. A piece scores for each term of the question by the term's rarity and by how near it is,
since an answer often stands a sentence away from the words that were asked about.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from samovar.conversation.parts import Document, Source
from samovar.inference.long_documents.pieces import LONGEST, piece_starts
from samovar.inference.long_documents.places import Places, label, tables_in
from samovar.inference.long_documents.terms import terms_of

_NUMBER = (1 << 24) - 1
# These bound the work of a question, whatever the size of the documents.
MOST_TERMS, MOST_MATCHES = 96, 1200
_WEAK = 0.35  # a piece with less of the best score only costs time, and distracts
_AROUND = np.arange(-2, 3)
# What a term is worth to a piece at each distance. A paragraph's end adds to the distance.
PARAGRAPH, FAR = 3, 40
_STEPS = np.arange(FAR - 1)
_EARLIER = np.array([1.0, *(0.35 * 0.75**_STEPS + 0.35 * 0.93**_STEPS), 0.0])
_LATER = np.array([1.0, *(0.25 * 0.75**_STEPS + 0.3 * 0.93**_STEPS), 0.0])


class _Piece(NamedTuple):
    document: int
    start: int
    end: int
    line: int
    table: int  # the start of the one that it is in or before, or -1
    position: int  # by which distances are measured


_FIELDS = len(_Piece._fields)


class Index:
    """Pieces are numbered through all the documents. Use it once `build` has given True."""

    def __init__(self, documents: Sequence[Document], longest: int = LONGEST) -> None:
        self.documents = tuple(documents)
        self.longest = longest  # of a piece, in bytes
        self._places = [Places(document) for document in documents]
        self._pieces = array("q")  # the fields of each `_Piece` in turn
        self._keys = array("q")
        self._work = self._index()

    def build(self, is_cancelled: Callable[[], bool] = lambda: False) -> bool:
        """Goes on from where it was cancelled."""
        return not any(is_cancelled() for _ in self._work)

    def __len__(self) -> int:
        return len(self._pieces) // _FIELDS

    def span(self, piece: int) -> tuple[int, int, int]:
        """Its document's position, and its start and end in that document."""
        return self._piece(piece)[:3]

    def text(self, first: int, last: int) -> str:
        document, start, _ = self.span(first)
        return self.documents[document].text[start : self._piece(last).end]

    def follows(self, piece: int) -> bool:
        """Whether it is of the same page and heading as the piece before it."""
        document, start, _ = self.span(piece)
        return self._places[document].at(start).start != start

    def source(self, first: int, last: int) -> Source:
        """Rows from inside a table come under its first row."""
        piece, quote = self._piece(first), self.text(first, last).strip()
        document, places = self.documents[piece.document], self._places[piece.document]
        if 0 <= piece.table < piece.start:
            header = document.text[piece.table : min(piece.start, piece.table + self.longest)]
            quote = "\n".join([header.partition("\n")[0], "…", quote])
        place = places.at(piece.start)
        return Source(document.name, label(place, piece.line), place.page or place.slide, quote)

    def best(self, query: Mapping[str, float], among: range | None = None) -> list[int]:
        """The pieces that have to do with the weighted terms, the best first."""
        keys, among = np.frombuffer(self._keys, np.int64), among or range(len(self))
        rarity, begins, ends = self._look_up(query, among)
        weights = rarity * np.array([*query.values()])
        found = [n for n in np.argsort(-weights, kind="stable") if ends[n] > begins[n]]
        if not (terms := [(weights[n], keys[begins[n] : ends[n]]) for n in found[:MOST_TERMS]]):
            return []

        pieces = np.unique(_matches([its for _, its in terms])[:, None] + _AROUND)
        pieces = pieces[(pieces >= among.start) & (pieces < among.stop)]
        positions = np.frombuffer(self._pieces, np.int64)[_FIELDS - 1 :: _FIELDS]
        here, scores = positions[pieces], np.zeros(len(pieces))
        for weight, its in terms:
            following = its.searchsorted(its[0] & ~_NUMBER | pieces)
            before = here - positions[its[np.maximum(following - 1, 0)] & _NUMBER]
            after = positions[its[np.minimum(following, len(its) - 1)] & _NUMBER] - here
            scores += weight * np.maximum(_worth(_EARLIER, before), _worth(_LATER, after))
        order = np.argsort(-scores, kind="stable")
        return [
            int(piece) for piece in pieces[order][scores[order] > _WEAK * scores.max(initial=0)]
        ]

    def support(self, text: str, among: range) -> float:
        """The share of the text's terms that these pieces have. Rare ones count for more."""
        rarity, begins, ends = self._look_up(terms_of(text, pairs=False), among)
        return float(rarity[ends > begins].sum() / (rarity.sum() or 1))

    def _look_up(self, terms: Iterable[str], among: range) -> tuple[np.ndarray, ...]:
        """Each term's rarity, and where its keys for these pieces begin and end."""
        keys = np.frombuffer(self._keys, np.int64)
        hashes = np.array([hash(term) & ~_NUMBER for term in terms], np.int64)
        counts = keys.searchsorted(hashes | _NUMBER) - keys.searchsorted(hashes)
        rarity = np.log(1 + (len(self) - counts + 0.5) / (counts + 0.5))
        return rarity, *(keys.searchsorted(hashes | at) for at in (among.start, among.stop))

    def _piece(self, number: int) -> _Piece:
        return _Piece(*self._pieces[_FIELDS * number : _FIELDS * (number + 1)])

    def _index(self) -> Iterator[None]:
        position = 0
        for number, (document, places) in enumerate(zip(self.documents, self._places, strict=True)):
            text, line, file = document.text, 1, None
            ends = [*(place.start for place in places.all[1:]), len(text)]
            for place, place_end in zip(places.all, ends, strict=True):
                about = terms_of(place.file) | terms_of(place.heading[:200])
                position, file = position + FAR * (place.file != file), place.file
                tables = tables_in(text, place, place_end, document.name)
                table = next(tables, None)
                starts = [*piece_starts(text, place.start, place_end, self.longest), place_end]
                for start, end in pairwise(starts):
                    while table and table.stop <= start:
                        table = next(tables, None)
                    piece, words, inside = len(self), text[start:end], table.start if table else -1
                    self._pieces.extend(_Piece(number, start, end, line, inside, position))
                    self._keys.extend([hash(t) & ~_NUMBER | piece for t in terms_of(words) | about])
                    line += words.count("\n")
                    position += 1 + PARAGRAPH * words.endswith("\n\n")
                    yield
        np.frombuffer(self._keys, np.int64).sort()


def _matches(terms: Sequence[np.ndarray]) -> np.ndarray:
    """Where the weightiest terms are. One that has too many places gives an even sample."""
    room, found = MOST_MATCHES, []
    for keys in terms:
        found.append(keys[:: -(-len(keys) // max(1, room // 2))] & _NUMBER)
        if (room := room - len(found[-1])) < 8:
            break
    return np.concatenate(found)


def _worth(by_distance: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """A negative distance means that there is none on that side."""
    return np.asarray(by_distance[distances.clip(-1, FAR)])
