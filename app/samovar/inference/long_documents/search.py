"""Choosing the passages for a question."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from samovar.conversation.excerpts import quoted
from samovar.conversation.parts import Coverage, Excerpts
from samovar.inference.long_documents.index import Index
from samovar.inference.long_documents.terms import terms_of

# What the words of a question weigh, and those of the ones before it, to which it may refer.
_RECENCY = (1.0, 0.4, 0.2)
_LONGEST_QUERY = 4000  # characters
_MOST_MISSES = 4

Count = Callable[[str], int]
Run = tuple[int, int]  # the first and last piece


def query_of(questions: Sequence[str]) -> dict[str, float]:
    """The latest question is the last."""
    query: dict[str, float] = {}
    for text, weight in zip(reversed(questions), _RECENCY, strict=False):
        if len(text) > _LONGEST_QUERY:
            text = f"{text[: _LONGEST_QUERY // 2]} {text[-_LONGEST_QUERY // 2 :]}"
        query = dict.fromkeys(sorted(terms_of(text)), weight) | query
    return query


def search(index: Index, questions: Sequence[str], count: Count, room: int) -> Excerpts:
    """With their labels, the passages have at most `room` tokens."""
    runs = best_runs(index, index.best(query_of(questions)), count, room)
    return Excerpts(_coverage_of(index, runs), tuple(index.source(*run) for run in runs))


def best_runs(index: Index, ranked: Iterable[int], count: Count, room: int) -> list[Run]:
    """The best first. Pieces that adjoin are one passage, with one label."""
    several, misses, left = len(index.documents) > 1, 0, room
    chosen: dict[int, int] = {}  # each piece's rank
    for piece in ranked:
        joins = (piece - 1 in chosen and index.follows(piece)) or (
            piece + 1 in chosen and index.follows(piece + 1)
        )
        text = index.text(piece, piece) if joins else quoted(index.source(piece, piece), several)
        if (size := count(text) + 2) <= left:
            chosen[piece], left = len(chosen), left - size
        elif (misses := misses + 1) == _MOST_MISSES:
            break
    # Apart, pieces are not always counted as they are together.
    while True:
        runs = _by_rank(runs_of(index, chosen), chosen)
        if count("\n\n".join(quoted(index.source(*run), several) for run in runs)) <= room:
            return runs
        if not chosen:
            return []
        chosen.popitem()


def _by_rank(runs: Sequence[Run], ranks: Mapping[int, int]) -> list[Run]:
    """What goes on over the end of a page stays together."""
    stretches: list[list[Run]] = []
    for run in runs:
        if not stretches or stretches[-1][-1][1] + 1 != run[0]:
            stretches.append([])
        stretches[-1].append(run)
    stretches.sort(key=lambda each: min(ranks[n] for n in range(each[0][0], each[-1][1] + 1)))
    return [run for stretch in stretches for run in stretch]


def _coverage_of(index: Index, runs: Iterable[Run]) -> tuple[Coverage, ...]:
    seen = [0] * len(index.documents)
    for first, last in runs:
        document, start, _ = index.span(first)
        seen[document] += index.span(last)[2] - start
    return tuple(
        Coverage(document.name, len(document.text), n)
        for document, n in zip(index.documents, seen, strict=True)
    )


def runs_of(index: Index, pieces: Iterable[int]) -> list[Run]:
    runs: list[Run] = []
    for piece in sorted(pieces):
        if runs and runs[-1][1] == piece - 1 and index.follows(piece):
            runs[-1] = runs[-1][0], piece
        else:
            runs.append((piece, piece))
    return runs
