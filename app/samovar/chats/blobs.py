"""Documents, pictures and other large parts: stored once by hash, for as long as they are used.

A page of padding pushes all that tells of a blob onto pages of its own, which SQLite never copies
and clears when they are freed. The index has only the hash's first two bytes, which prove nothing.
"""

from collections.abc import Iterable
from sqlite3 import Connection

from samovar.chats import pictures
from samovar.chats.decoding import decodes, require
from samovar.chats.terms import words

DRAFT = 0  # in place of a message's id


def hash_of(data: bytes) -> str:
    import hashlib  # it loads OpenSSL, which a launch need not wait for

    return pictures.hash_of(data) or hashlib.sha256(data).hexdigest()


def put(db: Connection, content: str | bytes) -> str:
    """Returns its hash, which `set_uses` must be given in this transaction. Text is searched."""
    data = content.encode() if isinstance(content, str) else content
    name = hash_of(data)
    if _find(db, name) is None:
        db.execute(
            "INSERT INTO blobs SELECT NULL, ?, zeroblob(page_size), ?, ?, ? FROM pragma_page_size",
            (_bucket(name), name, words(content) if isinstance(content, str) else b"", data),
        )
    return name


def get(db: Connection, name: str) -> bytes:
    return pictures.data_of(name) or read(db, name)


def get_text(db: Connection, name: str) -> bytes:
    """Nothing of a blob that has no words, such as a picture."""
    query = "SELECT 1 FROM blobs WHERE id = ? AND NOT length(words)"
    return b"" if db.execute(query, (_find(db, name),)).fetchone() else read(db, name)


def read(db: Connection, name: str) -> bytes:
    """From the file, and checked."""
    row = db.execute("SELECT data FROM blobs WHERE id = ?", (_find(db, name),)).fetchone()
    require(row and isinstance(row[0], bytes) and hash_of(row[0]) == name)
    return bytes(row[0])


def set_uses(db: Connection, chat_id: str, message_id: int, hashes: Iterable[str]) -> None:
    """Says which blobs a message or a draft has now. One that has lost its last user goes."""
    user, its = (chat_id, message_id), "FROM blob_uses WHERE chat_id = ? AND message_id = ?"
    before = {id for (id,) in db.execute(f"SELECT blob_id {its}", user)}
    now = {_find(db, name) for name in hashes}
    require(None not in now)
    for blob_id in now - before:
        db.execute("INSERT INTO blob_uses VALUES (?, ?, ?)", (*user, blob_id))
    for blob_id in before - now:
        db.execute(f"DELETE {its} AND blob_id = ?", (*user, blob_id))
        if not db.execute("SELECT 1 FROM blob_uses WHERE blob_id = ?", (blob_id,)).fetchone():
            db.execute("DELETE FROM blobs WHERE id = ?", (blob_id,))


def remove_unused(db: Connection) -> None:
    db.execute("DELETE FROM blobs WHERE id NOT IN (SELECT blob_id FROM blob_uses)")


def _find(db: Connection, name: str) -> int | None:
    query = "SELECT id FROM blobs WHERE bucket = ? AND hash = ?"
    row = db.execute(query, (_bucket(name), name)).fetchone()
    return row[0] if row else None


@decodes
def _bucket(name: str) -> int:
    return int(name[:4], 16)
