"""A chat as it travels between databases and programs, and Samovar's JSON for it."""

import json
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import partial
from sqlite3 import Connection
from typing import Any, NamedTuple

from samovar.chats import blobs, catalog, tree
from samovar.chats.parts import TYPES
from samovar.chats.records import ChatSetup, Persona, StoredMessage
from samovar.conversation.messages import Cut, Message
from samovar.conversation.parts import Document, Part, Reasoning, Text, ToolCall, ToolResult

FORMAT_VERSION = 1
LAST_TIME = 32_503_680_000  # the year 3000, beyond which platforms cannot show a date
LONGEST_NAME = 32_767  # as much as a field of the window takes
_SAID = ("key", "parent", "role", "text", "reasoning")
# The parts that have fields of their own. Every other kind is in `other_parts`.
NAMED_PARTS = (Text, Reasoning, Document, ToolCall, ToolResult)
_KEPT_OF_A_MESSAGE = ("created", "finish", "stats")
_KEPT_OF_A_CHAT = ("title", "created", "updated", "pinned", "archived", "folder", "setup")


@dataclass(frozen=True)
class Library:
    """What the user made that belongs to no chat."""

    personas: tuple[Persona, ...] = ()
    draft: Message | None = None  # of the new chat

    def __bool__(self) -> bool:
        return bool(self.personas or self.draft)


class MarkedFile(NamedTuple):
    """One that an export may hold. Until it has been read, marks stand for it in the text."""

    noun: str  # "image" or "file"
    name: str
    reference: str  # in its program's own terms
    marks: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class PortableMessage(StoredMessage):
    """Keys stand in for the ids, which mean nothing elsewhere."""

    key: str
    parent: str | None
    left_out: tuple[str, ...] = ()  # a noun for each thing that the text only has a mark for
    files: tuple[MarkedFile, ...] = ()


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


def to_json(chat: PortableChat, chat_id: str, library: Library | None = None) -> Iterator[str]:
    """In pieces. Fields are only ever added, and keep their types, so programs need not change."""
    thinking = chat.setup.thinking
    switch = {"thinking": thinking is not False, "thinking_follows_model": thinking is None}
    by_hash: dict[str, bytes] = {}
    record = {"samovar": FORMAT_VERSION, "id": chat_id, **_fields(by_hash, chat)}
    record["setup"] = vars(chat.setup) | switch
    if library:
        record["library"] = library
    record["messages"] = record.pop("messages")
    text = json.dumps(record, ensure_ascii=False, indent=1, default=partial(_fields, by_hash))
    # Only a model's path can hold a surrogate, and this is also how JSON spells one.
    yield text.encode("utf-8", "backslashreplace").decode().removesuffix("\n}")
    lead = ',\n "blobs": [\n'
    for name, data in by_hash.items():
        yield f'{lead}  {{"sha256": "{name}", "base64": "{b64encode(data).decode()}"}}'
        lead = ",\n"
    yield "\n ]\n}\n" if by_hash else "\n}\n"


def type_name(part: Part) -> str:
    return next(name for name, kind in TYPES.items() if type(part) is kind)


def _fields(by_hash: dict[str, bytes], record: Any) -> dict[str, Any]:
    match record:
        case PortableMessage():
            uses = {"tool_calls": record.all(ToolCall), "tool_results": record.all(ToolResult)}
            said = _picked(record, _SAID) | _parts(by_hash, record)
            kept = _picked(record, (*_KEPT_OF_A_MESSAGE, "cut"))
            return said | kept | {name: parts for name, parts in uses.items() if parts}
        case Message():  # a draft
            return {"text": record.text} | _parts(by_hash, record)
        case bytes():
            by_hash[name := blobs.hash_of(record)] = record
            return {"blob": name}
    names = tuple(each.name for each in fields(record) if each.name != "dropped")
    # A cut's limit is no longer used, but programs may read it.
    return _picked(record, names) | ({"limit": 0} if isinstance(record, Cut) else {})


def _parts(by_hash: dict[str, bytes], message: Message) -> dict[str, Any]:
    others = [
        {"type": type_name(part), "position": position, **_fields(by_hash, part)}
        for position, part in enumerate(message.parts)
        if not isinstance(part, NAMED_PARTS)
    ]
    return {"attachments": message.all(Document)} | ({"other_parts": others} if others else {})


def _picked(record: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
