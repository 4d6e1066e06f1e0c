"""What the dialogs have in common."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QPlainTextEdit,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from samovar.ui.dialogs.unsaved import guard_typing, has_typed_text
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import LayoutPart, column, fill


class Dialog(QDialog):
    """Deletes itself once closed. Fill `body`, or give `add_buttons` the parts above them."""

    def __init__(self, title: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        # With large text on a small screen, the body scrolls and the buttons stay within reach.
        self._page = styled(QScrollArea(widgetResizable=True), "page")
        self._page.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._page.setWidget(content := QWidget())
        self.body = QVBoxLayout(content)

    def has_changes(self) -> bool:
        """That Esc must not drop unasked."""
        return has_typed_text(self)

    def add_buttons(self, *above: LayoutPart, saves: bool) -> None:
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Save | kinds.Cancel if saves else kinds.Close)
        if saves:
            styled(self.buttons.button(kinds.Save), "primary")
            guard_typing(self, self.buttons.button(kinds.Save), self.has_changes)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        fill(self.body, *above, spacing=8, margins=(22, 20, 22, 4))
        foot = column(self.buttons, margins=(22, 12, 22, 18))
        self.setLayout(column((self._page, 1), foot, spacing=0))


def save_open_dialogs(window: QWidget) -> None:
    """At a logout, nobody is there to be asked."""
    for dialog in reversed(window.findChildren(Dialog)):
        if dialog.isVisible() and dialog.has_changes():
            dialog.accept()


class _TextArea(QPlainTextEdit):
    def sizeHint(self) -> QSize:
        """Qt's own is tall enough to make a dialog scroll."""
        return QSize(super().sizeHint().width(), scaled(80))


def text_area(name: str, placeholder: str, text: str = "") -> QPlainTextEdit:
    area = _TextArea(text, placeholderText=placeholder, tabChangesFocus=True)
    area.setAccessibleName(name)
    area.moveCursor(QTextCursor.MoveOperation.End)
    return area
