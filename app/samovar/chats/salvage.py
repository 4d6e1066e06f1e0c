"""Filling a new database with every row that can still be read from old ones."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from samovar.chats import catalog, rows, tree
from samovar.chats.database import connect
from samovar.chats.records import ChatSetup

_CHAT_COLUMNS = f"{rows.CHAT_COLUMNS}, key, title_is_final, trashed"
_MESSAGE_COLUMNS = f"{rows.MESSAGE_COLUMNS}, chat_id, key"
_MOST_FAILURES_IN_A_ROW = 20_000
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError)  # the second, when an error quotes the damage


def rebuild(db: Connection, sources: Sequence[Path]) -> int:
    """Where sources differ, the earlier one wins. Returns the number of chats."""
    db.execute("PRAGMA defer_foreign_keys = ON")
    incomplete = {"drafts", "personas", "preferences"}
    for path in sources:
        if not path.exists():
            continue
        with closing(connect(path, "mode=ro")) as source:
            source.execute("PRAGMA writable_schema = ON")  # reads a file that was cut short, too
            _copy_small_table(source, db, "issued_ids")
            # A table that was read whole takes nothing from the backup, where deleted rows live on.
            incomplete = {table for table in incomplete if not _copy_small_table(source, db, table)}
            _copy_chats(source, db)
            _copy_messages(source, db)
    _mend(db)
    count: int = db.execute("SELECT count(*) FROM chats WHERE trashed IS NULL").fetchone()[0]
    return count


def _copy_small_table(source: Connection, db: Connection, table: str) -> bool:
    found: list[Sequence[Any]] = []
    complete = False
    with suppress(*_UNREADABLE):
        found.extend(source.execute(f"SELECT * FROM {table}"))
        complete = True
    for row in found:
        _insert(db, table, row)
    return complete


def _copy_chats(source: Connection, db: Connection) -> None:
    for row in _readable_rows(source, "chats", _CHAT_COLUMNS):
        try:
            rows.chat_from(row[:-3])
        except sqlite3.DataError:
            continue
        _insert(db, f"chats ({_CHAT_COLUMNS})", row)


def _copy_messages(source: Connection, db: Connection) -> None:
    growing: set[int] = set()
    with suppress(*_UNREADABLE):
        growing.update(tree.growing(source))
    for *row, chat_id, key in _readable_rows(source, "messages", _MESSAGE_COLUMNS):
        try:
            message = rows.message_from(row)
        except sqlite3.DataError:
            continue
        if not all(isinstance(text, str) for text in (message.text, message.reasoning, chat_id)):
            continue
        if message.id in growing:
            with suppress(*_UNREADABLE):
                message = tree.grown(source, message)
        if message.parent_id is not None and not isinstance(message.parent_id, int):
            message = replace(message, parent_id=0)
        values = (message.id, message.parent_id, *rows.content_columns(message), chat_id, key)
        if _insert(db, f"messages ({_MESSAGE_COLUMNS})", values):
            tree.index(db, message.id, message)


def _readable_rows(source: Connection, table: str, columns: str) -> Iterator[list[Any]]:
    """One row at a time, feeling past each bad page for the next row that can be read."""
    query = f"SELECT rowid, {columns} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
    last = failures = 0
    while failures < _MOST_FAILURES_IN_A_ROW:
        try:
            row = source.execute(query, (last,)).fetchone()
        except _UNREADABLE:
            failures += 1
            last += 1 + failures // 1000
            continue
        if row is None:
            return
        if row[0] <= last:  # damage has put the keys out of order
            failures += 1
            last += 1
            continue
        last, *values = row
        failures = 0
        yield values


def _insert(db: Connection, target: str, row: Sequence[Any]) -> bool:
    slots = ", ".join("?" * len(row))
    return db.execute(f"INSERT OR IGNORE INTO {target} VALUES ({slots})", row).rowcount > 0


def _mend(db: Connection) -> None:
    """Makes the rows that survived agree with each other."""
    db.execute(
        """INSERT INTO chats (id, key, title, created, updated, setup)
        SELECT chat_id, ? || chat_id, 'Recovered chat', min(created), max(created), ? FROM messages
        WHERE chat_id NOT IN (SELECT id FROM chats) GROUP BY chat_id""",
        (os.urandom(12).hex(), rows.setup_column(ChatSetup())),
    )
    db.execute("INSERT OR IGNORE INTO issued_ids (id, issued) SELECT id, created FROM chats")
    # A message whose parent is lost follows the one that was written before it.
    db.execute(
        """UPDATE messages AS m
        SET parent_id = (SELECT max(id) FROM messages WHERE chat_id = m.chat_id AND id < m.id)
        WHERE parent_id IS NOT NULL AND NOT EXISTS
            (SELECT 1 FROM messages WHERE id = m.parent_id AND chat_id = m.chat_id AND id < m.id)"""
    )
    erased = "SELECT id FROM chats JOIN issued_ids USING (id) WHERE erasure IS NOT NULL"
    for (chat_id,) in db.execute(erased).fetchall():
        catalog.delete(db, chat_id)
    db.execute("DELETE FROM drafts WHERE chat_id != '' AND chat_id NOT IN (SELECT id FROM chats)")
    for chat_id, title, leaf_id in db.execute("SELECT id, title, leaf_id FROM chats").fetchall():
        catalog.set_title(db, chat_id, str(title))
        ids = [id for (id,) in db.execute("SELECT id FROM messages WHERE chat_id = ?", (chat_id,))]
        # A leaf from the backup may have been answered since.
        leaf = tree.latest_leaf(db, chat_id, leaf_id) if leaf_id in ids else max(ids, default=None)
        catalog.update(db, chat_id, leaf_id=leaf)
