"""The messages that have been sent and wait their turn, above the message box."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QWidget

from samovar.conversation.messages import Message
from samovar.text import one_line
from samovar.ui.icons import icon
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import ElidedLabel, button, column, label, row, shortened, tooltip

_MOST_IN_VIEW = 3
_GAP = 4


class WaitingMessages(QScrollArea):
    taken_back = Signal(int)  # a position

    def __init__(self) -> None:
        super().__init__()
        styled(self, "bare")
        self.shown: list[str] = []
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hide()

    def show_messages(self, messages: Sequence[Message], status: str) -> None:
        """`status` is that of the first."""
        self.shown = [_summary(message) for message in messages]
        if old := self.takeWidget():
            old.deleteLater()  # one of its buttons may be in the middle of a click
        if messages:
            lines = [self._line(n, "Waits" if n else status) for n in range(len(messages))]
            strip = QWidget()
            strip.setLayout(column(*lines, spacing=_GAP))
            self.setWidget(strip)
            strip.setAutoFillBackground(False)
            step = lines[0].sizeHint().height() + _GAP
            self.setFixedHeight(min(len(lines), _MOST_IN_VIEW) * step - _GAP)
        self.setVisible(bool(messages))

    def _line(self, position: int, status: str) -> QFrame:
        summary = self.shown[position]
        line = styled(QFrame(), "waiting")
        line.setToolTip(tooltip(summary))
        take_back = button("Take back", "quiet")
        take_back.setAccessibleName(f"Take back: {shortened(summary)}")
        take_back.clicked.connect(partial(self.taken_back.emit, position))
        clock = QLabel(pixmap=icon("clock").pixmap(scaled(16)))
        parts = (clock, (ElidedLabel(summary), 1), label(status, "caption"), take_back)
        line.setLayout(row(*parts, spacing=8, margins=(12, 2, 4, 2)))
        return line


def _summary(message: Message) -> str:
    names = ", ".join(attachment.name for attachment in message.attachments)
    return one_line(" · ".join(filter(None, (shortened(message.text, 400), names))))
