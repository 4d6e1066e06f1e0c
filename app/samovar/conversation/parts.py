"""What a message is made of."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Reasoning:
    text: str


@dataclass(frozen=True)
class Document:
    name: str
    text: str


@dataclass(frozen=True)
class Image:
    name: str
    data: bytes  # a PNG or JPEG: upright, opaque, and with nothing but its pixels


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    text: str  # the arguments, as the JSON that the model wrote


@dataclass(frozen=True)
class ToolResult:
    id: str  # of the call
    name: str
    text: str


Attachment = Document | Image
Part = Text | Reasoning | Document | Image | ToolCall | ToolResult


def parts_of(text: str, reasoning: str = "", others: Iterable[Part] = ()) -> tuple[Part, ...]:
    """In the order in which a model reads or writes them."""
    others = tuple(others)
    return (
        *(part for part in others if not isinstance(part, ToolCall)),
        *(part for part in (Reasoning(reasoning), Text(text)) if part.text),
        *(part for part in others if isinstance(part, ToolCall)),
    )
