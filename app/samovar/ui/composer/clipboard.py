"""What a paste or a drop holds, of the several forms in which programs offer it."""

from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QImage

LONG_PASTE = 4000  # characters


def local_files(data: QMimeData) -> list[Path]:
    """Files and folders."""
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def is_picture(data: QMimeData) -> bool:
    """A spreadsheet offers a picture of its text, and a browser the address of its picture."""
    if not data.hasImage():
        return False
    text = data.text().strip()
    is_address = text.startswith(("http://", "https://", "data:", "blob:"))
    return not text or (is_address and len(text.split()) == 1)


def picture(data: QMimeData) -> QImage:
    """It is null if there is none, or if it cannot be decoded."""
    image = data.imageData() if is_picture(data) else None
    return image if isinstance(image, QImage) else QImage()


def has_attachments(data: QMimeData) -> bool:
    return bool(local_files(data)) or is_picture(data)
