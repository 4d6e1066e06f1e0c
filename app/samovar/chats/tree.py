"""The message tree of a chat. Each function runs inside its caller's transaction.

A child's id is always larger than its parent's.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from sqlite3 import Connection

from samovar.chats import blobs, parts, pictures, rows, slots
from samovar.chats.decoding import decodes, require
from samovar.chats.records import StoredMessage
from samovar.chats.terms import words
from samovar.conversation.replies import Finish
from samovar.errors import SamovarError
from samovar.text import storable


def place(db: Connection, message_id: int) -> tuple[str, int | None]:
    """A message's chat and parent."""
    row = db.execute("SELECT chat_id, parent_id FROM messages WHERE id = ?", (message_id,))
    for chat_id, parent_id in row:
        return chat_id, parent_id
    raise SamovarError("That message has been deleted.")


def key_of(db: Connection, message_id: int) -> str:
    [(key,)] = db.execute("SELECT key FROM messages WHERE id = ?", (message_id,))
    return str(key)


def require_in_chat(db: Connection, chat_id: str, message_id: int | None) -> None:
    if message_id is not None and place(db, message_id)[0] != chat_id:
        raise SamovarError(f"That message is not part of chat {chat_id}.")


def insert(db: Connection, chat_id: str, message: StoredMessage, key: str = "") -> int:
    """Stores a message under a new id, which it returns."""
    key = key or os.urandom(8).hex()
    message_id = db.execute(
        "INSERT INTO messages VALUES (NULL, ?, ?, ?)", (chat_id, message.parent_id, key)
    ).lastrowid
    assert message_id is not None
    _write(db, _record_of(db, replace(message, id=message_id), chat_id, key))
    return message_id


def insert_as_is(db: Connection, chat_id: str, message: StoredMessage, key: str) -> None:
    """Stores a message under the id that it has."""
    insert_record(db, _record_of(db, message, chat_id, key))


def insert_record(db: Connection, record: rows.Record) -> None:
    """Stores a message under the id that it has. Its blobs must be there."""
    db.execute("INSERT INTO messages VALUES (:id, :chat, :parent, :key)", record)
    _write(db, record)


def rewrite(db: Connection, message: StoredMessage) -> None:
    old = parts.decode(slots.MESSAGES.get(db, message.id))
    message = replace(message, created=old["created"])
    _write(db, _record_of(db, message, old["chat"], old["key"]))
    db.execute("DELETE FROM growth WHERE message_id = ?", (message.id,))
    if message.parent_id != old["parent"]:
        move = "UPDATE messages SET parent_id = ? WHERE id = ?"
        db.execute(move, (message.parent_id, message.id))


def delete(db: Connection, chat_id: str, message_ids: list[int]) -> None:
    """Children must go with their parents."""
    for message_id in sorted(message_ids, reverse=True):
        slots.MESSAGES.clear(db, message_id)
        slots.MESSAGE_WORDS.clear(db, message_id)
        blobs.set_uses(db, chat_id, message_id, ())
        db.execute("DELETE FROM messages WHERE id = ?", (message_id,))
    for message_id in set(growing(db)).intersection(message_ids):
        db.execute("DELETE FROM growth WHERE message_id = ?", (message_id,))


def _record_of(db: Connection, message: StoredMessage, chat_id: str, key: str) -> rows.Record:
    record = rows.record_of(message, chat_id, key, partial(blobs.put, db))
    pictures.share(record["parts"], message.parts)
    return record


def _write(db: Connection, record: rows.Record) -> None:
    said = record["parts"]
    slots.MESSAGES.put(db, record["id"], parts.encode(record))
    slots.MESSAGE_WORDS.put(db, record["id"], words("\n".join(parts.searchable(said))))
    blobs.set_uses(db, record["chat"], record["id"], parts.hashes(said))


def grow(db: Connection, message_id: int, text: str, reasoning: str) -> None:
    """Appends what changed, which takes one page of the file however long the reply is."""
    before = read(db, message_id)
    edits = (*_edit(before.text, storable(text)), *_edit(before.reasoning, storable(reasoning)))
    db.execute("INSERT INTO growth VALUES (NULL, ?, ?, ?, ?, ?)", (message_id, *edits))


def growing(db: Connection) -> list[int]:
    """Replies that are streaming, or were when their process died. The index lacks their text."""
    return [id for (id,) in db.execute("SELECT DISTINCT message_id FROM growth")]


def read(db: Connection, message_id: int) -> StoredMessage:
    query = "SELECT id, parent_id FROM messages WHERE chat_id = ? AND parent_id IS ? ORDER BY id"
    return _read_many(db, [message_id], dict(db.execute(query, place(db, message_id))))[0]


def read_text(db: Connection, message_id: int) -> StoredMessage:
    """To look through: it has no versions, and its pictures have no bytes."""
    return _read_many(db, [message_id], {}, blobs.get_text)[0]


def branch(db: Connection, chat_id: str, leaf_id: int | None) -> tuple[StoredMessage, ...]:
    parents = _parents(db, chat_id)
    path = []
    for id in reversed(parents):
        if id == leaf_id:
            path.append(id)
            leaf_id = parents[id]
    messages = _read_many(db, path, parents)
    require(leaf_id is None)  # the path has reached a first message
    require([m.parent_id for m in messages] == [None, *(m.id for m in messages)][:-1])
    return messages


def everything(db: Connection, chat_id: str) -> tuple[StoredMessage, ...]:
    """The messages of every branch, oldest first."""
    parents = _parents(db, chat_id)
    return _read_many(db, parents, parents)


def latest_leaf(db: Connection, chat_id: str, message_id: int) -> int:
    below = {message_id}
    for id, parent_id in _parents(db, chat_id).items():
        if parent_id in below:
            below.add(id)
    return max(below)


def _parents(db: Connection, chat_id: str) -> dict[int, int | None]:
    query = "SELECT id, parent_id FROM messages WHERE chat_id = ?"
    return dict(sorted(db.execute(query, (chat_id,))))


def _read_many(
    db: Connection,
    ids: Iterable[int],
    parents: dict[int, int | None],
    get_blob: Callable[[Connection, str], bytes] = blobs.get,
) -> tuple[StoredMessage, ...]:
    children = defaultdict(list)
    for id, parent_id in parents.items():
        children[parent_id].append(id)
    unfinished = set(growing(db))
    get, messages = partial(get_blob, db), []
    for record in map(parts.decode, slots.MESSAGES.get_many(db, sorted(ids))):
        message = rows.message_from(record, get, tuple(children[record["parent"]]))
        pictures.share(record["parts"], message.parts)
        messages.append(_grown(db, message) if message.id in unfinished else message)
    return tuple(messages)


def _edit(old: str, new: str) -> tuple[int, str]:
    kept = len(old) if new.startswith(old) else len(os.path.commonprefix([old, new]))  # noqa: RUF071
    return kept, new[kept:]


@decodes
def _grown(db: Connection, message: StoredMessage) -> StoredMessage:
    steps = db.execute(
        "SELECT text_kept, text, reasoning_kept, reasoning FROM growth"
        " WHERE message_id = ? ORDER BY step",
        (message.id,),
    )
    text, reasoning = message.text, message.reasoning
    for text_kept, text_added, reasoning_kept, reasoning_added in steps:
        text = text[:text_kept] + text_added
        reasoning = reasoning[:reasoning_kept] + reasoning_added
    # Tokens and figures from before a reply was continued no longer describe it.
    return replace(message.saying(text, reasoning), finish=Finish.INTERRUPTED, stats=None)
