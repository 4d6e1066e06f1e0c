"""One thread of Jan: a folder with `messages.jsonl` and `thread.json`."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from samovar.chats.importing import json_stream
from samovar.chats.importing.files import Member, UnreadableError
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
from samovar.chats.other_apps import JAN, JAN_MESSAGES, JAN_THREAD
from samovar.chats.portable import PortableChat
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document

_MOST_BAD_LINES = 1000
_FILE_LIST = re.compile(r"\[ATTACHED_FILES\]\n(.*?)(?:\[/ATTACHED_FILES\]|\Z)", re.DOTALL)
_LISTED_NAME = re.compile(r", name: (.*?)(?:, (?:type|size|chunks|mode): |$)", re.MULTILINE)


def convert(file: Member) -> PortableChat:
    dropped: list[str] = []
    thread = _thread(file, dropped)
    messages = {
        as_text(message.get("id")) or f"#{position}": message
        for position, message in enumerate(_lines(file, dropped))
    }
    nodes: dict[str, Node] = {}
    previous = asked = None
    for name, message in messages.items():
        # Parents are written from a thread's first branch on, and a reply's has been known to lack.
        about, is_reply = as_dict(message.get("metadata")), message.get("role") == "assistant"
        parent = as_text(about["parentId"]) if "parentId" in about else previous
        nodes[name] = _node(parent or (asked if is_reply else None), message)
        previous, asked = name, name if message.get("role") == "user" else asked
    if dropped and not nodes:
        raise ValueError("it has no line that is a message")

    about = as_dict(thread.get("metadata"))
    ids = (thread.get("id"), *(message.get("thread_id") for message in messages.values()))
    id = next(filter(None, map(as_text, ids)), file.path.parent.name)
    shown = _shown(nodes, messages, as_text(about.get("activeRootId")))
    chat = assemble(chat_key(JAN, id, thread), nodes, shown, updated=as_time(thread.get("updated")))
    assistant = as_dict(next(iter(as_list(thread.get("assistants"))), None))
    return replace(
        chat,
        title=as_text(thread.get("title") or about.get("title")),
        pinned=about.get("is_favorite") is True or thread.get("isFavorite") is True,
        folder=as_text(as_dict(about.get("project")).get("name")),
        setup=replace(chat.setup, system=_system(assistant) or chat.setup.system),
        dropped=tuple(dict.fromkeys(dropped)),
    )


def _thread(file: Member, dropped: list[str]) -> dict[str, Any]:
    try:
        about = file.find(file.path.with_name(JAN_THREAD))
        return as_dict(about and about.record())
    except UnreadableError:
        dropped.append(JAN_THREAD)
        return {}


def _system(assistant: dict[str, Any]) -> str:
    """Without the lines that Jan fills in as it sends, such as the date's."""
    lines = as_text(assistant.get("instructions")).split("\n")
    return "\n".join(line for line in lines if "{{current_date}}" not in line).strip()


def _lines(file: Member, dropped: list[str]) -> Iterator[dict[str, Any]]:
    """A line that a crash has cut short costs only itself."""
    if file.size > json_stream.LARGEST_RECORD:
        raise ValueError(f"it is over the limit of {json_stream.LARGEST_RECORD:,} bytes")
    with file.text() as text:
        for line in filter(str.strip, iter(partial(text.readline, file.size), "")):
            try:
                records = list(json_stream.records(io.StringIO(line)))
            except json_stream.BadJsonError:
                records = []
            yield from (messages := [each for each in map(as_dict, records) if "role" in each])
            dropped += [f"a line of {JAN_MESSAGES}"] * (not messages)
            if len(dropped) > _MOST_BAD_LINES:
                raise ValueError(f"over {_MOST_BAD_LINES:,} of its lines are not messages")


def _shown(nodes: dict[str, Node], messages: dict[str, dict[str, Any]], root: str) -> str:
    """The end of the branch on show: at each step the chosen child, or else the latest."""
    latest = {node.parent: name for name, node in sorted(nodes.items(), key=lambda n: n[1].created)}
    name, seen = root if root in nodes else latest.get(None, ""), set()
    while name in latest and name not in seen:
        seen.add(name)
        chosen = as_text(as_dict(messages[name].get("metadata")).get("activeChildId"))
        name = chosen if chosen in nodes and nodes[chosen].parent == name else latest[name]
    return name


def _node(parent: str | None, message: dict[str, Any]) -> Node:
    node = Node(parent, as_time(message.get("created_at") or message.get("created")))
    role, about = message.get("role"), as_dict(message.get("metadata"))
    content = message.get("content")
    texts, marks = [as_text(content)], []
    for part in map(as_dict, as_list(content)):
        kind, said = as_text(part.get("type")), as_dict(part.get("text"))
        text = as_text(said.get("value") or part.get("text"))
        if kind == "reasoning":
            node.reasoning = paragraphs(node.reasoning, text.strip())
        elif kind == "tool_call":
            texts.append(node.mark("tool call", "Tool", as_text(part.get("tool_name"))))
        elif kind == "image_url":
            marks.append(node.picture(as_text(as_dict(part.get("image_url")).get("url"))))
        elif kind in ("input_audio", "input_video"):
            marks.append(node.mark("recording", kind.removeprefix("input_").title()))
        else:
            texts.append(text)
            if kind in ("image", "pdf"):  # in its first versions
                marks.append(node.picture("") if kind == "image" else node.mark("file", "File"))
    text = paragraphs(*texts)
    if role == "system":
        node.system = text
    elif role == "user":
        node.role, node.text = Role.USER, paragraphs(*marks, _question(node, text, about))
    elif role == "assistant":
        inline, text = split_reasoning(text)
        tools = (as_dict(as_dict(call).get("tool")) for call in as_list(about.get("tool_calls")))
        names = (as_text(as_dict(tool.get("function")).get("name")) for tool in tools)
        calls = [node.mark("tool call", "Tool", name) for name in names]
        node.role, node.text = Role.ASSISTANT, paragraphs(*marks, text, *calls)
        node.reasoning = paragraphs(node.reasoning, inline)
    return node


def _question(node: Node, text: str, about: dict[str, Any]) -> str:
    """Jan lists a question's files at its end. It keeps the text of those that it sent whole."""
    files = map(as_dict, as_list(about.get("inline_file_contents")))
    documents = (Document(as_text(f.get("name")), as_text(f.get("content"))) for f in files)
    node.attachments = tuple(document for document in documents if document.text)
    if not (listed := _FILE_LIST.search(text)):
        return text
    kept = {document.name for document in node.attachments}
    marks = [node.mark("file", "File", n) for n in _LISTED_NAME.findall(listed[1]) if n not in kept]
    return paragraphs(*marks, text[: listed.start()].rstrip(), text[listed.end() :].strip())
