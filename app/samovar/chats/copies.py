"""The files beside chats.db that hold its text too: the backup, and damaged databases."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from samovar.chats.database import Database, backup_path, explained_files

SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps a backup that began before an erasure from being published after it."""
    from filelock import FileLock

    with explained_files(path), FileLock(path.with_suffix(".lock"), mode=0o600):
        yield


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """An empty private file to build a database in. The caller holds the lock."""
    remove_leftovers(path)
    try:
        _scratch_path(path).touch(mode=0o600)
        yield _scratch_path(path)
    finally:
        remove_leftovers(path)


def remove_leftovers(path: Path) -> None:
    for suffix in SQLITE_SUFFIXES:
        Path(f"{_scratch_path(path)}{suffix}").unlink(missing_ok=True)


def write_backup(database: Database) -> None:
    with scratch(database.path) as new:
        database.maintain("VACUUM INTO ?", (new.absolute().as_uri(),))
        publish(new, backup_path(database.path))


def publish(new: Path, path: Path) -> None:
    with new.open("rb+") as file:
        os.fsync(file.fileno())
    new.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def new_damaged_path(path: Path) -> Path:
    return path.with_suffix(f".damaged-{time.time_ns() // 1000}.db")


def remove_damaged(path: Path, since: float) -> None:
    """Text cannot be cut out of a damaged file, so one that may hold an erased chat goes whole."""
    for damaged in path.parent.glob(f"{path.stem}.damaged-*.db*"):
        stamp = damaged.name.partition(".damaged-")[2].partition(".")[0]
        if stamp.isdecimal() and int(stamp) / 1e6 >= since:
            damaged.unlink(missing_ok=True)


def _scratch_path(path: Path) -> Path:
    return path.with_suffix(".partial")
