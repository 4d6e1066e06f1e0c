"""Writing a reply."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from samovar import _engine
from samovar.conversation.messages import Cut, Message, Role, SampledTokens
from samovar.conversation.parts import ToolCall, parts_of
from samovar.conversation.replies import Finish, ReplyStats
from samovar.conversation.setup import ReplySetup, Sampling
from samovar.conversation.view import cut_of
from samovar.errors import ModelError, TooLongError
from samovar.inference.control import Control
from samovar.inference.events import ContextUse, ReplyGrew, ViewCut
from samovar.inference.fitting import Fitter
from samovar.inference.loaded import LoadedModel
from samovar.inference.prompts import Prompt
from samovar.inference.protocol import Conversation, FinishedReply, ReplyJob
from samovar.inference.reading import milliseconds_since
from samovar.inference.stepping import Stepper
from samovar.models.settings.recommended import makers_sampling
from samovar.state.names import name_of, pack

REPORT_SECONDS = 0.06  # each report wakes threads that take a core from the model
PENALTY_HISTORY = 1024
# Rearranging the weights pays back in about so many tokens. If no idle time has come, a reply that
# is this long already is likely to go on for as long again.
LONG_REPLY_TOKENS = 256


def start_reply(
    loaded: LoadedModel, prompt: Prompt, sampling: Sampling, frequency_penalty: float = 0.0
) -> tuple[_engine.Sampler, _engine.Reply]:
    sampler = _engine.Sampler(
        loaded.model,
        [token for token in prompt.tokens[-PENALTY_HISTORY:] if token >= 0],
        temperature=sampling.temperature,
        top_k=sampling.top_k,
        top_p=sampling.top_p,
        min_p=sampling.min_p,
        repeat_penalty=sampling.repeat_penalty,
        seed=sampling.seed,
        presence_penalty=sampling.presence_penalty,
        frequency_penalty=frequency_penalty,
        begun=prompt.begun or [],
        rendering=prompt.rendering,
    )
    end_of_turn, begun = loaded.prompter.end_of_turn, prompt.begun or []
    return sampler, _engine.Reply(loaded.model, prompt.rendering, sampling.stop, end_of_turn, begun)


def with_makers_sampling(loaded: LoadedModel, setup: ReplySetup) -> Sampling:
    thinking = loaded.prompter.template.thinks(setup.thinking)
    values = makers_sampling(loaded.spec, loaded.model.metadata, thinking)
    unset = {name: value for name, value in values.items() if getattr(setup.sampling, name) is None}
    return replace(setup.sampling, **unset)


def _require_effort(loaded: LoadedModel, effort: str) -> None:
    efforts = loaded.prompter.template.efforts
    if effort and effort not in efforts:
        known = f"It has {', '.join(efforts)}" if efforts else "Its template has no such setting"
        raise ModelError(f"{loaded.spec.name} has no reasoning effort {effort!r}. {known}.")


def _taken_apart(
    loaded: LoadedModel, conversation: Conversation
) -> tuple[Fitter, tuple[Message, ...], Message]:
    """The history, the question with any calls and results after it, and the reply so far."""
    messages = conversation.messages
    reply = Message(Role.ASSISTANT, cut=cut_of(messages))
    if messages[-1].role is Role.ASSISTANT:
        messages, reply = messages[:-1], messages[-1]
    if conversation.is_foreign:
        messages = loaded.recall(conversation.setup).restore(messages)
    last = max((i for i, message in enumerate(messages) if message.is_question), default=0)
    return loaded.fitter(conversation.setup, messages[:last]), messages[last:], reply


def measure(loaded: LoadedModel, conversation: Conversation) -> int:
    fitter, asked, reply = _taken_apart(loaded, conversation)
    try:
        return len(fitter.whole([*asked, reply], loaded.limit()).tokens)
    except TooLongError as error:
        return error.needed


def _lasting(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() < deadline


class ReplyWriter:
    def __init__(self, loaded: LoadedModel, job: ReplyJob, control: Control) -> None:
        self._loaded = loaded
        self._job = job
        self._control = control
        self._setup = job.conversation.setup
        if not job.conversation.is_foreign:
            _require_effort(loaded, self._setup.effort)
        self._sampling = with_makers_sampling(loaded, self._setup)
        self._limit = loaded.limit()
        self._stats = ReplyStats(loaded.spec.name, loaded.device, 0, 0, 0, 0.0, 0.0, 0.0, 0.0)
        self._used: list[int] = []  # of the context
        self._stop_string = ""
        self._calls_too_many = False  # the grammar does not prevent that under every template
        self._fitter, self._question, self._reply = _taken_apart(loaded, job.conversation)
        self._first_fit = self._fit()
        self._reader = loaded.reader(self._fitter, job.conversation, control)

    def write(self) -> FinishedReply:
        cut, prompt = self._first_fit
        # A reply that fills the context goes on after old turns have made room.
        while (finish := self._write_under(cut, prompt)) is None:
            try:
                cut, prompt = self._fit()
            except TooLongError:
                finish = Finish.LENGTH
                break
        self._control.report(ContextUse(len(self._used), self._limit.tokens))
        finished = FinishedReply(self._reply, finish, self._stats, self._stop_string)
        if self._job.conversation.is_foreign and self._stats.generated_tokens:
            self._keep_for_the_next_step(prompt)
        elif finish is Finish.COMPLETE and self._reply.all(ToolCall):
            self._keep_for_the_next_step(prompt)
            room = self._fitter.room(self._question, self._limit)
            return replace(finished, room=room - (len(self._used) - prompt.before_reply))
        return finished

    def _keep_for_the_next_step(self, prompt: Prompt) -> None:
        """Before the job ends, since a tool's result or an agent leaves no idle time."""
        loaded, owner = self._loaded, self._job.conversation.owner
        if taken_back := self._used[len(loaded.live.tokens) :]:  # along with wrong guesses
            loaded.live.evaluate(taken_back, 0, _engine.Interrupt())
        loaded.live.take_checkpoint()
        self._reader.save(len(loaded.live.tokens), [prompt.before_reply])
        if owner and self._job.conversation.is_foreign:
            history = [*self._fitter.history, *self._question]
            loaded.recall(self._setup).remember(owner, history, self._reply)

    def _fit(self) -> tuple[Cut, Prompt]:
        new = [*self._question, self._reply]
        if self._job.conversation.is_foreign:
            return Cut(), self._fitter.whole(new, self._limit)
        return self._fitter.fit(new, self._limit)

    def _write_under(self, cut: Cut, prompt: Prompt) -> Finish | None:
        """None if the context is full."""
        # First, so that a schema which cannot be used is refused before anything is read.
        sampler, reply = start_reply(
            self._loaded, prompt, self._sampling, self._setup.frequency_penalty
        )
        if cut != self._reply.cut:
            self._reply = replace(self._reply, cut=cut)
            self._control.report(ViewCut(cut))
        self._control.report(ContextUse(len(prompt.tokens), self._limit.tokens))
        mark = prompt.before_reply
        reading = self._reader.read(prompt.tokens, [mark], durable=mark, for_reply=True)
        stats = self._stats
        self._stats = replace(
            stats,
            reused_tokens=stats.reused_tokens + reading.reused,
            evaluated_tokens=stats.evaluated_tokens + reading.evaluated,
            restore_ms=stats.restore_ms + reading.restore_ms,
            prefill_ms=stats.prefill_ms + reading.prefill_ms,
        )
        self._used = list(self._loaded.live.tokens)
        if len(self._used) < len(prompt.tokens):
            self._reader.save(mark)
            return Finish.STOPPED
        return self._generate(prompt, sampler, reply)

    def _generate(
        self, prompt: Prompt, sampler: _engine.Sampler, reply: _engine.Reply
    ) -> Finish | None:
        live, control, sampling = self._loaded.live, self._control, self._sampling
        before, echo = self._reply, reply.read(True)

        def read(final: bool, generated: int) -> ReplyGrew:
            text, reasoning, parsed = reply.read(final)
            if prompt.begun is None:
                # The parser repeats an opened reply as the template wrote it, additions and all.
                text = before.text + text[len(echo[0]) :]
                reasoning = before.reasoning + reasoning[len(echo[1]) :]
            calls = (
                ToolCall(id or self._call_id(n), *call) for n, (id, *call) in enumerate(parsed)
            )
            self._calls_too_many = len(parsed) > 1 and not self._setup.parallel_calls
            allowed = islice(calls, 1 if self._calls_too_many else None)
            return ReplyGrew(text, reasoning, generated, tuple(allowed))

        generated = self._stats.generated_tokens + 1
        going_on = reply.push(token := sampler.sample(live.context))
        first_token_ms = self._stats.first_token_ms or milliseconds_since(self._job.asked_at)
        control.report(read(False, generated))
        # The first token is out, so the user no longer waits for this.
        self._reader.save(prompt.before_reply)

        started = reported = time.monotonic()
        stepper = Stepper(live, sampler, self._loaded.speculator, greedy=sampling.temperature == 0)
        finish: Finish | None = Finish.COMPLETE
        while going_on and not self._calls_too_many:
            if control.cancelled:
                finish = Finish.STOPPED
                break
            if sampling.max_tokens is not None and generated >= sampling.max_tokens:
                finish = Finish.LENGTH
                break
            if (room := self._limit.tokens - len(stepper.tokens) - 2) < 0:
                finish = None
                break
            if sampling.max_tokens is not None:
                room = min(room, sampling.max_tokens - generated - 1)
            token = stepper.token_after(token, room)
            going_on = reply.push(token)
            generated += 1
            if (now := time.monotonic()) - reported >= REPORT_SECONDS:
                control.report(read(False, generated))
                reported = now
            if generated > LONG_REPLY_TOKENS and generated % 8 == 0:
                self._loaded.rearrange_weights(_lasting((now - started) / generated * 4))
        stepper.take_back()
        self._used = stepper.tokens
        self._stats = replace(
            self._stats,
            generated_tokens=generated,
            drafted_tokens=self._stats.drafted_tokens + stepper.drafted,
            accepted_tokens=self._stats.accepted_tokens + stepper.accepted,
            first_token_ms=first_token_ms,
            decode_ms=self._stats.decode_ms + milliseconds_since(started),
        )
        last, self._stop_string = read(True, generated), reply.stop_string
        sampled = SampledTokens(self._loaded.prompter.vocabulary, pack(reply.tokens))
        is_whole = prompt.begun is not None and not self._calls_too_many
        parts = parts_of(last.text, last.reasoning, last.calls)
        self._reply = replace(before, parts=parts, sampled=sampled if is_whole else None)
        return finish

    def _call_id(self, number: int) -> str:
        """The same in every job of a request. Mistral's templates insist on nine characters."""
        return name_of(f"{self._job.asked_at} {number}".encode())[:9]
