"""The damaged databases that restoring keeps.

One may be the only copy of what could not be read, and text cannot be cut out of it for certain.
So it goes only when the user agrees, and the user is told when it may hold an erased chat.
"""

import shutil
import time
from pathlib import Path

from samovar.chats.database import Database, explained_files
from samovar.chats.preferences import StoredPreferences
from samovar.files import remove

_PREFERENCE = "damaged.with_erased_chats"
_SUFFIXES = ("-shm", "-wal", "")


def keep(path: Path) -> Path:
    # A copy, not a rename, so that there is no moment without a chats.db.
    copy = path.with_suffix(f".damaged-{time.time_ns() // 1000}.db")
    try:
        for suffix in ("", "-wal"):
            source, target = Path(f"{path}{suffix}"), Path(f"{copy}{suffix}")
            if source.exists() and source.stat().st_size:
                target.touch(mode=0o600)
                shutil.copyfile(source, target)
    except OSError:
        discard([copy])
        raise
    return copy


def kept(path: Path) -> list[Path]:
    """Those of the database at `path`, oldest first."""
    found = path.parent.glob(f"{path.stem}.damaged-*.db")
    return sorted(each for each in found if _stamp(each).isdecimal())


def discard(files: list[Path]) -> None:
    for file in files:
        with explained_files(file):
            for suffix in _SUFFIXES:
                remove(Path(f"{file}{suffix}"))


def note_erasure(database: Database, began: float) -> None:
    """A chat that began at that time has been erased."""
    if names := {each.name for each in kept(database.path) if int(_stamp(each)) / 1e6 >= began}:
        noted = {each.name for each in with_erased_chats(database)}
        StoredPreferences(database).set(_PREFERENCE, sorted(names | noted))


def with_erased_chats(database: Database) -> list[Path]:
    """Those that may hold a chat that was erased since the user last chose to keep them."""
    names = StoredPreferences(database).get(_PREFERENCE)
    return [each for each in kept(database.path) if each.name in names] if names else []


def keep_anyway(database: Database) -> None:
    StoredPreferences(database).set(_PREFERENCE, [])


def warning(files: list[Path]) -> str:
    return (
        f"A deleted chat may still be in {' and '.join(file.name for file in files)}, kept when"
        " your chats were restored. Whatever could not be restored is only there."
    )


def _stamp(file: Path) -> str:
    return file.stem.rpartition("-")[2]
