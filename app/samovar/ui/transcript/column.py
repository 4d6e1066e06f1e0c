"""A scrolling column that has widgets only for the messages near the viewport.

Its position is a row and that row's place on screen, not a distance from the top. So the heights
of the other rows can be guesses, and can change, without moving what is being read.
"""

from bisect import bisect_right
from itertools import accumulate
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QWidget

from samovar.ui.theme import COLUMN_WIDTH, colors, styled
from samovar.ui.transcript.shared import GUTTER

if TYPE_CHECKING:
    from samovar.ui.transcript.row import MessageRow

_SIDE_MARGIN = 24
_END_MARGIN = 14
_KEPT_BEYOND = 600  # pixels outside the viewport, within which a row is not thrown away


class Column(QAbstractScrollArea):
    arranged = Signal()

    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        styled(self, "page")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # Always there, so that the text never wraps anew when it first needs one.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        # Qt moves the pixels of an opaque viewport; any other it paints again.
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.zoom = 1.0
        self.following = True  # the end stays in view as it grows
        self.rows: dict[int, MessageRow] = {}
        self.pinned: int | None = None  # a row that stays, however far away it is
        self.covered = 0  # pixels at the top, from under which the first row can be scrolled
        self._heights: list[int] = []
        self._anchor = (0, _END_MARGIN)  # a row, and the y of its top
        self._arranging = False
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self.arrange)

    def make_row(self, index: int) -> "MessageRow":
        raise NotImplementedError

    @property
    def place(self) -> tuple[int, int]:
        """A row that is in view, and the y of its top."""
        index = min(self.in_view(), default=None)
        return self._anchor if index is None else (index, self.rows[index].y())

    @property
    def _top(self) -> int:
        return self.covered + _END_MARGIN

    def in_view(self) -> list[int]:
        area = self.viewport().rect()
        return [index for index, row in self.rows.items() if row.geometry().intersects(area)]

    def replace_from(self, index: int, guessed_heights: list[int]) -> None:
        for gone in [each for each in self.rows if each >= index]:
            self._drop(gone)
        self._heights[index:] = guessed_heights
        if self._anchor[0] >= len(self._heights):
            self.following = True

    def row(self, index: int) -> "MessageRow":
        if index not in self.rows:
            self.rows[index] = row = self.make_row(index)
            row.resized.connect(self.arrange_soon)
            row.unfolding.connect(lambda: self.hold(index, row.y()))
            row.needs_showing.connect(self.show_part)
            row.move(0, self.viewport().height())
        self._heights[index] = self.rows[index].fit(self.row_width())
        return self.rows[index]

    def row_width(self) -> int:
        widest = round(COLUMN_WIDTH * self.zoom)
        return max(160, min(widest, self.width() - 2 * _SIDE_MARGIN)) + 2 * GUTTER

    def rescale(self, zoom: float) -> None:
        """Take on a zoom, and keep what is at the top of the viewport there."""
        for index, row in self.rows.items():
            if row.y() <= 0 < row.y() + row.height():
                self._anchor = (index, round(row.y() * zoom / self.zoom))
        self.zoom = zoom

    def hold(self, index: int, y: int) -> None:
        """Keep this row's top at this place on screen."""
        self._anchor, self.following = (index, y), False
        self.arrange_soon()

    def return_to(self, index: int, y: int) -> None:
        """Like `hold`, for a place that may be deep in a text which is still being written.

        Rows that are yet too short to fill the viewport would be taken for the end of the chat.
        """
        top = y
        for each in range(index, len(self._heights)):
            row, room = self.row(each), self.viewport().height() - top
            while self._height(each) <= room and not row.body.text.content.caught_up:
                row.body.text.content.write_more()
            if (top := top + self._heights[each]) > self.viewport().height():
                break
        # What was unfolded there may be folded again.
        self.hold(index, max(y, -self._heights[index]))

    def scroll_to_end(self) -> None:
        """Go to the end, and follow it as it grows."""
        self.following = True
        self.arrange()

    def scroll_by(self, distance: int) -> None:
        bar = self.verticalScrollBar()
        bar.setValue(bar.value() + distance)

    def show_part(self, widget: QWidget, part: QRect) -> None:
        """Scroll just far enough to see this part of a widget. A null part is all of it."""
        self.arrange()
        part = widget.rect() if part.height() <= 0 else part
        top = widget.mapTo(self.viewport(), QPoint(0, part.top())).y() - _END_MARGIN
        below = top + part.height() + 2 * _END_MARGIN - self.viewport().height()
        if top < 0 and below < 0:
            self.scroll_by(max(top, below))
        elif top > 0 and below > 0:
            self.scroll_by(min(top, below))

    def arrange_soon(self) -> None:
        if not self._arranging:
            self._timer.start()

    def arrange(self) -> None:
        if self._arranging or not self.isVisible():
            return
        self._arranging = True
        try:
            tops = self._find_tops() if self._heights else {}
            self._place(tops)
            self._set_scroll_bar(tops)
        finally:
            self._arranging = False
        self._timer.stop()
        self.arranged.emit()

    def _find_tops(self) -> dict[int, int]:
        """Where the rows in the viewport belong, with no gap at either end of the chat."""
        last, floor = len(self._heights) - 1, self.viewport().height() - _END_MARGIN
        index, y = self._anchor
        if self.following:
            index, y = last, floor - self._height(last)
        tops = self._fill(index, y)
        if last in tops and (gap := floor - tops[last] - self._heights[last]) > 0:
            tops = self._fill(index, y := y + gap)
        if tops.get(0, 0) > self._top:
            y -= tops[0] - self._top
            tops = self._fill(index, y)
        self._anchor = (index, y)
        return tops

    def _fill(self, index: int, y: int) -> dict[int, int]:
        tops = {index: y}
        lower = upper = index
        while (bottom := tops[lower] + self._height(lower)) < self.viewport().height():
            if lower + 1 == len(self._heights):
                break
            lower += 1
            tops[lower] = bottom
        while upper > 0 and tops[upper] > 0:
            upper -= 1
            tops[upper] = tops[upper + 1] - self._height(upper)
        return tops

    def _height(self, index: int) -> int:
        self.row(index)
        return self._heights[index]

    def _place(self, tops: dict[int, int]) -> None:
        width = self.row_width()
        left = (self.width() - width) // 2
        shown = next((i for i in tops if not self.rows[i].isHidden()), None)
        if shown is not None and (shift := tops[shown] - self.rows[shown].y()):
            if self.following and not any(self.rows[i].isHidden() for i in tops):
                # Qt moves no pixels while any await painting; it would paint them all instead.
                QCoreApplication.sendPostedEvents(self.window(), QEvent.Type.UpdateRequest)
            self.viewport().scroll(0, shift)
        first = min(tops, default=0)
        for index, row in list(self.rows.items()):
            if index in tops:
                row.setGeometry(left, tops[index], width, self._heights[index])
                row.show()
                continue
            if index < first:
                beyond = sum(self._heights[index + 1 : first])
                y = tops[first] - beyond - row.height()
            else:
                y = tops[first] + sum(self._heights[first:index])
                beyond = y - self.viewport().height()
            if beyond > _KEPT_BEYOND and index != self.pinned and not row.in_use:
                self._drop(index)
            else:
                row.move(left, y)

    def _drop(self, index: int) -> None:
        row = self.rows.pop(index)
        if (focused := self.window().focusWidget()) and row.isAncestorOf(focused):
            self.setFocus()
        row.blockSignals(True)
        row.hide()
        row.deleteLater()

    def _set_scroll_bar(self, tops: dict[int, int]) -> None:
        bar, page = self.verticalScrollBar(), self.viewport().height()
        first = min(tops, default=0)
        bar.setRange(0, max(0, sum(self._heights) + self._top + _END_MARGIN - page))
        bar.setPageStep(max(1, page - 48))
        bar.setSingleStep(28)
        bar.setValue(self._top + sum(self._heights[:first]) - tops.get(first, self._top))
        bar.setEnabled(bar.maximum() > 0)
        self.following = bar.value() == bar.maximum()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if self._arranging or not self._heights:
            return
        bar = self.verticalScrollBar()
        starts = list(accumulate(self._heights, initial=self._top))
        index = min(len(self._heights) - 1, max(0, bisect_right(starts, bar.value()) - 1))
        # Hold on to a row whose height is known, if one is in view.
        in_view = range(index, bisect_right(starts, bar.value() + self.viewport().height()))
        if bar.value():
            index = next((each for each in in_view if each in self.rows), index)
        self._anchor = (index, starts[index] - bar.value())
        self.following = bar.value() == bar.maximum()
        self.arrange()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()
        elif event.pixelDelta().isNull():
            super().wheelEvent(event)
        else:
            self.scroll_by(-event.pixelDelta().y())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def showEvent(self, event: QShowEvent) -> None:
        self.arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(colors().window))
