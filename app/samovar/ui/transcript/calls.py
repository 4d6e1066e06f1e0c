"""A reply's tool calls: what each asks for, the reader's consent, and its result, folded."""

from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from samovar.conversation.parts import ToolCall, ToolResult
from samovar.conversation.tools import shown_arguments, visible
from samovar.runtime.events import CallPending
from samovar.tools.records import Consent
from samovar.ui.icons import icon, pixmap
from samovar.ui.theme import styled
from samovar.ui.transcript.controls import Action, Caption, row_height
from samovar.ui.transcript.document import Voice
from samovar.ui.transcript.passage import Passage
from samovar.ui.transcript.shared import Requests, TextTools
from samovar.ui.widgets import label

# The next call's buttons can appear where the last were, in time for a double click.
ARMING_MS = 400
_PADDING, _GAP = 14, 6
_ANSWERS = {
    Consent.ONCE: ("play", "Allow once"),
    Consent.CHAT: ("chat", "Allow in this chat"),
    Consent.ALWAYS: ("check", "Always allow"),
    Consent.DENY: ("close", "Decline"),
}


class CallCard(QWidget):
    resized = Signal()
    unfolding = Signal()

    def __init__(
        self, parent: QWidget, tools: TextTools, requests: Requests, call: ToolCall
    ) -> None:
        super().__init__(parent)
        self._tools, self._requests, self._call = tools, requests, call
        self._result: ToolResult | None = None
        self._ticket = 0
        self.name = label("", "section", wrap=True)
        self.name.setParent(self)
        self.warning = label("", "warning", wrap=True)
        self.warning.setParent(self)
        self.status = Caption(self)
        self.toggle = Action(self, "chevron-right", "Show the result")
        self.toggle.show_text("Result")
        self.toggle.clicked.connect(self._toggled)
        self.answers = {consent: self._make_answer(consent) for consent in _ANSWERS}
        self._arming = QTimer(self, singleShot=True, interval=ARMING_MS)
        self._arming.timeout.connect(lambda: self._arm(True))
        self._asked_for = shown_arguments(call)
        self.arguments = self._make_passage("Arguments", self._asked_for)
        self.result: Passage | None = None

    def show_state(
        self, result: ToolResult | None, pending: CallPending | None, busy: bool
    ) -> None:
        self._result, ticket = result, pending.ticket if pending else 0
        if ticket != self._ticket:
            self._ticket = ticket
            self._arm(False)
            self._arming.start()
        if ticket:  # nobody can agree to what is folded away
            self.arguments.unfold_to(len(self._asked_for))
        server = f"  ·  {pending.server}" if pending else ""
        self.name.setText(visible(self._call.name + server))
        self.warning.setText(pending.warning if pending else "")
        self.warning.setVisible(bool(self.warning.text()))
        for answer in self.answers.values():
            answer.setVisible(bool(ticket))
        self.toggle.setVisible(result is not None)
        waiting = "Running…" if pending else "Waiting…" if busy else "Not run"
        preview = " ".join(result.text[:300].split()) if result else waiting
        self.status.setText("" if ticket or self.result else preview)
        self.update()

    def set_open(self, unfolded: bool) -> None:
        if unfolded and self._result and not self.result:
            self.result = self._make_passage("Result", self._result.text)
        elif self.result and not unfolded:
            self.result.hide()
            self.result.deleteLater()
            self.result = None
        self.toggle.setIcon(icon("chevron-down" if self.result else "chevron-right"))
        self.toggle.setAccessibleName("Hide the result" if self.result else "Show the result")
        self.show_state(self._result, None, busy=False)
        self.resized.emit()

    def restyle(self) -> None:
        self.arguments.show_text(self._asked_for, afresh=True)
        if self.result and self._result:
            self.result.show_text(self._result.text, afresh=True)

    def passages(self) -> list[Passage]:
        return [self.arguments, *([self.result] if self.result else [])]

    def controls(self) -> list[QWidget]:
        found = self.arguments.controls() if self._asked_for else []
        found += [*self.answers.values(), self.toggle]
        return found + (self.result.controls() if self.result else [])

    def fit(self, width: int) -> int:
        inner, y = width - 2 * _PADDING, 10
        height = self.name.heightForWidth(inner - 22)
        self.name.setGeometry(_PADDING + 22, y, inner - 22, height)
        y += height + _GAP
        height = self.arguments.fit(inner) if self._asked_for else 0
        self.arguments.setGeometry(_PADDING, y, inner, height)
        y += height
        if self.warning.text():
            height = self.warning.heightForWidth(inner)
            self.warning.setGeometry(_PADDING, y + 2, inner, height)
            y += height + 4
        if self._ticket:
            x, y = _PADDING, y + _GAP
            for answer in self.answers.values():
                if x > _PADDING and x + answer.width() > width - _PADDING:
                    x, y = _PADDING, y + row_height() + _GAP
                answer.move(x, y)
                x += answer.width() + _GAP
            self.status.resize(0, 0)
            return y + row_height() + 12
        self.toggle.move(_PADDING - 8, y)
        left = self.toggle.geometry().right() + _GAP if self._result else _PADDING
        self.status.setGeometry(left, y, width - _PADDING - left, row_height())
        y += row_height()
        if self.result:
            self.result.setGeometry(_PADDING, y, inner, height := self.result.fit(inner))
            y += height + 4
        return y + _GAP

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = self._tools.colors
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colors.accent) if self._ticket else Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.sunken))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 12, 12)
            mark = pixmap("tools", colors.muted, 16, self.devicePixelRatioF())
            painter.drawPixmap(_PADDING, 10, mark)

    def _make_passage(self, name: str, text: str) -> Passage:
        passage = Passage(self, self._tools, Voice.USER)  # as it is, with no Markdown
        passage.text.setAccessibleName(name)
        passage.resized.connect(self.resized)
        passage.unfolding.connect(self.unfolding)
        passage.show_text(text)
        passage.show()
        return passage

    def _make_answer(self, consent: Consent) -> Action:
        answer = styled(Action(self, *_ANSWERS[consent]), "chip")
        answer.show_text(_ANSWERS[consent][1])
        answer.clicked.connect(lambda: self._requests.decided.emit(self._ticket, consent))
        return answer

    def _arm(self, armed: bool) -> None:
        for answer in self.answers.values():
            answer.setEnabled(armed)

    def _toggled(self) -> None:
        self.unfolding.emit()
        self.set_open(not self.result)
