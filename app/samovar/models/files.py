"""Small files that are replaced whole, and answers remembered until a model file changes."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from samovar.paths import Home


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_json(path: Path, value: object, *, durable: bool = True) -> None:
    """A reader sees the old content or the new, never a part."""
    import tempfile

    make_private_folder(path.parent)
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump(value, file, indent=1)
            if durable:
                file.flush()
                os.fsync(descriptor)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def remembered(
    home: Home, question: Sequence[object], files: Sequence[Path], answer: Callable[[], Any]
) -> Any:
    """What `answer` gives, as JSON. It is asked again only once one of `files` has changed."""
    key = hashlib.sha256(json.dumps([question, [*map(str, files)]]).encode()).hexdigest()
    note = home.root / "cache" / f"{key[:32]}.json"
    stamp = [[s.st_size, s.st_mtime_ns, s.st_ctime_ns] for s in map(Path.stat, files)]
    # The cache is disposable: whatever is wrong with it only costs asking again.
    with suppress(OSError, ValueError, LookupError, TypeError):
        known = json.loads(note.read_bytes())
        if known["stamp"] == stamp:
            return known["answer"]
    value = answer()
    with suppress(OSError):
        write_json(note, {"stamp": stamp, "answer": value}, durable=False)
    return value
