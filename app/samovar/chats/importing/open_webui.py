"""One chat of Open WebUI's export: a row with the chat inside it or, at first, the chat alone."""

import html
import re
from dataclasses import replace
from typing import Any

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
from samovar.chats.markup import fenced
from samovar.chats.portable import PortableChat
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document

# Before replies had an `output`, their reasoning and calls were folded into their text.
_FOLDED = re.compile(
    r'<details type="(reasoning|tool_calls|code_interpreter)"((?:[^"<>]++|"[^"]*+")*+)>\s*+'
    r"(?:<summary>[^<]*+</summary>)?(.*?)(?:</details>|\Z)\s*",
    re.DOTALL,
)
_INLINE_PICTURE = re.compile(r"!\[([^\[\]]*+)\]\((data:image/[^()\s]++)\)")


def is_chat(record: dict[str, Any]) -> bool:
    chat = as_dict(record.get("chat"))
    return "history" in chat or "messages" in chat or "messages" in as_dict(record.get("history"))


def convert(record: dict[str, Any]) -> PortableChat:
    inner = as_dict(record.get("chat")) or record
    history = as_dict(inner.get("history"))
    nodes: dict[str, Node] = {}
    for name, message in as_dict(history.get("messages")).items():
        nodes[name] = _node(as_text(as_dict(message).get("parentId")), as_dict(message))
    previous = None
    for position, message in enumerate(() if nodes else as_list(inner.get("messages"))):
        name = as_text(as_dict(message).get("id")) or f"#{position}"
        nodes[name], previous = _node(previous, as_dict(message)), name
    chat = assemble(
        chat_key("open-webui", as_text(record.get("id") or inner.get("id")), record),
        nodes,
        as_text(history.get("currentId") or record.get("current_message_id")),
        as_time(record.get("created_at") or inner.get("timestamp")),
        as_time(record.get("updated_at")),
    )
    system = as_text(as_dict(inner.get("params")).get("system") or inner.get("system"))
    return replace(
        chat,
        title=as_text(record.get("title") or inner.get("title")),
        pinned=record.get("pinned") is True,
        archived=record.get("archived") is True,
        setup=replace(chat.setup, system=system or chat.setup.system),
    )


def _node(parent: str | None, message: dict[str, Any]) -> Node:
    node = Node(parent, as_time(message.get("timestamp")))
    role, content = message.get("role"), message.get("content")
    text = as_text(content) or _joined(content)
    if role == "system":
        node.system = text
    elif role in ("user", "assistant"):
        node.role = Role(role)
        marks = [_file(node, as_dict(file)) for file in as_list(message.get("files"))]
        if node.role is Role.ASSISTANT:
            text = _reply(node, text, as_list(message.get("output")))
        text = _INLINE_PICTURE.sub(lambda found: node.picture(found[2], found[1]), text)
        error = as_text(as_dict(message.get("error")).get("content"))
        node.text = paragraphs(*marks, text, error and f"[Error: {error}]")
    return node


def _file(node: Node, file: dict[str, Any]) -> str:
    """Uploads that stayed on its server are only named."""
    name, uploaded = as_text(file.get("name")), as_dict(file.get("file"))
    if file.get("type") == "image" or as_text(file.get("content_type")).startswith("image/"):
        return node.picture(as_text(file.get("url")), name)
    if text := as_text(as_dict(uploaded.get("data")).get("content") or file.get("content")):
        node.attachments += (Document(name or as_text(uploaded.get("filename")), text),)
        return ""
    return node.mark("file", "File", name)


def _reply(node: Node, content: str, output: list[Any]) -> str:
    text = paragraphs(*(_item(node, as_dict(item)) for item in output))
    if not any(as_dict(item).get("type") == "message" for item in output):
        unfolded = _FOLDED.sub(lambda found: _unfolded(node, found, bool(output)), content)
        text = paragraphs(text, unfolded.strip())
    reasoning, text = split_reasoning(text)
    node.reasoning = paragraphs(node.reasoning, reasoning)
    return text


def _item(node: Node, item: dict[str, Any]) -> str:
    kind = item.get("type")
    if kind == "reasoning":
        thought = _joined(item.get("summary")) or _joined(item.get("content"))
        node.reasoning = paragraphs(node.reasoning, thought.strip())
    elif kind == "function_call":
        return node.mark("tool call", "Tool", as_text(item.get("name")))
    elif kind == "open_webui:code_interpreter":
        result = as_dict(item.get("output"))
        printed = as_text(result.get("stdout") or result.get("result") or item.get("output"))
        code = fenced(as_text(item.get("code")), shortest=4)
        return paragraphs(code, printed and f"Output:\n\n{fenced(printed.rstrip())}")
    return _joined(item.get("content")).strip() if kind == "message" else ""


def _unfolded(node: Node, found: re.Match[str], is_repeat: bool) -> str:
    kind, attributes, body = found.groups()
    if is_repeat:
        return ""
    if kind == "reasoning":
        thought = re.sub(r"(?m)^> ?", "", html.unescape(body.strip()))
        node.reasoning = paragraphs(node.reasoning, thought)
        return ""
    if kind == "tool_calls":
        name = re.search(r'\bname="([^"]*)"', attributes)
        body = node.mark("tool call", "Tool", html.unescape(name[1]) if name else "")
    return f"{body.strip()}\n\n"


def _joined(parts: Any) -> str:
    return "".join(as_text(as_dict(part).get("text")) for part in as_list(parts))
