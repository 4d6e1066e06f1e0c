"""Dragging chats to a folder, out of one, or among the pinned."""

from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QDrag, QDropEvent, QPainter, QPixmap
from PySide6.QtWidgets import QAbstractItemView

from samovar.text import counted
from samovar.ui.sidebar.model import PINNED, ChatListModel, Folder, Heading
from samovar.ui.sidebar.row_painter import RowPainter
from samovar.ui.theme import colors, scaled
from samovar.ui.widgets import draw_elided

CHAT_IDS = "application/x-samovar-chats"
_SCROLL_MS = 30
_SPEED_UP = 1.08  # at each step, as the folders may be thousands of rows away


class Dragging(QObject):
    moved = Signal(list, str)  # ids, and a folder or none
    pinned = Signal(list)

    def __init__(self, view: QAbstractItemView, model: ChatListModel, painter: RowPainter) -> None:
        super().__init__(view)
        self._view = view
        self._model = model
        self._painter = painter
        self._step = 0.0  # in pixels, while the pointer is at an edge
        self._scrolling = QTimer(self, interval=_SCROLL_MS)
        self._scrolling.timeout.connect(self._scroll)
        view.viewport().setAcceptDrops(True)
        view.viewport().installEventFilter(self)

    def start(self, chat_ids: list[str]) -> None:
        data = QMimeData()
        data.setData(CHAT_IDS, " ".join(chat_ids).encode())
        drag = QDrag(self._view)
        drag.setMimeData(data)
        chat = self._model.chat(chat_ids[0]) if len(chat_ids) == 1 else None
        drag.setPixmap(self._tag(chat.title if chat else counted(len(chat_ids), "chat")))
        drag.setHotSpot(QPoint(-scaled(14), -scaled(10)))  # clear of the row that it points at
        drag.exec(Qt.DropAction.MoveAction)
        drag.deleteLater()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DragLeave:
            self._end()
        if not isinstance(event, QDropEvent):
            return False
        if not event.mimeData().hasFormat(CHAT_IDS):
            event.ignore()  # files are for the window
            return True
        chat_ids = bytes(event.mimeData().data(CHAT_IDS).data()).decode(errors="replace").split()
        target = self._target(event.position().toPoint(), chat_ids)
        event.setAccepted(target is not None or event.type() == QEvent.Type.DragEnter)
        if event.type() != QEvent.Type.Drop:
            self._show(target)
            self._scroll_if_at_edge(event.position().y())
            return True
        self._end()
        if target == PINNED:
            self.pinned.emit(chat_ids)
        elif target:
            self.moved.emit(chat_ids, target.title if isinstance(target, Folder) else "")
        return True

    def _target(self, point: QPoint, chat_ids: list[str]) -> Folder | Heading | None:
        """The folder or heading that the point is under, if a drop there would change anything."""
        chats = self._model.chats(chat_ids)
        section = self._model.section_at(self._view.indexAt(point).row())
        if section == PINNED:
            return None if all(chat.pinned for chat in chats) else section
        folder = section.title if isinstance(section, Folder) else ""
        return None if all(chat.folder == folder for chat in chats) else section

    def _show(self, target: Folder | Heading | None) -> None:
        self._painter.drop_target = target
        self._view.viewport().update()

    def _end(self) -> None:
        self._scrolling.stop()
        self._show(None)

    def _scroll_if_at_edge(self, y: float) -> None:
        edge = self._view.fontMetrics().height()
        direction = (y > self._view.viewport().height() - edge) - (y < edge)
        if not direction:
            self._scrolling.stop()
        elif not self._scrolling.isActive():
            self._step = 4.0 * direction
            self._scrolling.start()

    def _scroll(self) -> None:
        bar = self._view.verticalScrollBar()
        bar.setValue(bar.value() + round(self._step))
        self._step *= _SPEED_UP
        if bar.value() in (bar.minimum(), bar.maximum()):
            self._scrolling.stop()

    def _tag(self, text: str) -> QPixmap:
        metrics, theme = self._view.fontMetrics(), colors()
        width = min(metrics.horizontalAdvance(text), scaled(200)) + 22
        area = QRect(0, 0, width, metrics.height() + 10)
        tag = QPixmap(area.size() * self._view.devicePixelRatioF())
        tag.setDevicePixelRatio(self._view.devicePixelRatioF())
        tag.fill(QColor(theme.accent))  # round corners would be black without a compositor
        with QPainter(tag) as painter:
            painter.setFont(self._view.font())
            painter.setPen(QColor(theme.on_accent))
            draw_elided(painter, area.adjusted(10, 0, -10, 0), text)
        return tag
