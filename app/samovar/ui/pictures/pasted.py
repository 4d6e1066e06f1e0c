"""Pixels from the clipboard, read as a file of them would be."""

from PySide6.QtCore import QBuffer, QIODevice
from PySide6.QtGui import QImage, QImageWriter

from samovar.conversation.parts import Attachment
from samovar.documents.reading import read_attachments

_QUICKLY = 80  # as a PNG's quality: the least compression that is any


class PastedPicture:
    def __init__(self, name: str, pixels: QImage) -> None:
        self.name = name
        self._pixels = pixels

    def result(self) -> tuple[Attachment, ...]:
        file = QBuffer()
        file.open(QIODevice.OpenModeFlag.WriteOnly)
        writer = QImageWriter(file, b"png")
        writer.setQuality(_QUICKLY)
        writer.write(self._pixels)
        return read_attachments(self.name, bytes(file.data().data()))

    def cancel(self) -> None:
        """It is over in a moment."""
