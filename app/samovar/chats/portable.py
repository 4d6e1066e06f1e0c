"""A chat as it travels between databases and programs, and Samovar's JSON for it."""

import json
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from samovar.chats import catalog, tree
from samovar.chats.records import Attachment, ChatSetup, Cut, Finish, ReplyStats, Role

FORMAT_VERSION = 1
LAST_TIME = 32_503_680_000  # the year 3000, beyond which platforms cannot show a date


@dataclass(frozen=True)
class PortableMessage:
    key: str
    parent: str | None
    role: Role
    text: str
    reasoning: str = ""
    attachments: tuple[Attachment, ...] = ()
    created: float = 0.0
    finish: Finish = Finish.COMPLETE
    stats: ReplyStats | None = None
    cut: Cut = field(default_factory=Cut)


@dataclass(frozen=True)
class PortableChat:
    key: str
    messages: tuple[PortableMessage, ...]  # each one after its parent
    title: str = ""
    created: float = 0.0
    updated: float = 0.0
    pinned: bool = False
    folder: str = ""
    setup: ChatSetup = field(default_factory=ChatSetup)
    leaf: str | None = None


def read(db: Connection, chat_id: str) -> PortableChat:
    chat = catalog.read(db, chat_id)
    [(key,)] = db.execute("SELECT key FROM chats WHERE id = ?", (chat_id,))
    keys = dict(db.execute("SELECT id, key FROM messages WHERE chat_id = ?", (chat_id,)))
    messages = tuple(
        PortableMessage(
            keys[m.id],
            keys.get(m.parent_id),
            m.role,
            m.text,
            m.reasoning,
            m.attachments,
            m.created,
            m.finish,
            m.stats,
            m.cut,
        )
        for m in tree.everything(db, chat_id)
    )
    return PortableChat(
        key,
        messages,
        chat.title,
        chat.created,
        chat.updated,
        chat.pinned,
        chat.folder,
        chat.setup,
        keys.get(chat.leaf_id),
    )


def to_json(chat: PortableChat, chat_id: str) -> str:
    fields = dict(vars(chat))
    messages = fields.pop("messages")
    record = {"samovar": FORMAT_VERSION, "id": chat_id, **fields, "messages": messages}
    text = json.dumps(record, ensure_ascii=False, indent=1, default=vars)
    # Only a model's path can hold a surrogate, and this is also how JSON spells one.
    return text.encode("utf-8", "backslashreplace").decode() + "\n"


def from_json(record: dict[str, Any]) -> PortableChat:
    """Raises ValueError, with the place, for anything that Samovar would not have written."""
    import msgspec

    if msgspec.convert(record["samovar"], int, strict=False) > FORMAT_VERSION:
        raise ValueError("it was exported by a newer Samovar")
    chat = msgspec.convert(record, PortableChat, strict=False)
    earlier: set[str | None] = {None}
    for number, message in enumerate(chat.messages, 1):
        if not message.key or message.key in earlier:
            raise ValueError(f"message {number} has no key of its own")
        if message.parent not in earlier:
            raise ValueError(f"message {number} does not come after its parent")
        cut = message.cut
        if not all(0 <= n < 2**63 for n in (cut.first, cut.first_document, cut.limit)):
            raise ValueError(f"the cut of message {number} is out of range")
        earlier.add(message.key)
    times = (chat.created, chat.updated, *(message.created for message in chat.messages))
    if not all(0 <= time < LAST_TIME for time in times):
        raise ValueError("a time is out of range")
    if not chat.key:
        raise ValueError("it has no key")
    if chat.setup.date:
        date.fromisoformat(chat.setup.date)
    sampling = chat.setup.sampling
    if not (0 <= (sampling.seed or 0) < 2**32 and 0 <= (sampling.top_k or 0) < 2**31):
        raise ValueError("a sampling value is out of range")
    if not _is_here(chat.setup.model):
        chat = replace(chat, setup=replace(chat.setup, model=""))
    return chat


def _is_here(model: str) -> bool:
    # On Windows, even looking at a network path signs in to that server.
    if model.replace("\\", "/").startswith(("//", "/??/")):
        return False
    try:
        return Path(model).is_file()
    except OSError:
        return False
