"""Writing the backup of chats.db, or a new chats.db, so that it appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from samovar.chats.database import Database, backup_path, explained_files
from samovar.files import publish, remove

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
        remove(Path(f"{_scratch_path(path)}{suffix}"))


def write_backup(database: Database) -> None:
    with scratch(database.path) as new:
        database.maintain("VACUUM INTO ?", (new.absolute().as_uri(),))
        backup = backup_path(database.path)
        # That of an erasure that was killed would be played back into the new file.
        remove(Path(f"{backup}-journal"))
        publish(new, backup)


def _scratch_path(path: Path) -> Path:
    return path.with_suffix(".partial")
