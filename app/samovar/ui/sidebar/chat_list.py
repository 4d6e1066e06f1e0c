"""The list of chats: what keys and clicks do in it."""

from PySide6.QtCore import QEvent, QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from samovar.chats.store import ChatSummary
from samovar.ui.sidebar.dragging import Dragging
from samovar.ui.sidebar.model import ChatListModel, Folder, Heading, Row
from samovar.ui.sidebar.row_painter import RowPainter, button_at, tick_box_at
from samovar.ui.theme import scaled

_CONTROL, _SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


class ChatList(QTableView):
    """A table of one column, because a list view would visit all its rows at every change.

    The selection is the model's, by id, since each change lays the rows out anew.
    """

    open_requested = Signal(str)
    delete_requested = Signal(str)
    selection_delete_requested = Signal()
    rename_requested = Signal(str)
    new_chat_requested = Signal(str)  # in this folder
    menu_requested = Signal(object, QPoint)  # a ChatSummary or a Folder, and a place on the screen

    def __init__(self, model: ChatListModel) -> None:
        super().__init__()
        self._model = model
        self._current: Row | None = None
        self._position = -1
        self._pressed: tuple[ChatSummary, QPoint] | None = None  # a click, unless it is dragged
        self._anchor: str | None = None  # where a range starts
        self._before_range: frozenset[str] = frozenset()
        self.setModel(model)
        self.setItemDelegate(painter := RowPainter(model))
        self.dragging = Dragging(self, model, painter)
        self.setAccessibleName("Chats")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMouseTracking(True)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self._fit_rows()
        model.modelAboutToBeReset.connect(self._remember_current)
        model.modelReset.connect(self._restore_current)
        model.selection_changed.connect(self._drop_anchor)

    def current_row(self) -> Row | None:
        index = self.currentIndex()
        return self._model.rows[index.row()] if index.isValid() else None

    def go_to(self, chat_id: str | None) -> None:
        if (position := self._model.position_of(chat_id)) >= 0:
            self.setCurrentIndex(self._model.index(position))

    def toggle(self, chat_id: str) -> None:
        """Selects a chat, or takes it out of the selection."""
        self._model.select(self._model.selected ^ {chat_id})
        self._anchor, self._before_range = chat_id, self._model.selected
        self.setFocus()

    def selectAll(self) -> None:
        self._model.select(row.id for row in self._model.rows if isinstance(row, ChatSummary))

    def event(self, event: QEvent) -> bool:
        # The window's own F2 is for the open chat, and its Escape stops a reply.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            clears = event.key() == Qt.Key.Key_Escape and self._model.selected
            if clears or event.key() == Qt.Key.Key_F2:
                event.accept()
                return True
        elif event.type() == QEvent.Type.FontChange:
            self._fit_rows()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row, key, held = self.current_row(), event.key(), event.modifiers()
        chat = row if isinstance(row, ChatSummary) else None
        if chat and key == Qt.Key.Key_Space and (self._model.selected or held & _CONTROL):
            self.toggle(chat.id)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._activate(row)
        elif key == Qt.Key.Key_Escape and self._model.selected:
            self._model.select(())
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.selectAll()
        elif isinstance(row, Folder) and key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._model.expand(row.title, key == Qt.Key.Key_Right)
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            if self._model.selected and not event.isAutoRepeat():
                self.selection_delete_requested.emit()
            elif chat and not event.isAutoRepeat():
                self.delete_requested.emit(chat.id)
        elif chat and key == Qt.Key.Key_F2:
            self.rename_requested.emit(chat.id)
        else:
            self._move_current(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, self._pressed = event.position().toPoint(), None
        index = self.indexAt(point)
        if event.button() != Qt.MouseButton.LeftButton or not index.isValid():
            return
        row, area = self._model.rows[index.row()], self.visualRect(index)
        if not isinstance(row, ChatSummary):
            if isinstance(row, Folder) and button_at(area, 1).contains(point):
                self.new_chat_requested.emit(row.title)
            else:
                self._activate(row)
            return
        box = tick_box_at(area, self._model.is_nested(index.row()))
        if event.modifiers() & _SHIFT:
            self._select_range(self._model.open_id or row.id, index.row())
            self.setCurrentIndex(index)
        elif event.modifiers() & _CONTROL or (self._model.selected and box.contains(point)):
            self.setCurrentIndex(index)
            self.toggle(row.id)
        elif button_at(area, 0).contains(point):
            self.menu_requested.emit(row, event.globalPosition().toPoint())
        else:
            self._pressed = row, point

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            super().mouseMoveEvent(event)  # which tracks the row under the pointer
        if not self._pressed or not event.buttons() & Qt.MouseButton.LeftButton:
            return
        chat, start = self._pressed
        moved = (event.position().toPoint() - start).manhattanLength()
        # A click that slips inside its row is still a click.
        has_left = self.indexAt(event.position().toPoint()) != self.indexAt(start)
        if moved >= QApplication.startDragDistance() and has_left and not chat.archived:
            self._pressed = None
            self.dragging.start(self._model.acted_on(chat.id))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if pressed and event.button() == Qt.MouseButton.LeftButton:
            self._activate(pressed[0])

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        index = self.indexAt(event.pos()) if by_mouse else self.currentIndex()
        if index.isValid() and not isinstance(row := self._model.rows[index.row()], Heading):
            at_row = self.viewport().mapToGlobal(self.visualRect(index).center())
            self.menu_requested.emit(row, event.globalPos() if by_mouse else at_row)

    def _activate(self, row: Row | None) -> None:
        if isinstance(row, ChatSummary):
            self._model.select(())
            self.open_requested.emit(row.id)
        elif isinstance(row, Folder):
            self._model.expand(row.title, not row.expanded)

    def _move_current(self, event: QKeyEvent) -> None:
        start, row = self.currentIndex(), self.current_row()
        if event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End) and self._model.rows:
            last = len(self._model.rows) - 1
            self.setCurrentIndex(self._model.index(1 if event.key() == Qt.Key.Key_Home else last))
        else:
            super().keyPressEvent(event)
        if event.modifiers() & _SHIFT and self.currentIndex() != start:
            first = row.id if isinstance(row, ChatSummary) else None
            self._select_range(first, self.currentIndex().row())

    def _select_range(self, first: str | None, end: int) -> None:
        """From the anchor, or else from `first`, in place of the range before."""
        anchor, before = self._anchor or first, self._before_range
        start = self._model.position_of(anchor, near=end)
        start, end = sorted((end if start < 0 else start, end))
        rows = self._model.rows[start : end + 1]
        self._model.select(before | {row.id for row in rows if isinstance(row, ChatSummary)})
        self._anchor = anchor
        self.setFocus()

    def _drop_anchor(self) -> None:
        if not self._model.selected:
            self._anchor, self._before_range = None, frozenset()

    def _fit_rows(self) -> None:
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + scaled(15))

    def _remember_current(self) -> None:
        self._current, self._position = self.current_row(), self.currentIndex().row()

    def _restore_current(self) -> None:
        if not self._current:
            return
        position = self._model.position_like(self._current)
        if position < 0:  # it has gone, so the focus stays where it was
            position = min(self._position, len(self._model.rows) - 1)
            position += position >= 0 and isinstance(self._model.rows[position], Heading)
        # The list stays where the user scrolled it.
        self.setAutoScroll(False)
        self.setCurrentIndex(self._model.index(position) if position >= 0 else QModelIndex())
        self.setAutoScroll(True)
