"""What the engine reports while it does a job."""

from dataclasses import dataclass
from enum import Enum, auto

from samovar.conversation.messages import Cut
from samovar.conversation.parts import Excerpts, ToolCall
from samovar.text import time_left


class Stage(Enum):
    LOADING = auto()  # the model, in thousandths
    CHECKING = auto()  # a model's file, the first time that it is seen; in thousandths
    READING = auto()  # a prompt, in tokens
    SUMMARIZING = auto()  # turns that leave the context, in tokens of at most so many
    LOOKING = auto()  # the same, until its last picture has been read


@dataclass(frozen=True)
class Progress:
    stage: Stage
    done: int
    total: int


@dataclass(frozen=True)
class ModelReady:
    name: str
    device: str  # such as "CPU", "Vulkan0" or "Vulkan0 + CPU"
    can_think: bool  # its template has a thinking switch
    prints_date: bool
    device_details: str = ""
    thinks_by_default: bool = True
    efforts: tuple[str, ...] = ()  # of reasoning, that its template has
    knows_tools: bool = False  # its template was made for them


@dataclass(frozen=True)
class Resumed:
    """State came back from disk."""

    tokens: int
    milliseconds: float


@dataclass(frozen=True)
class ContextUse:
    tokens: int  # with what the unsent message would push out of view
    limit: int
    cut: Cut | None = None  # that sending it would bring


@dataclass(frozen=True)
class ViewCut:
    """Turns have left the model's view or come back, for this reply and those after it."""

    cut: Cut


@dataclass(frozen=True)
class Excerpted:
    """What the reply is given of the long documents, or how far their reading has come."""

    excerpts: Excerpts


@dataclass(frozen=True)
class ReadingAll:
    section: int  # from 1; past the last while the notes are merged
    sections: int
    share: float
    seconds_left: float
    is_paused: bool = False  # for another chat

    def __str__(self) -> str:
        place = f"section {min(self.section, self.sections):,} of {self.sections:,}"
        if self.is_paused:
            return f"Paused at {place}, while the model does other work"
        if self.section > self.sections:
            return "Merging the notes…"
        return f"Reading {place}, about {time_left(self.seconds_left)} left"


@dataclass(frozen=True)
class ReplyGrew:
    """The whole reply so far."""

    text: str
    reasoning: str
    tokens: int = 0  # that this job has generated
    calls: tuple[ToolCall, ...] = ()  # the last one's arguments may be unfinished


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, which did not stop the work."""

    text: str


EngineEvent = (
    Progress
    | ModelReady
    | Resumed
    | ContextUse
    | ViewCut
    | Excerpted
    | ReadingAll
    | ReplyGrew
    | Notice
)
