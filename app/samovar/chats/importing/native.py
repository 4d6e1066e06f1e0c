"""One chat of Samovar's own JSON. A value that makes no sense is dropped, and the chat kept."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import msgspec

from samovar.chats.importing.attached import Readers
from samovar.chats.importing.foreign import as_dict, as_list, as_text, paragraphs
from samovar.chats.parts import TYPES
from samovar.chats.portable import (
    FORMAT_VERSION,
    LAST_TIME,
    LONGEST_NAME,
    NAMED_PARTS,
    Library,
    PortableChat,
    PortableMessage,
)
from samovar.chats.records import ChatSetup, Persona
from samovar.conversation.messages import Cut, Message, Role
from samovar.conversation.parts import Document, Image, Part, ToolCall, ToolResult, parts_of
from samovar.conversation.replies import Finish, ReplyStats
from samovar.conversation.setup import Sampling
from samovar.conversation.tools import ServedTool
from samovar.text import storable

_Key = Annotated[str, msgspec.Meta(min_length=1)]
_Time = Annotated[float, msgspec.Meta(ge=0, lt=LAST_TIME)]
_Name = Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)]
_WORD = re.compile(r"[\w-]{1,64}", re.ASCII)
_MOST_STOP_CHARACTERS = 100_000


class _Message(msgspec.Struct):
    """What is said must be right. The other fields are checked one by one."""

    key: _Key
    parent: str | None
    role: Role
    text: str
    reasoning: str | None = None
    attachments: tuple[Document, ...] | None = None
    tool_calls: tuple[ToolCall, ...] | None = None
    tool_results: tuple[ToolResult, ...] | None = None


class _Chat(msgspec.Struct):
    key: _Key
    messages: list[_Message]


class _Draft(msgspec.Struct):
    text: str = ""
    attachments: tuple[Document, ...] = ()


_CHAT_TYPES = {
    "updated": _Time,
    "created": _Time,
    "title": _Name,
    "folder": _Name,
    "pinned": bool,
    "archived": bool,
}
_MESSAGE_TYPES = {"created": _Time, "finish": Finish, "stats": ReplyStats, "cut": Cut}
_SETUP_TYPES = get_type_hints(ChatSetup) | {"sampling": dict}
_SAMPLING_TYPES = get_type_hints(Sampling)


class _Checker:
    """Converts values, and notes the names of those that it had to drop."""

    def __init__(self) -> None:
        self.dropped: dict[str, None] = {}

    def take(
        self, record: dict[str, Any], types: dict[str, Any], **rules: Callable[[Any], object]
    ) -> dict[str, Any]:
        """The fields that are given, are of their type, and keep to their rule."""
        taken = {}
        for name in (name for name in types if record.get(name) is not None):
            with suppress(ValueError, OverflowError):
                value = msgspec.convert(record[name], types[name], strict=False)
                if name not in rules or rules[name](value):
                    taken[name] = value
                    continue
            self.dropped[name] = None
        return taken

    def one(self, record: dict[str, Any], name: str, kind: Any, **rule: Any) -> Any:
        return self.take(record, {name: kind}, **rule).get(name)


class Parts:
    """Makes the parts of one entry's messages and drafts, of whatever kind they are."""

    def __init__(
        self, record: dict[str, Any], take: Callable[[object], bytes | None], readers: Readers
    ) -> None:
        blobs = map(as_dict, as_list(record.get("blobs")))
        self._blobs = {as_text(blob.get("sha256")): take(blob.get("base64")) for blob in blobs}
        self._readers = readers

    def of(
        self, record: dict[str, Any], said: Message, check: _Checker
    ) -> tuple[tuple[Part, ...], tuple[str, ...]]:
        """Those of `said` and the record's others, and a noun for each that has only a mark."""
        others: list[tuple[int, Part]] = []
        marks = []
        part: Part | None
        for entry in map(as_dict, check.one(record, "other_parts", list) or ()):
            kind = TYPES.get(name := as_text(entry.get("type")))
            fields = {key: self._with_bytes(value) for key, value in entry.items()}
            if kind is Image:
                name, data = as_text(fields.get("name")), fields.get("data")
                read = self._readers.read("image", name, data if isinstance(data, bytes) else None)
                marks += [] if read else [f"[Image: {name}]"]
                part = read[0] if read else None
            elif kind and kind not in NAMED_PARTS:
                part = check.one({name: fields}, name, kind)
            else:
                part = check.dropped[f"a part of the type “{name[:40]}”"] = None
            if part:
                position = entry.get("position")
                others.append((position if type(position) is int else 0, part))
        if marks:
            said = said.saying(paragraphs(*marks, said.text), said.reasoning)
        # msgspec leaves a field that has its default unset, and `replace` sets it.
        parts = list(map(replace, said.parts))
        for at, other in others:
            parts.insert(min(max(at, 0), len(parts)), replace(other))
        return tuple(parts), ("image",) * len(marks)

    def _with_bytes(self, value: Any) -> Any:
        is_blob = isinstance(value, dict) and value.keys() == {"blob"}
        return self._blobs.get(as_text(value["blob"])) if is_blob else value


