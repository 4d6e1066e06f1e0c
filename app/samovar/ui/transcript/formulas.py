"""The formulas of one document. Each is one character, whose picture arrives later."""

from collections.abc import Callable
from functools import partial
from math import ceil

from PySide6.QtCore import QRectF, Qt, QUrl
from PySide6.QtGui import (
    QFontMetricsF,
    QImage,
    QPainter,
    QTextCharFormat,
    QTextDocument,
    QTextFormat,
    QTextImageFormat,
    QTextLength,
)
from PySide6.QtSvg import QSvgRenderer

from samovar.ui.markdown.blocks import Mark, Span
from samovar.ui.markdown.typeset import FORMULA_EM
from samovar.ui.transcript.style import TextStyle
from samovar.ui.transcript.typesetter import Job, Typesetter

SOURCE = QTextFormat.Property.ImageAltText  # holds the formula as Markdown
_LARGEST_PICTURE = 4_000_000  # pixels
_ENLARGED = 1.14  # the formulas' serif face looks smaller than the text beside it


class Formulas:
    def __init__(
        self,
        document: QTextDocument,
        style: TextStyle,
        typesetter: Typesetter,
        scale: float,
        on_drawn: Callable[[int], None],
    ) -> None:
        """`on_drawn` is given each block that holds a formula whose picture has come."""
        self._document = document
        self._style = style
        self._typesetter = typesetter
        self._scale = scale
        self._on_drawn = on_drawn
        self._pictures: dict[Job, QTextImageFormat | None] = {}
        self._awaited: dict[Job, list[int]] = {}

    def picture(self, span: Span, block: int) -> QTextImageFormat | None:
        """The formula, or a space for it until it is drawn. None if it cannot be drawn."""
        job = Job("draw", "display" if span.marks & Mark.DISPLAY else "inline", span.text)
        if job not in self._pictures:
            self._typesetter.request(job, self._document, partial(self._receive, job))
        if job not in self._pictures:
            self._awaited[job] = []
            blank = QImage(1, 1, QImage.Format.Format_ARGB32_Premultiplied)
            blank.fill(Qt.GlobalColor.transparent)
            em = self._style.em
            width = em * min(20, 0.5 + len(span.text) / 3)
            self._add(job, blank, width, em * (2.5 if job.variant == "display" else 1))
        if job in self._awaited:
            self._awaited[job].append(block)
        return self._pictures[job]

    def _receive(self, job: Job, svg: str | None) -> None:
        image = self._paint(svg, job.variant == "inline") if svg else None
        if image is None:
            self._pictures[job] = None
        else:
            self._add(job, image, image.width() / self._scale, image.height() / self._scale)
        for block in set(self._awaited.pop(job, ())):
            self._on_drawn(block)

    def _paint(self, svg: str, inline: bool) -> QImage | None:
        renderer = QSvgRenderer(svg.replace("currentColor", self._style.colors.text).encode())
        box = renderer.viewBoxF()
        factor = self._style.em * _ENLARGED / FORMULA_EM
        width, height, above = box.width() * factor, box.height() * factor, -box.top() * factor
        top, room = 2.0, height + 4
        if inline:
            # Qt centres a picture a quarter of the x-height above the baseline; pad it to suit.
            axis = above - QFontMetricsF(self._style.font).xHeight() / 4
            room = 2 * ceil(max(axis, height - axis))
            top = room / 2 - axis
        size = (ceil((width + 2) * self._scale), ceil(room * self._scale))
        if not renderer.isValid() or not 0 < size[0] * size[1] <= _LARGEST_PICTURE:
            return None
        image = QImage(*size, QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(self._scale)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            renderer.render(painter, QRectF(1, top, width, height))
        return image

    def _add(self, job: Job, image: QImage, width: float, height: float) -> None:
        known = self._pictures.get(job)
        name = known.name() if known else f"formula:{len(self._pictures)}"
        self._document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
        picture = QTextImageFormat()
        picture.setName(name)
        picture.setWidth(width)
        if job in self._awaited and known is None:
            picture.setHeight(height)
        picture.setMaximumWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
        picture.setFont(self._style.font)
        picture.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        picture.setProperty(SOURCE, as_markdown(job.source, job.variant == "display"))
        self._pictures[job] = picture


def as_markdown(latex: str, display: bool) -> str:
    return f"$${latex}$$" if display else f"${latex}$"
