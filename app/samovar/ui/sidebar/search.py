"""The search field, and the hits that take the list's place while it has text."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QKeyEvent,
    QPainter,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QLineEdit, QListWidget, QStyledItemDelegate, QStyleOptionViewItem

from samovar.chats.matching import LONGEST_QUERY
from samovar.chats.search import Hit
from samovar.ui.icons import icon
from samovar.ui.sidebar.model import ChatListModel, Index
from samovar.ui.sidebar.row_painter import paint_backdrop, paint_icon
from samovar.ui.theme import colors
from samovar.ui.widgets import draw_elided

_SNIPPET_LINES = 2
_PADDING = 7


class SearchField(QLineEdit):
    left = Signal()  # with Escape
    stepped_down = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setPlaceholderText("Search chats")
        self.setAccessibleName("Search chats")
        self.setMaxLength(LONGEST_QUERY)
        self.addAction(icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        clear = self.addAction(icon("close"), QLineEdit.ActionPosition.TrailingPosition)
        clear.setText("Clear the search")
        clear.setVisible(False)
        clear.triggered.connect(self.clear)
        self.textChanged.connect(lambda text: clear.setVisible(bool(text)))

    def event(self, event: QEvent) -> bool:
        # Escape here must not stop a reply.
        is_override = event.type() == QEvent.Type.ShortcutOverride
        if is_override and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
            self.left.emit()
        elif event.key() == Qt.Key.Key_Down:
            self.stepped_down.emit()
        else:
            super().keyPressEvent(event)


class More(NamedTuple):
    """A row that stands for the hits that are not listed yet."""

    chat_id: str  # empty for those of other chats
    text: str


class HitList(QListWidget):
    chosen = Signal(object)  # Hit
    more_wanted = Signal(str)  # More.chat_id

    def __init__(self, chats: ChatListModel) -> None:
        super().__init__()
        self.chats = chats
        self.hits: Sequence[Hit] = ()
        self.rows: list[Hit | More] = []
        self.opened: Hit | None = None
        self.setAccessibleName("Search results")
        self.setItemDelegate(_HitPainter(self))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setMouseTracking(True)
        self.clicked.connect(lambda index: self.choose(index.row()))

    def show_hits(self, hits: Sequence[Hit], is_cut_short: bool, keep_place: bool) -> None:
        current, scrolled = self.currentRow(), self.verticalScrollBar().value()
        self.clear()
        self.hits, self.rows = hits, []
        for hit in hits:
            self.rows.append(hit)
            if hit.more:
                self.rows.append(More(hit.chat_id, f"{hit.more:,} more in this chat"))
        if is_cut_short:
            self.rows.append(More("", "More results"))
        self.addItems(
            [r.text if isinstance(r, More) else f"{r.title}: {r.snippet}" for r in self.rows]
        )
        if keep_place:
            self.setCurrentRow(min(current, len(self.rows) - 1))
            self.doItemsLayout()
            self.verticalScrollBar().setValue(scrolled)

    def choose(self, position: int) -> None:
        if not 0 <= position < len(self.rows):
            return
        if isinstance(row := self.rows[position], More):
            self.more_wanted.emit(row.chat_id)
        else:
            self.opened = row
            self.viewport().update()
            self.chosen.emit(self.opened)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.choose(self.currentRow())
        else:
            super().keyPressEvent(event)


class _HitPainter(QStyledItemDelegate):
    def __init__(self, view: HitList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        hit = self._view.rows[index.row()]
        if isinstance(hit, More):
            return QSize(0, option.fontMetrics.height() + 2 * _PADDING)
        # Roughly, and on the safe side: laying out every snippet would slow the search down.
        is_short = option.fontMetrics.horizontalAdvance(hit.snippet) < self._view.width() - 44
        lines = 1 if hit.message_id is None else 2 if is_short else 1 + _SNIPPET_LINES
        return QSize(0, lines * option.fontMetrics.height() + 2 * _PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        hit, theme = self._view.rows[index.row()], colors()
        painter.save()
        area = paint_backdrop(painter, option, hit == self._view.opened)
        area.adjust(0, _PADDING - 1, 0, 0)
        color, text = (theme.accent, hit.text) if isinstance(hit, More) else (theme.text, hit.title)
        painter.setPen(QColor(color))
        line = QRect(area.left(), area.top(), area.width(), option.fontMetrics.height())
        if isinstance(hit, Hit) and (chat := self._view.chats.chat(hit.chat_id)) and chat.archived:
            line = paint_icon(painter, line, "archive")
        draw_elided(painter, line, text)
        if isinstance(hit, Hit) and hit.message_id is not None:
            painter.setPen(QColor(theme.muted))
            below = area.adjusted(0, option.fontMetrics.height() + 1, 0, 0)
            _paint_snippet(painter, below, hit, option.font)
        painter.restore()


def _paint_snippet(painter: QPainter, area: QRect, hit: Hit, font: QFont) -> None:
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * 0.9)
    layout = QTextLayout(hit.snippet, small)
    wrapping = QTextOption()
    wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(wrapping)
    marked = QTextCharFormat()
    marked.setForeground(QColor(colors().accent))
    marked.setFontWeight(QFont.Weight.DemiBold)
    ranges = []
    for start, end in hit.marks:
        each = QTextLayout.FormatRange()
        each.start = _utf16_length(hit.snippet[:start])
        each.length = _utf16_length(hit.snippet[start:end])
        each.format = marked
        ranges.append(each)
    layout.setFormats(ranges)
    layout.beginLayout()
    top = 0.0
    for _ in range(_SNIPPET_LINES):
        if (line := layout.createLine()).isValid():
            line.setLineWidth(area.width())
            line.setPosition(QPointF(0, top))
            top += line.height()
    layout.endLayout()
    painter.setClipRect(area)
    layout.draw(painter, QPointF(area.topLeft()))


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
