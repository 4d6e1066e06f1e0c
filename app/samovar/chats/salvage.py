"""Filling a new database with every row that can still be read from old ones, of any format."""

import json
import os
import sqlite3
from collections import ChainMap, defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec

from samovar.chats import blobs, catalog, drafts, migration, pages, parts, rows, slots, tree
from samovar.chats.database import connect
from samovar.chats.decoding import UndecodableError, require
from samovar.chats.records import Chat, ChatSetup
from samovar.errors import SamovarError

_RECOVERED = "Recovered chat"
_LOST = "[This file was lost when the chat database was damaged.]"
_SENSELESS = (UndecodableError, SamovarError, ValueError, msgspec.ValidationError)

_StoredChat = tuple[Chat, str, bool, float | None]


@dataclass
class _Finds:
    """What one file holds, by id."""

    chats: dict[str, _StoredChat] = field(default_factory=dict)
    messages: dict[int, tuple[rows.Record, list[list[Any]]]] = field(default_factory=dict)
    blobs: dict[str, str] = field(default_factory=dict)  # the hash that each has now
    drafts: dict[str, list[parts.StoredPart]] = field(default_factory=dict)
    personas: dict[str, list[str]] = field(default_factory=dict)
    preferences: dict[str, str] = field(default_factory=dict)


def rebuild(db: Connection, sources: Sequence[Path]) -> int:
    """Where sources differ, the earlier one wins. Returns the number of chats."""
    readers = [_Reader(db, path) for path in sources if path.exists()]
    # What fails its checksum is still better than nothing.
    finds = [reader.sound for reader in readers] + [reader.doubtful for reader in readers]

    def merged(table: str) -> dict[Any, Any]:
        return dict(ChainMap(*(getattr(each, table) for each in finds)))

    def as_last_saved(table: str) -> dict[Any, Any]:
        """A table that is whole takes nothing from the backup, where deleted rows live on."""
        found: dict[str, Any] = {}
        for reader in readers:
            own = getattr(reader.sound, table)
            found = own | found
            if _count(reader.path, table) == len(own):
                break
        return found

    erased = set().union(*(reader.erased for reader in readers))
    for reader in readers:
        db.executemany("INSERT OR IGNORE INTO issued_ids VALUES (?, ?, NULL)", reader.issued)
    # One that was broken off is finished later, in the backup too.
    for reader in reversed(readers):
        marks = ((erasure, id) for id, erasure in reader.erased.items())
        db.executemany("UPDATE issued_ids SET erasure = ? WHERE id = ?", marks)

    chats, hashes = merged("chats"), merged("blobs")
    by_chat = defaultdict(list)
    for _, (record, steps) in sorted(merged("messages").items()):
        record["parts"] = _with_blobs(db, record["parts"], hashes)
        by_chat[record["chat"]].append((record, steps))
    kept = dict.fromkeys(id for id in (*chats, *by_chat) if id not in erased)
    for chat_id in kept:
        _store_chat(db, chat_id, chats.get(chat_id), by_chat[chat_id])
    for chat_id, said in as_last_saved("drafts").items():
        if chat_id == drafts.NEW_CHAT or chat_id in kept:
            drafts.write_parts(db, chat_id, _with_blobs(db, said, hashes))
    db.executemany("INSERT INTO personas VALUES (?, ?, ?)", as_last_saved("personas").values())
    db.executemany("INSERT INTO preferences VALUES (?, ?)", as_last_saved("preferences").items())
    blobs.remove_unused(db)
    count: int = db.execute("SELECT count(*) FROM chats WHERE trashed IS NULL").fetchone()[0]
    return count


