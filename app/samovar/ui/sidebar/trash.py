"""Deleting chats, with a while to change one's mind."""

from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from samovar.chats.records import Chat
from samovar.runtime.requests import Erase
from samovar.ui.bridge import Bridge
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.turns import Turns
from samovar.ui.damaged_files import ask_about_damaged_files
from samovar.ui.notices import Notices
from samovar.ui.sidebar.model import ChatListModel, named

UNDO_MS = 15_000
_TOPIC = "delete"


class _Deletion(NamedTuple):
    chat_ids: list[str]
    name: str
    open_id: str | None  # if the open chat was among them


class Trash(QObject):
    changed = Signal()

    def __init__(
        self,
        bridge: Bridge,
        turns: Turns,
        conversation: OpenChat,
        model: ChatListModel,
        notices: Notices,
    ) -> None:
        super().__init__(model)
        self._bridge = bridge
        self._turns = turns
        self._conversation = conversation
        self._model = model
        self._notices = notices
        self._held: list[_Deletion] = []
        self.timer = QTimer(self, singleShot=True, interval=UNDO_MS)
        self.timer.timeout.connect(self.empty)

    @property
    def can_undo(self) -> bool:
        return bool(self._held)

    def delete(self, *chat_ids: str) -> None:
        """One Undo brings them all back."""
        if not (chats := self._model.chats(chat_ids)):
            return
        ids = [chat.id for chat in chats]
        open_id = self._conversation.id if self._conversation.id in ids else None
        for chat_id in ids:
            self._turns.stop(self._turns.of(chat_id))
        self._bridge.query(lambda store: store.change_each(ids, store.trash))
        self._model.remove(*ids)
        if open_id:
            self._conversation.open_new()
        self._held.append(_Deletion(ids, named(chats), open_id))
        self._offer_undo()

    def undo(self) -> None:
        if not self._held:
            return
        chat_ids, _, open_id = self._held.pop()

        def show(chats: list[Chat]) -> None:
            self._model.readmit(*chats)
            if open_id:
                self._conversation.open(open_id)
            self.changed.emit()

        self._bridge.query(lambda store: store.change_each(chat_ids, store.untrash), show)
        self._offer_undo()

    def empty(self) -> None:
        chat_ids = [chat_id for deletion in self._held for chat_id in deletion.chat_ids]
        self._held = []
        for chat_id in chat_ids:
            is_last = chat_id == chat_ids[-1]
            self._bridge.call(Erase(chat_id), self._erased if is_last else None)
        self._offer_undo()

    def _erased(self, _: object) -> None:
        ask_about_damaged_files(self._bridge, self._notices)

    def _offer_undo(self) -> None:
        if self._held:
            self._notices.tell(f"Deleted {self._held[-1].name}.", _TOPIC, [("Undo", self.undo)])
            self.timer.start()
        else:
            self._notices.dismiss(_TOPIC)
            self.timer.stop()
        self.changed.emit()
