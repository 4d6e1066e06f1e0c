"""What the runtime reports besides the engine's events. Each comes with its request's id."""

from dataclasses import dataclass

from samovar.chats.records import Chat, StoredMessage
from samovar.errors import SamovarError
from samovar.inference.events import EngineEvent

NO_REQUEST = 0  # the id of a Notice that no request caused


@dataclass(frozen=True)
class TurnBegan:
    """The question is committed. `branch` ends with the reply that is about to stream."""

    chat: Chat
    branch: tuple[StoredMessage, ...]


@dataclass(frozen=True)
class TurnAdvanced:
    """`branch` ends with tools' results so far, the next reply, or a reply with new excerpts."""

    chat: Chat
    branch: tuple[StoredMessage, ...]


@dataclass(frozen=True)
class CallPending:
    """A call of the last reply is under way or, if it has a ticket, waits for a `Decide`."""

    position: int  # among the reply's calls
    server: str
    ticket: int = 0
    warning: str = ""


@dataclass(frozen=True)
class TurnEnded:
    """The turn is over and committed, however it ended. One follows each `TurnBegan`.

    A reply that has no text is not kept. `chat` is None if a refusal left the chat empty.
    """

    chat: Chat | None
    branch: tuple[StoredMessage, ...]


@dataclass(frozen=True)
class Retitled:
    chat: Chat


@dataclass(frozen=True)
class Done:
    value: object = None


@dataclass(frozen=True)
class Failed:
    error: SamovarError
    returned: bool = False  # the message was not kept, and belongs in the composer again


Event = EngineEvent | TurnBegan | TurnAdvanced | CallPending | TurnEnded | Retitled | Done | Failed
