"""Asking the model about one text: a section, or notes that are to be merged."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from samovar.conversation.messages import answer, question
from samovar.conversation.replies import ReplyStats
from samovar.conversation.setup import ReplySetup, Sampling
from samovar.errors import TooLongError
from samovar.inference.control import Control, JobInterruptedError
from samovar.inference.events import Notice, Progress
from samovar.inference.loaded import LoadedModel
from samovar.inference.long_documents.memory import Memory
from samovar.inference.prompts import Prompt
from samovar.inference.protocol import Conversation, Report
from samovar.inference.reading import PromptReader, milliseconds_since
from samovar.inference.replying import start_reply
from samovar.inference.stepping import Stepper
from samovar.state.index import StateError
from samovar.state.names import common_length, name_of, pack

# Nothing of the chat is in it, so every chat shares a section's state.
SETUP = ReplySetup(
    system="You take notes on a part of a long document. Use only what that part says.",
    date="2026-01-01",
    thinking=False,
)
_GREEDY = Sampling(temperature=0.0)
_LIST_ITEM = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s", re.MULTILINE)
_AT_REST = re.compile(r"(?:\w\w[.!?][\"”)]?|[。！？।]|\n)$")


@dataclass(frozen=True)
class Ask:
    request: str  # follows the text
    opening: str  # of the answer. With that begun, a reasoning model does not think first.
    usual_tokens: int  # past these, a note that is no list ends with its sentence
    most_tokens: int


@dataclass
class _Heard:
    """What of a section's reading is passed on."""

    report: Callable[[Report], None]
    progress: Callable[[float], None] | None = None

    def __call__(self, report: Report) -> None:
        if isinstance(report, Progress) and self.progress:
            self.progress(report.done / report.total)
        elif isinstance(report, Notice):
            self.report(report)


class NoteTaker:
    """For one job. A note is remembered with the saved state, so a stopped reading loses none."""

    def __init__(
        self, loaded: LoadedModel, memory: Memory, conversation: Conversation, control: Control
    ) -> None:
        self._nothing = ReplyStats(loaded.spec.name, loaded.device, 0, 0, 0, 0.0, 0.0, 0.0, 0.0)
        self.stats = self._nothing
        self._loaded = loaded
        self._memory = memory
        self._control = control
        self.owner = conversation.owner
        self._heard = _Heard(control.report)
        quiet = control.unheard()
        quiet.report = self._heard
        unshared = replace(conversation, persona_owner=None)
        self._reader = PromptReader(loaded.archive, [], unshared, quiet)
        one, other = (self._prompt("", Ask(first, "A", 0, 0)).tokens for first in "A1")
        self._frame = one[: common_length(one, other)]
        self.frame = len(one)  # the tokens around a text, less the request

    def overhead(self, ask: Ask) -> int:
        return len(self._prompt("", ask).tokens)

    def is_saved(self, text: str, ask: Ask) -> bool:
        tokens = self._prompt(text, ask).tokens
        return self._loaded.archive.saved(tokens) >= self._end_of_text(tokens, ask)

    def known(self, text: str, ask: Ask) -> str | None:
        note: str | None = self._memory.get(key := self._key(text, ask))
        if note is None:
            with suppress(StateError):
                note, _ = self._loaded.archive.store.replies([key]).get(key, (None, b""))
        return note

    def note(
        self, text: str, ask: Ask, saves: bool, progress: Callable[[float], None] | None = None
    ) -> str:
        """Raises JobInterruptedError, with what has been read of the text saved."""
        if self._control.cancelled:
            raise JobInterruptedError
        if (note := self.known(text, ask)) is None:
            self._heard.progress = progress
            prompt = self._prompt(text, ask)
            try:
                self._read(prompt.tokens, self._end_of_text(prompt.tokens, ask), saves)
            finally:
                self._heard.progress = None  # a cycle would keep the model in memory
            self._remember(self._key(text, ask), note := self._write(prompt, ask))
        return note

    def _prompt(self, text: str, ask: Ask) -> Prompt:
        asked = question(f"<text>\n{text.strip()}\n</text>\n\n{ask.request}")
        return self._loaded.prompter.prompt(SETUP, [asked, answer(ask.opening)])

    def _end_of_text(self, tokens: list[int], ask: Ask) -> int:
        """Up to where another ask has the same tokens."""
        empty = self._prompt("", ask).tokens
        return len(tokens) - len(empty) + common_length(empty, self._frame)

    def _read(self, tokens: list[int], mark: int, saves: bool) -> None:
        if len(tokens) >= (limit := self._loaded.limit().tokens):
            text = f"A section needs {len(tokens):,} tokens, and the context holds {limit:,}."
            raise TooLongError(text, len(tokens), limit)
        reading = self._reader.read(tokens, [mark], durable=0, for_reply=True)
        if saves:
            self._reader.save(mark)
        self.stats = self.stats.then(
            replace(
                self._nothing,
                reused_tokens=reading.reused,
                evaluated_tokens=reading.evaluated,
                restore_ms=reading.restore_ms,
                prefill_ms=reading.prefill_ms,
            )
        )
        if len(self._loaded.live.tokens) < len(tokens):
            raise JobInterruptedError

    def _write(self, prompt: Prompt, ask: Ask) -> str:
        live, started = self._loaded.live, time.monotonic()
        sampler, reply = start_reply(self._loaded, prompt, _GREEDY)
        echo = reply.read(True)[0]
        stepper = Stepper(live, sampler, self._loaded.speculator, greedy=True)
        most = min(ask.most_tokens, self._loaded.limit().tokens - len(prompt.tokens) - 1)
        token, written = sampler.sample(live.context), 1
        while reply.push(token) and written < most and not self._control.cancelled:
            if _is_over(reply.read(False)[0].removeprefix(echo), written, ask):
                break
            token = stepper.token_after(token, most - written - 1)
            written += 1
        stepper.take_back()
        spent = milliseconds_since(started)
        self.stats = self.stats.then(
            replace(self._nothing, generated_tokens=written, decode_ms=spent)
        )
        if self._control.cancelled:
            raise JobInterruptedError
        return reply.read(True)[0].removeprefix(echo).strip()

    def _key(self, text: str, ask: Ask) -> bytes:
        facts = (self._loaded.archive.root, pack(self._frame), ask, text)
        return bytes.fromhex(name_of(repr(facts).encode()))

    def _remember(self, key: bytes, note: str) -> None:
        self._memory.put(key, note)
        if self.owner:
            with suppress(StateError):
                self._loaded.archive.store.add_reply(self.owner, key, note, b"")


def _is_over(note: str, written: int, ask: Ask) -> bool:
    if note.lstrip().startswith("NONE"):
        return True
    return (
        written >= ask.usual_tokens and bool(_AT_REST.search(note)) and not _LIST_ITEM.search(note)
    )
