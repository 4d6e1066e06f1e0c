"""What the window and the command line can ask of the runtime.

Each request ends in exactly one `Done` or `Failed` event.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from samovar.chats.records import ChatSetup
from samovar.chats.store import ChatStore, DeletedExchange
from samovar.conversation.excerpts import Approach
from samovar.conversation.messages import Message
from samovar.conversation.parts import Attachment, Document
from samovar.conversation.setup import ReplySetup, Sampling
from samovar.conversation.tools import ServedTool
from samovar.models.spec import ModelSpec
from samovar.tools.records import Consent

# The id of a saved chat, or the set-up of one that has no message yet.
ChatRef = str | ChatSetup


@dataclass(frozen=True)
class RunOptions:
    """Choices for one turn, which the chat does not remember, but for `setup`."""

    sampling: Sampling | None = None
    settings: tuple[str, ...] = ()  # KEY=VALUE, over the model's saved settings
    make_title: bool = True  # have the model name a new chat, in idle time
    from_composer: bool = True  # the message is the chat's draft, and returns there if refused
    setup: ChatSetup | None = None  # becomes a saved chat's own, unless the turn is refused
    model: ModelSpec | None = None  # the chat's, if the caller has resolved it with its settings
    allowed: tuple[ServedTool, ...] | None = None  # in place of the chat's tools; they run unasked
    approach: Approach = Approach.QUICK


@dataclass(frozen=True)
class Send:
    """Store a message and reply to it.

    As for every turn, `Done` follows once the state has settled, with the reply's `ReplyStats`.
    """

    chat: ChatRef
    text: str
    attachments: tuple[Attachment, ...] = ()
    replaces: int | None = None  # an earlier user message, of which this is a new version
    options: RunOptions = RunOptions()


@dataclass(frozen=True)
class Regenerate:
    """Write a new version of a reply. By default, answer the branch's last question again."""

    chat: str
    reply_id: int | None = None
    options: RunOptions = RunOptions()


@dataclass(frozen=True)
class Continue:
    """Go on with the reply that ends the branch."""

    chat: str
    options: RunOptions = RunOptions()


@dataclass(frozen=True)
class Complete:
    """Answer a conversation that is no chat, or go on with the reply that ends it. Nothing is cut.

    `Done.value` is a `FinishedReply`, or None if it was stopped before it began.
    """

    model: ModelSpec
    setup: ReplySetup
    messages: tuple[Message, ...]
    client: str  # clients take turns


@dataclass(frozen=True)
class CountPrompt:
    """`Done.value` is the number of tokens that `Complete` would read."""

    model: ModelSpec
    setup: ReplySetup
    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Stop:
    """End a turn or a completion early, whether it runs or waits. What it has written is kept."""

    request_id: int


@dataclass(frozen=True)
class Decide:
    """Answer a `CallPending`. A ticket that no longer waits is ignored."""

    ticket: int
    consent: Consent


@dataclass(frozen=True)
class ListTools:
    """Start a server if need be, or end one that has left mcp.json. Gives its `ServerState`."""

    server: str


@dataclass(frozen=True)
class Prepare:
    """In idle time: load the chat's model, restore its state, and read the unsent text ahead.

    A later `Prepare` or turn replaces it.
    """

    chat: ChatRef
    draft: str = ""
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class CountTokens:
    """`Done.value` is the number of tokens in `text`, for the chat's model."""

    chat: ChatRef
    text: str


@dataclass(frozen=True)
class WeighDocuments:
    """`Done.value` has a `Weight` for each, as it would be in the chat's next message."""

    chat: ChatRef
    documents: tuple[Document, ...]


@dataclass(frozen=True)
class Erase:
    """Remove a chat for good: its text from every file, and the state that only it used."""

    chat: str


@dataclass(frozen=True)
class DeleteExchange:
    """Erase a question with its replies, and the chat's state. Gives a `DeletedExchange`."""

    chat_id: str
    message_id: int


@dataclass(frozen=True)
class RestoreExchange:
    deleted: DeletedExchange


@dataclass(frozen=True)
class Unload:
    """Have the engine let go of these model files, so that they can be deleted."""

    files: tuple[Path, ...]


@dataclass(frozen=True)
class StateDisk:
    """`Done.value` is the `Usage` of saved state, after any change that is asked for here."""

    budget: int | None = None  # bytes; 0 goes back to the default
    clear: bool = False


@dataclass(frozen=True)
class Query:
    """Run something short on the worker thread's store. `Done.value` is what it returns."""

    run: Callable[[ChatStore], object]
    chat: str | None = None  # that it is about, since a temporary one has a store of its own


Turn = Send | Regenerate | Continue
Request = (
    Turn
    | Complete
    | CountPrompt
    | Stop
    | Decide
    | ListTools
    | Prepare
    | CountTokens
    | WeighDocuments
    | Erase
    | DeleteExchange
    | RestoreExchange
    | Unload
    | StateDisk
    | Query
)
