"""Another program's conversation, as a task. It makes no chat, and yields to a turn."""

import time
from dataclasses import replace

from samovar.conversation.messages import Message, Role, answer, question
from samovar.conversation.parts import ToolCall
from samovar.conversation.replies import Finish, ReplyStats
from samovar.errors import SamovarError
from samovar.inference.events import ContextUse, ReplyGrew
from samovar.inference.protocol import (
    Conversation,
    Finished,
    FinishedReply,
    Job,
    MeasureJob,
    Outcome,
    PrepareJob,
    ReplyJob,
)
from samovar.runtime.events import Done, Event
from samovar.runtime.requests import Complete, CountPrompt
from samovar.runtime.stores import Stores
from samovar.runtime.tasks import NO_CHAT, Emit, Priority, Task, require_sight


def _asked(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """A chat's prompt passes over a greeting and an empty question. Here every turn counts."""
    blank = question(" ")
    filled = tuple(blank if m.role is Role.USER and not m.parts else m for m in messages)
    return filled if filled and filled[0].role is Role.USER else (blank, *filled)


class CountPromptTask(Task):
    priority = Priority.SERVE

    def __init__(self, stores: Stores, emit: Emit, request: CountPrompt, request_id: int) -> None:
        super().__init__(stores, emit, NO_CHAT, request.model)
        self.request_id = request_id
        self._conversation = stores.foreign(request.setup, _asked(request.messages))

    def job(self) -> Job:
        return MeasureJob(self.model, self._conversation)

    def conclude(self, outcome: Outcome) -> Task | None:
        was_interrupted = isinstance(outcome, Finished) and outcome.value is None
        return self if was_interrupted else super().conclude(outcome)


class CompleteTask(Task):
    """Each job goes on from the reply so far, after a turn or a device's failure has ended one."""

    priority = Priority.SERVE
    result: FinishedReply | None = None

    def __init__(self, stores: Stores, emit: Emit, request: Complete, request_id: int) -> None:
        super().__init__(stores, emit, NO_CHAT, request.model)
        self.request_id = request_id
        self.client = request.client
        self._asked_at = time.monotonic()
        messages = _asked(request.messages)
        self._reply = Message(Role.ASSISTANT)
        if messages[-1].role is Role.ASSISTANT:
            messages, self._reply = messages[:-1], messages[-1]
        if messages[-1].is_question:
            require_sight(request.model, messages[-1].attachments)
        self._conversation = stores.foreign(request.setup, messages)
        self._prompt_tokens = 0
        self._tokens = self._tokens_before = 0
        self._is_calling = False

    def job(self) -> Job:
        if self._is_calling and not self._reply.sampled:
            raise SamovarError("The reply was broken off inside a tool call. Ask again.")
        self._tokens_before, setup = self._tokens, self._conversation.setup
        if most := setup.sampling.max_tokens:
            sampling = replace(setup.sampling, max_tokens=max(1, most - self._tokens))
            setup = replace(setup, sampling=sampling)
        return ReplyJob(self.model, replace(self._with(self._reply), setup=setup), self._asked_at)

    def hear(self, event: Event) -> None:
        if isinstance(event, ContextUse):
            self._prompt_tokens = self._prompt_tokens or event.tokens
        elif isinstance(event, ReplyGrew):
            self._tokens = self._tokens_before + event.tokens
            self._reply, self._is_calling = answer(event.text, event.reasoning), bool(event.calls)
            event = replace(event, tokens=self._tokens)
        self.emit(event)

    def conclude(self, outcome: Outcome) -> Task | None:
        if not isinstance(outcome, Finished):
            return super().conclude(outcome)
        if not isinstance(finished := outcome.value, FinishedReply):
            return self
        self._reply = finished.message
        self._tokens = self._tokens_before + finished.stats.generated_tokens
        self.result = replace(finished, stats=self._overall(finished.stats))
        if finished.finish is Finish.STOPPED:
            return self
        self.emit(Done(self.result))
        if self._reply.all(ToolCall) or not self._reply.parts:
            return None
        return _SettleForeignTask(self, self._with(self._reply))

    def _with(self, reply: Message) -> Conversation:
        return replace(self._conversation, messages=(*self._conversation.messages, reply))

    def _overall(self, latest: ReplyStats) -> ReplyStats:
        first = self.result.stats if self.result else latest
        reused = min(first.reused_tokens, self._prompt_tokens)
        return replace(
            latest,
            reused_tokens=reused,
            evaluated_tokens=self._prompt_tokens - reused,
            generated_tokens=self._tokens,
            first_token_ms=first.first_token_ms or latest.first_token_ms,
        )


class _SettleForeignTask(Task):
    """The request is over, so this reports to nobody, and is not taken up again if interrupted."""

    priority = Priority.SETTLE

    def __init__(self, completed: Task, conversation: Conversation) -> None:
        super().__init__(completed.stores, lambda _: None, NO_CHAT, completed.model)
        self._conversation = conversation

    def job(self) -> Job:
        return PrepareJob(self.model, self._conversation)
