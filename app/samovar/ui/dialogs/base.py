"""What the dialogs have in common."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QVBoxLayout, QWidget

from samovar.ui.theme import styled


class Dialog(QDialog):
    """Deletes itself once closed. Fill `body`, then call `add_buttons`."""

    def __init__(self, title: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(22, 20, 22, 18)
        self.body.setSpacing(8)

    def add_buttons(self, *, saves: bool) -> None:
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Save | kinds.Cancel if saves else kinds.Close)
        if saves:
            styled(self.buttons.button(kinds.Save), "primary")
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.body.addSpacing(8)
        self.body.addWidget(self.buttons)


def text_area(name: str, placeholder: str, text: str = "") -> QPlainTextEdit:
    area = QPlainTextEdit(text)
    area.setAccessibleName(name)
    area.setPlaceholderText(placeholder)
    area.setTabChangesFocus(True)
    return area
