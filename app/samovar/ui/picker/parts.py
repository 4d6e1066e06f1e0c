"""Small things that the picker's pages share."""

import re
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFormLayout,
    QFrame,
    QLabel,
    QLineEdit,
    QMessageBox,
    QVBoxLayout,
    QWidget,
)

from samovar.models.memory.fit import Verdict
from samovar.paths import Home
from samovar.ui.background import background_for
from samovar.ui.dialogs.unsaved import guard_typing
from samovar.ui.icons import icon
from samovar.ui.theme import Look, scaled, styled
from samovar.ui.widgets import LayoutPart, Margins, button, column, fill, label, row

CARD_WIDTH, _WIDEST_CARD = 340, 460
PAGE: Margins = (0, 14, 0, 0)
DIALOG: Margins = (20, 18, 20, 18)
VERDICT_LOOKS: dict[Verdict, Look] = {
    Verdict.FITS: "good",
    Verdict.TIGHT: "warning",
    Verdict.TOO_LARGE: "danger",
}


class SavingDialog(QDialog):
    """Accepted once what it asks for is saved. It deletes itself when closed."""

    def __init__(self, home: Home, title: str, parent: QWidget | None, save: str = "Save") -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self._home = home
        self._background = background_for(home, self)
        self.save = button(save, "primary")
        self._cancel = button("Cancel")
        self._cancel.clicked.connect(self.reject)
        guard_typing(self, self.save)

    def _accept_after(self, job: Callable[[], object]) -> None:
        self._background.run(job, lambda _: self.accept())


def lay_out(page: QWidget, *parts: LayoutPart, margins: Margins, spacing: int = 8) -> QVBoxLayout:
    return fill(QVBoxLayout(page), *parts, spacing=spacing, margins=margins)


def fill_card(frame: QFrame, heading: Sequence[LayoutPart], *body: LayoutPart) -> None:
    """It stays hidden until there is something to show."""
    styled(frame, "card").setFixedWidth(min(scaled(CARD_WIDTH), _WIDEST_CARD))
    lay_out(frame, *heading, 4, styled(QFrame(), "rule"), 4, *body, margins=(18, 16, 18, 16))
    frame.hide()


def beside_card(page: QWidget, card: QFrame, *parts: LayoutPart) -> None:
    layout = row(column(*parts, spacing=8), card, spacing=14)
    layout.setContentsMargins(*PAGE)
    layout.setStretch(0, 1)
    page.setLayout(layout)


def choices(texts: Mapping[str, str], placeholder: str = "") -> QComboBox:
    """Each item's data is its key. With a placeholder, none is chosen at first."""
    field = QComboBox(placeholderText=placeholder)
    for value, text in texts.items():
        field.addItem(text, value)
    return field


def settings_form(page: QWidget, *fields: tuple[str, QWidget, str]) -> QFormLayout:
    """Each with its name and a hint."""
    form = QFormLayout(page)
    form.setContentsMargins(0, 16, 0, 0)
    form.setHorizontalSpacing(16)
    form.setVerticalSpacing(10)
    for name, field, hint in fields:
        field.setFixedWidth(scaled(280))
        field.setAccessibleName(name)
        form.addRow(name, row(field, label(hint, "caption", wrap=True), spacing=12))
    return form


def search_field(placeholder: str) -> QLineEdit:
    field = QLineEdit()
    field.setPlaceholderText(placeholder)
    field.setAccessibleName(placeholder)
    field.setClearButtonEnabled(True)
    field.addAction(icon("search"), QLineEdit.ActionPosition.LeadingPosition)
    return field


def paragraph(look: Look | None = None) -> QLabel:
    """Hidden until `say` gives it something."""
    made = label("", look, wrap=True)
    made.hide()
    return made


def say(target: QLabel, text: object, look: Look | None = None) -> None:
    # Qt never breaks a line inside a word, and file names can be one long word.
    words = [
        "\u200b".join(word[at : at + 8] for at in range(0, len(word), 8))
        if len(word) > 32
        else word
        for word in str(text or "").split(" ")
    ]
    target.setText(re.sub(r"(?<=\d) (?=[kMG]B\b)", "\u00a0", " ".join(words)))
    target.setVisible(bool(text))
    if look:
        styled(target, look)


def message_box(parent: QWidget, title: str, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box
