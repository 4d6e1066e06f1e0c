"""The index of saved state: a small SQLite database that is as disposable as the files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from samovar.errors import SamovarError
from samovar.files import remove

INDEX_FILE = "index.db"
VERSION = 2  # each only adds tables

SCHEMA = f"""
PRAGMA page_size = 1024;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS segments (
    name TEXT PRIMARY KEY,
    parent TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    checkpoint_bytes INTEGER NOT NULL DEFAULT 0,
    needs_checkpoint INTEGER NOT NULL,
    used REAL NOT NULL,  -- kept up for leaves; a parent inherits it from a child that goes
    tokens BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS children ON segments (parent);
CREATE TABLE IF NOT EXISTS uses (name TEXT, owner TEXT, PRIMARY KEY (name, owner)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS holds (pid INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS erased (owner TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS weights (path BLOB PRIMARY KEY, stamp TEXT, digest TEXT);
CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, owner TEXT, reasoning TEXT, tokens BLOB);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class StateError(SamovarError):
    """Saved state cannot be used just now. The chat goes on without it."""


def delete_everything(folder: Path) -> None:
    """Needs no free space, and no working index."""
    for path in folder.glob("*"):
        if not path.is_dir():
            remove(path)


def _connect(folder: Path) -> sqlite3.Connection:
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / INDEX_FILE
    if not path.exists():
        path.touch(mode=0o600)
    database = sqlite3.connect(path, timeout=30, isolation_level=None)
    try:
        # Token ids are a chat's text in another form, so deleted rows are overwritten.
        database.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version < VERSION:
            database.executescript(SCHEMA)
        elif version != VERSION:
            raise sqlite3.DatabaseError("the index is of another version")
    except BaseException:
        database.close()
        raise
    return database


def _is_damage(error: Exception) -> bool:
    environment = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "NOMEM")
    code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    return not isinstance(error, OSError) and not code.startswith(environment)


@contextmanager
def transaction(folder: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    """Files change only inside a write transaction, so one process at a time changes them.

    Each transaction opens the index afresh: it may have been deleted since the last.
    """
    try:
        with closing(_connect(folder)) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database
            database.commit()
    except (sqlite3.DatabaseError, UnicodeDecodeError, OSError) as error:
        if _is_damage(error):
            delete_everything(folder)
        raise StateError(getattr(error, "strerror", None) or str(error)) from error
