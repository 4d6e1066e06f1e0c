"""From a picture's bytes to pixels, away from the Qt thread."""

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial

import PIL.Image
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QImage
from shiboken6 import isValid

from samovar.conversation.parts import Image


def _opened(picture: Image) -> PIL.Image.Image:
    return PIL.Image.open(io.BytesIO(picture.data), formats=("PNG", "JPEG"))


def size_of(picture: Image) -> QSize:
    """From its header. It is not valid if the picture is damaged."""
    with suppress(OSError), _opened(picture) as image:
        return QSize(*image.size)
    return QSize()


def _pixels(picture: Image, size: QSize) -> QImage:
    with suppress(OSError, ValueError), _opened(picture) as image:
        image.thumbnail((size.width(), size.height()))
        rows = image.convert("RGB").tobytes()
        return QImage(rows, *image.size, 3 * image.width, QImage.Format.Format_RGB888).copy()
    return QImage()


class _Decoder(QObject):
    """One at a time: a photo takes 100 MB meanwhile, and the model needs the other cores."""

    _finished = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._thread = ThreadPoolExecutor(1, "samovar-pictures")
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def decode(
        self, picture: Image, within: QSize, receiver: QObject, done: Callable[[QImage], None]
    ) -> None:
        """Nothing more happens once `receiver` has gone."""

        def deliver(pixels: QImage) -> None:
            if isValid(receiver):
                done(pixels)

        def work() -> None:
            if isValid(receiver):
                self._finished.emit(partial(deliver, _pixels(picture, within)))

        self._thread.submit(work)

    def _deliver(self, outcome: Callable[[], None]) -> None:
        outcome()


decoder = cache(_Decoder)
