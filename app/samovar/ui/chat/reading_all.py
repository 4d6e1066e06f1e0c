"""The ways to "Read all of it": the composer's switch, a reply's button, and the offer."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from samovar.conversation.excerpts import Approach, excerpted
from samovar.errors import NeedsReadingError
from samovar.runtime.requests import Regenerate, Send
from samovar.ui.chat.documents import Documents
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.page import ChatPage
from samovar.ui.chat.turns import LiveTurn

_TOPIC = "read all"


class ReadAllChoice(QObject):
    def __init__(
        self,
        conversation: OpenChat,
        documents: Documents,
        page: ChatPage,
        send: Callable[[Approach], None],
    ) -> None:
        super().__init__(conversation)
        self._conversation = conversation
        self._documents = documents
        self._notices = page.notices
        self._switch = page.composer.read_all
        self._send = send
        page.transcript.requests.read_all.connect(self._answer_again)
        conversation.opened.connect(self._reset)
        for signal in (conversation.branch_changed, documents.weighed):
            signal.connect(self._show_switch)

    @property
    def approach(self) -> Approach:
        """For the next message."""
        is_on = self._switch.isChecked() and not self._switch.isHidden()
        return Approach.ALL if is_on else Approach.QUICK

    def offer(self, turn: LiveTurn, error: NeedsReadingError) -> None:
        """A message that was refused for this is in the composer again."""
        request, go = turn.request, self._send
        if not isinstance(request, Send):
            reply_id = request.reply_id if isinstance(request, Regenerate) else None
            go = partial(self._conversation.regenerate, reply_id)
        offers = [
            ("Read all of it", partial(go, Approach.ALL)),
            ("Use passages anyway", partial(go, Approach.PASSAGES)),
        ]
        self._notices.tell(str(error), _TOPIC, offers, lasting=False)

    def withdraw_offer(self) -> None:
        self._notices.dismiss(_TOPIC)

    def _answer_again(self, reply_id: int) -> None:
        self._conversation.regenerate(reply_id, Approach.ALL)

    def _reset(self) -> None:
        self._switch.setChecked(False)
        self._show_switch()

    def _show_switch(self) -> None:
        has_long = self._documents.has_long or excerpted(self._conversation.branch)
        self._switch.setVisible(bool(has_long))
