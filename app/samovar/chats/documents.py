"""The text of a file that the user attaches: plain text and code, PDF, or Word."""

import io
import re
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from samovar.chats.records import Attachment
from samovar.chats.text import one_line, storable
from samovar.errors import SamovarError

MOST_CHARACTERS = 4_000_000  # about a million tokens
LARGEST_TEXT_FILE = 16 << 20
LARGEST_DOCUMENT = 100 << 20
MOST_PAGES = 5_000

# What Windows programs write. With every encoding in the running, short files are misjudged.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5"),
)
_TERMINAL_COLOURS = re.compile(rb"\x1b\[[0-9;]*[mK]")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_STAMP_CHARACTERS = 40  # a scanner's name or a page number does not make a page text


class DocumentError(SamovarError):
    """A file cannot be attached. The message names it."""


class _Refusal(Exception):
    """The end of a sentence that begins with the file's name."""


def read_document(path: Path | str) -> Attachment:
    path = Path(path)
    name = one_line(path.name)
    try:
        text = _text_of(path)
    except _Refusal as refusal:
        raise DocumentError(f"{name} {refusal}.") from refusal
    except OSError as error:
        raise DocumentError(f"Cannot read {name}: {error.strerror}.") from error
    if not text.strip():
        raise DocumentError(f"{name} has no text in it.")
    return Attachment(name, unicodedata.normalize("NFC", storable(text).replace("\0", "")))


def _text_of(path: Path) -> str:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise _Refusal("is a folder" if path.is_dir() else "is not an ordinary file")
    with path.open("rb") as file:
        head = file.read(1024)
        suffix = path.suffix.lower()
        if head.startswith(_OLD_OFFICE):
            raise _Refusal("is an old or password-protected Office file. Save it as .docx or PDF")
        if head.startswith(b"%PDF-") or (suffix == ".pdf" and head):
            read, limit = _pdf_pages, LARGEST_DOCUMENT
        elif suffix in (".docx", ".docm", ".dotx") and head:
            read, limit = _word_blocks, LARGEST_DOCUMENT
        else:
            read, limit = _plain_text, LARGEST_TEXT_FILE
        if status.st_size > limit:
            raise _Refusal(
                f"is {status.st_size / 2**20:,.1f} MB, and the limit is {limit >> 20} MB"
            )
        return _joined(read(head + file.read(limit)))


def _joined(blocks: Iterable[str]) -> str:
    kept, length = [], 0
    for block in filter(None, blocks):
        length += len(block)
        if length > MOST_CHARACTERS:
            raise _Refusal(f"has more text than the limit of {MOST_CHARACTERS:,} characters")
        kept.append(block)
    return "\n\n".join(kept)


def _plain_text(data: bytes) -> Iterator[str]:
    import chardet

    data = _TERMINAL_COLOURS.sub(b"", data)
    found = chardet.detect(
        data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS, prefer_superset=True
    )
    if found["encoding"] is None:
        raise _Refusal("is a binary file. Samovar reads text, code, PDF and Word files")
    try:
        yield io.TextIOWrapper(io.BytesIO(data), found["encoding"]).read()
    except UnicodeError as error:
        raise _Refusal("is not text in any one encoding. Save it as UTF-8") from error


def _pdf_pages(data: bytes) -> Iterator[str]:
    import logging

    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it mends
    written = scanned = 0
    try:
        pages = pypdf.PdfReader(io.BytesIO(data)).pages
        if len(pages) > MOST_PAGES:
            raise _Refusal(f"has {len(pages):,} pages, and the limit is {MOST_PAGES:,}")
        for number, page in enumerate(pages, 1):
            text = page.extract_text().strip("\0 \t\r\n")
            if len(text) < _STAMP_CHARACTERS and page.images:
                scanned += 1
                text = f"{text}\n[Page {number} has an image that was not read.]".lstrip()
            elif text:
                written += 1
            yield text
    except _Refusal:
        raise
    except pypdf.errors.FileNotDecryptedError as error:
        raise _Refusal("needs a password. Save a copy without one") from error
    except Exception as error:  # a broken file can raise anything from inside the parser
        raise _Refusal("is damaged or is not a PDF") from error
    if scanned and not written:
        raise _Refusal("is a scanned PDF: its pages are pictures. Run it through OCR first")


def _word_blocks(data: bytes) -> Iterator[str]:
    import zipfile

    from samovar.chats import word

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            markup = (m for m in package.infolist() if m.filename.endswith((".xml", ".rels")))
            if sum(member.file_size for member in markup) > LARGEST_DOCUMENT:
                raise _Refusal(f"unpacks to more than the limit of {LARGEST_DOCUMENT >> 20} MB")
            yield from word.blocks(package)
    except _Refusal:
        raise
    except Exception as error:
        raise _Refusal("is damaged or is not a Word document") from error
