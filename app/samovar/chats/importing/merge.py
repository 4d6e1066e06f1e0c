"""Writing imported chats: only what is new, and in transactions that keep nobody waiting."""

import hashlib
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum, auto
from sqlite3 import Connection

from samovar.chats import catalog, tree
from samovar.chats.importing.attached import unmarked
from samovar.chats.importing.report import ImportReport
from samovar.chats.portable import LONGEST_NAME, Library, PortableChat, PortableMessage
from samovar.chats.records import Chat, Persona, StoredMessage
from samovar.chats.store import ChatStore
from samovar.chats.titles import UNTITLED, first_line_title
from samovar.conversation.messages import Message
from samovar.conversation.parts import Image
from samovar.text import one_line, storable

# A writer that has waited under 0.1 s tries again every 25 ms at most, so it meets the next pause.
_WRITE_SECONDS = 0.07
_PAUSE_SECONDS = 0.027
_WAITING_MESSAGES = 500
_WAITING_CHARACTERS = 2_000_000


class Outcome(Enum):
    ADDED = auto()
    EXTENDED = auto()
    UNCHANGED = auto()


class Merger:
    def __init__(
        self, store: ChatStore, report: ImportReport, on_draft: Callable[[str | None], None] | None
    ) -> None:
        self._store = store
        self._report = report
        self._on_draft = on_draft
        self._new_drafts: list[str | None] = []  # by chat, until they are committed
        self._waiting: deque[_Merge] = deque()
        self._waiting_messages = self._waiting_characters = 0
        self._last_commit = 0.0
        self._persona_ids: dict[str | None, str] = {}  # the user's, by those in the file

    def add(
        self,
        chat: PortableChat,
        with_files: Callable[[PortableMessage], PortableMessage] | None = None,
    ) -> None:
        """`with_files` is slow, so it is spared the messages whose files are here already."""
        if with_files and any(message.files for message in chat.messages):
            lacking = self._lacking_files(chat)
            messages = (with_files(each) if each.key in lacking else each for each in chat.messages)
            chat = replace(chat, messages=tuple(messages))
        if persona_id := self._persona_ids.get(chat.setup.persona_id):
            chat = replace(chat, setup=replace(chat.setup, persona_id=persona_id))
        self._waiting.append(_Merge(chat))
        self._waiting_messages += len(chat.messages) + 1
        self._waiting_characters += _characters(chat)

    def add_library(self, library: Library, dropped: tuple[str, ...]) -> None:
        with self._store.transaction():
            by_id = {persona.id: persona for persona in self._store.personas.all()}
            by_content = {_content(persona): persona for persona in by_id.values()}
            for persona in library.personas:
                if own := by_id.get(persona.id) or by_content.get(_content(persona)):
                    self._persona_ids[persona.id] = own.id
                    if _content(own) != _content(persona):
                        self._report.kept["persona"] += 1
                else:
                    self._store.personas.save(
                        persona.name, persona.system, persona.id, persona.tools
                    )
                    self._report.personas += 1
            self._add_draft(None, library.draft)
        self._report.dropped.update(dropped)
        self._announce_drafts()

    def flush_if_due(self) -> None:
        is_much = self._waiting_characters >= _WAITING_CHARACTERS
        if is_much or self._waiting_messages >= _WAITING_MESSAGES:
            self.flush()

    def flush(self) -> None:
        while self._waiting:
            time.sleep(max(0.0, self._last_commit + _PAUSE_SECONDS - time.monotonic()))
            stored = []
            with self._store.database.writing() as db:
                deadline = time.monotonic() + _WRITE_SECONDS
                while self._waiting and self._waiting[0].advance(db, deadline):
                    stored.append(merge := self._waiting.popleft())
                    # A chat that has gone on here since may have had that very draft sent.
                    if merge.is_current:
                        self._add_draft(merge.chat_id, merge.chat.draft)
                    if time.monotonic() > deadline:
                        break
            self._last_commit = time.monotonic()
            for merge in stored:
                self._count(merge)
            self._announce_drafts()
        self._waiting_messages = self._waiting_characters = 0

    def _lacking_files(self, chat: PortableChat) -> set[str]:
        """The keys of those messages."""
        with self._store.database.reading() as db:
            query = (
                "SELECT m.key, m.id FROM chats c JOIN messages m ON chat_id = c.id WHERE c.key = ?"
            )
            known = dict(db.execute(query, (storable(chat.key),)))
            stored = ((m, _find(db, m, known)[1]) for m in chat.messages if m.files)
            return {
                m.key for m, old in stored if not old or len(old.attachments) <= len(m.attachments)
            }

    def _add_draft(self, chat_id: str | None, draft: Message | None) -> None:
        if not draft or not draft.parts:
            return
        if not (own := self._store.drafts.get(chat_id)).parts:
            self._store.drafts.set(chat_id, draft)
            self._new_drafts.append(chat_id)
        elif own != draft:
            self._report.kept["draft"] += 1

    def _announce_drafts(self) -> None:
        self._report.drafts += len(self._new_drafts)
        if self._on_draft:
            for chat_id in self._new_drafts:
                self._on_draft(chat_id)
        self._new_drafts.clear()

    def _count(self, merge: "_Merge") -> None:
        report = self._report
        report.added += merge.outcome is Outcome.ADDED
        report.extended += merge.outcome is Outcome.EXTENDED
        report.unchanged += merge.outcome is Outcome.UNCHANGED
        if merge.outcome is not Outcome.UNCHANGED:
            report.chat_ids.append(merge.chat_id)
            report.left_out.update(merge.left_out)
            report.dropped.update(merge.chat.dropped)


