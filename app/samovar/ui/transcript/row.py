"""One message with all that belongs to it, laid out from top to bottom."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QEnterEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document, ToolCall, ToolResult
from samovar.ui.theme import styled
from samovar.ui.transcript.attachments import Attachments
from samovar.ui.transcript.calls import CallCard
from samovar.ui.transcript.controls import ROW_HEIGHT, Action, Caption, Waiting
from samovar.ui.transcript.document import Voice
from samovar.ui.transcript.editor import Editor
from samovar.ui.transcript.footer import Footer, ending
from samovar.ui.transcript.passage import Passage, ReasoningPane
from samovar.ui.transcript.shared import GUTTER, Requests, RowState, TextTools

_BUBBLE_PADDING = (16, 8)
_DIVIDER_HEIGHT = 48
_Part = TypeVar("_Part", bound=QWidget)


class MessageRow(QWidget):
    resized = Signal()
    unfolding = Signal()
    needs_showing = Signal(QWidget, QRect)

    def __init__(
        self,
        parent: QWidget,
        tools: TextTools,
        requests: Requests,
        message: StoredMessage,
        state: RowState,
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_StaticContents)
        self.message = message
        self.state = state
        self.editor: Editor | None = None
        self._tools = tools
        self._requests = requests
        self._mine = message.role is Role.USER
        self._unfolded = self._highlighted = self._ringed = self._focused = False
        self._fitted = (0, 0)  # the width, and the height that it gave
        self._bubble = QRect()
        self._reasoning: ReasoningPane | None = None
        self._footer: Footer | None = None
        self._waiting: Waiting | None = None
        self._divider: Caption | None = None
        self._ending: Caption | None = None
        self._offer: Action | None = None
        self._documents: Attachments | None = None
        self.calls: list[CallCard] = []
        if message.attachments:
            self._documents = Attachments(self, tools, message.all(Document))
            self._watch(self._documents)
        self.body = Passage(self, tools, Voice.USER if self._mine else Voice.REPLY)
        self.body.text.setAccessibleName("Your message" if self._mine else "Reply")
        if message.all(ToolResult):  # the row above shows them, each under its call
            self.body.text.setAccessibleName("End of the tool calls")
        self.body.text.caret_moved.connect(self._show_caret)
        self._watch(self.body)
        self.unfolding.connect(self._note_unfolded)
        self._refresh()

    @property
    def in_use(self) -> bool:
        """Whether it holds something of the reader's, which would go with it."""
        selected = any(each.text.textCursor().hasSelection() for each in self._passages())
        held = self._unfolded or self._highlighted or self._focused or self.state.streaming
        return selected or held or self.editor is not None

    def show_message(self, message: StoredMessage, state: RowState) -> None:
        if (message, state) != (self.message, self.state):
            if self._footer and _footing(message) != _footing(self.message):
                self._footer = self._part(self._footer, False, self._make_footer)
            if state != self.state:
                self.update()
            self.message, self.state = message, state
            self._refresh()

    def restyle(self) -> None:
        if self.editor:
            self.editor.field.setFont(self._tools.style.font)
        if self._documents:
            self._documents.restyle()
        for card in self.calls:
            card.restyle()
        self._refresh(afresh=True)

    def controls(self) -> list[QWidget]:
        """What Tab visits, in order."""
        found = self._documents.controls() if self._documents else []
        found += self._reasoning.controls() if self._reasoning else []
        found += self.editor.controls() if self.editor else self.body.controls()
        found += [each for card in self.calls for each in card.controls()]
        found += self._footer.buttons() if self._footer else []
        found += [self._offer] if self._offer else []
        return [each for each in found if each.isVisibleTo(self) and each.isEnabled()]

    def set_focused(self, focused: bool, ringed: bool) -> None:
        if (focused, ringed) != (self._focused, self._ringed):
            self._focused, self._ringed = focused, ringed
            self._attend()
            self.update()

    def deselect(self) -> None:
        for each in self._passages():
            each.text.deselect()

    def highlight(self, words: list[str] | None) -> QRect | None:
        """Mark the message and these words in it, and say where the first is. None clears it."""
        self._highlighted = words is not None
        self.update()
        passage, at = self.body, _find(self.message.text, words or [])
        if at < 0 and self._reasoning and (at := _find(self.message.reasoning, words or [])) >= 0:
            self._reasoning.set_open(True)
            passage = self._reasoning.passage or passage
        passage.unfold_to(at)
        for card in self.calls if at < 0 else ():
            card.seek(words or [])
        self.fit(self._fitted[0])
        first = None
        for each in self._passages():
            found = each.text.highlight(words or [])
            if found and (each is passage or (at < 0 and not first)):
                first = found.translated(each.text.mapTo(self, QPoint()))
        return first

    @property
    def caught_up(self) -> bool:
        return all(each.text.content.caught_up for each in self._passages())

    def begin_edit(self) -> None:
        self.editor = self._part(self.editor, True, self._make_editor)
        assert self.editor
        self.editor.field.setFocus()
        self.unfolding.emit()
        self._refresh()
        self.needs_showing.emit(self.editor, QRect())

    def _make_editor(self) -> Editor:
        editor = Editor(self, self.message, self._tools.style.font)
        editor.resized.connect(self._invalidate)
        editor.cancelled.connect(self._end_edit)
        editor.accepted.connect(self._accept_edit)
        return editor

    def _accept_edit(self, text: str) -> None:
        self._end_edit()
        if self._mine or text != self.message.text:
            self._requests.edited.emit(self.message, text)

    def _end_edit(self) -> None:
        self.body.show()
        self.editor = self._part(self.editor, False, self._make_editor)
        self._refresh()

    def _passages(self) -> list[Passage]:
        folding = (part.passage for part in (self._documents, self._reasoning) if part)
        in_calls = (each for card in self.calls for each in card.passages())
        return [*filter(None, folding), self.body, *in_calls]

    def _show_calls(self) -> None:
        """A reply gets its calls when it ends, and they never change."""
        for call in self.message.all(ToolCall)[len(self.calls) :]:
            self.calls.append(card := CallCard(self, self._tools, self._requests, call))
            self._watch(card)
            card.show()
        results, pending = self.state.results, self.state.pending
        for position, card in enumerate(self.calls):
            result = results[position] if position < len(results) else None
            is_pending = pending and pending.position == position
            card.show_state(result, pending if is_pending else None, self.state.busy)

    def _refresh(self, afresh: bool = False) -> None:
        message, state = self.message, self.state
        reasoning = message.reasoning.strip()
        self._reasoning = self._part(self._reasoning, bool(reasoning), self._make_reasoning)
        if self._reasoning:
            self._reasoning.show_text(reasoning, state.streaming and not message.text, afresh)
        self.body.show_text(message.text, state.streaming, afresh)
        self.body.setHidden(self.editor is not None)
        colors = self._tools.style.colors
        veil = colors.bubble if self._mine else colors.window
        self.body.text.set_veil(veil if state.forgotten else None)
        self.body.text.setAccessibleDescription(
            "The model no longer sees this message" if state.forgotten else ""
        )
        if self.editor:
            self.editor.set_busy(state.busy)

        self._show_calls()
        at_rest = not state.streaming and not self.editor
        is_results = self._mine and not message.is_question
        self._footer = self._part(self._footer, at_rest and not is_results, self._make_footer)
        self._divider = self._caption(self._divider, state.divider)
        self._ending = self._caption(self._ending, ending(message) if at_rest else "")
        waiting = state.streaming and not message.text.strip() and not reasoning and not is_results
        self._waiting = self._part(self._waiting, waiting, lambda: Waiting(self))
        unfinished = state.last and at_rest and (self._mine or self._ending is not None)
        self._offer = self._part(self._offer, unfinished and not state.busy, self._make_offer)
        self._attend()
        self._invalidate()

    def _part(self, part: _Part | None, wanted: bool, make: Callable[[], _Part]) -> _Part | None:
        """Parts exist only while they are wanted, which keeps a row cheap to make."""
        if wanted and part is None:
            part = make()
            part.show()
        elif part is not None and not wanted:
            focused = self.window().focusWidget()
            if focused and part.isAncestorOf(focused):
                self.body.text.setFocus()
            part.hide()
            part.deleteLater()
        return part if wanted else None

    def _make_reasoning(self) -> ReasoningPane:
        reasoning = ReasoningPane(self, self._tools)
        self._watch(reasoning)
        return reasoning

    def _make_footer(self) -> Footer:
        footer = Footer(self, self.message, self._requests)
        footer.edit_clicked.connect(self.begin_edit)
        return footer

    def _make_offer(self) -> Action:
        label = "Generate a reply" if self._mine else "Continue"
        offer = styled(Action(self, "play", label), "chip")
        offer.show_text(label)
        offer.clicked.connect(self._take_offer)
        return offer

    def _take_offer(self) -> None:
        if self._mine:
            self._requests.regenerate.emit(None)
        else:
            self._requests.go_on.emit()

    def _caption(self, caption: Caption | None, text: str) -> Caption | None:
        if caption := self._part(caption, bool(text), lambda: Caption(self)):
            caption.setText(text)
        return caption

    def _watch(self, part: Passage | ReasoningPane | Attachments | CallCard) -> None:
        part.resized.connect(self._invalidate)
        part.unfolding.connect(self.unfolding)

    def _note_unfolded(self) -> None:
        self._unfolded = True

    def _show_caret(self, caret: QRect) -> None:
        self.needs_showing.emit(self.body.text, caret)

    def _attend(self) -> None:
        if self._footer:
            self._footer.set_state(self.state.busy, self._focused or self.underMouse())

    def _invalidate(self) -> None:
        self._fitted = (self._fitted[0], 0)
        self.resized.emit()

    def fit(self, outer_width: int) -> int:
        """Lay the parts out for this width, and return the height that they need."""
        if self._fitted[0] == outer_width and self._fitted[1]:
            return self._fitted[1]
        if self._decorated:
            self.update()
        width = outer_width - 2 * GUTTER
        y = 6
        if self._divider:
            span = min(width - 40, self._divider.sizeHint().width() + 2)
            self._divider.setGeometry((outer_width - span) // 2, 4, span, ROW_HEIGHT)
            y += _DIVIDER_HEIGHT
        if self._documents:
            y = _stack(self._documents, GUTTER, y, width)
        if self._reasoning:
            y = _stack(self._reasoning, GUTTER - 8, y, width + 8) + 6
        self._bubble = QRect()
        if self.editor:
            y = _stack(self.editor, GUTTER, y, width) + 12
        elif self._mine:
            y = self._fit_bubble(y, width)
        elif self.calls and not self.message.text.strip():
            self.body.resize(0, 0)
        else:
            y = _stack(self.body, GUTTER, y, width) + 2
        for card in self.calls:
            y = _stack(card, GUTTER, y + 2, width) + 4
        if self._waiting:
            self._waiting.move(GUTTER, y - 6)
        if self._ending:
            y = self._fit_ending(y, width)
        if self._footer:
            y = _stack(
                self._footer, GUTTER - (0 if self._mine else 6), y, width + 6 * (not self._mine)
            )
        elif self.state.streaming:
            y += ROW_HEIGHT  # where the footer will be, so that nothing moves at the end
        if self._offer and self._mine:
            self._offer.move(GUTTER, y)
            y += ROW_HEIGHT
        self._fitted = (outer_width, y + (4 if self._mine else 0 if self.calls else 14))
        return self._fitted[1]

    def _fit_bubble(self, y: int, width: int) -> int:
        if not self.message.text:
            self.body.resize(0, 0)
            return y
        side, end = _BUBBLE_PADDING
        inner = self.body.natural_width(int(width * 0.85) - 2 * side)
        left = GUTTER + width - inner - side
        bottom = _stack(self.body, left, y + end + 1, inner) + end - 3
        self._bubble = QRect(left - side, y, inner + 2 * side, bottom - y)
        return bottom + 2

    def _fit_ending(self, y: int, width: int) -> int:
        assert self._ending
        span = self._ending.sizeHint().width() + 2
        self._ending.setGeometry(GUTTER, y, span, ROW_HEIGHT)
        if self._offer:
            self._offer.move(GUTTER + span + 10, y)
        return y + ROW_HEIGHT + 4

    def enterEvent(self, event: QEnterEvent) -> None:
        self._attend()

    def leaveEvent(self, event: QEvent) -> None:
        self._attend()

    @property
    def _decorated(self) -> bool:
        return bool(self._divider or self._highlighted or self._ringed or self._mine)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._decorated:
            return
        colors = self._tools.style.colors
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            top = 0
            if self._divider:
                top = _DIVIDER_HEIGHT
                words = self._divider.geometry()
                y = words.center().y() + 1
                for left, right in (
                    (GUTTER, words.left() - 12),
                    (words.right() + 12, self.width() - GUTTER),
                ):
                    painter.fillRect(left, y, right - left, 1, QColor(colors.accent))
            if self._highlighted or self._ringed:
                painter.setPen(QPen(QColor(colors.accent), 1.5))
                outline = QRectF(self.rect()).adjusted(
                    1, top + 1, -1, -2 if self._mine or self.calls else -8
                )
                painter.drawRoundedRect(outline, 12, 12)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.bubble))
            painter.drawRoundedRect(self._bubble, 18, 18)


def _stack(
    part: Passage | ReasoningPane | Attachments | CallCard | Footer | Editor,
    x: int,
    y: int,
    width: int,
) -> int:
    height = part.fit(width)
    part.setGeometry(x, y, width, height)
    return y + height


def _footing(message: StoredMessage) -> object:
    return (message.text, message.stats, message.versions)


def _find(text: str, words: list[str]) -> int:
    lowered = text.lower()
    return min((at for word in words if (at := lowered.find(word.lower())) >= 0), default=-1)
