"""The composer's text field."""

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import (
    QDragEnterEvent,
    QGuiApplication,
    QImage,
    QInputMethodEvent,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
    QTextCursor,
)
from PySide6.QtWidgets import QPlainTextEdit

from samovar.ui.composer.clipboard import LONG_PASTE, has_attachments, local_files, picture
from samovar.ui.theme import styled, unzoomed_font

_MOST_LINES = 10
_TEXT_SCALE = 1.1
_PAGE_KEYS = (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_PASTE_AS_TEXT = Qt.Modifier.CTRL | Qt.Modifier.SHIFT | Qt.Key.Key_V


class MessageEditor(QPlainTextEdit):
    """Grows with its text. Enter submits, and Shift+Enter starts a new line."""

    submitted = Signal()
    files_given = Signal(list)  # dropped or pasted paths, of folders too
    picture_given = Signal(QImage)
    long_text_given = Signal(str)  # in place of pasting it
    edit_last_requested = Signal()
    # Keys that have no work here, and so are meant for the chat above.
    paged = Signal(bool)  # whether upwards
    copy_requested = Signal()
    select_all_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        styled(self, "bare")
        self._composing = ""
        self.setAccessibleName("Message")
        self.setPlaceholderText("Write a message")
        self.setTabChangesFocus(True)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.set_zoom(1.0)

    def text(self) -> str:
        # toPlainText would also turn no-break spaces into spaces.
        return self.document().toRawText().replace("\u2029", "\n")

    def set_text(self, text: str) -> None:
        self.setPlainText(text)
        self.moveCursor(QTextCursor.MoveOperation.End)

    def set_zoom(self, zoom: float) -> None:
        font = unzoomed_font()
        font.setPointSizeF(font.pointSizeF() * _TEXT_SCALE * zoom)
        self.setFont(font)
        self.viewport().setFont(font)  # the placeholder's; a style sheet stops it being handed on
        self._fit()

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = event.preeditString()
        super().inputMethodEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_undo = event.matches(QKeySequence.StandardKey.Undo)
            if is_undo and not self.document().isUndoAvailable():
                return False  # the window may have a deletion to undo
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if self._composing:
                self.commit_composition()
            elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self.insertPlainText("\n")
                self.ensureCursorVisible()
            else:
                self.submitted.emit()
        elif event.key() == Qt.Key.Key_Up and self.document().isEmpty() and not self._composing:
            self.edit_last_requested.emit()
        elif (
            event.key() in _PAGE_KEYS
            and not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        ):
            self._page(event)
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.selectAll()
        elif event.keyCombination() == _PASTE_AS_TEXT:
            self.insertPlainText(QGuiApplication.clipboard().text())
            self.ensureCursorVisible()
        else:
            super().keyPressEvent(event)

    def _page(self, event: QKeyEvent) -> None:
        """A draft that is too long for the box is paged through first."""
        upwards, bar = event.key() == Qt.Key.Key_PageUp, self.verticalScrollBar()
        if bar.isVisible() and bar.value() != (bar.minimum() if upwards else bar.maximum()):
            super().keyPressEvent(event)
        else:
            self.paged.emit(upwards)

    def copy(self) -> None:
        if self.textCursor().hasSelection():
            super().copy()
        else:
            self.copy_requested.emit()

    def selectAll(self) -> None:
        if self.document().isEmpty():
            self.select_all_requested.emit()
        else:
            super().selectAll()

    def commit_composition(self) -> None:
        if self._composing:
            QGuiApplication.inputMethod().commit()
        if self._composing:  # not every platform's input method answers that call
            commit = QInputMethodEvent()
            commit.setCommitString(self._composing)
            self.inputMethodEvent(commit)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return has_attachments(source) or super().canInsertFromMimeData(source)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if files := local_files(source):
            self.files_given.emit(files)
        elif not (image := picture(source)).isNull():
            self.picture_given.emit(image)
        elif len(text := source.text()) >= LONG_PASTE and text.strip():
            self.long_text_given.emit(text)
        else:
            super().insertFromMimeData(source)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if has_attachments(event.mimeData()):
            event.ignore()  # the window takes them
        else:
            super().dragEnterEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        # A plain text document measures its height in lines.
        lines = max(1, round(self.document().size().height()))
        line = self.fontMetrics().lineSpacing() + 1
        margins = 2 * round(self.document().documentMargin()) + 2
        most = max(2, min(_MOST_LINES, self.window().height() // (3 * line)))
        self.setFixedHeight(min(lines, most) * line + margins)
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAsNeeded if lines > most else policy.ScrollBarAlwaysOff
        )
