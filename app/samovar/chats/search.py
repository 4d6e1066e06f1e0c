"""Full-text search, in which a query is plain text and never FTS5 syntax."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from sqlite3 import Connection
from typing import NamedTuple

from samovar.chats import tree
from samovar.chats.terms import fold, terms
from samovar.chats.text import one_line, storable
from samovar.errors import SamovarError

LONGEST_QUERY = 1000
# A word that is in every message would take too long to rank, so only the latest matches are.
_RANKED_MATCHES = 3000
_SNIPPET_BEFORE, _SNIPPET_AFTER = 30, 130
_BLOCK = 500

_TITLES = """SELECT c.id, c.title, c.updated, NULL FROM search
    CROSS JOIN chats c ON c.number = -search.rowid
    WHERE search MATCH ? AND search.rowid < 0 AND c.trashed IS NULL ORDER BY search.rowid"""
_MESSAGES = """SELECT c.id, c.title, c.updated, m.id FROM search
    CROSS JOIN messages m ON m.id = search.rowid CROSS JOIN chats c ON c.id = m.chat_id
    WHERE search MATCH ? AND search.rowid > 0 AND c.trashed IS NULL ORDER BY search.rowid DESC"""


@dataclass(frozen=True)
class Hit:
    chat_id: str
    title: str
    message_id: int | None  # None when the title matched
    snippet: str  # one line of plain text
    marks: tuple[tuple[int, int], ...]  # where the query's words start and end in the snippet


class _Match(NamedTuple):
    chat_id: str
    title: str
    updated: float
    message_id: int | None


class _Phrase(NamedTuple):
    terms: str
    is_prefix: bool

    def syntax(self) -> str:
        return '"' + self.terms.replace('"', '""') + '"' + "*" * self.is_prefix

    def pattern(self) -> str:
        """Finds the phrase in folded text."""
        body = r"\s*".join(map(re.escape, self.terms.split(" ")))
        starts_word = self.terms[0].isascii() and self.terms[0].isalnum()
        return "(?<![a-z0-9])" * starts_word + body

    def is_among(self, found: str) -> bool:
        return f" {self.terms}{'' if self.is_prefix else ' '}" in f" {found} "


def find(db: Connection, query: str, limit: int | None, per_chat: int) -> list[Hit]:
    phrases = _phrases(query)
    if not phrases:
        return []
    syntax = " ".join(phrase.syntax() for phrase in phrases)
    matches: list[_Match] = []
    taken: Counter[str] = Counter()
    for source in (
        map(_Match._make, db.execute(_TITLES, (syntax,))),
        _message_matches(db, phrases, syntax),
    ):
        for seen, match in enumerate(source):
            if limit is not None and len(matches) >= limit and seen >= _RANKED_MATCHES:
                break
            if taken[match.chat_id] < per_chat:
                taken[match.chat_id] += 1
                matches.append(match)
    matches.sort(key=lambda match: (match.message_id is not None, -match.updated))
    pattern = re.compile("|".join(phrase.pattern() for phrase in phrases))
    return [_hit(db, match, pattern) for match in matches[:limit]]


def _phrases(query: str) -> list[_Phrase]:
    if len(query) > LONGEST_QUERY:
        raise SamovarError(f"A search can have at most {LONGEST_QUERY:,} characters.")
    folded = fold(storable(query))
    # Words in quotes must stand together, whether or not the text has the quotes too.
    runs = re.findall(r'"([^"]+)"|([^\s"]+)', folded) or [("", folded)]
    phrases = []
    for quoted, word in runs:
        if found := terms(quoted or word):
            last = found.rpartition(" ")[2]
            phrases.append(_Phrase(found, is_prefix=bool(word) and len(last) > 1))
    return list(dict.fromkeys(phrases))


def _message_matches(db: Connection, phrases: list[_Phrase], syntax: str) -> Iterator[_Match]:
    # Replies that are streaming, or that a crash left unfinished, are read instead of looked up.
    unindexed = set(tree.growing(db))
    for message_id in unindexed:
        found = terms("\n".join(tree.searchable_parts(tree.read(db, message_id))))
        if all(phrase.is_among(found) for phrase in phrases):
            query = "SELECT id, title, updated, ? FROM chats WHERE id = ? AND trashed IS NULL"
            chat_id, _ = tree.place(db, message_id)
            yield from map(_Match._make, db.execute(query, (message_id, chat_id)))
    yield from (_Match(*row) for row in db.execute(_MESSAGES, (syntax,)) if row[3] not in unindexed)


def _hit(db: Connection, match: _Match, pattern: re.Pattern[str]) -> Hit:
    snippet = match.title
    if match.message_id is not None:
        snippet = _snippet(tree.searchable_parts(tree.read(db, match.message_id)), pattern)
    marks = tuple(_unfolded(snippet, found) for found in pattern.finditer(fold(snippet)))
    return Hit(match.chat_id, match.title, match.message_id, snippet, marks)


def _snippet(parts: list[str], pattern: re.Pattern[str]) -> str:
    text, position = next(_places(parts, pattern), (parts[0], 0))
    start, end = max(0, position - _SNIPPET_BEFORE), position + _SNIPPET_AFTER
    if start:
        start = text.find(" ", start, position) + 1 or start
    return "…" * (start > 0) + one_line(text[start:end]) + "…" * (end < len(text))


def _places(parts: list[str], pattern: re.Pattern[str]) -> Iterator[tuple[str, int]]:
    for text in parts:
        for start in range(0, len(text), _BLOCK):
            # One character before the block tells whether a word starts at its edge.
            lead = min(start, 1)
            block = text[start - lead : start + _BLOCK + _SNIPPET_AFTER]
            if found := pattern.search(fold(block), lead):
                yield text, start - lead + _unfolded(block, found)[0]


def _unfolded(text: str, found: re.Match[str]) -> tuple[int, int]:
    """Where a match in `fold(text)` lies in `text`, which may be longer or shorter."""
    if text.isascii():
        return found.span()

    def folded_length(count: int) -> int:
        return len(fold(text[:count]))

    counts = range(len(text) + 1)
    start = bisect_right(counts, found.start(), key=folded_length) - 1
    return start, bisect_left(counts, found.end(), key=folded_length)
