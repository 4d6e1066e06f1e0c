"""Private folders, files that are replaced whole, and telling when a file has changed."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Windows will not replace or delete a file while any program has it open. Another Samovar, a virus
# scanner and the search indexer all let go soon.
PATIENCE_SECONDS = 3.0 if sys.platform == "win32" else 0.0


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def stamp_of(path: str | Path) -> str:
    """Differs whenever the file's content may."""
    status = Path(path).stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def _patiently(change: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if time.monotonic() >= deadline:
                if sys.platform == "win32":  # which says only that access is denied
                    error.strerror = "it is read-only, or another program has it open"
                raise
        time.sleep(0.02)


def move(source: Path, target: Path) -> None:
    """In place of whatever is at `target`."""
    _patiently(lambda: source.replace(target))


def remove(path: Path) -> None:
    """It need not exist."""
    _patiently(lambda: path.unlink(missing_ok=True))


def publish(new: Path, path: Path) -> None:
    """Move `new` to `path`, so that after a power cut `path` is the old file or the new."""
    with new.open("rb+") as file:
        os.fsync(file.fileno())
    move(new, path)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def replacing(
    path: Path, *, durable: bool = True, prefix: str = ".samovar-", suffix: str = ".tmp"
) -> Iterator[Path]:
    """An empty private file, which takes the place of `path` unless the block raises."""
    import tempfile

    descriptor, name = tempfile.mkstemp(suffix, prefix, path.parent)
    os.close(descriptor)
    new = Path(name)
    try:
        yield new
        (publish if durable else move)(new, path)
    finally:
        remove(new)


def write_json(path: Path, value: object, *, durable: bool = True) -> None:
    """A dataclass is written as an object."""
    make_private_folder(path.parent)
    with replacing(path, durable=durable) as new:
        new.write_text(json.dumps(value, indent=1, default=vars), "utf-8")
