"""The transcript as the window sees it: a branch goes in, and the reader's requests come out."""

from collections.abc import Sequence
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Cut, Role
from samovar.conversation.parts import Text
from samovar.conversation.view import cut_of
from samovar.runtime.events import CallPending
from samovar.ui.icons import icon_button
from samovar.ui.theme import colors, styled
from samovar.ui.transcript.pacing import Pacer
from samovar.ui.transcript.selecting import SelectingColumn

if TYPE_CHECKING:
    from samovar.ui.transcript.editor import ReadFiles
    from samovar.ui.transcript.find_bar import FindBar
    from samovar.ui.transcript.row import MessageRow
    from samovar.ui.transcript.spotlight import Spotlight

_LOADED_AFTER_LAUNCH = (
    "transcript.document",
    "transcript.row",
    "transcript.selection",
    "markdown.inline",
)
_LONGEST_SELECTION_SOUGHT = 100


class TranscriptView(SelectingColumn):
    edit_left = Signal(str, object)  # an edit neither sent nor cancelled: text, added attachments

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAccessibleName("Transcript")
        self.setAccessibleDescription("Up and Down move between messages")
        self.find_bar: FindBar | None = None
        self._grown: tuple[str, str] | None = None
        self._pacer = Pacer(self.viewport(), self._show_grown)
        # Where the reader left each chat, known by its first message: a message's id, and its y.
        self._places: dict[tuple[int, float], tuple[int, int]] = {}
        self._restyling = QTimer(self, singleShot=True)
        self._restyling.timeout.connect(self._restyle)

        self._to_end = styled(icon_button("arrow-down", "Go to the latest message", self), "float")
        self._to_end.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._to_end.clicked.connect(self.scroll_to_end)
        self._to_end.resize(34, 34)
        self._to_end.hide()
        self.arranged.connect(self._place_floating)
        # A piece at a time, so that the first chat opens as fast as any.
        for step, module in enumerate(_LOADED_AFTER_LAUNCH):
            QTimer.singleShot(300 + 30 * step, self, partial(import_module, f"samovar.ui.{module}"))
        QTimer.singleShot(420, self, self._load_fonts)

    @property
    def branch(self) -> tuple[StoredMessage, ...]:
        """What is on show, with as much of a streaming reply as has come."""
        self._take_grown()
        return tuple(self._shown.messages)

    @property
    def settled(self) -> bool:
        """Whether all that is near the viewport is written, coloured and drawn."""
        timers = (self._timer, self._restyling)
        working = self._tools.typesetter.busy or (self.find_bar and self.find_bar.is_searching)
        waiting = self._pacer.is_due or working or any(map(QTimer.isActive, timers))
        return not waiting and all(row.caught_up for row in self.rows.values())

    def show_branch(self, branch: Sequence[StoredMessage], *, streaming: bool = False) -> None:
        """Open a chat where it was left, or at its end. With `streaming`, its end still grows."""
        self._note_place()
        self._end_finding()
        self._shown.messages, self.following = [], True
        self.update_branch(branch, streaming=streaming)
        place = self._places.pop(_chat_of(branch), None) if branch else None
        if place and (index := self._shown.index_of(place[0])) is not None:
            self.return_to(index, place[1])
            self.arrange()

    def update_branch(self, branch: Sequence[StoredMessage], *, streaming: bool = False) -> None:
        """Show a change to the open chat, and keep the reader's place. A new turn is followed."""
        shown = self._shown
        kept = shown.shared_with(branch)
        focused = self.focusWidget()
        refocus = focused.accessibleName() if self.index_holding(focused) == kept else None
        refocus = refocus if focused and focused.hasFocus() else None
        if streaming and not shown.streaming:
            self.following = True
        elif kept < min(len(branch), len(shown.messages)):
            self._keep_place(kept, branch)
        self.leave_edits(kept)
        if self.rows:
            self.selection.forget_from(kept)
        if kept < len(shown.messages) and "_spotlight" in vars(self):
            self._spotlight.clear()
        shown.messages, shown.streaming = list(branch), streaming
        self._grown, self._pacer.is_due = None, False
        if not streaming or kept < len(branch):
            shown.pending = None
        self.replace_from(kept, self._guess_heights(branch[kept:]))
        self.set_cut(cut_of(branch))
        if refocus is not None and kept < len(branch):
            row = self.row(kept)
            row.set_focused(True, ringed=False)  # which brings out a question's buttons
            alike = (each for each in row.controls() if each.accessibleName() == refocus)
            self.arrange()
            self.focus_control(next(alike, row.body.text))
        if self.find_bar:
            self.find_bar.recount()

    def grow_reply(self, text: str, reasoning: str = "") -> None:
        """The whole of the streaming reply so far. Cheap enough to call for every token."""
        if self._shown.streaming:
            self._grown = (text, reasoning)
            self._pacer.ask_for_frame()

    def set_cut(self, cut: Cut) -> None:
        """Override the cut that the branch's last reply records."""
        self._shown.set_cut(cut)
        self._refresh_rows()

    def set_pending(self, pending: CallPending) -> None:
        """The call that is under way, until the turn moves on."""
        self._shown.pending = pending
        self._refresh_rows()

    def set_busy(self, busy: bool) -> None:
        """While busy, nothing that would start a turn or change the branch is offered."""
        if busy != self._shown.busy:
            self._shown.busy = busy
            self._refresh_rows()

    def set_blind(self, is_blind: bool) -> None:
        """Whether the chat's model cannot see pictures."""
        if is_blind != self._shown.is_blind:
            self._shown.is_blind = is_blind
            self._refresh_rows()

    def set_zoom(self, zoom: float) -> None:
        if zoom != self.zoom:
            self.rescale(zoom)
            self._restyle()

    # Finding

    def reveal(self, message_id: int, words: str = "") -> None:
        """Scroll to a message and highlight it, and `words` in it."""
        self._end_finding()
        if (index := self._shown.index_of(message_id)) is not None:
            self._spotlight.reveal(index, words)

    def open_find(self) -> None:
        """A few words that are selected become the query."""
        if bar := self._bar_for_finding():
            text = self._selected_text()
            words = text.createMimeDataFromSelection().text().strip() if text else ""
            is_query = "\n" not in words and len(words) <= _LONGEST_SELECTION_SOUGHT
            self.selection.clear()
            if text:
                text.deselect()
            bar.open(words if is_query else "")

    def find_next(self) -> None:
        if bar := self._bar_for_finding():
            bar.step(1)

    def find_previous(self) -> None:
        if bar := self._bar_for_finding():
            bar.step(-1)

    def _bar_for_finding(self) -> "FindBar | None":
        from samovar.ui.transcript.find_bar import FindBar
        from samovar.ui.transcript.search import BranchSearch

        if not self.find_bar:
            search = BranchSearch(self, self._shown, self._tools)
            self.find_bar = FindBar(self, search, self._spotlight)
        return self.find_bar if self.rows else None

    @cached_property
    def _spotlight(self) -> "Spotlight":
        from samovar.ui.transcript.spotlight import Spotlight

        return Spotlight(self, self._shown, self._tools)

    def _end_finding(self) -> None:
        if self.find_bar:
            self.find_bar.dismiss()
        if "_spotlight" in vars(self):
            self._spotlight.clear()

    # Editing

    def attach_with(self, read_files: "ReadFiles") -> None:
        """Lets an edit change a question's attachments."""
        self.requests.read_files = read_files

    def edit_message(self, message_id: int) -> None:
        """Open a message's editor in place."""
        index = self._shown.index_of(message_id)
        if index is not None and not self._shown.is_growing(index):
            if index not in self.rows:
                self.hold(index, self.viewport().height() // 5)
            self.arrange()
            self.row(index).begin_edit()

    def leave_edits(self, first: int = 0) -> None:
        """Hand on what has been put into messages from `first` on, which are about to go."""
        for index, row in self.rows.items():
            if index >= first and row.editor and (left := row.editor.abandon()):
                self.edit_left.emit(left.text, left.attachments)

    # Rows

    def make_row(self, index: int) -> "MessageRow":
        from samovar.ui.transcript.row import MessageRow

        message, state = self._shown.messages[index], self._shown.state(index)
        row = MessageRow(self.viewport(), self._tools, self.requests, message, state)
        row.body.text.selection = self.selection
        return row

    def _load_fonts(self) -> None:
        from samovar.ui.transcript.document import MessageDocument, Voice

        sample = MessageDocument(self, self._tools, Voice.REPLY, 1)
        sample.extend_to("Plain **bold** *italic* `code`", growing=False)
        sample.deleteLater()

    def _keep_place(self, changed: int, branch: Sequence[StoredMessage]) -> None:
        """While the messages from `changed` on give way to those of another branch."""
        if changed in self.in_view():
            self.hold(changed, max(0, self.rows[changed].y()))  # it starts where the other did
        elif not self.following and (place := self.place)[0] >= changed:
            read = self._shown.messages[place[0]].id
            moved = next((n for n, message in enumerate(branch) if message.id == read), None)
            self.hold(*((changed, 0) if moved is None else (moved, place[1])))

    def _note_place(self) -> None:
        if not self.following and (messages := self._shown.messages):
            index, y = self.place
            self._places[_chat_of(messages)] = (messages[index].id, y)

    def _guess_heights(self, messages: Sequence[StoredMessage]) -> list[int]:
        """From each message's last part alone, which is nearly always its text."""
        if not messages:
            return []
        line, heights = self._tools.style.line_height, []
        for message in messages:
            text = (
                last.text if isinstance(last := message.parts and message.parts[-1], Text) else ""
            )
            lines = 1 + len(text) // 90 + text.count("\n", 0, 2000) * 2 // 3
            if lines > 20:
                lines = 20 if message.role is Role.USER else min(lines, 1500)
            heights.append(60 + lines * line)
        return heights

    def _refresh_rows(self) -> None:
        for index, row in self.rows.items():
            row.show_message(self._shown.messages[index], self._shown.state(index))
        self.arrange()

    def _take_grown(self) -> None:
        if self._grown:
            self._shown.messages[-1] = self._shown.messages[-1].saying(*self._grown)
            self._grown = None

    def _show_grown(self) -> None:
        self._take_grown()
        last = len(self._shown.messages) - 1
        if last in self.rows:
            self.rows[last].show_message(self._shown.messages[last], self._shown.state(last))
            self.arrange()
        if self.find_bar:
            self.find_bar.recount_soon()

    def _place_floating(self) -> None:
        bar = self.verticalScrollBar()
        self._to_end.move((self.width() - self._to_end.width()) // 2, self.height() - 46)
        self._to_end.setVisible(bar.maximum() - bar.value() > 60)
        for row in self.rows.values():
            row.body.text.keep_bars_in(self.viewport())

    def _restyle(self) -> None:
        self._tools.restyle(self.zoom)
        for row in self.rows.values():
            row.restyle()
        self.viewport().update()
        self.arrange()

    def event(self, event: QEvent) -> bool:
        kind = event.type()
        if kind in (QEvent.Type.StyleChange, QEvent.Type.PaletteChange):
            if hasattr(self, "_to_end") and colors() is not self._tools.colors:
                self._restyling.start()
        elif kind is QEvent.Type.DevicePixelRatioChange and self.rows:
            self._restyling.start()
        return super().event(event)


def _chat_of(branch: Sequence[StoredMessage]) -> tuple[int, float]:
    return branch[0].id, branch[0].created
