"""Searches as the user types, and opens the hit that they choose."""

from PySide6.QtCore import QObject

from samovar.chats.search import Hit
from samovar.errors import SamovarError
from samovar.ui.bridge import Bridge
from samovar.ui.chat.conversation import Conversation
from samovar.ui.sidebar.sidebar import Sidebar


class Finder(QObject):
    """One search runs at a time, so quick typing cannot pile them up on the worker."""

    def __init__(self, bridge: Bridge, conversation: Conversation, sidebar: Sidebar) -> None:
        super().__init__(sidebar)
        self._bridge = bridge
        self._conversation = conversation
        self._sidebar = sidebar
        self._running: str | None = None
        sidebar.search.textChanged.connect(self.search)
        sidebar.hits.chosen.connect(self._open)

    @property
    def _words(self) -> str:
        return self._sidebar.search.text().strip()

    def search(self) -> None:
        if not (words := self._words):
            self._sidebar.show_hits(None)
        elif self._running is None:
            self._running = words
            self._bridge.query(lambda store: store.search(words), self._show, self._fail)

    def _show(self, hits: list[Hit]) -> None:
        searched, self._running = self._running, None
        if searched == self._words:
            self._sidebar.show_hits(hits)
        else:
            self.search()

    def _fail(self, error: SamovarError) -> None:
        self._running = None
        self._bridge.failed.emit(error)

    def _open(self, hit: Hit) -> None:
        self._conversation.open(hit.chat_id, hit.message_id, self._words)