def convert(record: dict[str, Any], parts: Parts) -> PortableChat:
    """Raises ValueError, with the place, if the transcript itself cannot be read."""
    _require_known_version(record)
    chat, check = msgspec.convert(record, _Chat, strict=False), _Checker()
    fields = check.take(record, _CHAT_TYPES)
    created = fields.setdefault("created", fields.get("updated", time.time()))
    messages = tuple(_messages(chat.messages, record["messages"], created, parts, check))
    fields.setdefault("updated", max([created, *(m.created for m in messages)]))
    fields["setup"] = _setup(check.one(record, "setup", dict) or {}, check)
    fields |= check.take(record, {"leaf": str}, leaf={m.key for m in messages}.__contains__)
    fields["draft"] = _draft(record, parts, check)
    return PortableChat(chat.key, messages, dropped=tuple(check.dropped), **fields)


def library(record: dict[str, Any], parts: Parts) -> tuple[Library, tuple[str, ...]]:
    """What the entry holds that belongs to no chat, and the names of values that were dropped."""
    _require_known_version(record)
    check = _Checker()
    fields = check.one(record, "library", dict) or {}
    entries = check.one(fields, "personas", list) or []
    personas = (check.one({"persona": e}, "persona", Persona, persona=_is_persona) for e in entries)
    return Library(tuple(filter(None, personas)), _draft(fields, parts, check)), tuple(
        check.dropped
    )


def _require_known_version(record: dict[str, Any]) -> None:
    if msgspec.convert(record["samovar"], int, strict=False) > FORMAT_VERSION:
        raise ValueError("it was exported by a newer Samovar")


def _messages(
    entries: list[_Message],
    records: list[dict[str, Any]],
    created: float,
    parts: Parts,
    check: _Checker,
) -> Iterator[PortableMessage]:
    positions: dict[str | None, int] = {None: -1}  # in their branches
    for number, (entry, record) in enumerate(zip(entries, records, strict=True), 1):
        if entry.key in positions:
            raise ValueError(f"message {number} has no key of its own")
        if entry.parent not in positions:
            raise ValueError(f"message {number} does not come after its parent")
        position = positions[entry.key] = positions[entry.parent] + 1
        fields = check.take(
            record, _MESSAGE_TYPES, stats=_are_stats, cut=partial(_is_cut, position)
        )
        fields.setdefault("created", created)
        calls, results = entry.tool_calls or (), entry.tool_results or ()
        if calls if entry.role is Role.USER else results:
            raise ValueError(f"message {number} has a tool's call or result in the wrong role")
        others: tuple[Part, ...] = (*results, *(entry.attachments or ()), *calls)
        named = Message(entry.role, parts_of(entry.text, entry.reasoning or "", others))
        said, fields["left_out"] = parts.of(record, named, check)
        yield PortableMessage(entry.role, said, key=entry.key, parent=entry.parent, **fields)


def _draft(record: dict[str, Any], parts: Parts, check: _Checker) -> Message | None:
    if not (draft := check.one(record, "draft", _Draft)):
        return None
    named = Message(Role.USER, parts_of(draft.text, "", draft.attachments))
    return Message(Role.USER, parts.of(record["draft"], named, check)[0])


def _setup(record: dict[str, Any], check: _Checker) -> ChatSetup:
    fields = check.take(record, _SETUP_TYPES, **_SETUP_RULES)
    if not _is_here(fields.get("model", "")):
        fields["model"] = ""
    if record.get("thinking_follows_model") is True:
        fields["thinking"] = None
    sampling = check.take(fields.pop("sampling", {}), _SAMPLING_TYPES, stop=_are_stops)
    for name in Sampling(**sampling).faults():
        check.dropped[name] = sampling[name] = None
    return ChatSetup(sampling=Sampling(**sampling), **fields)


def _are_stops(stops: tuple[str, ...]) -> bool:
    text = "\n".join(stops)
    return len(text) <= _MOST_STOP_CHARACTERS and storable(text) == text


def _is_day(text: str) -> bool:
    return date.fromisoformat(text).isoformat() == text and "1970" <= text < "3000"


def _is_persona(persona: Persona) -> bool:
    is_named = bool(_WORD.fullmatch(persona.id)) and len(persona.name) <= LONGEST_NAME
    return is_named and _are_tools(persona.tools)


def _are_tools(tools: tuple[ServedTool, ...]) -> bool:
    return all(storable(text) == text for tool in tools for text in vars(tool).values())


def _is_cut(position: int, cut: Cut) -> bool:
    """A reply was written with its own question in view."""
    return 0 <= cut.first < max(position, 1) and 0 <= cut.first_document <= position


def _are_stats(stats: ReplyStats) -> bool:
    return all(
        len(value) <= LONGEST_NAME if isinstance(value, str) else 0 <= (value or 0) < 2**31
        for value in vars(stats).values()
    ) and math.isfinite(stats.tokens_per_second)


def _is_here(model: str) -> bool:
    # On Windows, even looking at a network path signs in to that server.
    if model.replace("\\", "/").startswith(("//", "/??/")):
        return False
    try:
        return Path(model).is_file()
    except OSError:
        return False


_SETUP_RULES: dict[str, Callable[[Any], object]] = {
    "tools": _are_tools,
    "date": lambda text: not text or _is_day(text),
    "effort": lambda text: not text or _WORD.fullmatch(text),
    "persona_id": _WORD.fullmatch,
}
