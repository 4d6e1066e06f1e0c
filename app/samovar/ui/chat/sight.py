"""Says so when the open chat has pictures that its model cannot see."""

from PySide6.QtCore import QObject

from samovar.conversation.parts import Image
from samovar.conversation.view import needs_sight
from samovar.ui.chat.drafts import Drafts
from samovar.ui.chat.model_choice import SIGHT_TOPIC, ModelChoice
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.page import ChatPage


class Sight(QObject):
    def __init__(
        self, conversation: OpenChat, drafts: Drafts, models: ModelChoice, page: ChatPage
    ) -> None:
        super().__init__(conversation)
        self._conversation = conversation
        self._drafts = drafts
        self._models = models
        self._page = page
        self._attached: tuple[Image, ...] = ()
        drafts.changed.connect(self._follow_draft)
        for signal in (conversation.opened, models.reconsidered):
            signal.connect(self._reconsider)
        conversation.branch_changed.connect(self._mark)

    def allows_sending(self) -> bool:
        """If not, the user is told why."""
        is_blocked = bool(needs_sight(self._drafts.current.attachments)) and self._is_blind
        if is_blocked:
            self._models.offer_one_that_sees()
        return not is_blocked

    @property
    def _is_blind(self) -> bool:
        return bool(self._conversation.setup.model) and not self._models.sees()

    def _reconsider(self) -> None:
        self._attached = ()
        self._follow_draft()
        self._mark()

    def _follow_draft(self) -> None:
        before, self._attached = self._attached, self._drafts.current.all(Image)
        if before and not self._attached:
            self._page.notices.dismiss(SIGHT_TOPIC)
        elif len(self._attached) > len(before) and self._is_blind:
            self._models.offer_one_that_sees()

    def _mark(self) -> None:
        has_pictures = any(message.all(Image) for message in self._conversation.branch)
        self._page.transcript.set_blind(has_pictures and self._is_blind)
