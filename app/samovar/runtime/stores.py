"""The two stores together: transcripts come first, and state follows the chats that use it."""

import errno
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields, replace
from datetime import date
from typing import TypeVar

from filelock import FileLock, Timeout

from samovar.chats.records import ChatSetup, Persona, StoredMessage
from samovar.chats.store import ChatStore, DeletedExchange
from samovar.conversation.messages import Message
from samovar.conversation.setup import ReplySetup, ReplyStyle
from samovar.conversation.tools import ServedTool, offer
from samovar.errors import DiskFullError, SamovarError
from samovar.inference.protocol import Conversation
from samovar.models.resolve import Resolver
from samovar.paths import Home
from samovar.runtime.requests import ChatRef
from samovar.state.budget import Usage
from samovar.state.index import StateError
from samovar.state.names import name_of
from samovar.state.owners import foreign_owners
from samovar.state.store import StateStore
from samovar.text import storable
from samovar.tools.permissions import Permissions

T = TypeVar("T")
S = TypeVar("S", bound=ReplyStyle)

BUDGET_PREFERENCE = "state_budget"
UNDO_IS_OVER_SECONDS = 60
ERASED_AT_ONCE = 100  # each holds a lock's file open
BUSY = "A reply is still being written in this chat."
TOOLS_OWNER = "tools"  # of the state of lists of tools that follow no system prompt


def dated(setup: S) -> S:
    return replace(setup, date=setup.date or date.today().isoformat())


def _persona_owner(persona: Persona) -> str:
    # The text is part of it, so that the state of an earlier wording is swept.
    return f"persona:{persona.id}:{name_of(persona.system.encode())}"


def _with_messages(conversation: Conversation, stored: Iterable[StoredMessage]) -> Conversation:
    said = tuple(Message(each.role, each.parts, each.sampled, each.cut) for each in stored)
    return replace(conversation, messages=said)


