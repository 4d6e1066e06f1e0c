"""One chat of LM Studio: a file in `conversations`, whose attachments are in `user-files`.

Its makers do not document the format. A message has versions, and what follows belongs to the one
that is selected.
"""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from samovar.chats.importing.attached import unmarked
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
from samovar.chats.other_apps import LM_STUDIO, LM_STUDIO_SUFFIX
from samovar.chats.portable import PortableChat
from samovar.conversation.messages import Role, question

_PLAIN_NAME = re.compile(r"[^/\\:.][^/\\:]*")


def is_chat(record: dict[str, Any]) -> bool:
    has_versions = any("versions" in as_dict(each) for each in as_list(record.get("messages")))
    return has_versions or "perChatPredictionConfig" in record


class UserFiles:
    def __init__(self, chat: Member | None) -> None:
        self._chat = chat

    def load(self, identifier: str) -> bytes | None:
        return file.read_attachment() if (file := self._find(identifier)) else None

    def name_of(self, identifier: str) -> str:
        if about := self._find(f"{identifier}.metadata.json"):
            with suppress(UnreadableError):
                return as_text(as_dict(about.record()).get("originalName"))
        return ""

    def _find(self, name: str) -> Member | None:
        if not self._chat or not _PLAIN_NAME.fullmatch(name):
            return None
        # The chats' own folder is one down from it, and may have folders of its own.
        places = (above / "user-files" / name for above in self._chat.path.parents)
        return next(filter(None, map(self._chat.find, places)), None)


def convert(record: dict[str, Any], file: Member | None) -> PortableChat:
    if not isinstance(record.get("messages"), list):
        raise ValueError("it has no list of `messages`")
    nodes: dict[str, Node] = {}
    shown, files = None, UserFiles(file)
    for message in map(as_dict, record["messages"]):
        versions = [_node(shown, as_dict(each), files) for each in as_list(message.get("versions"))]
        names = [_key(node) for node in versions]
        nodes |= zip(names, versions, strict=True)
        selected = as_text(message.get("currentlySelected")).removesuffix(".0")
        shown = next((n for at, n in enumerate(names) if str(at) == selected), [shown, *names][-1])
    for node in reversed(nodes.values()):  # only replies have a time
        if node.parent and node.created and nodes[node.parent].role is Role.USER:
            nodes[node.parent].created = node.created

    id = file.path.name.removesuffix(LM_STUDIO_SUFFIX) if file else as_text(record.get("createdAt"))
    times = (record.get(f"{role}LastMessagedAt") for role in ("user", "assistant"))
    created, updated = as_time(record.get("createdAt")), max(map(as_time, times))
    chat = assemble(chat_key(LM_STUDIO, id, record), nodes, shown or "", created, updated)
    draft = as_text(record.get("clientInput"))
    return replace(
        chat,
        title=as_text(record.get("name")),
        pinned=record.get("pinned") is True,
        folder=_folder(file),
        setup=replace(chat.setup, system=paragraphs(_system(record), chat.setup.system)),
        draft=question(draft) if draft.strip() else None,
    )


def _key(node: Node) -> str:
    """Messages have no ids, and their positions move when one is deleted."""
    said = (node.parent, node.role, node.reasoning, [file.reference for file in node.files])
    text = unmarked(node.text, node.files)
    return hashlib.sha256(ascii((*map(str, said), text, node.system)).encode()).hexdigest()[:16]


def _folder(file: Member | None) -> str:
    _, found, below = f"/{file.path.parent if file else ''}/".rpartition("/conversations/")
    return below.strip("/").replace("/", " / ") if found else ""


def _system(record: dict[str, Any]) -> str:
    fields = map(as_dict, as_list(as_dict(record.get("perChatPredictionConfig")).get("fields")))
    own = (each.get("value") for each in fields if each.get("key") == "llm.prediction.systemPrompt")
    return as_text(next(own, None) or record.get("systemPrompt"))


def _node(parent: str | None, version: dict[str, Any], files: UserFiles) -> Node:
    node, role = Node(parent), version.get("role")
    steps = [as_dict(step) for step in as_list(version.get("steps"))]
    node.created = next((_time(step) for step in steps), 0.0)
    texts: list[str] = []
    thoughts: list[str] = []
    for step in steps or [version]:
        if steps and step.get("type") != "contentBlock":
            continue
        is_thinking = as_dict(step.get("style")).get("type") == "thinking"
        (thoughts if is_thinking else texts).append(_content(node, step, files))
    if role == "system":
        node.system = paragraphs(*texts)
    elif role == "user":
        node.role, node.text = Role.USER, paragraphs(*texts)
    elif role == "assistant":
        inline, node.text = split_reasoning(paragraphs(*(text.strip() for text in texts)))
        node.role = Role.ASSISTANT
        node.reasoning = paragraphs(*(thought.strip() for thought in thoughts), inline)
    return node


def _time(step: dict[str, Any]) -> float:
    return as_time(as_text(step.get("stepIdentifier")).partition("-")[0])


def _content(node: Node, step: dict[str, Any], files: UserFiles) -> str:
    text, marks, calls = "", [], []
    for part in map(as_dict, as_list(step.get("content"))):
        kind = part.get("type")
        if kind == "text" and part.get("isStructural") is not True:
            text += as_text(part.get("text")) * (step.get("roleOverride") != "tool")
        elif kind == "file":
            identifier = as_text(part.get("fileIdentifier") or part.get("identifier"))
            name = as_text(part.get("name")) or files.name_of(identifier) or identifier
            attach = node.picture if part.get("fileType") == "image" else node.document
            marks.append(attach(identifier, name))
        elif kind == "toolCallRequest":
            name = as_text(part.get("name") or as_dict(part.get("toolCallRequest")).get("name"))
            calls.append(node.mark("tool call", "Tool", name))
        elif kind not in ("text", "toolCallResult"):
            marks.append(node.mark("other item", "Not imported", as_text(kind)))
    return paragraphs(*marks, text.rstrip() if calls else text, *calls)
