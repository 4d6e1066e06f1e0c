"""The rows of chats themselves. Each function runs inside its caller's transaction."""

import os
from dataclasses import replace
from sqlite3 import Connection

from samovar.chats import rows
from samovar.chats.records import Chat
from samovar.chats.terms import terms
from samovar.chats.text import one_line, storable
from samovar.chats.titles import UNTITLED
from samovar.errors import SamovarError


def read(db: Connection, chat_id: str) -> Chat:
    query = f"SELECT {rows.CHAT_COLUMNS} FROM chats WHERE id = ?"
    for row in db.execute(query, (storable(chat_id),)):
        return rows.chat_from(row)
    raise _unknown(chat_id)


def insert(db: Connection, chat: Chat, key: str = "") -> Chat:
    """Stores a chat under an id that no chat has had."""
    chat = replace(chat, id=_issue_id(db, chat.created))
    db.execute(
        "INSERT INTO chats (id, key, title, setup, created, updated, pinned, folder)"
        " VALUES (?, ?, '', ?, ?, ?, ?, ?)",
        (
            chat.id,
            key or os.urandom(16).hex(),
            rows.setup_column(chat.setup),
            chat.created,
            chat.updated,
            chat.pinned,
            one_line(chat.folder),
        ),
    )
    set_title(db, chat.id, chat.title)
    return read(db, chat.id)


def update(db: Connection, chat_id: str, **columns: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    values = (*columns.values(), storable(chat_id))
    if not db.execute(f"UPDATE chats SET {assignments} WHERE id = ?", values).rowcount:
        raise _unknown(chat_id)


def set_title(db: Connection, chat_id: str, title: str) -> None:
    title = one_line(title) or UNTITLED
    update(db, chat_id, title=title)
    db.execute(
        "INSERT OR REPLACE INTO search (rowid, terms) SELECT -number, ? FROM chats WHERE id = ?",
        (terms(title), chat_id),
    )


def delete(db: Connection, chat_id: str) -> None:
    """Removes a chat's rows, and notes that its text is still to be cleared from the files."""
    for statement in (
        "DELETE FROM search WHERE rowid IN (SELECT id FROM messages WHERE chat_id = ?)",
        "DELETE FROM search WHERE rowid = (SELECT -number FROM chats WHERE id = ?)",
        "DELETE FROM messages WHERE chat_id = ?",
        "DELETE FROM drafts WHERE chat_id = ?",
        "DELETE FROM chats WHERE id = ?",
        "UPDATE issued_ids SET erasure = 'begun' WHERE id = ?",
    ):
        db.execute(statement, (chat_id,))


def _issue_id(db: Connection, created: float) -> str:
    while True:
        chat_id = os.urandom(4).hex()
        claim = "INSERT OR IGNORE INTO issued_ids (id, issued) VALUES (?, ?)"
        if db.execute(claim, (chat_id, created)).rowcount:
            return chat_id


def _unknown(chat_id: str) -> SamovarError:
    return SamovarError(f"There is no chat with the id {chat_id!r}.")
