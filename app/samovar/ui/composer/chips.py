"""The documents that will go with the next message."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from samovar.ui.icons import icon, icon_button
from samovar.ui.theme import styled
from samovar.ui.widgets import ElidedLabel, label, row, tooltip


class AttachmentChips(QScrollArea):
    remove_requested = Signal(int)  # a position

    def __init__(self) -> None:
        super().__init__()
        styled(self, "bare")
        self.shown: list[tuple[str, str]] = []
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidgetResizable(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalScrollBar().rangeChanged.connect(self._fit)
        self.hide()

    def show_chips(self, chips: Sequence[tuple[str, str]], removable: int) -> None:
        """Each is a name and a line about it. The first `removable` get a button."""
        if list(chips) == self.shown:
            return
        self.shown = list(chips)
        strip = QWidget()
        made = (self._chip(n, *chip, n < removable) for n, chip in enumerate(chips))
        strip.setLayout(row(*made, None))
        if old := self.takeWidget():
            old.deleteLater()  # one of its buttons may be in the middle of a click
        self.setWidget(strip)
        strip.setAutoFillBackground(False)
        self._fit()
        self.setVisible(bool(chips))

    def _fit(self) -> None:
        if strip := self.widget():
            bar = self.horizontalScrollBar()
            extra = bar.sizeHint().height() if bar.maximum() else 0
            self.setFixedHeight(strip.sizeHint().height() + extra)

    def _chip(self, position: int, name: str, detail: str, removable: bool) -> QFrame:
        chip = styled(QFrame(), "chip")
        chip.setToolTip(tooltip(name))
        picture = QLabel()
        picture.setPixmap(icon("file", "accent").pixmap(20, 20))
        title = ElidedLabel(name)
        title.setFixedWidth(min(title.sizeHint().width(), 180))
        lines = QVBoxLayout()
        lines.setSpacing(0)
        lines.addWidget(title)
        lines.addWidget(label(detail, "caption"))
        layout = QHBoxLayout(chip)
        layout.setContentsMargins(9, 4, 4 if removable else 12, 4)
        layout.addWidget(picture)
        layout.addLayout(lines)
        if removable:
            remove = icon_button("close", "Remove")
            remove.setAccessibleName(f"Remove {name}")
            remove.clicked.connect(partial(self._remove, position))
            layout.addWidget(remove)
        return chip

    def _remove(self, position: int, *_: object) -> None:
        self.remove_requested.emit(position)
