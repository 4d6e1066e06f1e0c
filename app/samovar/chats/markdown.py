"""A chat's branch as one Markdown document, with its pictures inside it."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence

from samovar.chats import blobs
from samovar.chats.markup import escaped, fenced
from samovar.chats.portable import NAMED_PARTS, type_name
from samovar.chats.records import Chat, StoredMessage
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document, Excerpts, Image, ToolCall, ToolResult
from samovar.conversation.replies import Finish

_FENCE = re.compile(r"^( {0,3})(`{3,}|~{3,})(.*)$", re.MULTILINE)


def to_markdown(chat: Chat, branch: Sequence[StoredMessage], with_pictures: bool) -> Iterator[str]:
    """The pictures' bytes come last, where they are out of a reader's way."""
    sections = [f"# {escaped(chat.title)}\n"]
    if chat.setup.system:
        sections.append(f"## System\n\n{_closed(chat.setup.system)}\n")
    yield "\n".join([*sections, "\n".join(_section(each, with_pictures) for each in branch)])
    pictures = (picture for message in branch if with_pictures for picture in message.all(Image))
    for label, data in {_label(picture): picture.data for picture in pictures}.items():
        kind = "png" if data.startswith(b"\x89PNG") else "jpeg"
        yield f"\n[{label}]: data:image/{kind};base64,{b64encode(data).decode()}\n"


def _label(picture: Image) -> str:
    return f"picture-{blobs.hash_of(picture.data)[:12]}"


def _section(message: StoredMessage, with_pictures: bool) -> str:
    blocks = ["## You" if message.role is Role.USER else "## Assistant"]
    if results := message.all(ToolResult):
        blocks = ["## Tools"]
        for result in results:
            blocks += [f"Result of {escaped(result.name)}:", fenced(result.text.rstrip())]
    for part in message.parts:
        if isinstance(part, Image) and with_pictures:
            blocks.append(f"![{escaped(part.name)}][{_label(part)}]")
        elif isinstance(part, Document | Image):
            blocks.append(f"Attached: {escaped(part.name)}")
            blocks += [fenced(part.text.rstrip())] if isinstance(part, Document) else []
        elif not isinstance(part, (*NAMED_PARTS, Excerpts)) and (text := getattr(part, "text", "")):
            blocks.append(_quoted(type_name(part).replace("_", " ").capitalize(), text))
    if message.reasoning:
        blocks.append(_quoted("Reasoning", message.reasoning))
    if message.text:
        blocks.append(_closed(message.text))
    if sources := [source for part in message.all(Excerpts) for source in part.sources]:
        places = (", ".join(filter(None, (each.document, each.place))) for each in sources)
        blocks += ["Sources:", "\n".join(f"- {escaped(each)}" for each in dict.fromkeys(places))]
    for call in message.all(ToolCall):
        blocks += [f"Call to {escaped(call.name)}:", fenced(call.text.strip())]
    if message.finish is not Finish.COMPLETE and not results:
        blocks.append("*(This reply is unfinished.)*")
    return "\n\n".join(blocks) + "\n"


def _quoted(heading: str, text: str) -> str:
    lines = [f"**{heading}**", "", *text.strip().splitlines()]
    return "\n".join(f"> {line}".rstrip() for line in lines)


def _closed(text: str) -> str:
    """A reply that stopped inside a code block must not turn the rest of the file into code."""
    indent = fence = ""
    for spaces, marks, rest in _FENCE.findall(text):
        if not fence and not (marks[0] == "`" and "`" in rest):
            indent, fence = spaces, marks
        elif fence and marks.startswith(fence) and not rest.strip():
            fence = ""
    return text.rstrip() + (f"\n{indent}{fence}" if fence else "")
