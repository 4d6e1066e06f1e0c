"""What a file's first bytes say it is."""

import re

HEAD = 64  # bytes are enough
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


def picture_format(head: bytes) -> str:
    """Pillow's name for it, or none."""
    return next((name for name, start in _PICTURES.items() if re.match(start, head, re.S)), "")
