"""The rows of chats themselves. Each function runs inside its caller's transaction."""

import os
from collections.abc import Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Any, NamedTuple

from samovar.chats import drafts, rows, slots, tree
from samovar.chats.decoding import UndecodableError, decodes, require
from samovar.chats.records import Chat, ChatSetup
from samovar.chats.terms import words
from samovar.chats.titles import UNTITLED
from samovar.errors import SamovarError
from samovar.text import one_line, storable

LATEST_TIME = 1e13  # beyond it, a time cannot be shown as a date

# What the column `pinned` holds, which is also the order of a list.
PINNED, LISTED, ARCHIVED = 1, 0, -1

_COLUMNS = "number, id, created, updated, leaf_id, pinned"
_ORDER = "ORDER BY pinned DESC, updated DESC, number DESC"


class ChatSummary(NamedTuple):
    """What a list of chats shows."""

    id: str
    title: str
    updated: float
    pinned: bool
    folder: str
    archived: bool = False


def read(db: Connection, chat_id: str) -> Chat:
    for row in db.execute(f"SELECT {_COLUMNS} FROM chats WHERE id = ?", (storable(chat_id),)):
        return _chat_from(db, row)
    raise _unknown(db, chat_id)


def listed(db: Connection) -> list[Chat]:
    query = f"SELECT {_COLUMNS} FROM chats WHERE trashed IS NULL {_ORDER}"
    return [_chat_from(db, row) for row in db.execute(query)]


@decodes
def summaries(db: Connection, with_trashed: bool = False) -> list[ChatSummary]:
    found = []
    for id, updated, rank, text in db.execute(
        "SELECT chats.id, updated, pinned, CAST(body AS TEXT) FROM chats"
        f" LEFT JOIN labels ON owner = {slots.LABELS.owner_sql('number')}"
        f" WHERE ? OR trashed IS NULL {_ORDER}",
        (with_trashed,),
    ):
        title, folder = text.split("\n")
        if type(id) is not str or not -LATEST_TIME < updated < LATEST_TIME:
            raise UndecodableError
        fields = (id, title, updated, rank == PINNED, folder.rstrip(), rank == ARCHIVED)
        found.append(ChatSummary._make(fields))
    return found


def label(db: Connection, chat_id: str) -> tuple[str, str]:
    """A chat's title and folder."""
    return label_from(slots.LABELS.get(db, _number(db, chat_id)))


def label_from(data: bytes) -> tuple[str, str]:
    title, _, folder = data.decode(errors="replace").partition("\n")
    return title, folder.rstrip()


def insert(db: Connection, chat: Chat, key: str = "", prefix: str = "") -> Chat:
    """Stores a chat under an id that no chat has had."""
    chat = replace(chat, id=_issue_id(db, chat.created, prefix), leaf_id=None)
    insert_as_is(db, chat, key or os.urandom(16).hex())
    return read(db, chat.id)


def insert_as_is(
    db: Connection, chat: Chat, key: str, title_is_final: bool = False, trashed: float | None = None
) -> None:
    """Stores a chat under the id that it has."""
    created, updated = (t if abs(t) < LATEST_TIME else 0.0 for t in (chat.created, chat.updated))
    rank = ARCHIVED if chat.archived else PINNED if chat.pinned else LISTED
    db.execute(
        "INSERT INTO chats VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        (chat.id, key, title_is_final, created, updated, chat.leaf_id, rank, trashed),
    )
    set_setup(db, chat.id, chat.setup)
    set_label(db, chat.id, chat.title, chat.folder)


def update(db: Connection, chat_id: str, **columns: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    values = (*columns.values(), storable(chat_id))
    if not db.execute(f"UPDATE chats SET {assignments} WHERE id = ?", values).rowcount:
        raise _unknown(db, chat_id)


def set_rank(db: Connection, chat_id: str, rank: int, is_set: bool) -> None:
    """Pins or archives a chat, or undoes that if it is so."""
    if is_set:
        update(db, chat_id, pinned=rank)
    else:
        undo = "UPDATE chats SET pinned = ? WHERE number = ? AND pinned = ?"
        db.execute(undo, (LISTED, _number(db, chat_id), rank))


def set_setup(db: Connection, chat_id: str, setup: ChatSetup) -> None:
    slots.SETUPS.put(db, _number(db, chat_id), rows.encode_setup(setup))


def delete(db: Connection, chat_id: str) -> None:
    """Removes a chat, and notes that its text is still to be cleared from the other files."""
    for (number,) in db.execute("SELECT number FROM chats WHERE id = ?", (chat_id,)).fetchall():
        messages = db.execute("SELECT id FROM messages WHERE chat_id = ?", (chat_id,))
        tree.delete(db, chat_id, [id for (id,) in messages])
        drafts.write_parts(db, chat_id, [])
        for kind in (slots.LABELS, slots.SETUPS, slots.TITLE_WORDS):
            kind.clear(db, number)
        db.execute("DELETE FROM chats WHERE number = ?", (number,))
    db.execute("UPDATE issued_ids SET erasure = 'begun' WHERE id = ?", (chat_id,))


@decodes
def _chat_from(db: Connection, row: Sequence[Any]) -> Chat:
    number, id, created, updated, leaf_id, rank = row
    require(type(id) is str and abs(created) < LATEST_TIME and abs(updated) < LATEST_TIME)
    title, folder = label_from(slots.LABELS.get(db, number))
    setup = rows.setup_from(slots.SETUPS.get(db, number))
    return Chat(
        id, title, setup, created, updated, leaf_id, rank == PINNED, folder, rank == ARCHIVED
    )


def set_label(db: Connection, chat_id: str, title: str, folder: str) -> None:
    number, title = _number(db, chat_id), one_line(title) or UNTITLED
    slots.LABELS.put(db, number, f"{title}\n{one_line(folder)}".encode())
    slots.TITLE_WORDS.put(db, number, words(title))


def _number(db: Connection, chat_id: str) -> int:
    for (number,) in db.execute("SELECT number FROM chats WHERE id = ?", (storable(chat_id),)):
        return int(number)
    raise _unknown(db, chat_id)


def _issue_id(db: Connection, created: float, prefix: str) -> str:
    while True:
        chat_id = prefix + os.urandom(4).hex()
        claim = "INSERT OR IGNORE INTO issued_ids (id, issued) VALUES (?, ?)"
        if db.execute(claim, (chat_id, created)).rowcount:
            return chat_id


def _unknown(db: Connection, chat_id: str) -> SamovarError:
    # The index may be at fault, or the row. A plus makes SQLite read all of the one or the other.
    for source in ("chats NOT INDEXED", "chats"):
        query = f"SELECT 1 FROM {source} WHERE +id = ?"
        require(not db.execute(query, (storable(chat_id),)).fetchall())
    return SamovarError(f"There is no chat with the id {chat_id!r}.")
