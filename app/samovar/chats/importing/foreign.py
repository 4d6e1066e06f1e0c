"""What other programs' exports share: loose JSON, and trees with more in them than turns."""

import hashlib
import heapq
import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from samovar.chats.importing.json_stream import LARGEST_RECORD
from samovar.chats.portable import LAST_TIME, MarkedFile, PortableChat, PortableMessage
from samovar.chats.records import ChatSetup
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document, parts_of

# How programs have kept reasoning inside a reply.
_INLINE_REASONING = re.compile(
    r"\s*+(?:<(think|thinking|thought|reasoning)>|<<<reasoning_content_start>>>"
    r"|<\|channel\|>analysis<\|message\|>)(.*?)(?:</\1>|<<<reasoning_content_end>>>"
    r"|(?:<\|end\|>)?<\|start\|>assistant<\|channel\|>final<\|message\|>|\Z)\s*",
    re.DOTALL,
)


@dataclass
class Node:
    parent: str | None
    created: float = 0.0
    role: Role | None = None  # None for what the user never saw as a turn, such as a tool's result
    text: str = ""
    reasoning: str = ""
    attachments: tuple[Document, ...] = ()
    system: str = ""
    left_out: list[str] = field(default_factory=list)
    files: list[MarkedFile] = field(default_factory=list)

    def mark(self, noun: str, label: str, detail: str = "") -> str:
        """What stands in the text for a thing that cannot come along. It is counted as a `noun`."""
        self.left_out.append(noun)
        return f"[{label}: {detail}]" if detail else f"[{label}]"

    def picture(self, reference: str, name: str = "") -> str:
        """The mark for one that the export may hold."""
        return self.file("image", name or "Image", reference, self.mark("image", "Image", name))

    def document(self, reference: str, name: str) -> str:
        return self.file("file", name, reference, self.mark("file", "File", name))

    def file(self, noun: str, name: str, reference: str, *marks: str) -> str:
        """Notes the file that marks stand for, the first of which is counted and returned."""
        self.files.append(MarkedFile(noun, name, reference, marks))
        return marks[0]

    @property
    def is_shown(self) -> bool:
        return self.role is not None and bool(self.text or self.reasoning or self.attachments)


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return str(value) if type(value) in (str, int, float) else ""


def embedded_json(value: Any) -> dict[str, Any]:
    """An object, which may have been written out as a string."""
    try:
        return as_dict(json.loads(value, strict=False) if isinstance(value, str) else value)
    except (ValueError, RecursionError):
        return {}


def as_time(value: Any) -> float:
    """Seconds since 1970, from seconds, milliseconds or ISO 8601. Unknown is 0."""
    try:
        seconds = float(as_text(value))
    except ValueError:
        try:
            seconds = datetime.fromisoformat(as_text(value)).timestamp()
        except (ValueError, OverflowError, OSError):
            return 0.0
    if seconds >= LAST_TIME:
        seconds /= 1000
    return seconds if 0 <= seconds < LAST_TIME else 0.0


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def split_reasoning(reply: str) -> tuple[str, str]:
    """The reasoning that it starts with, and the rest."""
    found = _INLINE_REASONING.match(reply)
    return (found[2].strip(), reply[found.end() :]) if found else ("", reply)


def chat_key(program: str, chat_id: str, record: dict[str, Any]) -> str:
    """A chat without an id is known by its content."""
    if not chat_id:
        chat_id = hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:32]
    return f"{program}:{chat_id}"


def assemble(
    key: str, nodes: dict[str, Node], current: str, created: float = 0.0, updated: float = 0.0
) -> PortableChat:
    """The turns in a tree of nodes. Steps of one reply become one message, as templates expect."""
    order = list(parents_first(nodes))
    above: dict[str, str | None] = {}  # the nearest node above that is shown
    for name in order:
        parent = nodes[name].parent
        above[name] = parent if parent is None or nodes[parent].is_shown else above[parent]
    shown = [name for name in order if nodes[name].is_shown]
    followers: dict[str | None, set[Role | None]] = defaultdict(set)
    for name in shown:
        followers[above[name]].add(nodes[name].role)

    times = [node.created for node in nodes.values() if node.created]
    created = created or min(times, default=updated or time.time())
    messages, room = [], LARGEST_RECORD
    for name in shown:
        if nodes[name].role is Role.USER or followers[name] != {Role.ASSISTANT}:
            messages.append(new := _message(name, nodes, above, created))
            # Each branch that starts inside a reply has its own copy of the steps before it.
            room -= len(new.text) + len(new.reasoning)
            if room < 0:
                raise ValueError(f"it is over the limit of {LARGEST_RECORD:,} characters")

    last = _last_below(current, order, nodes)
    path = list(_upwards(last, nodes))
    keys = {message.key for message in messages}
    systems = (nodes[name].system for name in reversed(path))
    return PortableChat(
        key,
        tuple(messages),
        created=created,
        updated=updated or max(times, default=created),
        setup=ChatSetup(system=paragraphs(*dict.fromkeys(systems))),
        leaf=next((name for name in path if name in keys), None),
    )


def _message(
    name: str, nodes: dict[str, Node], above: dict[str, str | None], chat_created: float
) -> PortableMessage:
    steps = [nodes[name]]
    role, parent = steps[0].role, above[name]
    assert role is not None
    while role is Role.ASSISTANT and parent is not None and nodes[parent].role is role:
        steps.append(nodes[parent])
        parent = above[parent]
    steps.reverse()
    text = paragraphs(*(step.text for step in steps))
    reasoning = paragraphs(*(step.reasoning for step in steps))
    return PortableMessage(
        role,
        parts_of(text, reasoning, (file for step in steps for file in step.attachments)),
        key=name,
        parent=parent,
        created=steps[0].created or chat_created,
        left_out=tuple(noun for step in steps for noun in step.left_out),
        files=tuple(file for step in steps for file in step.files),
    )


def parents_first(nodes: dict[str, Node]) -> Iterator[str]:
    """Oldest first, as far as parents allow. A lost parent or a loop makes a node a root."""
    children = defaultdict(list)
    entries = [
        (node.created, position, name) for position, (name, node) in enumerate(nodes.items())
    ]
    for entry in entries:
        parent = nodes[entry[2]].parent
        children[parent if parent in nodes else None].append(entry)
    seen: set[str] = set()
    for ready in (children[None], *([entry] for entry in entries)):
        heapq.heapify(ready)
        while ready:
            name = heapq.heappop(ready)[2]
            if name in seen:
                continue
            if nodes[name].parent not in seen:
                nodes[name].parent = None
            seen.add(name)
            yield name
            for child in children[name]:
                heapq.heappush(ready, child)


def _last_below(current: str, order: list[str], nodes: dict[str, Node]) -> str | None:
    """The latest node from `current` down, or of the whole tree if there is no such node."""
    below: set[str | None] = {current if current in nodes else None}
    last = None
    for name in order:
        if name == current or nodes[name].parent in below:
            below.add(name)
            last = name
    return last


def _upwards(name: str | None, nodes: dict[str, Node]) -> Iterator[str]:
    while name is not None:
        yield name
        name = nodes[name].parent
