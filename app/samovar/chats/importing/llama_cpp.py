"""One conversation from llama.cpp's web UI: JSON Lines today, `{conv, messages}` before that."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from samovar.chats.importing.files import UnreadableError
from samovar.chats.importing.foreign import (
    Node,
    as_dict,
    as_list,
    as_text,
    as_time,
    assemble,
    chat_key,
    paragraphs,
    split_reasoning,
)
from samovar.chats.portable import PortableChat
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document

_MOST_LINES = 500_000


def gathered(records: Iterable[Any]) -> Iterator[Any]:
    """Makes one `{conv, messages}` of each session's lines, and lets other records through."""
    session: dict[str, Any] | None = None
    lines = 0
    for record in records:
        kind = as_dict(record).get("type")
        lines = lines + 1 if session and kind != "session" else 0
        if lines > _MOST_LINES:
            raise UnreadableError(f"A chat in the file is over the limit of {_MOST_LINES:,} lines.")
        if session and kind == "message":
            session["messages"].append(record.get("message"))
        elif kind == "session":
            if session:
                yield session
            session = {"conv": record, "group": record.get("group"), "messages": []}
        elif not (session and kind):  # the format allows for kinds of line that are yet to come
            yield record
    if session:
        yield session


def convert(record: dict[str, Any]) -> PortableChat:
    conversation = as_dict(record["conv"])
    if not isinstance(messages := record.get("messages"), list):
        raise ValueError("it has no list of `messages`")
    nodes: dict[str, Node] = {}
    previous = None
    for position, message in enumerate(map(as_dict, messages)):
        parent = as_text(message["parent"]) if "parent" in message else previous
        previous = as_text(message.get("id")) or f"#{position}"
        nodes[previous] = _node(parent, message)
    chat = assemble(
        chat_key("llama.cpp", as_text(conversation.get("id")), record),
        nodes,
        as_text(conversation.get("currNode")),
        updated=as_time(conversation.get("lastModified")),
    )
    if isinstance(thinking := conversation.get("thinkingEnabled"), bool):
        chat = replace(chat, setup=replace(chat.setup, thinking=thinking))
    return replace(
        chat,
        title=as_text(conversation.get("name")),
        pinned=conversation.get("pinned") is True,
        folder=as_text(as_dict(record.get("group")).get("name")),
    )


def _node(parent: str | None, message: dict[str, Any]) -> Node:
    node = Node(parent, as_time(message.get("timestamp")))
    role, text = message.get("role"), as_text(message.get("content"))
    if message.get("type") in ("root", "compaction") or message.get("isSynthetic") is True:
        return node
    if role == "system":
        node.system = text
    elif role == "user":
        marks = [_extra(node, as_dict(extra)) for extra in as_list(message.get("extra"))]
        node.role, node.text = Role.USER, paragraphs(*marks, text)
    elif role == "assistant":
        node.role, node.text = Role.ASSISTANT, text
        node.reasoning = as_text(message.get("reasoningContent") or message.get("thinking"))
        if not node.reasoning:
            node.reasoning, node.text = split_reasoning(text)
    return node


def _extra(node: Node, extra: dict[str, Any]) -> str:
    name = as_text(extra.get("name"))
    if text := as_text(extra.get("content") or extra.get("transcript")):
        node.attachments += (Document(name, text),)
        return ""
    if (picture := as_text(extra.get("base64Url"))).startswith("data:image/"):
        return node.file("image", name, picture, node.mark("image", "File", name))
    is_pdf = extra.get("type") in ("PDF", "pdfFile")
    return node.document(f"data:;base64,{as_text(extra.get('base64Data'))}" * is_pdf, name)
