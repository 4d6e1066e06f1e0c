"""One conversation of Claude's data export. It has no published schema, so any field may lack."""

import html
import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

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
from samovar.chats.importing.json_stream import LARGEST_RECORD
from samovar.chats.markup import escaped, fenced, link
from samovar.chats.portable import PortableChat
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document

# What these read was for the model. The user saw it as the reply's citations.
_READING_TOOLS = {"web_search", "web_fetch", "project_knowledge_search", "view", "present_files"}
_UNSEEN = {"tool_result", "token_budget", "flag", "injected_prompt_block"}
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".heic")
# The first artifacts were written into the reply itself.
_TAGGED = re.compile(r"<(antArtifact|antThinking)\b([^<>]*+)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_ATTRIBUTE = re.compile(r'\b(title|type|language)="([^"]*)"')
_LANGUAGES = {"text/html": "html", "image/svg+xml": "svg", "application/vnd.ant.react": "jsx"}
_LANGUAGES |= {"application/vnd.ant.mermaid": "mermaid"}
_MOST_ARTIFACTS = 64  # that later changes can still build on


class _Artifact(NamedTuple):
    title: str = ""
    language: str = ""
    text: str | None = None  # unknown after a change that could not be redone

    def shown(self, heading: str, text: str) -> str:
        if self.language not in ("md", "markdown"):
            text = fenced(text.strip("\n"), re.sub(r"[^\w+#-]", "", self.language[:40]))
        title = escaped(self.title[:200])
        return paragraphs(f"**{heading}: {title}**" if title else f"**{heading}**", text.strip())


def convert(record: dict[str, Any]) -> PortableChat:
    if not isinstance(record["chat_messages"], list):
        raise ValueError("it has no list of `chat_messages`")
    nodes: dict[str, Node] = {}
    messages = {}
    previous = None  # older exports name no parents
    for position, message in enumerate(map(as_dict, record["chat_messages"])):
        parent = as_text(message.get("parent_message_uuid")) or previous
        previous = as_text(message.get("uuid")) or f"#{position}"
        nodes[previous] = Node(parent, as_time(message.get("created_at")))
        messages[previous] = message
    writer = _Writer()
    for name in parents_first(nodes):
        writer.fill(name, nodes[name], messages[name])
    chat = assemble(
        chat_key("claude", as_text(record.get("uuid")), record),
        nodes,
        as_text(record.get("current_leaf_message_uuid")),
        as_time(record.get("created_at")),
        as_time(record.get("updated_at")),
    )
    return replace(
        chat,
        title=as_text(record.get("name")),
        pinned=record.get("is_starred") is True,
        folder=as_text(as_dict(record.get("project")).get("name")),
    )


class _Writer:
    """An export has only the calls that wrote artifacts, so those are redone on each branch."""

    def __init__(self) -> None:
        self._artifacts: dict[str | None, dict[str, _Artifact]] = {None: {}}
        self._room = LARGEST_RECORD

    def fill(self, name: str, node: Node, message: dict[str, Any]) -> None:
        inherited = list(self._artifacts[node.parent].items())
        artifacts = self._artifacts[name] = dict(inherited[-_MOST_ARTIFACTS:])
        node.role = Role.USER if message.get("sender") in ("human", "user") else Role.ASSISTANT
        # `text` repeats the blocks, with a notice in place of each that is not text.
        blocks = as_list(message.get("content"))
        if all(
            each.get("type") == "text" and not each.get("text") for each in map(as_dict, blocks)
        ):
            blocks = [{"type": "text", "text": message.get("text")}]
        shown: dict[int | str, str] = dict(enumerate(_files(node, message), len(blocks)))
        for position, block in enumerate(map(as_dict, blocks)):
            call = as_dict(block.get("input"))
            id = as_text(call.get("id") or call.get("path"))
            if block.get("name") in ("artifacts", "create_file", "str_replace") and id:
                artifacts[id], text = self._written(node, artifacts.pop(id, _Artifact()), call)
                # Of several versions in one reply, the last stands for them all.
                is_whole = artifacts[id].text is not None
                shown.pop(id if is_whole else position, None)
                shown[id if is_whole else position] = text
            else:
                shown[position] = _block(node, block)
        node.text = paragraphs(*shown.values())

    def _written(self, node: Node, old: _Artifact, call: dict[str, Any]) -> tuple[_Artifact, str]:
        path = PurePosixPath(as_text(call.get("path")))
        title = as_text(call.get("title")) or path.name or old.title
        new = _Artifact(title, _language(call) or path.suffix[1:] or old.language)
        before, after = as_text(call.get("old_str")), as_text(call.get("new_str"))
        if not before:
            text = as_text(call.get("content") or call.get("file_text"))
        elif old.text and before in old.text:
            text = old.text.replace(before, after, 1)
        else:
            mark = node.mark("artifact version", "Only the new passage is known")
            return new, paragraphs(new.shown("Change to artifact", after), mark)
        self._room -= len(text)
        if self._room < 0:
            raise ValueError(f"it is over the limit of {LARGEST_RECORD:,} characters")
        return new._replace(text=text), new.shown("Artifact", text)


def _language(call: dict[str, Any]) -> str:
    kind = as_text(call.get("type"))
    known = "markdown" if kind == "text/markdown" else _LANGUAGES.get(kind, "")
    return as_text(call.get("language")) or known


def _files(node: Node, message: dict[str, Any]) -> list[str]:
    """An export has the text of documents, and only the names of other files."""
    names = {}
    for file in map(as_dict, as_list(message.get("attachments"))):
        name, text = as_text(file.get("file_name")), as_text(file.get("extracted_content"))
        names[name] = bool(text.strip())
        if names[name]:
            node.attachments += (Document(name or "Pasted text", text),)
    files = as_list(message.get("files")) or as_list(message.get("files_v2"))
    listed = [as_text(as_dict(file).get("file_name")) for file in files]
    lacking = (n for n in (*listed, *(n for n in names if n not in listed)) if not names.get(n))
    return [
        node.mark("image", "Image", name)
        if name.lower().endswith(_PICTURES)
        else node.mark("file", "File", name)
        for name in lacking
    ]


def _block(node: Node, block: dict[str, Any]) -> str:
    kind, tool = as_text(block.get("type")), as_text(block.get("name"))
    if kind == "thinking":
        node.reasoning = paragraphs(node.reasoning, as_text(block.get("thinking")).strip())
    elif kind == "tool_use":
        call = as_dict(block.get("input"))
        if code := as_text(call.get("code") or (tool == "bash_tool" and call.get("command"))):
            return fenced(code, shortest=4)
        return "" if tool in _READING_TOOLS else node.mark("tool call", "Tool", tool)
    elif kind in ("text", "voice_note"):
        text = as_text(block.get("text"))
        if node.role is Role.ASSISTANT:
            text = _cited(text, as_list(block.get("citations")))
            text = _TAGGED.sub(lambda found: _tagged(node, found), text).strip()
        return text
    elif kind == "image":
        return node.mark("image", "Image")
    elif kind not in _UNSEEN:
        return node.mark("other item", "Not imported", kind)
    return ""


def _tagged(node: Node, found: re.Match[str]) -> str:
    if found[1] == "antThinking":
        node.reasoning = paragraphs(node.reasoning, found[3].strip())
        return ""
    about = dict(_ATTRIBUTE.findall(found[2]))
    artifact = _Artifact(html.unescape(about.get("title", "")), _language(about))
    return f"\n{artifact.shown('Artifact', found[3])}\n"


def _cited(text: str, citations: list[Any]) -> str:
    """Each as a link at the end of the line that it is about, where it cannot split a word."""
    links: dict[int, dict[str, None]] = {}
    for citation in map(as_dict, citations):
        address = as_text(as_dict(citation.get("details")).get("url") or citation.get("url"))
        end = citation.get("end_index")
        end = min(max(end - 1, 0), len(text)) if type(end) is int else len(text)
        if source := link("", address):
            line_end = text.find("\n", end)
            links.setdefault(len(text) if line_end < 0 else line_end, {})[source] = None
    pieces, start = [], 0
    for end in sorted(links):
        pieces += [text[start:end], f" ({', '.join(links[end])})"]
        start = end
    return "".join(pieces) + text[start:]
