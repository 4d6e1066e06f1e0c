"""Says what leaves a full context, and offers to carry a summary of it."""

from functools import partial

from PySide6.QtCore import QObject

from samovar.conversation.messages import Cut
from samovar.conversation.view import cut_of, departures
from samovar.inference.events import ContextUse, ViewCut
from samovar.runtime.events import Event, TurnBegan
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.read_ahead import ReadAhead
from samovar.ui.notices import Notices

_TOPIC = "leaving"


class Leaving(QObject):
    def __init__(self, conversation: OpenChat, read_ahead: ReadAhead, notices: Notices) -> None:
        super().__init__(conversation)
        self._conversation = conversation
        self._notices = notices
        self._foretold = ""
        self._offered: set[str | None] = set()  # chats in which a turn has brought the offer
        conversation.opened.connect(self._withdraw)
        conversation.reported.connect(self._follow_turn)
        read_ahead.reported.connect(self._follow_read_ahead)

    def _follow_read_ahead(self, event: Event) -> None:
        """Says what the unsent message would push out, once for each change."""
        if not isinstance(event, ContextUse):
            return
        gone = self._pushed_out(event.cut) if event.cut else ""
        if gone and gone != self._foretold:
            fate = "be summarized" if self._carries_summary else "leave the model's view"
            self._tell(f"The context is full. If you send this, {gone} will {fate}.")
        elif self._foretold and not gone:
            self._withdraw()
        self._foretold = gone

    def _follow_turn(self, event: Event) -> None:
        if isinstance(event, TurnBegan):
            self._withdraw()
        elif isinstance(event, ViewCut) and not self._carries_summary:
            gone = self._pushed_out(event.cut)
            if gone and self._conversation.id not in self._offered:
                self._offered.add(self._conversation.id)
                self._tell(f"The context is full, so {gone} left the model's view.")

    @property
    def _carries_summary(self) -> bool:
        return self._conversation.setup.carries_summary

    def _pushed_out(self, cut: Cut) -> str:
        branch = self._conversation.branch
        return departures(branch, cut_of(branch), cut)

    def _tell(self, text: str) -> None:
        carry = partial(self._conversation.change_setup, carries_summary=True)
        self._notices.tell(
            text, _TOPIC, [] if self._carries_summary else [("Carry a summary", carry)]
        )

    def _withdraw(self) -> None:
        self._foretold = ""
        self._notices.dismiss(_TOPIC)
