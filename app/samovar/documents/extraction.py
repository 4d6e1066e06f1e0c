"""Tells what kind of file this is, and has it read within the limits.

Each reader is imported when it is needed, since the child starts anew for each attachment.
"""

import io
import os
import stat
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

from samovar.conversation.parts import Image
from samovar.documents import signatures
from samovar.documents.content import Block, document_of
from samovar.documents.limits import (
    BINARY,
    LARGEST_DOCUMENT,
    LARGEST_PICTURE,
    LARGEST_TEXT_FILE,
    LOCKED,
    NO_TEXT,
    Refusal,
    check_size,
    parsing,
)
from samovar.documents.office.package import Package, local_name
from samovar.documents.signatures import Kind
from samovar.documents.wire import Answer, Request

_LARGEST = {Kind.PICTURE: LARGEST_PICTURE, Kind.TEXT: LARGEST_TEXT_FILE}
_DEEPEST_ATTACHMENT = 3


def answer_to(request: Request) -> Answer:
    try:
        with _opened(request) as file:
            return _read(request.name, file, request.with_pictures, 0)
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
        raise Refusal("is not an ordinary file")
    return path.open("rb")


def _read(name: str, file: BinaryIO, with_pictures: bool, depth: int) -> Answer:
    head, size = file.read(signatures.HEAD), file.seek(0, os.SEEK_END)
    file.seek(0)
    if not head:
        raise Refusal(NO_TEXT)
    kind = signatures.kind_of(name, head)
    if kind is Kind.BINARY:
        raise Refusal(BINARY)
    if kind is Kind.PICTURE and not with_pictures:
        raise Refusal("is a picture. Attach it by itself")
    check_size(size, limit := _LARGEST.get(kind, LARGEST_DOCUMENT))
    data = file.read(size or limit)  # the system's own files give no size
    if kind is Kind.PICTURE:
        from samovar.documents import pictures

        return Answer(pictures=(Image(name, pictures.cleaned(data)),))
    if kind is Kind.PDF:
        from samovar.documents import pdf

        blocks, scans = pdf.read(data, with_pictures)
        return Answer(
            document_of(name, blocks) if blocks else None,
            tuple(Image(f"{name}, page {number}", scan) for number, scan in scans.items()),
        )
    with parsing(kind.value):
        return Answer(document_of(name, _blocks(kind, data, depth)))


def _attached_text(depth: int, name: str, data: bytes) -> str:
    if depth > _DEEPEST_ATTACHMENT:
        raise Refusal("is inside too many other attachments")
    document = _read(name, io.BytesIO(data), False, depth).document
    assert document
    return document.text


def _blocks(kind: Kind, data: bytes, depth: int) -> Iterable[Block]:
    if kind is Kind.PACKED:
        return _packed(data)
    if kind is Kind.COMPOUND:
        return _compound(data, depth)
    if kind is Kind.RTF:
        from samovar.documents import rtf

        return rtf.blocks(data)
    if kind is Kind.WEB_PAGE:
        from samovar.documents import web

        return web.blocks(data)
    if kind is Kind.MAIL:
        from samovar.documents import mail

        return mail.blocks(data, partial(_attached_text, depth + 1))
    from samovar.documents import plain

    return [plain.text(data)]


def _packed(data: bytes) -> Iterable[Block]:
    package = Package(ZipFile(io.BytesIO(data)))
    if "META-INF/container.xml" in package:
        from samovar.documents import web

        return web.of_book(package)
    if "encrypted-package" in package:
        raise Refusal(LOCKED)
    if "content.xml" in package:
        from samovar.documents import opendocument

        return opendocument.blocks(package)
    if package.main.endswith(".bin"):
        raise Refusal("is a binary Excel workbook. Save it as .xlsx")
    root = local_name(package.xml(package.main))
    if root == "document":
        from samovar.documents import word

        return word.blocks(package)
    if root == "workbook":
        from samovar.documents.sheets import xlsx

        return xlsx.blocks(package)
    if root == "presentation":
        from samovar.documents import slides

        return slides.of_powerpoint(package)
    raise Refusal("is an archive, or a kind of document that is not read. Unpack it, or save a PDF")


def _compound(data: bytes, depth: int) -> Iterable[Block]:
    import olefile

    storage = olefile.OleFileIO(io.BytesIO(data))
    if storage.exists("EncryptedPackage"):
        raise Refusal(LOCKED)
    if storage.exists("__properties_version1.0"):
        from samovar.documents.mail import outlook

        return outlook.blocks(data, partial(_attached_text, depth + 1))
    if storage.exists("Workbook") or storage.exists("Book"):
        from samovar.documents.sheets import xls

        return _packed(xls.as_xlsx(data))
    if storage.exists("WordDocument"):
        raise Refusal("is an old Word file. Save it as .docx or PDF")
    if storage.exists("PowerPoint Document"):
        raise Refusal("is an old PowerPoint file. Save it as .pptx or PDF")
    raise Refusal(BINARY)
