"""The summary that a chat can carry of the turns that have left the model's view."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from samovar import _engine
from samovar.conversation.messages import Cut, Message, answer, question
from samovar.conversation.setup import ReplySetup
from samovar.conversation.view import in_view, recalling
from samovar.inference.control import Control, JobInterruptedError
from samovar.inference.cutting import Limit
from samovar.inference.events import Progress, Stage
from samovar.inference.loaded import LoadedModel
from samovar.inference.prompts import Prompt
from samovar.inference.protocol import Conversation
from samovar.inference.reading import PromptReader
from samovar.inference.stepping import Stepper
from samovar.state.names import name_of, pack

# With its answer begun, a reasoning model does not think first.
_REQUEST = (
    question(
        "Summarize our whole conversation so far in one short paragraph, in its own language."
        " Keep the names, numbers, decisions and open questions."
    ),
    answer("Summary:"),
)
_REMEMBERED = 16
_WITHOUT_LOOPS = 1.05


class Summarizer:
    """For one job. It asks on a branch of the chat, so what leaves is seldom read again."""

    def __init__(self, loaded: LoadedModel, conversation: Conversation, control: Control) -> None:
        self._loaded = loaded
        self._conversation = conversation
        self._setup: ReplySetup = replace(conversation.setup, tool_choice="none")
        self._control = control

    def __call__(self, history: Sequence[Message], held: Cut, cut: Cut, limit: Limit) -> str:
        """Of all before `cut`, where `held` may have one of the start. It can be interrupted."""
        summary, most = held.summary, limit.summary
        turns: list[list[Message]] = []
        for message in compress(history[: cut.first], in_view(history, held)):
            if message.is_question or not turns:
                turns.append([])
            turns[-1].append(message)
        while turns:
            room = limit.tokens - most - len(self._prompt(summary, []).tokens)
            said = self._take(turns, room - room // 16)  # together, turns can be a little longer
            prompt = self._prompt(summary, said)
            if len(prompt.tokens) + most < limit.tokens:
                summary = self._write(prompt, most) or summary
        return summary

    def _take(self, turns: list[list[Message]], room: int) -> list[Message]:
        """The first that fit. Of one that fits nowhere, only the start of what was typed."""
        said: list[Message] = []
        size, bare = self._loaded.prompter.turn_size, replace(self._setup, system="", tools=())
        while turns and (room_left := room - size(bare, tuple(turns[0]))) >= 0:
            said, room = said + turns.pop(0), room_left
        if said:
            return said
        asked, *_, replied = turns.pop(0) * 2
        share = max(1, room // 8)  # a character can take three tokens
        return [question(asked.text[:share] or "…"), answer(replied.text[:share] or "…")]

    def _prompt(self, summary: str, said: Sequence[Message]) -> Prompt:
        return self._loaded.prompter.prompt(self._setup, [*recalling(summary), *said, *_REQUEST])

    def _write(self, prompt: Prompt, most: int) -> str:
        """What an interruption leaves of it is remembered, and gone on with."""
        loaded, control, key = self._loaded, self._control, name_of(pack(prompt.tokens))
        written = loaded.summaries[key] = loaded.summaries.pop(key, [])
        for old in list(loaded.summaries)[:-_REMEMBERED]:
            del loaded.summaries[old]
        reply = _engine.Reply(loaded.model, prompt.rendering, [], loaded.prompter.end_of_turn, [])
        opening = reply.read(True)[0]
        goes_on = all(map(reply.push, written))
        if goes_on and len(written) < most:
            control.report(Progress(Stage.SUMMARIZING, len(written), most))
            reader = PromptReader(loaded.archive, [], self._conversation, control, loaded.vision)
            reader.read(prompt.tokens + written, (), durable=0, for_reply=True)
            sampler = _engine.Sampler(
                loaded.model, written, temperature=0.0, repeat_penalty=_WITHOUT_LOOPS
            )
            stepper = Stepper(loaded.live, sampler, loaded.speculator, greedy=True)
            token = sampler.sample(loaded.live.context)
            while goes_on and len(written) < most and not control.cancelled:
                written.append(token)
                if goes_on := reply.push(token) and len(written) < most:
                    token = stepper.token_after(token, most - len(written) - 1)
                if len(written) % 8 == 1:
                    control.report(Progress(Stage.SUMMARIZING, len(written), most))
            stepper.take_back()
            if goes_on:
                raise JobInterruptedError
        return reply.read(True)[0].removeprefix(opening).strip()
