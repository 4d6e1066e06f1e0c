"""A conversation as its template writes it, and where on that page each message is."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from samovar import _engine
from samovar.conversation.messages import Message, Role
from samovar.conversation.parts import Document, Image, Part, Text, ToolCall, ToolResult, parts_of
from samovar.conversation.setup import ReplySetup, Tool
from samovar.inference.markers import Markers
from samovar.inference.template import Template, Turn
from samovar.text import storable

_PRIVATE_USE = 0xF0000


class Page(NamedTuple):
    text: str
    breaks: list[int]  # inside each marker that is only text, where no token may cross
    anchors: dict[int, int]  # by the index of a message: where its text starts
    call_anchors: dict[int, int]  # the same for the name in its first call
    pictures: list[tuple[int, Image]]  # each with its position; it takes no characters
    rendering: _engine.Rendering  # with the grammar and the parser for the reply


def _content_of(messages: Sequence[Message], sees: bool) -> tuple[Text | Image, ...]:
    """Attachments come first in a chat, so that typing after them leaves their state valid."""
    content: list[Text | Image] = []
    for message in messages:
        for part in message.parts:
            if isinstance(part, Image) and sees and message.role is Role.USER:
                content.append(part)
            elif not (text := _words_for(part)):
                continue
            elif content and isinstance(content[-1], Text):
                content[-1] = Text(f"{content[-1].text}\n\n{text}")
            else:
                content.append(Text(text))
    return tuple(content)


def _words_for(part: Part) -> str:
    if isinstance(part, Document):
        return f'<document name="{part.name}">\n{part.text}\n</document>'
    if isinstance(part, Image):
        return f"[A picture that you cannot see: {part.name}]"
    return part.text if isinstance(part, Text) else ""


def spelled(message: Message, picture: str) -> str:
    """The text of an alternating message, with a character in place of each picture."""
    said = (part for part in message.parts if isinstance(part, Text | Image))
    return "".join(part.text if isinstance(part, Text) else picture for part in said)


def texts_of(setup: ReplySetup, messages: Sequence[Message]) -> Iterator[str]:
    """All that a template is given."""
    yield setup.system
    for tool in setup.tools:
        yield from vars(tool).values()
    for message in messages:
        for part in message.parts:
            yield from (value for value in vars(part).values() if isinstance(value, str))


def plain_json(text: str, sort_keys: bool = False) -> str:
    """An object with no escapes to hide a marker, from what may be a call that was cut short."""
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        value = text
    value = value if isinstance(value, dict) else {"arguments": value}
    return storable(json.dumps(value, ensure_ascii=False, sort_keys=sort_keys))


def alternating(messages: Sequence[Message], sees: bool = True) -> list[Message]:
    """Templates insist on turns that alternate, which an unanswered question would break."""
    merged: list[Message] = []
    for message in messages:
        if not message.parts or (not merged and message.role is not Role.USER):
            continue
        joined = [message]
        if merged and merged[-1].role is message.role:
            joined.insert(0, merged.pop())
        content = _content_of(joined, sees)
        if len(joined) > 1 or content != tuple(
            p for p in message.parts if isinstance(p, Text | Image)
        ):
            results = (p for each in joined for p in each.all(ToolResult))
            calls = (p for each in joined for p in each.all(ToolCall))
            thought = parts_of("", message.reasoning or joined[0].reasoning)
            message = Message(message.role, (*results, *thought, *content, *calls))
        merged.append(message)
    return merged


def render_page(
    template: Template,
    markers: Markers,
    setup: ReplySetup,
    messages: Sequence[Message],
    ending: _engine.Ending,
    anchor_calls: bool = True,
) -> Page:
    """Markers are broken up before the template sees them, as some templates act on them."""
    tools = [replace(tool, parameters=plain_json(tool.parameters)) for tool in setup.tools]
    arguments = {call: plain_json(call.text) for each in messages for call in each.all(ToolCall)}
    everything = "".join(
        [*texts_of(replace(setup, tools=tuple(tools)), messages), *arguments.values()]
    )
    unused = (chr(code) for code in itertools.count(_PRIVATE_USE))
    split, anchor, picture = itertools.islice((c for c in unused if c not in everything), 3)

    def inert(text: str) -> str:
        return markers.break_up(text, split)

    turns = [Turn("system", inert(setup.system))] if setup.system else []
    calling = set()
    pictures: list[Image] = []
    for index, message in enumerate(messages):
        for result in (results := message.all(ToolResult)):
            turns.append(
                Turn("tool", inert(result.text), "", [(inert(result.id), inert(result.name), "")])
            )
        calls = [(inert(c.id), inert(c.name), inert(arguments[c])) for c in message.all(ToolCall)]
        if calls and anchor_calls:
            calling.add(index)
            calls[0] = (calls[0][0], f"{anchor}-{index}{anchor}{calls[0][1]}", calls[0][2])
        core = (said := spelled(message, picture)).lstrip()
        space = said.removesuffix(core)
        text = f"{space}{anchor}{index}{anchor}{inert(core)}" if core else space
        for each in message.all(Image):
            text = text.replace(picture, f"{anchor}+{len(pictures)}{anchor}", 1)
            pictures.append(each)
        if text or not results:
            turns.append(Turn(message.role.value, text, inert(message.reasoning), calls))
    listed = tuple(Tool(*map(inert, vars(tool).values())) for tool in tools)
    rendering = template.render(turns, ending, replace(setup, tools=listed))
    # A template that deletes words from a message could join the rest into a marker.
    marked = "".join(inert(text) if is_input else text for text, is_input in rendering.parts)
    # The page lists every tool, so that its state serves whichever of them may be called.
    allowed = tuple(tool for tool in tools if setup.only_tool in ("", tool.name))
    if allowed != listed:
        rendering = template.render(turns, ending, replace(setup, tools=allowed))

    page, pieces, position = Page("", [], {}, {}, [], rendering), [], 0
    for match in re.finditer(
        f"([^{split}{anchor}]+)|{anchor}([-+]?)(\\d+){anchor}|{split}", marked
    ):
        if match[1]:
            pieces.append(match[1])
            position += len(match[1])
        elif match[2] == "+":
            page.pictures.append((position, pictures[int(match[3])]))
        elif match[2]:
            page.call_anchors.setdefault(int(match[3]), position)  # a result may repeat the name
        elif match[3]:
            page.anchors[int(match[3])] = position
        else:
            page.breaks.append(position)
    if page.call_anchors.keys() < calling:  # the template has escaped an anchor, or acted on it
        return render_page(template, markers, setup, messages, ending, anchor_calls=False)
    return page._replace(text="".join(pieces))
