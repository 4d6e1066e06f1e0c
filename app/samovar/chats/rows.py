"""Records to and from the columns of chats.db."""

import functools
import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, ParamSpec, TypeVar

from samovar.chats.records import (
    Attachment,
    Chat,
    ChatSetup,
    Cut,
    Finish,
    Message,
    ReplyStats,
    Role,
    SampledTokens,
    Sampling,
)
from samovar.chats.text import storable

CHAT_COLUMNS = "id, title, setup, created, updated, leaf_id, pinned, folder"
CONTENT_COLUMNS = (
    "role, text, reasoning, attachments, created, finish, stats, vocabulary, tokens,"
    " cut_first, cut_first_document, cut_limit"
)
MESSAGE_COLUMNS = f"id, parent_id, {CONTENT_COLUMNS}"

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _decodes(decode: Callable[_P, _R]) -> Callable[_P, _R]:
    """SQLite has no checksums, so some damage first shows as a value that makes no sense."""

    @functools.wraps(decode)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return decode(*args, **kwargs)
        except (KeyError, TypeError, ValueError) as error:
            raise sqlite3.DataError("Could not decode a row") from error

    return checked


def setup_column(setup: ChatSetup) -> str:
    # Escaped to ASCII, so that a model's path keeps bytes that are not UTF-8.
    return json.dumps(asdict(setup) | {"system": storable(setup.system)})


@_decodes
def chat_from(row: Sequence[Any]) -> Chat:
    id, title, setup, created, updated, leaf_id, pinned, folder = row
    fields = json.loads(setup)
    sampling = fields["sampling"]
    fields["sampling"] = Sampling(**sampling | {"stop": tuple(sampling["stop"])})
    return Chat(id, title, ChatSetup(**fields), created, updated, leaf_id, bool(pinned), folder)


def attachments_column(attachments: Sequence[Attachment]) -> str | None:
    pairs = [(storable(a.name), storable(a.text)) for a in attachments]
    return json.dumps(pairs, ensure_ascii=False) if pairs else None


@_decodes
def attachments_from(column: str | None) -> tuple[Attachment, ...]:
    return tuple(Attachment(*pair) for pair in json.loads(column)) if column else ()


def content_columns(message: Message) -> tuple[object, ...]:
    sampled, cut = message.sampled, message.cut
    return (
        message.role.value,
        storable(message.text),
        storable(message.reasoning),
        attachments_column(message.attachments),
        message.created,
        message.finish.value,
        json.dumps(asdict(message.stats)) if message.stats else None,
        sampled.vocabulary if sampled else None,
        sampled.ids if sampled else None,
        cut.first,
        cut.first_document,
        cut.limit,
    )


@_decodes
def message_from(row: Sequence[Any], versions: tuple[int, ...] = ()) -> Message:
    id, parent_id, role, text, reasoning, attachments, created, finish, stats, *rest = row
    vocabulary, tokens, *cut = rest
    return Message(
        id,
        parent_id,
        Role(role),
        text,
        reasoning,
        attachments_from(attachments),
        created,
        Finish(finish),
        ReplyStats(**json.loads(stats)) if stats else None,
        SampledTokens(vocabulary, tokens) if tokens is not None else None,
        Cut(*cut),
        versions,
    )
