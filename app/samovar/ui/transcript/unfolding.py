"""Chips that wrap into lines. Each unfolds to a text, in a card below them."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from samovar.ui.theme import scaled, styled
from samovar.ui.transcript.controls import Action, row_height
from samovar.ui.transcript.document import Voice
from samovar.ui.transcript.passage import Passage
from samovar.ui.transcript.shared import TextTools
from samovar.ui.widgets import tooltip

GAP = 6
_PADDING = 14
_MOST_SCROLLED_TO = 220


class Folded(NamedTuple):
    icon: str
    label: str
    spoken: str  # its name for a screen reader
    tip: str
    text: str


class UnfoldingChips(QWidget):
    resized = Signal()
    unfolding = Signal()
    needs_showing = Signal(QWidget, QRect)

    def __init__(self, parent: QWidget, tools: TextTools, text_name: str, at_right: bool) -> None:
        super().__init__(parent)
        self.passage: Passage | None = None
        self.chips: list[Action] = []
        self._tools = tools
        self._text_name = text_name
        self._at_right = at_right
        self._open = ""

    def add(self, entries: Sequence[Folded], small: bool = False) -> None:
        for entry in entries:
            chip = styled(Action(self, entry.icon, entry.spoken), "chip")
            middle = Qt.TextElideMode.ElideMiddle
            chip.show_text(chip.fontMetrics().elidedText(entry.label, middle, scaled(220)), small)
            chip.setToolTip(tooltip(entry.tip))
            chip.setCheckable(True)
            chip.clicked.connect(lambda _, chip=chip, text=entry.text: self._toggle(chip, text))
            chip.show()
            self.chips.append(chip)

    def _toggle(self, chip: Action, text: str) -> None:
        unfolded = chip.isChecked()
        self.unfolding.emit()
        for other in self.chips:
            other.setChecked(unfolded and other is chip)
        if self.passage:
            self.passage.hide()
            self.passage.deleteLater()
        self.passage = None
        if unfolded:
            self._open, self.passage = text, Passage(self, self._tools, Voice.USER)
            self.passage.text.setAccessibleName(self._text_name)
            self.passage.resized.connect(self.resized)
            self.passage.unfolding.connect(self.unfolding)
            self.passage.show_text(text)
            self.passage.show()
        self.resized.emit()
        if self.passage:
            height = min(self.passage.fit(self.width() - 2 * _PADDING), scaled(_MOST_SCROLLED_TO))
            self.needs_showing.emit(self.passage, QRect(0, 0, 1, height + _PADDING))

    def restyle(self) -> None:
        if self.passage:
            self.passage.show_text(self._open, afresh=True)

    def passages(self) -> list[Passage]:
        return [self.passage] if self.passage else []

    def controls(self) -> list[QWidget]:
        return [*self.chips, *(self.passage.controls() if self.passage else [])]

    def fit(self, width: int) -> int:
        return self._fit_from(0, width)

    def _fit_from(self, y: int, width: int) -> int:
        lines: list[list[Action]] = []
        for chip in self.chips:
            if not lines or _span([*lines[-1], chip]) > width:
                lines.append([])
            lines[-1].append(chip)
        for line in lines:
            right = width if self._at_right else _span(line)
            for number, chip in enumerate(line):
                chip.move(right - _span(line[number:]), y)
            y += row_height() + GAP
        if self.passage:
            height = self.passage.fit(width - 2 * _PADDING)
            self.passage.setGeometry(_PADDING, y + _PADDING, width - 2 * _PADDING, height)
            y += height + 2 * _PADDING + GAP
        return y

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.passage:
            card = self.passage.geometry().adjusted(-_PADDING, -_PADDING, _PADDING, _PADDING)
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(self._tools.colors.sunken))
                painter.drawRoundedRect(card, 12, 12)


def _span(chips: list[Action]) -> int:
    return sum(chip.width() + GAP for chip in chips) - GAP
