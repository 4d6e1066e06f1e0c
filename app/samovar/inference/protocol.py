"""What passes between the worker and the engine process: one job at a time, and its reports."""

from dataclasses import dataclass

from samovar.conversation.excerpts import Approach
from samovar.conversation.messages import Message
from samovar.conversation.parts import Document, Excerpts
from samovar.conversation.replies import Finish, ReplyStats
from samovar.conversation.setup import ReplySetup
from samovar.devices.failures import Attempt, DeviceFailure
from samovar.errors import SamovarError
from samovar.inference.events import EngineEvent
from samovar.models.spec import ModelSpec


@dataclass(frozen=True)
class Conversation:
    setup: ReplySetup
    messages: tuple[Message, ...]
    owner: str | None  # who its state is saved for; None saves nothing of the chat's own
    persona_owner: str | None  # who the system prompt's and tools' state is saved for, besides
    budget: int | None
    is_foreign: bool = False  # another program's: it is never cut, and comes without its tokens


@dataclass(frozen=True)
class ReplyJob:
    """Answer the last message or, if that is a reply, go on with it. Gives a `FinishedReply`."""

    model: ModelSpec
    conversation: Conversation
    asked_at: float  # time.monotonic()
    approach: Approach = Approach.QUICK


@dataclass(frozen=True)
class ReadAllJob:
    """Read every section of the long documents for the last question. Gives a `ReadingResult`."""

    model: ModelSpec
    conversation: Conversation
    approach: Approach = Approach.ALL


@dataclass(frozen=True)
class WeighJob:
    """What becomes of these documents if they are sent next. Gives a `Weight` for each."""

    model: ModelSpec
    conversation: Conversation
    documents: tuple[Document, ...]


@dataclass(frozen=True)
class PrepareJob:
    """Bring the state to what the next turn needs and save it; then read `unsent`, unsaved."""

    model: ModelSpec
    conversation: Conversation
    unsent: Message | None = None
    then_make_room: bool = False  # for the other chats that the user may open


@dataclass(frozen=True)
class TitleJob:
    """Gives a title, or None."""

    model: ModelSpec
    conversation: Conversation


@dataclass(frozen=True)
class CountJob:
    model: ModelSpec
    text: str


@dataclass(frozen=True)
class MeasureJob:
    """Gives the number of tokens in the whole prompt."""

    model: ModelSpec
    conversation: Conversation


Job = ReplyJob | ReadAllJob | WeighJob | PrepareJob | TitleJob | CountJob | MeasureJob


@dataclass(frozen=True)
class Cancel:
    """End the job early. It still reports."""

    keep_loading: bool = False  # the next job wants the same model
    keep_batch: bool = False  # the next job wants the same tokens
    keep_picture: bool = False  # the next job wants the same pictures


@dataclass(frozen=True)
class KnownFailures:
    """Comes before each job: the set-ups that have failed."""

    failures: dict[str, DeviceFailure]


@dataclass(frozen=True)
class AttemptBegan:
    """From now on, a failure is this attempt's fault. None is the CPU."""

    attempt: Attempt | None


@dataclass(frozen=True)
class Working:
    """A job that has nothing to report is still getting on."""


@dataclass(frozen=True)
class ModelNotice:
    """Something about the loaded model that the user should know, whichever job loaded it."""

    text: str


@dataclass(frozen=True)
class FinishedReply:
    message: Message
    finish: Finish
    stats: ReplyStats
    stop_string: str = ""  # that ended it
    room: int = 0  # of a chat's reply with calls: the tokens that are left for their results


@dataclass(frozen=True)
class ReadingResult:
    excerpts: Excerpts | None  # None if no document is long; unfinished if it was cancelled
    stats: ReplyStats | None = None


@dataclass(frozen=True)
class DocumentSize:
    tokens: int
    is_estimate: bool = False


@dataclass(frozen=True)
class Weight:
    size: DocumentSize
    is_long: bool = False  # each question gets passages of it
    fits: bool = True  # if it is long all the same, reading it would be slow
    to_read_all: str = ""  # the time and the disk that this takes, in a sentence or two


@dataclass(frozen=True)
class Finished:
    value: object = None
    cancelled: bool = False


@dataclass(frozen=True)
class Refused:
    """The job cannot be done with this model or this input."""

    error: SamovarError


@dataclass(frozen=True)
class EngineFailed:
    """The job failed under way, or the engine process died."""

    error: SamovarError
    cause: str = ""  # what the engine or llama.cpp said, if it was they that failed
    was_killed: bool = False


Outcome = Finished | Refused | EngineFailed
Order = Job | Cancel | KnownFailures
Report = EngineEvent | AttemptBegan | Working | ModelNotice | Outcome
