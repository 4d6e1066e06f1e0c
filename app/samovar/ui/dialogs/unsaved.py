"""Esc and a dialog's close button are pressed by habit, so they ask before they drop text."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QDialog,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QWidget,
)

from samovar.ui.theme import styled


def has_typed_text(dialog: QWidget) -> bool:
    lines, areas = dialog.findChildren(QLineEdit), dialog.findChildren(QPlainTextEdit)
    return any(line.isModified() and line.text() for line in lines) or any(
        area.document().isModified() and area.toPlainText() and not area.isReadOnly()
        for area in areas
    )


def guard_typing(
    dialog: QDialog, save: QAbstractButton, has_changes: Callable[[], bool] | None = None
) -> None:
    """Cancel still cancels. By default, a change is any text typed into one of its fields."""
    dialog.installEventFilter(_Guard(dialog, save, has_changes or (lambda: has_typed_text(dialog))))


class _Guard(QObject):
    def __init__(
        self, dialog: QDialog, save: QAbstractButton, has_changes: Callable[[], bool]
    ) -> None:
        super().__init__(dialog)
        self._dialog = dialog
        self._save = save
        self._has_changes = has_changes

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_escape = (
            event.type() is QEvent.Type.KeyPress
            and isinstance(event, QKeyEvent)
            and event.matches(QKeySequence.StandardKey.Cancel)
        )
        if (is_escape or event.type() is QEvent.Type.Close) and self._has_changes():
            event.ignore()
            self._ask()
            return True
        return False

    def _ask(self) -> None:
        box, roles = QMessageBox(self._dialog), QMessageBox.ButtonRole
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setWindowTitle(self._dialog.windowTitle())
        box.setText("Keep what you have changed?")
        save = styled(box.addButton(self._save.text(), roles.AcceptRole), "primary")
        save.setEnabled(self._save.isEnabled())
        discard = box.addButton("Discard", roles.DestructiveRole)
        box.setEscapeButton(box.addButton("Go on editing", roles.RejectRole))
        box.setDefaultButton(save)
        save.clicked.connect(self._save.click)
        discard.clicked.connect(self._dialog.reject)
        box.open()
        # When two windows close at once, an X11 window manager may leave none with the focus.
        if parent := self._dialog.parentWidget():
            self._dialog.destroyed.connect(parent.window().activateWindow)
