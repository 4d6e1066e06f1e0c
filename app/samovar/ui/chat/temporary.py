"""The temporary chat. There is one at most, and it lasts until it is ended or Samovar quits."""

from dataclasses import replace

from PySide6.QtCore import QObject

from samovar.chats.records import TEMPORARY, Chat
from samovar.chats.store import ChatStore
from samovar.runtime.requests import Erase
from samovar.ui.bridge import Bridge
from samovar.ui.chat.drafts import Drafts
from samovar.ui.chat.header import ChatHeader
from samovar.ui.chat.open_chat import OpenChat

TITLE = "Temporary chat"


class TemporaryChat(QObject):
    def __init__(
        self, bridge: Bridge, conversation: OpenChat, drafts: Drafts, header: ChatHeader
    ) -> None:
        super().__init__(conversation)
        self._bridge = bridge
        self._conversation = conversation
        self._drafts = drafts
        self._header = header
        self._id: str | None = None
        header.temporary.clicked.connect(self.open)
        header.end_temporary.clicked.connect(self.end)
        conversation.changed.connect(self._show)
        self._show()

    def open(self) -> None:
        """The one that there is, or else one that is set up as the new chat would be."""
        conversation = self._conversation
        if self._id:
            conversation.open(self._id)
            return
        setup = replace(conversation.new_setup, model=conversation.setup.model)
        show = conversation.expect()

        def create(store: ChatStore) -> Chat:  # unless a double click has made it already
            return next(iter(store.chats()), None) or store.create_chat(setup, TITLE)

        def created(chat: Chat) -> None:
            self._id = chat.id
            show(chat, ())
            self._show()

        self._bridge.query(create, created, chat=TEMPORARY)

    def end(self) -> None:
        if chat_id := self._id:
            self._id = None
            # Until it is erased, `open` must not find it.
            self._bridge.query(lambda store: store.trash(chat_id), chat=chat_id)
            self._bridge.submit(Erase(chat_id))
            if self._conversation.id == chat_id:
                self._conversation.open_new()
            self._drafts.forget(chat_id)
            self._show()

    def _show(self) -> None:
        conversation = self._conversation
        is_offered = self._id is not None or not (conversation.chat or conversation.turn)
        self._header.show_temporary(
            is_open=conversation.is_temporary, is_offered=is_offered, exists=self._id is not None
        )
