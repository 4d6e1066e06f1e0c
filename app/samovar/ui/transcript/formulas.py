"""The formulas of one document. Each piece is one character, whose picture arrives later."""

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import ceil

from PySide6.QtCore import QRectF, Qt, QUrl
from PySide6.QtGui import (
    QFont,
    QFontMetricsF,
    QImage,
    QPainter,
    QTextCharFormat,
    QTextDocument,
    QTextFormat,
    QTextImageFormat,
)
from PySide6.QtSvg import QSvgRenderer

from samovar.ui.markdown.blocks import Mark, StyledText
from samovar.ui.markdown.typeset import FORMULA_EM
from samovar.ui.transcript.style import TextStyle
from samovar.ui.transcript.typesetter import Job, Typesetter

_LARGEST_PICTURE = 4_000_000  # pixels
_SMALLEST = 0.4  # a formula that would have to shrink further is shown as LaTeX, which wraps
_ENLARGED = 1.14  # the formulas' serif face looks smaller than the text beside it


@dataclass
class _Formula:
    name: str  # of its picture, among the document's resources
    picture: QTextImageFormat | None = None
    svg: str | None = None
    width: float = 0  # at full size
    blocks: set[int] = field(default_factory=set)  # those that it has been written in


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
        self._formulas: dict[Job, _Formula] = {}
        self._room = float("inf")

    def pictures(self, span: StyledText, block: int) -> list[QTextImageFormat]:
        """A formula's pieces, or spaces for them until they are drawn. Empty if it cannot be."""
        from samovar.ui.markdown.latex import pieces, prepared

        display = bool(span.marks & Mark.DISPLAY)
        found: list[QTextImageFormat] = []
        for piece in pieces(span.text):
            latex = "{}" + piece if found else piece  # an operator is spaced by what is before it
            job = Job("draw", "display" if display else "inline", prepared(latex, self._ems_of))
            formula = self._formula(job)
            formula.blocks.add(block)
            if formula.picture is None:
                return []
            found.append(QTextImageFormat(formula.picture))
        found[0].setProperty(QTextFormat.Property.ImageAltText, span.as_typed)
        return found

    def fit(self, width: int) -> None:
        """Draw again, smaller or larger, what does not suit this width."""
        before, self._room = self._room, max(60, width - 2 * self._style.em)
        for formula in self._formulas.values():
            if formula.width > min(before, self._room):
                self._draw(formula, formula.svg)

    def _ems_of(self, words: str) -> float:
        font = QFont(self._style.font)
        font.setPixelSize(FORMULA_EM)
        return QFontMetricsF(font).horizontalAdvance(words) / FORMULA_EM

    def _formula(self, job: Job) -> _Formula:
        if job not in self._formulas:
            formula = _Formula(f"formula:{len(self._formulas)}")
            self._formulas[job] = formula
            blank = QImage(1, 1, QImage.Format.Format_ARGB32_Premultiplied)
            blank.fill(Qt.GlobalColor.transparent)
            em = self._style.em
            height = em * (2 if job.variant == "display" else 1)
            self._show(formula, blank, em * min(10, 0.5 + len(job.source) / 3), height)
            self._typesetter.request(job, self._document, partial(self._draw, formula))
        return self._formulas[job]

    def _draw(self, formula: _Formula, svg: str | None) -> None:
        formula.picture = None
        if svg and (image := self._paint(formula, svg)):
            self._show(formula, image, image.width() / self._scale, image.height() / self._scale)
        for block in formula.blocks:
            self._on_drawn(block)

    def _paint(self, formula: _Formula, svg: str) -> QImage | None:
        family = html.escape(self._style.font.family())
        dressed = svg.replace("<text ", f'<text font-family="{family}" ')
        renderer = QSvgRenderer(dressed.replace("currentColor", self._style.colors.text).encode())
        box = renderer.viewBoxF()
        if not renderer.isValid() or box.isEmpty():
            return None
        factor = self._style.em * _ENLARGED / FORMULA_EM
        formula.svg, formula.width = svg, box.width() * factor
        if self._room < _SMALLEST * formula.width:
            return None
        factor *= min(1, self._room / formula.width)
        width, height = box.width() * factor, box.height() * factor
        # Qt centres a picture a quarter of the x-height above the baseline; pad it to suit.
        axis = -box.top() * factor - QFontMetricsF(self._style.font).xHeight() / 4
        half = ceil(max(axis, height - axis))
        size = (ceil((width + 2) * self._scale), ceil(2 * half * self._scale))
        if size[0] * size[1] > _LARGEST_PICTURE:
            return None
        image = QImage(*size, QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(self._scale)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            renderer.render(painter, QRectF(1, half - axis, width, height))
        return image

    def _show(self, formula: _Formula, image: QImage, width: float, height: float) -> None:
        kind = QTextDocument.ResourceType.ImageResource
        self._document.addResource(kind, QUrl(formula.name), image)
        formula.picture = picture = QTextImageFormat()
        picture.setName(formula.name)
        picture.setWidth(width)
        picture.setHeight(height)
        picture.setFont(self._style.font)
        picture.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
