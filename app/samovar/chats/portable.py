"""A chat as it travels between databases and programs, and Samovar's JSON for it."""

import json
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

from samovar.chats import catalog, tree
from samovar.chats.records import ChatSetup, Persona, StoredMessage
from samovar.conversation.messages import Cut, Message
from samovar.conversation.parts import ToolCall, ToolResult

FORMAT_VERSION = 1
LAST_TIME = 32_503_680_000  # the year 3000, beyond which platforms cannot show a date
LONGEST_NAME = 32_767  # as much as a field of the window takes
_SAID = ("key", "parent", "role", "text", "reasoning", "attachments")
_KEPT_OF_A_MESSAGE = ("created", "finish", "stats")
_KEPT_OF_A_CHAT = ("title", "created", "updated", "pinned", "archived", "folder", "setup")


@dataclass(frozen=True)
class Library:
    """What the user made that belongs to no chat."""

    personas: tuple[Persona, ...] = ()
    draft: Message | None = None  # of the new chat

    def __bool__(self) -> bool:
        return bool(self.personas or self.draft)


@dataclass(frozen=True, kw_only=True)
class PortableMessage(StoredMessage):
    """Keys stand in for the ids, which mean nothing elsewhere."""

    key: str
    parent: str | None
    left_out: tuple[str, ...] = ()  # a noun for each thing that the text only has a mark for


@dataclass(frozen=True)
class PortableChat:
    key: str
    messages: tuple[PortableMessage, ...]  # each one after its parent
    title: str = ""
    created: float = 0.0
    updated: float = 0.0
    pinned: bool = False
    archived: bool = False
    folder: str = ""
    setup: ChatSetup = field(default_factory=ChatSetup)
    leaf: str | None = None
    draft: Message | None = None
    dropped: tuple[str, ...] = ()  # the names of values in the file that made no sense


def read(db: Connection, chat_id: str) -> PortableChat:
    chat = catalog.read(db, chat_id)
    [(key,)] = db.execute("SELECT key FROM chats WHERE id = ?", (chat_id,))
    keys = dict(db.execute("SELECT id, key FROM messages WHERE chat_id = ?", (chat_id,)))
    messages = tuple(
        PortableMessage.of(
            m, key=keys[m.id], parent=keys.get(m.parent_id), **_picked(m, _KEPT_OF_A_MESSAGE)
        )
        for m in tree.everything(db, chat_id)
    )
    return PortableChat(
        key, messages, leaf=keys.get(chat.leaf_id), **_picked(chat, _KEPT_OF_A_CHAT)
    )


def to_json(chat: PortableChat, chat_id: str, library: Library | None = None) -> str:
    """Fields are only ever added, and keep their types, so that programs need not change."""
    thinking = chat.setup.thinking
    switch = {"thinking": thinking is not False, "thinking_follows_model": thinking is None}
    record = {"samovar": FORMAT_VERSION, "id": chat_id, **_fields(chat)}
    record["setup"] = vars(chat.setup) | switch
    if library:
        record["library"] = library
    record["messages"] = record.pop("messages")
    text = json.dumps(record, ensure_ascii=False, indent=1, default=_fields)
    # Only a model's path can hold a surrogate, and this is also how JSON spells one.
    return text.encode("utf-8", "backslashreplace").decode() + "\n"


def _fields(record: object) -> dict[str, Any]:
    match record:
        case PortableMessage():
            uses = {"tool_calls": record.all(ToolCall), "tool_results": record.all(ToolResult)}
            fields = _picked(record, (*_SAID, *_KEPT_OF_A_MESSAGE, "cut"))
            return fields | {name: parts for name, parts in uses.items() if parts}
        case Message():  # a draft
            return _picked(record, ("text", "attachments"))
        case Cut():
            return vars(record) | {"limit": 0}  # no longer used, but programs may read it
    return {name: value for name, value in vars(record).items() if name != "dropped"}


def _picked(record: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
