"""One conversation of a ChatGPT data export. It has no published schema, so any field may lack."""

from dataclasses import replace
from typing import Any

from samovar.chats.importing.chatgpt.canvas import Canvas
from samovar.chats.importing.chatgpt.messages import fill, report_in
from samovar.chats.importing.foreign import (
    Node,
    as_dict,
    as_list,
    as_text,
    as_time,
    assemble,
    chat_key,
    paragraphs,
    parents_first,
)
from samovar.chats.portable import PortableChat
from samovar.conversation.messages import Role


def convert(record: dict[str, Any]) -> PortableChat:
    if not isinstance(record["mapping"], dict):
        raise ValueError("its `mapping` holds no messages")
    chat = assemble(
        chat_key("chatgpt", as_text(record.get("conversation_id") or record.get("id")), record),
        _nodes({name: as_dict(entry) for name, entry in record["mapping"].items()}),
        as_text(record.get("current_node")),
        as_time(record.get("create_time")),
        as_time(record.get("update_time")),
    )
    pinned = bool(record.get("pinned_time")) or record.get("is_starred") is True
    archived = record.get("is_archived") is True
    return replace(chat, title=as_text(record.get("title")), pinned=pinned, archived=archived)


def convert_group(record: dict[str, Any]) -> PortableChat:
    """A chat of group_chats.json, which has a plain list of messages."""
    if not isinstance(record.get("messages"), list):
        raise ValueError("it has no list of `messages`")
    nodes: dict[str, Node] = {}
    last = None
    for position, message in enumerate(map(as_dict, record["messages"])):
        node = Node(last, as_time(message.get("created_at")))
        role = "assistant" if message.get("role") == "assistant" else "user"
        content = {"parts": [as_text(message.get("text"))]}
        fill(node, {"author": {"role": role}, "content": content})
        files = [node.mark("file", "File") for _ in as_list(message.get("attachments"))]
        node.text = paragraphs(*files, node.text)
        nodes[last := as_text(message.get("id")) or f"#{position}"] = node
    chat = assemble(chat_key("chatgpt", as_text(record.get("id")), record), nodes, last or "")
    if nodes and not chat.messages:
        raise ValueError("its messages are in an unknown form")
    return replace(chat, title=as_text(record.get("name")))


def _nodes(mapping: dict[str, dict[str, Any]]) -> dict[str, Node]:
    listed_under = {
        as_text(child): name
        for name, entry in mapping.items()
        for child in as_list(entry.get("children"))
    }
    messages = {name: as_dict(entry.get("message")) for name, entry in mapping.items()}
    nodes = {
        name: Node(
            as_text(entry.get("parent")) or listed_under.get(name),
            as_time(messages[name].get("create_time")),
        )
        for name, entry in mapping.items()
    }
    # Only the answer to a Canvas call says which document it was about.
    document_ids = {
        nodes[name].parent: as_text(as_dict(canvas).get("textdoc_id"))
        for name, message in messages.items()
        if (canvas := as_dict(message.get("metadata")).get("canvas"))
    }
    canvas = Canvas()
    last_reports: dict[str | None, str] = {None: ""}
    for name in parents_first(nodes):
        node, message = nodes[name], messages[name]
        report = report_in(message)
        if not canvas.fill(name, node, message, document_ids.get(name, "")):
            fill(node, report or message)
        # A report is told to the model again each time that its widget changes.
        last = last_reports[node.parent]
        last_reports[name] = node.text if report else last
        if last and node.text == last and node.role is Role.ASSISTANT:
            node.role = None
    return nodes
