"""Full-text search, in which a query is plain text.

It reads through the words of every message. An inverted index would mix the words of all chats on
its pages, and erasing one chat would then mean writing the whole index again.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from sqlite3 import Connection

from samovar.chats import catalog, slots, tree
from samovar.chats.matching import Query
from samovar.chats.terms import words
from samovar.conversation.parts import Text
from samovar.text import one_line

_SNIPPET_BEFORE, _SNIPPET_AFTER = 30, 130
_BLOCK = 500
_RECENT_CHATS = 200
_RAREST_FIRST = "zqxjkvbpygfwmucldrhsnioate"  # in English
_RANKED = "WHERE trashed IS NULL ORDER BY updated DESC, number DESC"


@dataclass(frozen=True)
class Hit:
    chat_id: str
    title: str
    message_id: int | None  # None when the title matched
    snippet: str  # one line of plain text
    marks: tuple[tuple[int, int], ...]  # where the query's words start and end in the snippet
    more: int = 0  # on a chat's last hit: its matching messages that were left out


def find(
    db: Connection, text: str, limit: int | None, per_chat: int | None, widened: Mapping[str, int]
) -> list[Hit]:
    if not (query := Query(text)):
        return []
    needles = [phrase.needle for phrase in query.phrases]
    hits = [_hit(db, chat_id, None, query) for chat_id in _titles(db, needles)[:limit]]
    counted = len(hits)
    by_chat = _messages(db, needles)
    while (limit is None or counted < limit) and (found := next(by_chat, None)):
        chat_id, ids = found
        shown = len(ids[:per_chat][: None if limit is None else limit - counted])
        counted += shown
        taken = ids[: shown + widened.get(chat_id, 0)]
        hits += (_hit(db, chat_id, id, query) for id in taken[:-1])
        hits.append(_hit(db, chat_id, taken[-1], query, more=len(ids) - len(taken)))
    return hits


def _titles(db: Connection, needles: list[bytes]) -> list[str]:
    numbers = _scan(db, slots.TITLE_WORDS, needles)
    query = f"SELECT c.id FROM json_each(?) CROSS JOIN chats c ON number = value {_RANKED}"
    return [id for (id,) in db.execute(query, (str(numbers),))]


def _messages(db: Connection, needles: list[bytes]) -> Iterator[tuple[str, list[int]]]:
    """Each chat with its matching messages, the latest first."""
    # Replies that are streaming, or that a crash left unfinished, are read instead of looked up.
    unfinished = set(tree.growing(db))
    others = _with_documents(db, needles) - unfinished
    for message_id in unfinished:
        found = words("\n".join(_texts(db, message_id)))
        if all(needle in found for needle in needles):
            others.add(message_id)

    # A common word fills the list from the latest chats, and the rest is never read.
    recent = [id for (id,) in db.execute(f"SELECT id FROM chats {_RANKED} LIMIT {_RECENT_CHATS}")]
    test, sought = _holds_all(needles)
    for chat_id in recent:
        tested = db.execute(
            f"SELECT m.id, {test} FROM messages m LEFT JOIN {slots.MESSAGE_WORDS.table}"
            f" ON owner = {slots.MESSAGE_WORDS.owner_sql('m.id')} WHERE chat_id = ?",
            (*sought, chat_id),
        )
        if ids := [id for id, holds in tested if id in others or (holds and id not in unfinished)]:
            yield chat_id, sorted(ids, reverse=True)

    matching = set(_scan(db, slots.MESSAGE_WORDS, needles)) - unfinished | others
    ranked = db.execute(
        "SELECT c.id, m.id FROM json_each(?) CROSS JOIN messages m ON m.id = value"
        f" CROSS JOIN chats c ON c.id = m.chat_id {_RANKED}, m.id DESC",
        (str(sorted(matching)),),
    )
    for chat_id, rows in groupby(ranked, key=lambda row: row[0]):
        if chat_id not in recent:
            yield chat_id, [message_id for _, message_id in rows]


def _texts(db: Connection, message_id: int) -> list[str]:
    """All that a message is found by, with what it says first."""
    parts = sorted(
        tree.read_text(db, message_id).parts, key=lambda part: not isinstance(part, Text)
    )
    texts = (getattr(part, field, "") for part in parts for field in ("name", "text"))
    return [*filter(None, texts), ""]


def _scan(db: Connection, kind: slots.SlotKind, needles: list[bytes]) -> list[int]:
    test, sought = _holds_all(needles)
    query = f"SELECT owner FROM {kind.table} WHERE {test}"
    owners = (slots.parse_owner(owner) for (owner,) in db.execute(query, sought))
    return [number for letter, number in owners if letter == kind.letter]


def _holds_all(needles: list[bytes]) -> tuple[str, list[bytes | str]]:
    """A test of a slot in SQL, and its parameters."""
    # Both stop at each byte that could start a match. So the faster looks first, for a piece that
    # starts with a rare letter, and `instr` begins without the leading space.
    pieces = re.findall("(?=([a-z0-9]{3,8}))", b" ".join(needles).decode())
    rarest = min(pieces, key=lambda piece: _RAREST_FIRST.find(piece[0]), default="")
    sought = [max(needles, key=len).strip(), *needles]
    tests = ["CAST(body AS TEXT) GLOB ?", *["instr(body, ?)"] * len(sought)]
    return " AND ".join(tests), [f"*{rarest}*", *sought]


def _with_documents(db: Connection, needles: list[bytes]) -> set[int]:
    """The messages that hold every needle with the help of their documents."""
    held: dict[int, set[bytes]] = defaultdict(set)
    for blob_id, text in db.execute("SELECT id, words FROM blobs"):
        if found := {needle for needle in needles if needle in text}:
            users = "SELECT message_id FROM blob_uses WHERE blob_id = ? AND message_id"
            for (message_id,) in db.execute(users, (blob_id,)):
                held[message_id] |= found
    return {
        id
        for id, found in held.items()
        if all(n in found or n in slots.MESSAGE_WORDS.get(db, id) for n in needles)
    }


def _hit(db: Connection, chat_id: str, message_id: int | None, query: Query, more: int = 0) -> Hit:
    snippet = title = catalog.label(db, chat_id)[0]
    if message_id is not None:
        snippet = _snippet(_texts(db, message_id), query)
    return Hit(chat_id, title, message_id, snippet, tuple(query.spans(snippet)), more)


def _snippet(parts: list[str], query: Query) -> str:
    text, position = next(_places(parts, query), (parts[0], 0))
    start, end = max(0, position - _SNIPPET_BEFORE), position + _SNIPPET_AFTER
    if start:
        start = text.find(" ", start, position) + 1 or start
    return "…" * (start > 0) + one_line(text[start:end]) + "…" * (end < len(text))


def _places(parts: list[str], query: Query) -> Iterator[tuple[str, int]]:
    for text in parts:
        for start in range(0, len(text), _BLOCK):
            # One character before the block tells whether a word starts at its edge.
            lead = min(start, 1)
            block = text[start - lead : start + _BLOCK + _SNIPPET_AFTER]
            for position, _ in query.spans(block, lead):
                yield text, start - lead + position
