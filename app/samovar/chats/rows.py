"""Messages and setups to and from the JSON that chats.db holds."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, NotRequired, TypedDict

from samovar.chats import parts
from samovar.chats.decoding import decodes
from samovar.chats.records import ChatSetup, StoredMessage
from samovar.conversation.messages import Cut, Role, SampledTokens
from samovar.conversation.replies import Finish, ReplyStats
from samovar.conversation.setup import Sampling
from samovar.conversation.tools import ServedTool
from samovar.text import storable

_NO_CUT = Cut()


class Record(TypedDict):
    """All of a message, so that it can be salvaged from any page on which it is found."""

    id: int
    chat: str
    parent: int | None
    key: str
    role: str
    created: float
    finish: str
    parts: list[parts.StoredPart]
    cut: NotRequired[dict[str, Any]]
    stats: NotRequired[dict[str, Any]]
    sampled: NotRequired[list[str]]  # the vocabulary's hash, and the tokens in base 64


def record_of(message: StoredMessage, chat_id: str, key: str, put: parts.PutBlob) -> Record:
    record = Record(
        id=message.id,
        chat=chat_id,
        parent=message.parent_id,
        key=key,
        role=message.role.value,
        created=message.created,
        finish=message.finish.value,
        parts=parts.compose(message.parts, put),
    )
    if message.cut != _NO_CUT:
        record["cut"] = asdict(message.cut)
    if message.stats:
        record["stats"] = asdict(message.stats)
    if sampled := message.sampled:
        record["sampled"] = [sampled.vocabulary, b64encode(sampled.ids).decode()]
    return record


@decodes
def message_from(
    record: Record, get: parts.GetBlob, versions: tuple[int, ...] = ()
) -> StoredMessage:
    stats, sampled = record.get("stats"), record.get("sampled")
    return StoredMessage(
        Role(record["role"]),
        parts.take_apart(record["parts"], get),
        SampledTokens(sampled[0], b64decode(sampled[1])) if sampled else None,
        _cut_from(cut) if (cut := record.get("cut")) else _NO_CUT,
        id=record["id"],
        parent_id=record["parent"],
        created=record["created"],
        finish=Finish(record["finish"]),
        stats=ReplyStats(**stats) if stats else None,
        versions=versions,
    )


def _cut_from(stored: dict[str, Any]) -> Cut:
    return Cut(stored["first"], stored["first_document"], stored.get("summary", ""))


def encode_setup(setup: ChatSetup) -> bytes:
    # Escaped to ASCII, so that a model's path keeps bytes that are not UTF-8.
    fields = vars(setup) | {"system": storable(setup.system), "sampling": vars(setup.sampling)}
    for rare in ("tools", "carries_summary"):
        if not fields[rare]:
            del fields[rare]
    return json.dumps(fields, default=vars).encode()


@decodes
def setup_from(data: bytes | str) -> ChatSetup:
    fields = json.loads(data)
    sampling = fields["sampling"]
    fields["sampling"] = Sampling(**sampling | {"stop": tuple(sampling["stop"])})
    fields["tools"] = tools_from(fields.get("tools", ()))
    return ChatSetup(**fields)


@decodes
def tools_from(stored: Iterable[dict[str, str]]) -> tuple[ServedTool, ...]:
    return tuple(ServedTool(**tool) for tool in stored)
