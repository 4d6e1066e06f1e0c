"""A text under the reader's mouse and keys: a question, a reply, or a reply's reasoning."""

import html
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QMimeData, QRect, Qt, QUrl, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDesktopServices,
    QGuiApplication,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from samovar.ui.markdown.blocks import may_open
from samovar.ui.markdown.spots import between
from samovar.ui.transcript.area import TextArea
from samovar.ui.transcript.document import Voice
from samovar.ui.transcript.positions import spot_at
from samovar.ui.transcript.shared import TextTools

if TYPE_CHECKING:
    from samovar.ui.transcript.selection import Selection

_TRANSCRIPT_KEYS = {
    Qt.Key.Key_Up,
    Qt.Key.Key_Down,
    Qt.Key.Key_PageUp,
    Qt.Key.Key_PageDown,
    Qt.Key.Key_Home,
    Qt.Key.Key_End,
}


class MessageText(TextArea):
    caret_moved = Signal(QRect)  # by the reader, who needs to see it

    def __init__(self, parent: QWidget, tools: TextTools, voice: Voice) -> None:
        super().__init__(parent, tools, voice)
        self.setOpenLinks(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.anchorClicked.connect(self._open)
        self.cursorPositionChanged.connect(self._report_caret)
        self.selection: Selection | None = None  # of the chat, if this is a message's own text

    def deselect(self) -> None:
        if (cursor := self.textCursor()).hasSelection():
            cursor.clearSelection()
            self.setTextCursor(cursor)

    def _report_caret(self) -> None:
        if self.hasFocus() and not self._writing and self.textCursor().hasSelection():
            if self._bars:
                self._bars.bring_into_view(self.cursorRect())
            if not (self.selection and QGuiApplication.mouseButtons()):  # which scrolls by itself
                self.caret_moved.emit(self.cursorRect())

    def _open(self, link: QUrl) -> None:
        if may_open(link.toString()):
            QDesktopServices.openUrl(link)

    def copy(self) -> None:
        if self.selection and not self.selection.is_empty:
            QGuiApplication.clipboard().setMimeData(self.selection.copy())
        else:
            super().copy()

    def selectAll(self) -> None:
        if self.selection:
            self.selection.select_all()
        else:
            super().selectAll()

    def createMimeDataFromSelection(self) -> QMimeData:
        from samovar.ui.transcript.clipboard import copy_of

        cursor, writer = self.textCursor(), self.content.writer
        start, end = sorted(spot_at(writer, at) for at in (cursor.anchor(), cursor.position()))
        return copy_of(between(writer.blocks, start, end))

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() is QEvent.Type.ToolTip:
            # A link's text can say anything, so show where it really leads.
            link = QUrl(self.anchorAt(event.pos())).toString(
                QUrl.ComponentFormattingOption.FullyEncoded
            )
            QToolTip.showText(event.globalPos(), link and f"<nobr>{html.escape(link[:200])}", self)
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not (self.selection and self.selection.press(event, self)):
            super().mousePressEvent(event)
        event.accept()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.selection:
            self.selection.press(event, self)
        super().mouseDoubleClickEvent(event)
        event.accept()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not (self.selection and self.selection.drag(event)):
            super().mouseMoveEvent(event)
        event.accept()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self.selection:
            self.selection.release()
        event.accept()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        event.ignore()  # the transcript has one menu for all its parts

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.setAccepted(bool(self._bars and self._bars.turn_wheel(event)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selecting = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.matches(QKeySequence.StandardKey.SelectAll):
            self.selectAll()
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.key() == Qt.Key.Key_Space or (event.key() in _TRANSCRIPT_KEYS and not selecting):
            event.ignore()
        else:
            super().keyPressEvent(event)