def _content(persona: Persona) -> tuple[str, str]:
    return one_line(persona.name), storable(persona.system)


def _characters(chat: PortableChat) -> int:
    parts = (part for said in (*chat.messages, chat.draft) if said for part in said.parts)
    tools = sum(len(tool.description) + len(tool.parameters) for tool in chat.setup.tools)
    sizes = (len(p.data if isinstance(p, Image) else getattr(p, "text", "")) for p in parts)
    return len(chat.setup.system) + tools + sum(sizes)


def _find(
    db: Connection, message: PortableMessage, known: dict[str, int]
) -> tuple[str, StoredMessage | None]:
    """The key that a message has here, and its text here if it has come before."""
    key, text = storable(message.key), unmarked(message.text, message.files)
    if key not in known:
        return key, None
    if unmarked((old := tree.read_text(db, known[key])).text, message.files).startswith(text):
        return key, old
    # It was continued or edited over there, so both versions are kept.
    key += "/" + hashlib.sha256(text.encode()).hexdigest()[:16]
    return key, tree.read_text(db, known[key]) if key in known else None


def _name(text: str) -> str:
    return one_line(text.strip()[:LONGEST_NAME])


class _Merge:
    """One chat on its way in. A long one takes several transactions."""

    def __init__(self, chat: PortableChat) -> None:
        self.chat_id = ""
        self.outcome = Outcome.UNCHANGED
        self.chat = chat
        self.is_current = False  # whether nothing here is newer than the file
        self.left_out: Counter[str] = Counter()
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
        chat = self.chat
        self.is_current = chat.updated >= here.updated
        is_newer = self.outcome is not Outcome.UNCHANGED and self.is_current
        if is_newer or here.leaf_id is None:
            leaf_id = self._ids.get(chat.leaf, max(self._ids.values(), default=None))
            catalog.update(db, here.id, leaf_id=leaf_id, updated=max(chat.updated, here.updated))
        return True

    def _begin(self, db: Connection) -> None:
        chat, key = self.chat, storable(self.chat.key)
        if row := db.execute("SELECT id, trashed FROM chats WHERE key = ?", (key,)).fetchone():
            self.chat_id, trashed = row
            if trashed is not None:
                catalog.update(db, self.chat_id, trashed=None)
                self.outcome = Outcome.ADDED
            return
        titles = (
            first_line_title(unmarked(m.text, m.files) or m.text, m.attachments)
            for m in chat.messages
        )
        title = _name(chat.title) or next(titles, UNTITLED)
        new = Chat("", title, chat.setup, chat.created, chat.updated)
        new = replace(new, pinned=chat.pinned, archived=chat.archived, folder=_name(chat.folder))
        self.chat_id = catalog.insert(db, new, key).id
        catalog.update(db, self.chat_id, title_is_final=True)
        self.outcome = Outcome.ADDED

    def _store(self, db: Connection, message: PortableMessage, known: dict[str, int]) -> int:
        key, old = _find(db, message, known)
        if old:
            texts = {unmarked(each.text, message.files) for each in (old, message)}
            if len(old.attachments) >= len(message.attachments) or len(texts) > 1:
                return old.id
            tree.rewrite(db, replace(old, parts=message.parts))  # it came without its files
        else:
            new = replace(message, parent_id=self._ids.get(message.parent))
            known[key] = tree.insert(db, self.chat_id, new, key)
        if self.outcome is Outcome.UNCHANGED:
            self.outcome = Outcome.EXTENDED
        self.left_out.update(message.left_out)
        return known[key]
