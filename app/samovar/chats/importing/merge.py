"""Writing imported chats: only what is new, and in transactions that keep nobody waiting."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from enum import Enum, auto
from sqlite3 import Connection

from samovar.chats import catalog, tree
from samovar.chats.database import Database
from samovar.chats.portable import PortableChat, PortableMessage
from samovar.chats.records import Chat, Message
from samovar.chats.text import one_line, storable
from samovar.chats.titles import UNTITLED, first_line_title

# A writer that has waited under 0.1 s tries again every 25 ms at most, so it meets the next pause.
_WRITE_SECONDS = 0.07
_PAUSE_SECONDS = 0.027
_WAITING_MESSAGES = 500


class Outcome(Enum):
    ADDED = auto()
    EXTENDED = auto()
    UNCHANGED = auto()


class Merger:
    def __init__(self, database: Database, on_stored: Callable[[str, Outcome], None]) -> None:
        self._database = database
        self._on_stored = on_stored
        self._waiting: deque[_Merge] = deque()
        self._waiting_messages = 0
        self._last_commit = 0.0

    def add(self, chat: PortableChat) -> None:
        self._waiting.append(_Merge(chat))
        self._waiting_messages += len(chat.messages) + 1
        if self._waiting_messages >= _WAITING_MESSAGES:
            self.flush()

    def flush(self) -> None:
        while self._waiting:
            time.sleep(max(0.0, self._last_commit + _PAUSE_SECONDS - time.monotonic()))
            stored = []
            with self._database.writing() as db:
                deadline = time.monotonic() + _WRITE_SECONDS
                while self._waiting and self._waiting[0].advance(db, deadline):
                    stored.append(self._waiting.popleft())
                    if time.monotonic() > deadline:
                        break
            self._last_commit = time.monotonic()
            for merge in stored:
                self._on_stored(merge.chat_id, merge.outcome)
        self._waiting_messages = 0


class _Merge:
    """One chat on its way in. A long one takes several transactions."""

    def __init__(self, chat: PortableChat) -> None:
        self.chat_id = ""
        self.outcome = Outcome.UNCHANGED
        self._chat = chat
        self._rest: Iterator[PortableMessage] = iter(chat.messages)
        self._ids: dict[str | None, int] = {}  # by the keys in the file

    def advance(self, db: Connection, deadline: float) -> bool:
        """Whether it is all stored."""
        if not self.chat_id:
            self._begin(db)
        here = catalog.read(db, self.chat_id)
        # Read afresh each time, since another process may be importing the same file.
        known = dict(db.execute("SELECT key, id FROM messages WHERE chat_id = ?", (here.id,)))
        deadline = max(deadline, time.monotonic() + _WRITE_SECONDS / 4)
        for message in self._rest:
            self._ids[message.key] = self._store(db, message, known)
            if time.monotonic() > deadline:
                return False
        chat = self._chat
        is_newer = self.outcome is not Outcome.UNCHANGED and chat.updated >= here.updated
        if is_newer or here.leaf_id is None:
            leaf_id = self._ids.get(chat.leaf, max(self._ids.values(), default=None))
            catalog.update(db, here.id, leaf_id=leaf_id, updated=max(chat.updated, here.updated))
        return True

    def _begin(self, db: Connection) -> None:
        chat, key = self._chat, storable(self._chat.key)
        if row := db.execute("SELECT id, trashed FROM chats WHERE key = ?", (key,)).fetchone():
            self.chat_id, trashed = row
            if trashed is not None:
                catalog.update(db, self.chat_id, trashed=None)
                self.outcome = Outcome.ADDED
            return
        titles = (first_line_title(m.text, m.attachments) for m in chat.messages)
        title = one_line(chat.title) or next(titles, UNTITLED)
        new = Chat(
            "", title, chat.setup, chat.created, chat.updated, None, chat.pinned, chat.folder
        )
        self.chat_id = catalog.insert(db, new, key).id
        catalog.update(db, self.chat_id, title_is_final=True)
        self.outcome = Outcome.ADDED

    def _store(self, db: Connection, message: PortableMessage, known: dict[str, int]) -> int:
        key, text = storable(message.key), storable(message.text)
        if key in known:
            if tree.read(db, known[key]).text.startswith(text):
                return known[key]
            # It was continued or edited over there, so both versions are kept.
            key += "/" + hashlib.sha256(text.encode()).hexdigest()[:16]
            if key in known:
                return known[key]
        if self.outcome is Outcome.UNCHANGED:
            self.outcome = Outcome.EXTENDED
        new = Message(
            0,
            self._ids.get(message.parent),
            message.role,
            text,
            message.reasoning,
            message.attachments,
            message.created,
            message.finish,
            message.stats,
            cut=message.cut,
        )
        known[key] = tree.insert(db, self.chat_id, new, key)
        return known[key]
