"""A request that needs the engine, as the scheduler sees it; and the small ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum

from samovar.conversation.messages import question
from samovar.conversation.parts import Attachment, Document
from samovar.conversation.tools import ServedTool
from samovar.conversation.view import needs_sight
from samovar.errors import ModelError, RequestError
from samovar.inference.events import Notice
from samovar.inference.protocol import (
    CountJob,
    EngineFailed,
    Finished,
    Job,
    Outcome,
    PrepareJob,
    TitleJob,
    WeighJob,
)
from samovar.models.spec import ModelSpec
from samovar.runtime.events import Done, Event, Failed, Retitled
from samovar.runtime.requests import ChatRef, CountTokens, Prepare, WeighDocuments
from samovar.runtime.stores import Stores
from samovar.runtime.titling import is_apt
from samovar.text import one_line, storable

NO_CHAT = ""
Emit = Callable[[Event], None]


class Priority(IntEnum):
    """Lower goes first. All after SERVE is idle work, which yields to the rest."""

    TURN = 0
    COUNT = 1
    SERVE = 2  # another program's request, which yields to a turn
    SETTLE = 3
    TITLE = 4
    READ_ALL = 5  # part of a turn, but too long to keep anything else waiting
    PREPARE = 6


class Task(ABC):
    priority: Priority
    result: object = None  # what the request has achieved before its job runs
    request_id: int | None = None  # of one that can be stopped
    client = ""  # those of one priority take turns
    is_stopped = False  # its job may have finished before it heard of that
    tools: tuple[ServedTool, ...] | None = None  # in place of the chat's
    attachments: tuple[Attachment, ...] = ()  # of the message that is new to its chat

    def __init__(self, stores: Stores, emit: Emit, chat: ChatRef, model: ModelSpec) -> None:
        self.stores = stores
        self.emit = emit
        self.chat = chat
        self.model = model

    @abstractmethod
    def job(self) -> Job:
        """Made when the engine is free, so that it has the chat as it is then."""

    def hear(self, event: Event) -> None:
        self.emit(event)

    def tick(self) -> bool:
        """Called often while the job runs. False asks for it to be cancelled."""
        return True

    def conclude(self, outcome: Outcome) -> "Task | None":
        """Ends the request, or returns the task that goes on with it."""
        self.emit(Done(outcome.value) if isinstance(outcome, Finished) else Failed(outcome.error))
        return None

    def drop(self) -> None:
        """End the request without the engine."""
        self.emit(Done(self.result))


def model_of(stores: Stores, chat: ChatRef, settings: tuple[str, ...] = ()) -> ModelSpec:
    if not (path := stores.setup_of(chat).model):
        raise ModelError("This chat has no model yet. Choose one.")
    return stores.models.resolve(path, settings)


def require_sight(model: ModelSpec, attachments: Sequence[Attachment]) -> None:
    """For a new question. A model that cannot see is told of earlier pictures, and goes on."""
    if not model.projector and (unseen := needs_sight(attachments)):
        raise RequestError(
            f"{model.name} cannot see pictures, such as {one_line(unseen.name)}."
            " Choose a model that can."
        )


class CountTask(Task):
    priority = Priority.COUNT

    def __init__(self, stores: Stores, emit: Emit, request: CountTokens) -> None:
        super().__init__(stores, emit, request.chat, model_of(stores, request.chat))
        self._text = storable(request.text)

    def job(self) -> Job:
        return CountJob(self.model, self._text)


class WeighTask(Task):
    priority = Priority.COUNT

    def __init__(self, stores: Stores, emit: Emit, request: WeighDocuments) -> None:
        super().__init__(stores, emit, request.chat, model_of(stores, request.chat))
        self._documents = question("", map(_as_stored, request.documents)).all(Document)

    def job(self) -> Job:
        return WeighJob(self.model, self.stores.conversation(self.chat), self._documents)


def _as_stored(attachment: Attachment) -> Attachment:
    if isinstance(attachment, Document):
        return replace(attachment, name=storable(attachment.name), text=storable(attachment.text))
    return attachment


class PrepareTask(Task):
    priority = Priority.PREPARE

    def __init__(self, stores: Stores, emit: Emit, request: Prepare, request_id: int) -> None:
        super().__init__(stores, emit, request.chat, model_of(stores, request.chat))
        self._request, self.attachments = request, request.attachments
        self.request_id = request_id

    def job(self) -> Job:
        text, attachments = storable(self._request.draft), self._request.attachments
        draft = question(text, map(_as_stored, attachments))
        conversation = self.stores.conversation(self.chat)
        unsent = draft if draft.parts else None
        return PrepareJob(self.model, conversation, unsent, then_make_room=not unsent)

    def conclude(self, outcome: Outcome) -> Task | None:
        if isinstance(outcome, Finished) and outcome.cancelled:
            return self
        return super().conclude(outcome)


class SettleTask(Task):
    """The turn before it has succeeded, whatever becomes of this."""

    priority = Priority.SETTLE

    def __init__(self, turn: Task, stats: object, then_title: bool = False) -> None:
        super().__init__(turn.stores, turn.emit, turn.chat, turn.model)
        self.result, self.tools = stats, turn.tools
        self._then_title = then_title

    def job(self) -> Job:
        return PrepareJob(self.model, self.stores.conversation(self.chat, tools=self.tools))

    def conclude(self, outcome: Outcome) -> Task | None:
        if isinstance(outcome, EngineFailed):
            self.emit(Notice(str(outcome.error)))
        elif isinstance(outcome, Finished) and outcome.cancelled and not outcome.value:
            return self
        elif isinstance(outcome, Finished) and self._then_title:
            return TitleTask(self, self.result)
        self.drop()
        return None


class TitleTask(SettleTask):
    priority = Priority.TITLE

    def job(self) -> Job:
        return TitleJob(self.model, self.stores.conversation(self.chat, tools=self.tools))

    def hear(self, event: Event) -> None:
        """Nobody waits for a title, so its progress is of no interest."""

    def conclude(self, outcome: Outcome) -> Task | None:
        chats, title = self.stores.chats, isinstance(outcome, Finished) and outcome.value
        is_good = isinstance(title, str) and is_apt(title, chats.messages.branch(str(self.chat)))
        if is_good and chats.suggest_title(str(self.chat), str(title)):
            self.emit(Retitled(chats.chat(str(self.chat))))
        return super().conclude(outcome)
