"""What a transcript keeps besides what was said. Records are immutable, like messages."""

from dataclasses import dataclass
from typing import Any, Self

from samovar.conversation.messages import Message
from samovar.conversation.replies import Finish, ReplyStats
from samovar.conversation.setup import ReplyStyle
from samovar.conversation.tools import ServedTool

TEMPORARY = "temporary-"  # how the id of a chat begins that is only in memory


def is_temporary(chat: object) -> bool:
    return isinstance(chat, str) and chat.startswith(TEMPORARY)


@dataclass(frozen=True)
class Persona:
    id: str
    name: str
    system: str
    tools: tuple[ServedTool, ...] = ()


@dataclass(frozen=True)
class ChatSetup(ReplyStyle):
    """What a chat remembers besides its messages."""

    model: str = ""  # the path of the model's file
    persona_id: str | None = None  # where `system` came from; a chat keeps its own copy
    tools: tuple[ServedTool, ...] = ()


@dataclass(frozen=True, kw_only=True)
class StoredMessage(Message):
    id: int = 0
    parent_id: int | None = None
    created: float = 0.0
    finish: Finish = Finish.COMPLETE
    stats: ReplyStats | None = None
    versions: tuple[int, ...] = ()  # ids of this message and its siblings, oldest first

    @classmethod
    def of(cls, said: Message, **kept: Any) -> Self:
        return cls(said.role, said.parts, said.sampled, said.cut, **kept)


@dataclass(frozen=True)
class Chat:
    id: str
    title: str
    setup: ChatSetup
    created: float
    updated: float
    leaf_id: int | None = None  # the last message of the branch on show
    pinned: bool = False
    folder: str = ""
    archived: bool = False  # and then not pinned
