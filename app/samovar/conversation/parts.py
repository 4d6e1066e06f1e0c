"""What a message is made of."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Reasoning:
    text: str


@dataclass(frozen=True)
class Place:
    """Where a document's text is from, as far as the next place. Each is complete in itself."""

    start: int  # in characters of the document's text
    page: int = 0  # from 1, as a viewer counts them; 0 if there are none
    slide: int = 0
    heading: str = ""  # the nearest one, a chapter's title or a sheet's name
    file: str = ""  # in a folder: the path from it, with forward slashes


@dataclass(frozen=True)
class LeftOut:
    file: str
    reason: str  # the end of a sentence that begins with the file's name


@dataclass(frozen=True)
class Document:
    """A file, a folder or a long paste."""

    name: str
    text: str
    places: tuple[Place, ...] = field(default=(), hash=False)  # in the order of their starts
    left_out: tuple[LeftOut, ...] = field(default=(), hash=False)  # of a folder


@dataclass(frozen=True)
class Source:
    """A passage that a reply was written from."""

    document: str
    place: str  # as it is shown; empty if nothing is known
    page: int  # or slide; 0 if there are none
    quote: str


@dataclass(frozen=True)
class Coverage:
    """How much of one long document a reply saw, in characters."""

    document: str
    length: int
    seen: int


@dataclass(frozen=True)
class Excerpts:
    """Of a reply: what the model was given, with the question, in place of long documents."""

    coverage: tuple[Coverage, ...]
    sources: tuple[Source, ...] = ()
    sections: int = 0  # how many were read; 0 after a search
    findings: str = ""  # of all the sections, merged. They stand in place of the sources.

    @property
    def is_unfinished(self) -> bool:
        """The reading of all sections has begun, and can go on."""
        return bool(self.sections) and not self.findings

    @property
    def text(self) -> str:
        return self.findings or "".join(source.quote for source in self.sources)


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
Part = Text | Reasoning | Document | Image | Excerpts | ToolCall | ToolResult


def parts_of(text: str, reasoning: str = "", others: Iterable[Part] = ()) -> tuple[Part, ...]:
    """In the order in which a model reads or writes them."""
    others = tuple(others)
    return (
        *(part for part in others if not isinstance(part, ToolCall)),
        *(part for part in (Reasoning(reasoning), Text(text)) if part.text),
        *(part for part in others if isinstance(part, ToolCall)),
    )
