"""The daily backup of chats.db, and the way back from damage."""

import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from samovar.chats import copies, damaged, erasure, soundness, tree
from samovar.chats.database import (
    DamagedDatabaseError,
    Database,
    backup_path,
    checked_format,
    connect,
    primary_code,
)
from samovar.chats.store import ChatStore
from samovar.errors import SamovarError
from samovar.files import publish, remove
from samovar.paths import Home
from samovar.text import counted

_DAY = 24 * 60 * 60


@dataclass(frozen=True)
class Restored:
    chats: int
    backup_time: float | None
    damaged_copy: Path | None

    @property
    def summary(self) -> str:
        sources = ["what could still be read"] if self.damaged_copy else []
        if self.backup_time is not None:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.backup_time))
            sources.insert(0, f"the backup of {when}")
        restored = f"Restored {counted(self.chats, 'chat')} from {' and '.join(sources)}."
        if not self.damaged_copy:
            return restored
        return f"{restored} The damaged file is kept as {self.damaged_copy}."


def backup_time(home: Home) -> float | None:
    try:
        return backup_path(home.database).stat().st_mtime
    except FileNotFoundError:
        return None


def back_up_if_due(store: ChatStore) -> bool:
    """Whether it wrote a backup. A damaged database raises, and never replaces a good backup."""
    if not _is_due(store):
        return False
    with copies.locked(store.home.database):
        if not _is_due(store):
            return False
        soundness.check(store.database)
        _index_unfinished_replies(store)
        erasure.reclaim_space(store.database)
        copies.write_backup(store.database)
    return True


def restore(home: Home) -> Restored:
    """Rebuilds chats.db from all that can be read of it, and the rest from the backup.

    No store may be open. Until the last step, the database and its backup are only read.
    """
    from samovar.chats import salvage

    path = home.database
    with copies.locked(path):
        when = backup_time(home)
        exists = path.exists() and path.stat().st_size > 0
        if not exists and when is None:
            raise SamovarError(f"There is no chat database and no backup in {home.root}.")
        if exists:
            _require_unused(path)
        with copies.scratch(path) as new:
            with closing(Database(new)) as database, database.writing() as db:
                chats = salvage.rebuild(db, [path, backup_path(path)])
            kept = damaged.keep(path) if exists else None
            for suffix in copies.SQLITE_SUFFIXES[1:]:
                remove(Path(f"{path}{suffix}"))
            publish(new, path)
    return Restored(chats, when, kept)


def _is_due(store: ChatStore) -> bool:
    if store.database.is_in_memory:
        return False
    when = backup_time(store.home)
    if when is not None:
        return abs(time.time() - when) >= _DAY  # a clock that was set back must not stop backups
    with store.database.reading() as db:
        return db.execute("SELECT 1 FROM chats").fetchone() is not None


def _index_unfinished_replies(store: ChatStore) -> None:
    """Safe for a reply that is still streaming too: it grows on from what is stored."""
    with store.database.writing() as db:
        for message_id in tree.growing(db):
            tree.rewrite(db, tree.read(db, message_id))


def _require_unused(path: Path) -> None:
    try:
        with closing(connect(path)) as db:
            db.execute("PRAGMA busy_timeout = 2000")
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            with suppress(DamagedDatabaseError):
                checked_format(db, path)
            db.execute("BEGIN EXCLUSIVE")
    except (UnicodeDecodeError, MemoryError):
        pass
    except sqlite3.Error as error:
        if primary_code(error) == sqlite3.SQLITE_BUSY:
            raise SamovarError(f"{path} is in use. Close Samovar, then restore it.") from error
