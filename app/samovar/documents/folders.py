"""A folder as one document: which of its files are read, and why the others are not."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from samovar.conversation.parts import Document, LeftOut, Place
from samovar.documents.gitignore import Rules, is_ignored, rules_above, rules_in
from samovar.documents.limits import (
    LARGEST_DOCUMENT,
    LARGEST_FOLDER,
    MOST_ENTRIES,
    MOST_FILES,
    Refusal,
    check_length,
)
from samovar.text import one_line

_JUNCTION = 0xA0000003  # Windows's other kind of link to a folder


def read(name: str, root: Path, document_at: Callable[[Path], Document | str]) -> Document:
    """`document_at` gives a file's document, or why it has none. Raises Refusal."""
    files, left_out = _survey(root)
    texts: list[str] = []
    places: list[Place] = []
    length = 0
    for path in files:
        file, document = _name(path, root), document_at(path)
        if isinstance(document, str):
            left_out.append(LeftOut(file, document))
            continue
        title = f"[File: {file}]\n"
        own = [replace(p, start=length + len(title) + p.start, file=file) for p in document.places]
        if document.places and not document.places[0].start:
            own[0] = replace(own[0], start=length)
        else:
            own.insert(0, Place(length, file=file))
        places += own
        texts.append(title + document.text.rstrip("\n"))
        check_length(length := length + len(texts[-1]) + 2)
    left_out.sort(key=lambda each: each.file)
    if not texts:
        example = f": {left_out[0].file} {left_out[0].reason}" if left_out else ""
        raise Refusal(f"is a folder with no file that can be read{example}")
    return Document(name, "\n\n".join(texts), tuple(places), tuple(left_out))


def _survey(root: Path) -> tuple[list[Path], list[LeftOut]]:
    """Opens no file but the rules, so that a folder that is too large is refused at once."""
    files, left_out, size = [], [], 0
    advice = "Attach a part of it"
    for path, bytes_in_it, reason in _walk(root):
        if reason:
            left_out.append(LeftOut(_name(path, root), reason))
            continue
        files.append(path)
        size += bytes_in_it if bytes_in_it <= LARGEST_DOCUMENT else 0
        if len(files) > MOST_FILES:
            raise Refusal(f"has more files to read than the limit of {MOST_FILES:,}. {advice}")
        if size > LARGEST_FOLDER:
            raise Refusal(f"has more to read than the limit of {LARGEST_FOLDER >> 20} MB. {advice}")
    return files, left_out


def _walk(root: Path) -> Iterator[tuple[Path, int, str]]:
    """Each file with its size, a folder's own files first, and why it is left out, if it is."""
    waiting, room = [(root, rules_above(root))], MOST_ENTRIES
    while waiting:
        folder, rules = waiting.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(islice(listing, room + 1), key=lambda entry: entry.name)
        except OSError as error:
            if folder == root:
                raise Refusal(f"cannot be read: {error.strerror}") from error
            yield folder, 0, f"cannot be read: {error.strerror}"
            continue
        if (room := room - len(entries)) < 0:
            raise Refusal(f"has more files and folders than the limit of {MOST_ENTRIES:,}")
        rules, inner = rules_in(folder) + rules, []
        for path in (folder / entry.name for entry in entries):
            try:
                status = path.lstat()
            except OSError as error:
                yield path, 0, f"cannot be read: {error.strerror}"
                continue
            reason = _why_not(path, status, rules)
            if reason or not stat.S_ISDIR(status.st_mode):
                yield path, status.st_size, reason
            else:
                inner.append((path, rules))
        waiting += reversed(inner)


def _why_not(path: Path, status: os.stat_result, rules: Rules) -> str:
    if (
        path.name.startswith((".", "~$"))  # Office marks an open file with the second
        or getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
        or getattr(status, "st_flags", 0) & stat.UF_HIDDEN
    ):
        return "is hidden"
    if is_ignored(path, stat.S_ISDIR(status.st_mode), rules):
        return "is in .gitignore"
    if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION:
        return "is a link"
    return ""


def _name(path: Path, root: Path) -> str:
    return one_line(path.relative_to(root).as_posix())
