"""Forking the open chat at a message, and deleting one question with its replies."""

from PySide6.QtCore import QObject, QTimer, Signal

from samovar.chats.records import Chat, StoredMessage
from samovar.chats.store import DeletedExchange
from samovar.runtime.requests import DeleteExchange, RestoreExchange
from samovar.ui.bridge import Bridge
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.notices import Notices
from samovar.ui.sidebar.trash import UNDO_MS

_TOPIC = "exchange"


class Exchanges(QObject):
    """A deletion reaches the disk at once. Undo has the only copy, in memory, for a while."""

    chat_changed = Signal(object)  # a Chat that is new, or whose messages are other than they were
    changed = Signal()  # whether there is something to undo

    def __init__(self, bridge: Bridge, conversation: OpenChat, notices: Notices) -> None:
        super().__init__(conversation)
        self._bridge = bridge
        self._conversation = conversation
        self._notices = notices
        self._deleted: list[DeletedExchange] = []
        self._timer = QTimer(self, singleShot=True, interval=UNDO_MS)
        self._timer.timeout.connect(self._forget)
        conversation.opened.connect(self._forget)
        conversation.reported.connect(self._forget_once_busy)

    @property
    def can_undo(self) -> bool:
        return bool(self._deleted)

    def fork(self, message: StoredMessage) -> None:
        """Opening the fork has it claim the saved state, which then outlives the original."""

        if self._conversation.is_temporary:
            self._notices.tell("A temporary chat cannot be forked, as nothing of it is saved.")
            return

        def show(chat: Chat) -> None:
            self.chat_changed.emit(chat)
            self._conversation.open(chat.id)

        self._bridge.query(lambda store: store.fork(message.id), show)

    def delete(self, message: StoredMessage) -> None:
        def offer_undo(deleted: DeletedExchange) -> None:
            self._show(deleted.chat_id)
            if deleted.chat_id == self._conversation.id:
                self._deleted.append(deleted)
                self._offer_undo()

        if chat_id := self._conversation.id:
            self._bridge.call(DeleteExchange(chat_id, message.id), offer_undo)

    def undo(self) -> None:
        if self._deleted:
            deleted = self._deleted.pop()
            self._bridge.call(RestoreExchange(deleted), lambda _: self._show(deleted.chat_id))
            self._offer_undo()

    def _show(self, chat_id: str) -> None:
        self._bridge.query(lambda store: store.chat(chat_id), self.chat_changed.emit, chat=chat_id)
        if chat_id == self._conversation.id:
            self._conversation.reread()

    def _forget_once_busy(self) -> None:
        """A reply that follows was written without the exchange, and holds the chat's lock."""
        if self._deleted and self._conversation.turn:
            self._forget()

    def _forget(self) -> None:
        self._deleted = []
        self._offer_undo()

    def _offer_undo(self) -> None:
        if self._deleted:
            self._notices.tell("Deleted a message and its replies.", _TOPIC, [("Undo", self.undo)])
            self._timer.start()
        else:
            self._notices.dismiss(_TOPIC)
        self.changed.emit()
