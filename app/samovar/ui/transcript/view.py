"""The scrolling column of messages."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from samovar.chats.records import Cut, Message


class TranscriptView(QPlainTextEdit):
    edited = Signal(object, str)  # the Message, and its new text
    regenerate_requested = Signal(object)  # a reply's id; None to answer the last question
    continue_requested = Signal()
    version_requested = Signal(object)  # the id of the sibling to show

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, readOnly=True)
        self.branch: tuple[Message, ...] = ()
        self.zoom = 1.0

    def show_branch(self, branch: Sequence[Message], *, streaming: bool = False) -> None:
        """Open a chat at its end. With `streaming`, its last message is still being written."""
        self.branch = tuple(branch)
        self.setPlainText("\n\n".join(message.text for message in branch))

    def update_branch(self, branch: Sequence[Message], *, streaming: bool = False) -> None:
        """Show a change to the open chat, and keep the reader's place."""
        self.show_branch(branch, streaming=streaming)

    def grow_reply(self, text: str, reasoning: str = "") -> None:
        """The whole of the streaming reply so far. Cheap enough to call for every token."""
        self.show_branch(
            (*self.branch[:-1], replace(self.branch[-1], text=text, reasoning=reasoning))
        )

    def set_cut(self, cut: Cut) -> None:
        """Override the cut that the branch's last reply records."""

    def set_busy(self, busy: bool) -> None:
        """While busy, nothing that would start a turn or change the branch is offered."""

    def set_zoom(self, zoom: float) -> None:
        self.zoom = zoom

    def reveal(self, message_id: int, words: str = "") -> None:
        """Scroll to a message and highlight it, and `words` in it."""

    def edit_message(self, message_id: int) -> None:
        """Open a message's editor in place."""

    def scroll_to_end(self) -> None:
        """Go to the end, and follow it as it grows."""