class _Reader:
    """Tells the rows of a file apart by their shape. Blobs go straight into the new database."""

    def __init__(self, db: Connection, path: Path) -> None:
        self.path = path
        self.sound, self.doubtful = _Finds(), _Finds()
        self.issued: list[tuple[str, float]] = []
        self.erased: dict[str, str] = {}
        self._put = partial(blobs.put, db)
        self._chat_rows: dict[int, list[Any]] = {}
        self._slots: dict[tuple[str, int], tuple[bytes, bool]] = {}
        self._growth: dict[int, list[list[Any]]] = defaultdict(list)
        for rowid, row in pages.rows(path):
            with suppress(*_SENSELESS):
                self._take_index_entry(row) if rowid is None else self._take(rowid, row)
        for number, row in sorted(self._chat_rows.items()):
            with suppress(*_SENSELESS):
                self._assemble_chat(number, row)

    def _take_index_entry(self, row: list[Any]) -> None:
        match row:
            case [str(chat_id), float() | int() as issued, None | "begun" | "done" as erasure]:
                self.issued.append((chat_id, issued))
                if erasure:
                    self.erased[chat_id] = erasure

    def _take(self, rowid: int, row: list[Any]) -> None:
        match row:
            case [None, str(owner), bytes(checksum), bytes(body)]:
                self._take_slot(owner, body, slots.is_intact(owner, checksum, body))
            case [None, int(), bytes(), str(name), bytes(words), bytes(data)]:
                now = self._put(data.decode(errors="replace") if words else data)
                (self.sound if now == name else self.doubtful).blobs[name] = now
            case [None, int(message_id), int(), str(), int(), str()]:
                self._growth[message_id].append([rowid, *row[1:]])
            case [None, str(), str(), _, _, _, _, _, _]:
                self._chat_rows[rowid] = row
            case [str(chat_id), bytes(data)]:
                said = msgspec.convert(parts.decode(data), list[parts.StoredPart])
                parts.take_apart(said, lambda _: b"")
                self.sound.drafts[chat_id] = said
            case [str(name), str(value)]:
                json.loads(value)
                self.sound.preferences[name] = value
            case [str(id), str(text), None | str() as files] if _is_old_draft(id, files):
                self.sound.drafts[id] = migration.draft_from(text, files, self._put_noted)
            case [str(id), str(), str()]:
                self.sound.personas[id] = row
            case [None, *_] if len(row) == 12:
                stored = migration.chat_from(row)
                self.sound.chats[stored[0].id] = stored
            case [None, *_] if len(row) == 16:
                record = migration.record_from([rowid, *row[1:]], self._put_noted)
                self.sound.messages[rowid] = (record, self._growth[rowid])

    def _put_noted(self, content: str | bytes) -> str:
        name = self._put(content)
        self.sound.blobs[name] = name
        return name

    def _take_slot(self, owner: str, body: bytes, is_intact: bool) -> None:
        letter, number = slots.parse_owner(owner)
        if letter in (slots.LABELS.letter, slots.SETUPS.letter):
            if is_intact or (letter, number) not in self._slots:
                self._slots[letter, number] = (body, is_intact)
        elif letter == slots.MESSAGES.letter:
            record = json.loads(body.decode(errors="replace"))
            if not is_intact:
                record = msgspec.convert(record, rows.Record)
                rows.message_from(record, lambda _: b"")
                require(record["id"] == number)
            finds = self.sound if is_intact else self.doubtful
            finds.messages[number] = (record, self._growth[number])

    def _assemble_chat(self, number: int, row: list[Any]) -> None:
        _, id, key, is_final, *times, leaf_id, rank, trashed = row
        label, label_is_intact = self._slots.get((slots.LABELS.letter, number), (b"", False))
        data, setup_is_intact = self._slots.get((slots.SETUPS.letter, number), (b"", False))
        title, folder = catalog.label_from(label)
        setup = ChatSetup()
        with suppress(UndecodableError):
            setup = rows.setup_from(data)
        created, updated = (time if isinstance(time, float | int) else 0.0 for time in times)
        chat = Chat(id, title or _RECOVERED, setup, created, updated, leaf_id, folder=folder)
        chat = replace(chat, pinned=rank == catalog.PINNED, archived=rank == catalog.ARCHIVED)
        finds = self.sound if label_is_intact and setup_is_intact else self.doubtful
        finds.chats[id] = (chat, key, bool(is_final), trashed)


def _is_old_draft(id: str, attachments: str | None) -> bool:
    """Until format 3, a draft had the shape of a persona."""
    return attachments is None or (len(id) in (0, 8) and attachments.startswith("[["))


def _count(path: Path, table: str) -> int | None:
    """The rows of a table, if SQLite can reach them all."""
    try:
        with closing(connect(path, "mode=ro")) as source:
            source.execute("PRAGMA writable_schema = ON")  # reads a file that was cut short, too
            return len(source.execute(f"SELECT * FROM {table}").fetchall())
    except (sqlite3.Error, UnicodeDecodeError, MemoryError):
        return None


def _with_blobs(
    db: Connection, said: list[parts.StoredPart], hashes: dict[str, str]
) -> list[parts.StoredPart]:
    """A part whose blob is lost becomes a document that says so."""
    mended = []
    for part in said:
        if any(hashes.get(name) != name for name in parts.hashes([part.get("outline", {})])):
            part = {name: value for name, value in part.items() if name != "outline"}
        if part.get("blob") in hashes:
            part = part | {"blob": hashes[part["blob"]]}
        elif any(hashes.get(name) != name for name in parts.hashes([part])):
            part = {"type": "document", "name": part.get("name", ""), "blob": blobs.put(db, _LOST)}
        mended.append(part)
    return mended


def _store_chat(
    db: Connection,
    chat_id: str,
    stored: _StoredChat | None,
    messages: list[tuple[rows.Record, list[list[Any]]]],
) -> None:
    """Makes what has survived of a chat agree with itself."""
    if stored is None:
        times = [record["created"] for record, _ in messages]
        stored = Chat(chat_id, _RECOVERED, ChatSetup(), min(times), max(times)), "", False, None
    chat, key, is_final, trashed = stored
    if not key or db.execute("SELECT 1 FROM chats WHERE key = ?", (key,)).fetchone():
        key = os.urandom(16).hex()
    db.execute("INSERT OR IGNORE INTO issued_ids VALUES (?, 0, NULL)", (chat_id,))
    # A time that damage has made up must not get the chat erased with the trash.
    trashed = trashed if isinstance(trashed, float) and trashed >= chat.created else None
    catalog.insert_as_is(db, replace(chat, leaf_id=None), key, is_final, trashed)
    ids: set[int] = set()
    last = None
    for record, steps in messages:
        # A message whose parent is lost follows the one that was written before it.
        if record["parent"] is not None and record["parent"] not in ids:
            record["parent"] = last
        tree.insert_record(db, record)
        db.executemany(
            "INSERT INTO growth VALUES (NULL, ?, ?, ?, ?, ?)", (s[1:] for s in sorted(steps))
        )
        ids.add(last := record["id"])
    # A leaf from the backup may have been answered since.
    leaf = chat.leaf_id
    leaf = tree.latest_leaf(db, chat_id, leaf) if leaf is not None and leaf in ids else last
    catalog.update(db, chat_id, leaf_id=leaf)
