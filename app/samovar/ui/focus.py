"""Typing belongs in the message box, unless another field has been chosen for it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTextEdit,
    QWidget,
)
from shiboken6 import isValid

_CLICK_POLL_MS = 15
_COMMANDS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)
_ALT_GR = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier  # on Windows


def _takes_text(widget: QWidget | None) -> bool:
    return isinstance(widget, QLineEdit | QPlainTextEdit | QTextEdit) and not widget.isReadOnly()


def _is_typing(event: QEvent) -> bool:
    """Space is not, since it presses buttons and turns pages."""
    assert isinstance(event, QKeyEvent)
    text, held = event.text().strip(), event.modifiers() & _COMMANDS
    is_letter = bool(text) and text.isprintable() and (not held or held == _ALT_GR)
    return is_letter or event.matches(QKeySequence.StandardKey.Paste)


class TypingFocus(QObject):
    """The focus returns as a click ends, since an input method needs it before the first key.

    Where the keyboard took it, it stays until something is typed.
    """

    needed = Signal()  # the box must be shown and given the focus

    def __init__(
        self, window: QWidget, box: QPlainTextEdit, needs_keys: Callable[[QWidget], bool]
    ) -> None:
        """A widget that `needs_keys` keeps the focus after a click."""
        super().__init__(window)
        self._window = window
        self._box = box
        self._needs_keys = needs_keys
        self._watched: QWidget | None = None
        self._was_clicked = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._reclaim)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._follow)

    def _reclaim(self) -> None:
        if QApplication.mouseButtons() or QApplication.activePopupWidget():
            self._timer.start(_CLICK_POLL_MS)
            return
        focused = self._window.focusWidget()
        has_selection = isinstance(focused, QLabel) and focused.hasSelectedText()
        keeps_it = focused and (has_selection or _takes_text(focused) or self._needs_keys(focused))
        if self._box.isVisible() and not keeps_it:
            cursor = self._box.textCursor()
            cursor.clearSelection()  # so that Copy means what has just been selected
            self._box.setTextCursor(cursor)
            self._box.setFocus()

    def _follow(self, old: QWidget | None, new: QWidget | None) -> None:
        if (new or old or self._window).window() is not self._window:
            return
        was_clicked, self._was_clicked = self._was_clicked, False
        if new:
            self._watch(new)
        if was_clicked or not self._window.focusWidget():
            self._timer.start(0)
            return
        is_a_move = old and new and old.window() is self._window  # not a menu handing it back
        if is_a_move and not QApplication.mouseButtons():
            self._timer.stop()
        if old and _takes_text(old):
            QTimer.singleShot(0, self, partial(self._reclaim_from, old))

    def _reclaim_from(self, field: QWidget) -> None:
        if not isValid(field) or not field.isVisible():
            self._reclaim()

    def _watch(self, widget: QWidget) -> None:
        if self._watched and isValid(self._watched):
            self._watched.removeEventFilter(self)
        self._watched = widget
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind is QEvent.Type.FocusOut and isinstance(event, QFocusEvent):
            self._was_clicked = event.reason() is Qt.FocusReason.MouseFocusReason
        elif kind is QEvent.Type.KeyPress and not _takes_text(self._watched) and _is_typing(event):
            self.needed.emit()
            QApplication.sendEvent(self._box, event)
            return True
        return False