class Stores:
    """For one thread."""

    def __init__(self, home: Home, notify: Callable[[str], None]) -> None:
        self.home = home
        self.models = Resolver(home)
        self.permissions = Permissions(home)
        self._notify = notify
        self._chats: ChatStore | None = None
        self._state = StateStore(home.state)
        self._foreign_owner = ""
        self._on_show: tuple[object, Conversation] | None = None

    @property
    def chats(self) -> ChatStore:
        """Opened on first use, so that a damaged database fails a request and nothing more."""
        if self._chats is None:
            self._chats = ChatStore(self.home)
        return self._chats

    def close(self) -> None:
        if self._chats:
            self._chats.close()

    def with_room(self, write: Callable[[], T]) -> T:
        """Run a write to the transcripts. If the disk is full, saved state makes way."""
        try:
            return write()
        except DiskFullError:
            self._state.give_up()
            result = write()
            self._notify("The disk was full, so saved state was deleted. Your chats are intact.")
            return result

    @contextmanager
    def locked(self, chat_id: str) -> Iterator[None]:
        """One turn at a time runs in a chat, across processes."""
        path = self.home.locks / f"{name_of(chat_id.encode())}.lock"
        lock = FileLock(path, mode=0o600)
        try:
            self.home.locks.mkdir(mode=0o700, exist_ok=True)
            lock.acquire(timeout=0.1)  # tidying may hold it for an instant
        except Timeout as error:
            raise SamovarError(BUSY) from error
        except OSError as error:
            kind = DiskFullError if error.errno == errno.ENOSPC else SamovarError
            raise kind(f"Cannot write to {self.home.locks}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def setup_of(self, chat: ChatRef) -> ChatSetup:
        if isinstance(chat, str):
            return self.chats.chat(chat).setup
        return replace(chat, system=storable(chat.system))

    def conversation(
        self,
        chat: ChatRef,
        messages: tuple[StoredMessage, ...] | None = None,
        tools: tuple[ServedTool, ...] | None = None,
    ) -> Conversation:
        """Of the branch on show, and the chat's own tools, unless others are given."""
        stored = self.chats.chat(chat) if isinstance(chat, str) else None
        setup = dated(stored.setup if stored else self.setup_of(chat))
        owner = stored.id if stored else None
        personas = self.chats.personas.all() if setup.persona_id else []
        same = (p for p in personas if (p.id, p.system) == (setup.persona_id, setup.system))
        persona_owner = next(map(_persona_owner, same), None)
        offered = offer(setup.tools if tools is None else tools)
        if offered and not setup.system:  # a prompt of the chat's own must be erased with it
            persona_owner = persona_owner or TOOLS_OWNER
        budget = self.chats.preferences.get(BUDGET_PREFERENCE)
        plain = ReplySetup(**{each.name: getattr(setup, each.name) for each in fields(ReplyStyle)})
        empty = Conversation(replace(plain, tools=offered), (), owner, persona_owner, budget)
        empty = self._owned(empty)
        if messages is not None:
            return _with_messages(empty, messages)
        # The same object serves each pause in typing, which spares the pipe and the engine too.
        key = (empty, stored)
        if not self._on_show or self._on_show[0] != key:
            branch = self.chats.messages.branch(owner) if owner else ()
            self._on_show = key, _with_messages(empty, branch)
        return self._on_show[1]

    def foreign(self, setup: ReplySetup, messages: tuple[Message, ...]) -> Conversation:
        """Another program's. A server may run for weeks, so each new day sweeps what expired."""
        owner = foreign_owners()[0]
        if self._foreign_owner not in ("", owner):
            with suppress(SamovarError):
                self._state.sweep(self._owners)
        self._foreign_owner, budget = owner, self.chats.preferences.get(BUDGET_PREFERENCE)
        return Conversation(dated(setup), messages, owner, None, budget, is_foreign=True)

    def delete_exchange(self, chat_id: str, message_id: int) -> DeletedExchange:
        with self.locked(chat_id):
            deleted = self.with_room(lambda: self.chats.delete_exchange(message_id))
            self._erase_state(chat_id, for_good=False)
        try:
            self.with_room(self.chats.finish_erasures)
        except SamovarError as error:  # it is deleted all the same, and tidying finishes that
            self._notify(str(error))
        return deleted

    def restore_exchange(self, deleted: DeletedExchange) -> None:
        with self.locked(deleted.chat_id):
            self.with_room(lambda: self.chats.restore_exchange(deleted))

    def erase(self, *chat_ids: str) -> None:
        for start in range(0, len(chat_ids), ERASED_AT_ONCE):
            self._erase(chat_ids[start : start + ERASED_AT_ONCE])

    def _erase(self, chat_ids: tuple[str, ...]) -> None:
        with ExitStack() as locks:
            for chat_id in chat_ids:
                locks.enter_context(self.locked(chat_id))
            try:
                self.with_room(lambda: self.chats.erase(*chat_ids))
            finally:
                if gone := set(chat_ids) - self.chats.chat_ids():
                    self._erase_state(*gone)
                for chat_id in gone:
                    with suppress(SamovarError):  # no other chat will have its id
                        self.permissions.forget_chat(chat_id)

    def state_disk(self, budget: int | None, clear: bool) -> Usage:
        if budget is not None:
            self.with_room(lambda: self.chats.preferences.set(BUDGET_PREFERENCE, budget or None))
        if clear:
            self._state.give_up()
        self._state.budget = self.chats.preferences.get(BUDGET_PREFERENCE)
        try:
            self._state.enforce_budget()
            return self._state.usage()
        except StateError as error:
            raise SamovarError(f"Cannot use {self.home.state}: {error}.") from error

    def tidy(self) -> None:
        """Finish what a crash broke off. Whatever fails here is tried again at the next start."""
        with suppress(SamovarError):
            if forgotten := self.chats.trashed(UNDO_IS_OVER_SECONDS):
                self.erase(*forgotten)
            self.chats.finish_erasures()
        with suppress(SamovarError):
            self._state.sweep(self._owners)
        for path in set(self.home.locks.glob("*.lock")) - {self.home.locks / "window.lock"}:
            # Whoever opened it meanwhile finds that it has gone, and makes another.
            with suppress(OSError), FileLock(path, timeout=0):
                path.unlink()

    def _owned(self, conversation: Conversation) -> Conversation:
        return conversation

    def _erase_state(self, *chat_ids: str, for_good: bool = True) -> None:
        self._state.erase(*chat_ids, for_good=for_good)

    def _owners(self) -> set[str]:
        personas = map(_persona_owner, self.chats.personas.all())
        return {*self.chats.chat_ids(), *personas, TOOLS_OWNER, *foreign_owners()}
