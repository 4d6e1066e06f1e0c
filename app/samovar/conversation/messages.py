"""A message: who says it, and its parts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self, TypeVar

from samovar.conversation.parts import (
    Attachment,
    Document,
    Image,
    Part,
    Reasoning,
    Text,
    ToolResult,
    parts_of,
)

_P = TypeVar("_P", bound=Part)


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


@dataclass(frozen=True)
class Cut:
    """Which messages have left the model's view, by position in their branch."""

    first: int = 0  # messages before this one have left...
    first_document: int = 0  # ...except turns with attachments, from this one on
    summary: str = ""  # of them, which the model is given in their place


@dataclass(frozen=True)
class SampledTokens:
    """The tokens that a reply was sampled as, which mean something under one vocabulary."""

    vocabulary: str
    ids: bytes  # little-endian int32


@dataclass(frozen=True)
class Message:
    role: Role
    parts: tuple[Part, ...] = ()
    sampled: SampledTokens | None = None
    cut: Cut = Cut()  # of a reply: what was in force when it was written

    def all(self, kind: type[_P]) -> tuple[_P, ...]:
        return tuple(part for part in self.parts if isinstance(part, kind))

    @property
    def text(self) -> str:
        return "".join([part.text for part in self.parts if isinstance(part, Text)])

    @property
    def reasoning(self) -> str:
        return "".join([part.text for part in self.parts if isinstance(part, Reasoning)])

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple(part for part in self.parts if isinstance(part, Document | Image))

    @property
    def is_question(self) -> bool:
        """It starts a turn. Results also come in the user's role, but are part of one."""
        return self.role is Role.USER and not self.all(ToolResult)

    def without(self, kind: type[Part]) -> Self:
        parts = tuple(part for part in self.parts if not isinstance(part, kind))
        return self if parts == self.parts else replace(self, parts=parts, sampled=None)

    def saying(self, text: str, reasoning: str = "") -> Self:
        """With other words, for which its tokens no longer stand."""
        others = (part for part in self.parts if not isinstance(part, Text | Reasoning))
        return replace(self, parts=parts_of(text, reasoning, others), sampled=None)


def question(text: str, attachments: Iterable[Part] = ()) -> Message:
    return Message(Role.USER, parts_of(text, "", attachments))


def answer(text: str, reasoning: str = "") -> Message:
    return Message(Role.ASSISTANT, parts_of(text, reasoning))
