"""What a file's first bytes say it is. Its name counts only where they cannot tell."""

import re
from enum import Enum
from pathlib import PurePosixPath

HEAD = 1024  # bytes are enough
NOT_A_PICTURE = "is not a PNG, JPEG, WebP, GIF, BMP, HEIC or AVIF picture"

_PICTURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a.{0,20}[\0-\x08\x80-\xff]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "AVIF": rb"....ftyp(?:.{4}){0,8}avi[fs]",
    "HEIF": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
}
_PACKED = re.compile(r"\.(?:do[ct][xm]|xl[st][xm]|p(?:pt|ps|ot)[xm]|o[dt][tspg]|epub)")
_WEB_PAGES = (".html", ".htm", ".xhtml")
_MAIL = (".eml", ".mbox", ".mbx", ".mht", ".mhtml")
_MISLEADING = (".xls", ".doc")  # reports are often web pages under Office's names
_LIKE_A_PAGE = re.compile(r"\s*(?:<\?xml.*?>\s*)?<(?:!doctype html|html|head|meta|style|table|div)")
_LIKE_MAIL = re.compile(r"from \S+ .*\d\d:\d\d.*\n[-\w]+:|(?:mime-version|return-path|received):")
_HEADER = re.compile(r"\s*(?:from |[!-9;-~]+:)")
# Text has zero bytes only as UTF-16 or UTF-32, where they are never so many in a row.
_ZEROS = bytes(8)


class Kind(Enum):
    """With the end of a sentence that begins "It is damaged or is not"."""

    PICTURE = "a picture"
    PDF = "a PDF"
    PACKED = "a document"
    COMPOUND = "an Office file"
    RTF = "Rich Text"
    WEB_PAGE = "a web page"
    MAIL = "an e-mail"
    TEXT = "text"
    BINARY = "a binary file"


def kind_of(name: str, head: bytes) -> Kind:
    suffix = PurePosixPath(name).suffix.lower()
    start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1").lower()
    if picture_format(head):
        return Kind.PICTURE
    if head.startswith(b"PK\3\4"):
        return Kind.PACKED
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return Kind.COMPOUND
    if start.lstrip().startswith(r"{\rtf"):
        return Kind.RTF
    if head.startswith(b"%PDF-") or suffix == ".pdf":
        return Kind.PDF
    if _PACKED.fullmatch(suffix):
        return Kind.PACKED
    if _ZEROS in head:
        return Kind.BINARY
    if suffix in _WEB_PAGES or (suffix in _MISLEADING and _LIKE_A_PAGE.match(start)):
        return Kind.WEB_PAGE
    looks = _HEADER if suffix in _MAIL else _LIKE_MAIL if suffix in ("", *_MISLEADING) else None
    return Kind.MAIL if looks and looks.match(start) else Kind.TEXT


def picture_format(head: bytes) -> str:
    """Pillow's name for it, or none."""
    return next((name for name, start in _PICTURES.items() if re.match(start, head, re.S)), "")
