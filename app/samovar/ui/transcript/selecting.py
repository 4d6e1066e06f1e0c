"""The mouse in a transcript, and what can be done with what it has selected."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import QMenu, QWidget

from samovar.ui.transcript.keyboard import KeyboardColumn
from samovar.ui.transcript.shared import Requests, TextTools
from samovar.ui.transcript.shown import ShownBranch

if TYPE_CHECKING:
    from samovar.ui.transcript.selection import Selection
    from samovar.ui.transcript.text import MessageText


class SelectingColumn(KeyboardColumn):
    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.requests = Requests(self)
        self._shown = ShownBranch()
        self._tools = TextTools(self)

    @cached_property
    def selection(self) -> "Selection":
        from samovar.ui.transcript.selection import Selection

        return Selection(self, self._shown, self._tools)

    @property
    def has_selection(self) -> bool:
        return bool(self.rows) and bool(self._selected_text() or not self.selection.is_empty)

    def copy(self) -> None:
        """What is selected, wherever the focus is."""
        if text := self._selected_text():
            text.copy()
        elif self.has_selection:
            QGuiApplication.clipboard().setMimeData(self.selection.copy())

    def selectAll(self) -> None:
        if self.rows:
            self.selection.select_all()

    def _texts(self) -> list["MessageText"]:
        return [passage.text for row in self.rows.values() for passage in row.passages()]

    def _selected_text(self) -> "MessageText | None":
        return next((text for text in self._texts() if text.textCursor().hasSelection()), None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.rows:
            self.selection.press(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.rows:
            self.selection.drag(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.rows:
            self.selection.release()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.selectAll()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        from samovar.ui.transcript.actions import add_action, add_message_actions

        menu, point = QMenu(self.window()), event.globalPos()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_action(menu, "copy", "&Copy", self.copy, self.has_selection)
        links = (text.anchorAt(text.mapFromGlobal(point)) for text in self._texts())
        if link := next(filter(None, links), ""):
            copy = QGuiApplication.clipboard().setText
            add_action(menu, "external", "Copy &Link Address", lambda: copy(link))
        add_action(menu, "", "Select &All", self.selectAll)
        menu.addSeparator()
        for row in self.rows.values():
            if row.rect().contains(row.mapFromGlobal(point)):
                add_message_actions(menu, self.requests, row.message, row.state.busy)
        menu.popup(point)
