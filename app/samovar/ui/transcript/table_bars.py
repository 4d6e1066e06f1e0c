"""The scroll bars of a text's wide tables."""

import sys
from functools import partial

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QWheelEvent
from PySide6.QtWidgets import QScrollBar, QWidget

from samovar.ui.transcript.document import MessageDocument
from samovar.ui.transcript.tables import BAR_HEIGHT, Table

_FADE = 28
_HEAD_ROOM = 80  # of a table, which must be in view for its bar to be
_PIXELS_A_NOTCH = 60


class TableBars:
    def __init__(self, parent: QWidget) -> None:
        self.made: dict[int, QScrollBar] = {}  # by their tables' first blocks
        self._parent = parent
        self._floor = sys.maxsize
        self._document: MessageDocument
        self._areas: list[tuple[Table, QRect]] = []

    def place(self, document: MessageDocument) -> None:
        self._document = document
        tables = document.writer.tables
        self._areas = [(each, tables.area(each).toRect()) for each in tables.all if each.overflow]
        for gone in self.made.keys() - {table.start for table, _ in self._areas}:
            self.made[gone].hide()
            self.made.pop(gone).deleteLater()
        for table, area in self._areas:
            bar = self.made.get(table.start) or self._make(table.start)
            bar.resize(area.width(), BAR_HEIGHT)
            bar.setPageStep(area.width())
            bar.setMaximum(table.overflow)
            self._scroll(table.start, bar.value())  # a table that was written anew starts at 0
        self.keep_above(self._floor)

    def keep_above(self, floor: int) -> None:
        """The bar of a table that runs on below the viewport waits at the viewport's edge."""
        self._floor = floor
        for table, area in self._areas:
            y = max(area.top() + _HEAD_ROOM, floor - BAR_HEIGHT)
            self.made[table.start].move(area.left(), min(y, area.bottom() + 2))

    def turn_wheel(self, event: QWheelEvent) -> bool:
        """Returns whether it was turned sideways over a table that scrolls."""
        turned = event.pixelDelta()
        if turned.isNull():
            turned = event.angleDelta() * (_PIXELS_A_NOTCH / 120)
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and not turned.x():
            turned = turned.transposed()
        for table, area in self._areas if abs(turned.x()) > abs(turned.y()) else ():
            if area.top() <= event.position().y() <= area.bottom() + BAR_HEIGHT:
                self.made[table.start].setValue(table.scrolled - turned.x())
                return True
        return False

    def bring_into_view(self, part: QRect) -> None:
        for table, area in self._areas:
            if area.top() <= part.top() <= area.bottom():
                before = min(0, part.left() - area.left() - _FADE)
                beyond = max(0, part.right() - area.right() + _FADE)
                self.made[table.start].setValue(table.scrolled + (before or beyond))

    def paint_fades(self, painter: QPainter, background: str) -> None:
        """A table fades out on the side where there is more of it."""
        solid, clear = QColor(background), QColor(background)
        clear.setAlpha(0)
        for table, area in self._areas:
            sides = (
                (0, _FADE, table.scrolled),
                (area.right() + 1, -_FADE, table.overflow - table.scrolled),
            )
            for edge, reach, more in sides:
                if more:
                    fade = QLinearGradient(QPointF(edge, 0), QPointF(edge + reach, 0))
                    fade.setColorAt(0, solid)
                    fade.setColorAt(1, clear)
                    strip = QRectF(edge, area.top(), reach, area.height() + 1)
                    painter.fillRect(strip.normalized(), fade)

    def _make(self, start: int) -> QScrollBar:
        self.made[start] = bar = _SidewaysBar(Qt.Orientation.Horizontal, self._parent)
        bar.setAccessibleName("Scroll the table")
        bar.setSingleStep(_PIXELS_A_NOTCH)
        bar.setCursor(Qt.CursorShape.ArrowCursor)
        bar.valueChanged.connect(partial(self._scroll, start))
        bar.show()
        return bar

    def _scroll(self, start: int, distance: int) -> None:
        tables = self._document.writer.tables
        if (table := tables.holding(start)) and distance != table.scrolled:
            tables.scroll(table, distance)
            self._parent.update()


class _SidewaysBar(QScrollBar):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # or it would catch the chat as it scrolls by
