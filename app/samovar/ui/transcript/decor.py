"""What is painted under a document's text: the boxes of code, the bars of quotes, and rules."""

from bisect import bisect_right

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QTextBlock

from samovar.ui.markdown.blocks import BlockKind, Mark, Nest
from samovar.ui.transcript.document import MessageDocument
from samovar.ui.transcript.style import INLINE_CODE, TextStyle
from samovar.ui.transcript.writer import Fence

_RADIUS = 9


class Decor:
    def __init__(self, document: MessageDocument, style: TextStyle) -> None:
        self._document = document
        self._writer = document.writer
        self._layout = document.documentLayout()
        self._style = style

    def box(self, fence: Fence) -> QRectF:
        left = self._writer.indent(self._writer.blocks[fence.start].nesting)
        top = self._bounds(fence.start).top() - self._style.code_header
        bottom = self._bounds(fence.end - 1).bottom() + self._style.code_padding
        return QRectF(QPointF(left, top), QPointF(self._document.textWidth(), bottom))

    def paint(self, painter: QPainter, area: QRect) -> range:
        """Returns the numbers of the fences in the area."""
        writer = self._writer
        if not writer.blocks:
            return range(0)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        first = max(0, self._index_at(area.top()) - 1)
        last = min(len(writer.blocks), self._index_at(area.bottom()) + 2)
        fences = range(
            bisect_right(writer.fences, first, key=lambda fence: fence.end),
            bisect_right(writer.fences, last - 1, key=lambda fence: fence.start),
        )
        for number in fences:
            self._paint_box(painter, writer.fences[number], area)
        for index in range(first, last):
            if writer.blocks[index].kind is BlockKind.RULE:
                bounds = self._bounds(index)
                left = writer.indent(writer.blocks[index].nesting)
                rule = QRectF(left, round(bounds.center().y()), self._document.textWidth(), 1)
                painter.fillRect(rule, QColor(self._style.colors.border))
            if Nest.QUOTE in writer.blocks[index].nesting:
                self._paint_bars(painter, index)
            place = writer.place(index)
            for spans in writer.blocks[index].runs:
                if any(span.marks & (Mark.CODE | Mark.MATH) for span in spans):
                    self._paint_pills(painter, place)
                place = place.next()
        return fences

    def _index_at(self, y: int) -> int:
        position = self._layout.hitTest(QPointF(0, y), Qt.HitTestAccuracy.FuzzyHit)
        return self._writer.index_at(position)

    def _bounds(self, index: int) -> QRectF:
        if table := self._writer.tables.holding(index):
            return self._writer.tables.area(table)
        return self._layout.blockBoundingRect(self._writer.place(index))

    def _paint_box(self, painter: QPainter, fence: Fence, area: QRect) -> None:
        style = self._style
        box = self.box(fence)
        # Smoothing a tall shape is slow, so only its two ends are drawn as one.
        ends = (box.top(), box.bottom() - 3 * _RADIUS)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(style.colors.sunken))
        for top in ends:
            end = QRectF(box.left(), top, box.width(), 3 * _RADIUS)
            if end.intersects(QRectF(area)):
                painter.drawRoundedRect(end, _RADIUS, _RADIUS)
        middle = box.adjusted(0, _RADIUS, 0, -_RADIUS).toRect()
        painter.fillRect(middle & area, QColor(style.colors.sunken))
        header = QRectF(box.left(), box.top(), box.width(), style.code_header)
        if header.intersects(QRectF(area)):
            painter.setPen(QColor(style.colors.muted))
            painter.setFont(style.small_font)
            label = header.adjusted(style.code_padding, 0, -6 * style.em, 0)
            painter.drawText(label, Qt.AlignmentFlag.AlignVCenter, fence.language or "text")

    def _paint_pills(self, painter: QPainter, block: QTextBlock) -> None:
        """Qt's own background for characters is square, and as tall as the whole line."""
        origin = self._layout.blockBoundingRect(block).topLeft()
        layout, em = block.layout(), self._style.em
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self._style.colors.hover))
        for run in block.textFormats():
            if run.format.boolProperty(INLINE_CODE):
                for glyphs in layout.glyphRuns(run.start, run.length):
                    if positions := glyphs.positions():
                        ink, top = glyphs.boundingRect(), positions[0].y() - 0.95 * em
                        pill = QRectF(ink.left() - 2.5, top, ink.width() + 5, 1.3 * em)
                        painter.drawRoundedRect(pill.translated(origin), 4, 4)

    def _paint_bars(self, painter: QPainter, index: int) -> None:
        nesting = self._writer.blocks[index].nesting
        before = self._writer.blocks[index - 1].nesting if index else ()
        bounds = self._bounds(index)
        direction = self._writer.place(index).blockFormat().layoutDirection()
        for depth, nest in enumerate(nesting):
            if nest is Nest.QUOTE:
                goes_on = before[: depth + 1] == nesting[: depth + 1]
                top = self._bounds(index - 1).bottom() if goes_on else bounds.top() + 2
                left: float = self._writer.indent(nesting[:depth])
                if direction is Qt.LayoutDirection.RightToLeft:
                    left = self._document.textWidth() - left - 3
                bar = QRectF(left, top, 3, bounds.bottom() + 2 - top).normalized().toRect()
                painter.fillRect(bar, QColor(self._style.colors.strong_border))
