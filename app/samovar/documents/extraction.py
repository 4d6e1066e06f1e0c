"""Tells what kind of file this is, and has it read within the limits."""

import io
import os
import stat
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from samovar.conversation.parts import Document, Image
from samovar.documents.limits import (
    LARGEST_DOCUMENT,
    LARGEST_PICTURE,
    LARGEST_TEXT_FILE,
    Refusal,
    check_length,
    check_size,
)
from samovar.documents.signatures import HEAD, picture_format
from samovar.documents.wire import Answer, Request

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\3\4"
_WORD_SUFFIXES = (".docx", ".docm", ".dotx", ".dotm")


def answer_to(request: Request) -> Answer:
    try:
        with _opened(request) as file:
            return _read(request.name, file)
    except Refusal as refusal:
        return Answer(refusal=str(refusal))
    except OSError as error:
        return Answer(refusal=f"cannot be read: {error.strerror}")
    except MemoryError:
        return Answer(refusal="needs too much memory to read")


def _opened(request: Request) -> BinaryIO:
    if request.path is None:
        return io.BytesIO(request.data)
    path = Path(os.fsdecode(request.path))
    if not stat.S_ISREG(path.stat().st_mode):
        raise Refusal("is a folder" if path.is_dir() else "is not an ordinary file")
    return path.open("rb")


def _read(name: str, file: BinaryIO) -> Answer:
    head, size, suffix = file.read(HEAD), file.seek(0, os.SEEK_END), Path(name).suffix.lower()
    file.seek(0)
    if not head:
        raise Refusal("has no text in it")
    if picture_format(head):
        check_size(size, LARGEST_PICTURE)
        from samovar.documents import pictures

        return Answer(pictures=(Image(name, pictures.cleaned(file.read(LARGEST_PICTURE))),))
    if head.startswith(_OLD_OFFICE):
        raise Refusal("is an old or password-protected Office file. Save it as .docx or PDF")
    if head.startswith(b"%PDF-") or (suffix == ".pdf" and not head.startswith(_ZIP)):
        check_size(size, LARGEST_DOCUMENT)
        from samovar.documents import pdf

        pages, scans = pdf.read(file.read(LARGEST_DOCUMENT))
        return Answer(
            _document(name, pages) if pages else None,
            tuple(Image(f"{name}, page {number}", data) for number, data in scans.items()),
        )
    if head.startswith(_ZIP) or suffix in _WORD_SUFFIXES:
        check_size(size, LARGEST_DOCUMENT)
        from samovar.documents import word

        return Answer(_document(name, word.blocks(file)))
    check_size(size, LARGEST_TEXT_FILE)
    from samovar.documents import plain

    return Answer(_document(name, [plain.text(file.read(LARGEST_TEXT_FILE))]))


def _document(name: str, blocks: Iterable[str]) -> Document:
    text = _joined(blocks)
    if not text or text.isspace():
        raise Refusal("has no text in it")
    return Document(name, unicodedata.normalize("NFC", text))


def _joined(blocks: Iterable[str]) -> str:
    kept, length = [], 0
    for block in filter(None, blocks):
        length += len(block)
        check_length(length)
        kept.append(block)
        length += 2
    return "\n\n".join(kept)
