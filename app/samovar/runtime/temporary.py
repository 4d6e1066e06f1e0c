"""The stores of temporary chats, of which neither text nor state reaches the disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from samovar.chats.store import ChatStore
from samovar.errors import SamovarError
from samovar.inference.protocol import Conversation
from samovar.runtime.stores import BUSY, Stores
from samovar.tools.permissions import Permissions


class TemporaryStores(Stores):
    """They may use state that others have saved, and save none."""

    def __init__(self, lasting: Stores, notify: Callable[[str], None]) -> None:
        super().__init__(lasting.home, notify)
        self.models = lasting.models
        self.permissions = Permissions(lasting.home, writes_chats=False)
        self._chats = ChatStore(lasting.home, in_memory=True)
        self._locked: set[str] = set()

    @contextmanager
    def locked(self, chat_id: str) -> Iterator[None]:
        if chat_id in self._locked:
            raise SamovarError(BUSY)
        self._locked.add(chat_id)
        try:
            yield
        finally:
            self._locked.remove(chat_id)

    def _owned(self, conversation: Conversation) -> Conversation:
        return replace(conversation, owner=None, persona_owner=None)

    def _erase_state(self, *chat_ids: str, for_good: bool = True) -> None:
        """There is none."""
