"""One message with all that belongs to it, laid out from top to bottom."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from PySide6.QtCore import QEvent, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QEnterEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from samovar.chats.records import StoredMessage
from samovar.conversation.excerpts import excerpts_of
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document, Excerpts, Image, ToolCall, ToolResult
from samovar.ui.transcript.attachments import Attachments, Summary
from samovar.ui.transcript.calls import CallCard
from samovar.ui.transcript.controls import Action, Divider, Waiting, row_height
from samovar.ui.transcript.document import voice_of
from samovar.ui.transcript.ending import Ending, cause_of_ending
from samovar.ui.transcript.footer import Footer
from samovar.ui.transcript.passage import Passage, ReasoningPane
from samovar.ui.transcript.shared import GUTTER, Requests, RowState, TextTools
from samovar.ui.transcript.sources import Sources
from samovar.ui.transcript.unfolding import UnfoldingChips

if TYPE_CHECKING:
    from samovar.ui.transcript.editor import Editor

if TYPE_CHECKING:
    from samovar.ui.transcript.pictures import Pictures

_BUBBLE_PADDING = (16, 11)
_Part = TypeVar("_Part", bound=QWidget)
_Section = UnfoldingChips | ReasoningPane | CallCard  # each has texts, which may be folded


class _Fitting(Protocol):
    def fit(self, width: int) -> int: ...
    def setGeometry(self, x: int, y: int, width: int, height: int, /) -> None: ...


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
        self.reasoning: ReasoningPane | None = None
        self.calls: list[CallCard] = []
        self.sources: Sources | None = None
        self._tools = tools
        self._requests = requests
        self._mine = message.role is Role.USER
        self._unfolded = self._highlighted = self._ringed = self._focused = False
        self._fitted = (0, 0)  # the width, and the height that it gave
        self._bubble = QRect()
        self._footer: Footer | None = None
        self._waiting: Waiting | None = None
        self._divider: Divider | None = None
        self._ending: Ending | None = None
        self._documents: Attachments | None = None
        self.pictures: Pictures | None = None
        self.summary: Summary | None = None
        if documents := message.all(Document):
            self._documents = self._watched(Attachments(self, tools, documents))
        if pictures := message.all(Image):
            from samovar.ui.transcript import pictures as shown

            self.pictures = shown.Pictures(self, pictures, at_right=self._mine)
        self.body = self._watched(Passage(self, tools, voice_of(message)))
        self.body.text.setAccessibleName("Your message" if self._mine else "Reply")
        if message.all(ToolResult):  # the row above shows them, each under its call
            self.body.text.setAccessibleName("End of the tool calls")
        self.body.text.caret_moved.connect(self._show_caret)
        self.unfolding.connect(self._note_unfolded)
        self._refresh()

    @property
    def _above(self) -> list[_Section]:
        return [each for each in (self.summary, self._documents, self.reasoning) if each]

    @property
    def _below(self) -> list[_Section]:
        return [*self.calls, *([self.sources] if self.sources else [])]

    @property
    def in_use(self) -> bool:
        """Whether it holds something of the reader's, which would go with it."""
        selected = any(each.text.textCursor().hasSelection() for each in self.passages())
        held = self._unfolded or self._highlighted or self._focused or self.state.streaming
        return selected or held or self.editor is not None

    @property
    def caught_up(self) -> bool:
        return all(each.text.content.caught_up for each in self.passages())

    def passages(self) -> list[Passage]:
        sections = (*self._above, *self._below)
        return [self.body, *(each for section in sections for each in section.passages())]

    def controls(self) -> list[QWidget]:
        """What Tab visits, in order."""
        above = (*self._above, self.pictures)
        parts = (*above, self.editor or self.body, *self._below, self._footer, self._ending)
        found = (each for part in parts if part for each in part.controls())
        return [each for each in found if each.isVisibleTo(self) and each.isEnabled()]

    def show_message(self, message: StoredMessage, state: RowState) -> None:
        if (message, state) != (self.message, self.state):
            if self._footer and _footing(message, state) != _footing(self.message, self.state):
                self._footer = self._part(self._footer, False, self._make_footer)
            if state != self.state:
                self.update()
            self.message, self.state = message, state
            self._refresh()

    def restyle(self) -> None:
        for section in (*self._above, *self._below):
            section.restyle()
        for action in self.findChildren(Action):
            action.take_size()
        self._footer = self._part(self._footer, False, self._make_footer)
        self._refresh(afresh=True)

    def set_focused(self, focused: bool, ringed: bool) -> None:
        if (focused, ringed) != (self._focused, self._ringed):
            self._focused, self._ringed = focused, ringed
            self._attend()
            self.update()

    def set_highlighted(self, highlighted: bool) -> None:
        if highlighted != self._highlighted:
            self._highlighted = highlighted
            self.update()

    def deselect(self, but: QWidget | None = None) -> None:
        for each in self.passages():
            if each.text is not but:
                each.text.deselect()

    def begin_edit(self) -> None:
        self.editor = self._part(self.editor, True, self._make_editor)
        assert self.editor
        self.editor.field.setFocus()
        self.unfolding.emit()
        self._refresh()
        self.needs_showing.emit(self.editor, QRect())

    def _make_editor(self) -> "Editor":
        from samovar.ui.transcript.editor import Editor

        editor = Editor(self, self.message, self._requests.read_files)
        editor.resized.connect(self._invalidate)
        editor.cancelled.connect(self._end_edit)
        editor.accepted.connect(self._accept_edit)
        return editor

    def _accept_edit(self, message: StoredMessage, text: str) -> None:
        self._end_edit()
        if self._mine or text != message.text:
            self._requests.edited.emit(message, text)

    def _end_edit(self) -> None:
        assert self.editor
        self.editor.stop_reading()
        self.body.show()
        self.editor = self._part(self.editor, False, self._make_editor)
        self._refresh()

    def _refresh(self, afresh: bool = False) -> None:
        message, state = self.message, self.state
        reasoning = message.reasoning.strip()
        self.reasoning = self._part(
            self.reasoning, bool(reasoning), lambda: self._watched(ReasoningPane(self, self._tools))
        )
        if self.reasoning:
            self.reasoning.show_text(reasoning, state.streaming and not message.text)
        self._show_body(afresh)
        self._show_calls()
        self._show_sources()
        self._divider = self._part(self._divider, bool(state.divider), lambda: Divider(self))
        if self._divider:
            self._divider.setText(state.divider)
        if self.summary and self.summary.text != state.summary:
            self.summary = self._part(self.summary, False, self._make_summary)
        self.summary = self._part(self.summary, bool(state.summary), self._make_summary)

        at_rest = not state.streaming and not self.editor
        is_results = self._mine and not message.is_question
        self._footer = self._part(self._footer, at_rest and not is_results, self._make_footer)
        waiting = state.streaming and not message.text.strip() and not reasoning and not is_results
        self._waiting = self._part(self._waiting, waiting, lambda: Waiting(self))
        cause = cause_of_ending(message)
        offers = state.last and not state.busy and (self._mine or bool(cause))
        ends = at_rest and (offers or bool(cause))
        self._ending = self._part(
            self._ending, ends, lambda: Ending(self, self._requests, message.role)
        )
        if self._ending:
            self._ending.show_state(cause, offers)
        self._attend()
        self._invalidate()

    def _show_body(self, afresh: bool) -> None:
        state, colors = self.state, self._tools.colors
        self.body.show_text(self.message.text, state.streaming, afresh)
        self.body.setHidden(self.editor is not None)
        veil = colors.bubble if self._mine else colors.window
        self.body.text.set_veil(veil if state.forgotten else None)
        self.body.text.setAccessibleDescription(
            "The model no longer sees this message" if state.forgotten else ""
        )
        for files in filter(None, (self._documents, self.pictures)):
            files.setHidden(bool(self.editor and self.editor.documents))
        if self.pictures:
            is_unseen = state.unseen and self._mine
            self.pictures.show_state(is_unseen=is_unseen, is_forgotten=state.forgotten)
        if self.editor:
            self.editor.field.set_zoom(self._tools.zoom)
            self.editor.set_busy(state.busy)

    def _show_calls(self) -> None:
        """A reply gets its calls when it ends, and they never change."""
        for call in self.message.all(ToolCall)[len(self.calls) :]:
            self.calls.append(self._watched(CallCard(self, self._tools, self._requests, call)))
            self.calls[-1].show()
        results, pending = self.state.results, self.state.pending
        for position, card in enumerate(self.calls):
            result = results[position] if position < len(results) else None
            is_pending = pending and pending.position == position
            card.show_state(result, pending if is_pending else None, self.state.busy)

    def _show_sources(self) -> None:
        excerpts = excerpts_of(self.message)
        if self.sources and self.sources.excerpts != excerpts:
            self.sources = self._part(self.sources, False, self._make_sources)
        self.sources = self._part(self.sources, excerpts is not None, self._make_sources)
        if self.sources:
            self.sources.read_all.setEnabled(not self.state.busy)

    def _make_summary(self) -> Summary:
        return self._watched(Summary(self, self._tools, self.state.summary))

    def _make_sources(self) -> Sources:
        excerpts = self.message.all(Excerpts)[0]
        return self._watched(Sources(self, self._tools, self._requests, self.message.id, excerpts))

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

    def _make_footer(self) -> Footer:
        footer = Footer(self, self._tools, self._requests, self.message, self.state)
        footer.edit_clicked.connect(self.begin_edit)
        return self._watched(footer)

    def _watched(self, part: _Part) -> _Part:
        assert isinstance(part, _Section | Passage | Footer)
        part.resized.connect(self._invalidate)
        part.unfolding.connect(self.unfolding)
        if isinstance(part, UnfoldingChips):
            part.needs_showing.connect(self.needs_showing)
        return part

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
            y += _stack(self._divider, GUTTER, 0, width)
        for part in (self.summary, self._documents, self.pictures):
            if part and not part.isHidden():
                y = _stack(part, GUTTER, y, width)
        if self.reasoning:
            y = _stack(self.reasoning, GUTTER - 8, y, width + 8) + 6
        y = self._fit_body(y, width)
        for section in self._below:
            y = _stack(section, GUTTER, y + 2, width) + 4
        if self._waiting:
            self._waiting.move(GUTTER, y - 6)
        if self._ending and not self._mine:
            y = _stack(self._ending, GUTTER, y, width)
        if self._footer:
            hang = 0 if self._mine else 6  # so that its icons line up with the text
            y = _stack(self._footer, GUTTER - hang, y, width + 2 * hang)
        elif self.state.streaming:
            y += row_height()  # where the footer will be, so that nothing moves at the end
        if self._ending and self._mine:
            y = _stack(self._ending, GUTTER, y, width)
        self._fitted = (outer_width, y + (4 if self._mine else 0 if self.calls else 14))
        return self._fitted[1]

    def _fit_body(self, y: int, width: int) -> int:
        self._bubble = QRect()
        if self.editor:
            return _stack(self.editor, GUTTER, y, width) + 12
        if not self.message.text.strip() and (self._mine or self.calls):
            self.body.resize(0, 0)
            return y
        if not self._mine:
            return _stack(self.body, GUTTER, y, width) + 2
        side, end = (round(each * self._tools.zoom) for each in _BUBBLE_PADDING)
        inner = self.body.natural_width(int(width * 0.85) - 2 * side)
        left = GUTTER + width - inner - side
        bottom = _stack(self.body, left, y + end, inner) - self.body.spare_height() + end
        self._bubble = QRect(left - side, y, inner + 2 * side, bottom - y)
        return bottom + 2

    def enterEvent(self, event: QEnterEvent) -> None:
        self._attend()

    def leaveEvent(self, event: QEvent) -> None:
        self._attend()

    @property
    def _decorated(self) -> bool:
        return self._highlighted or self._ringed or self._mine

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._decorated:
            return
        colors = self._tools.colors
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._highlighted or self._ringed:
                top = self._divider.height() if self._divider else 0
                bottom = 2 if self._mine or self.calls else 8
                painter.setPen(QPen(QColor(colors.accent), 1.5))
                painter.drawRoundedRect(
                    QRectF(self.rect()).adjusted(1, top + 1, -1, -bottom), 12, 12
                )
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.bubble))
            painter.drawRoundedRect(self._bubble, 18, 18)


def _stack(part: _Fitting, x: int, y: int, width: int) -> int:
    height = part.fit(width)
    part.setGeometry(x, y, width, height)
    return y + height


def _footing(message: StoredMessage, state: RowState) -> object:
    return (message.text, message.stats, message.versions, state.new_model)
