"""A question's documents, as chips. Each unfolds to the text that the model was given."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from samovar.conversation.parts import Document
from samovar.ui.theme import styled
from samovar.ui.transcript.controls import Action, row_height
from samovar.ui.transcript.document import Voice
from samovar.ui.transcript.passage import Passage
from samovar.ui.transcript.shared import TextTools

_GAP = 6
_PADDING = 14


class Attachments(QWidget):
    resized = Signal()
    unfolding = Signal()

    def __init__(self, parent: QWidget, tools: TextTools, attachments: Sequence[Document]) -> None:
        super().__init__(parent)
        self.passage: Passage | None = None
        self._tools = tools
        self._open: Document | None = None
        self._chips = [self._make_chip(attachment) for attachment in attachments]

    def _make_chip(self, attachment: Document) -> Action:
        name = " ".join(attachment.name.split())
        chip = styled(Action(self, "file", f"Attached: {name}"), "chip")
        chip.show_text(chip.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 220))
        chip.setToolTip(f"<nobr>{html.escape(name)}</nobr><br>{len(attachment.text):,} characters")
        chip.setCheckable(True)
        chip.clicked.connect(lambda: self._toggle(chip, attachment))
        return chip

    def _toggle(self, chip: Action, attachment: Document) -> None:
        unfolded = chip.isChecked()
        self.unfolding.emit()
        for other in self._chips:
            other.setChecked(unfolded and other is chip)
        if self.passage:
            self.passage.hide()
            self.passage.deleteLater()
        self.passage = self._open = None
        if unfolded:
            self._open, self.passage = attachment, Passage(self, self._tools, Voice.USER)
            self.passage.text.setAccessibleName("Text of the document")
            self.passage.resized.connect(self.resized)
            self.passage.unfolding.connect(self.unfolding)
            self.passage.show_text(attachment.text)
            self.passage.show()
        self.resized.emit()

    def restyle(self) -> None:
        if self.passage and self._open:
            self.passage.show_text(self._open.text, afresh=True)

    def passages(self) -> list[Passage]:
        return [self.passage] if self.passage else []

    def controls(self) -> list[QWidget]:
        return [*self._chips, *(self.passage.controls() if self.passage else [])]

    def fit(self, width: int) -> int:
        lines: list[list[Action]] = [[]]
        for chip in self._chips:
            if lines[-1] and _span([*lines[-1], chip]) > width:
                lines.append([])
            lines[-1].append(chip)
        y = 0
        for line in lines:
            for number, chip in enumerate(line):
                chip.move(width - _span(line[number:]), y)
            y += row_height() + _GAP
        if self.passage:
            height = self.passage.fit(width - 2 * _PADDING)
            self.passage.setGeometry(_PADDING, y + _PADDING, width - 2 * _PADDING, height)
            y += height + 2 * _PADDING + _GAP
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
    return sum(chip.width() + _GAP for chip in chips) - _GAP
