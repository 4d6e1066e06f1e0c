"""Getting a run of tokens into memory: reuse what memory or disk has, and evaluate the rest."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from samovar.inference.archive import SEGMENT_TOKENS, Archive
from samovar.inference.cells import run_end, whole
from samovar.inference.control import Control
from samovar.inference.events import Notice, Progress, Resumed, Stage
from samovar.inference.protocol import Conversation
from samovar.inference.vision import Vision
from samovar.state.index import StateError
from samovar.state.names import common_length
from samovar.state.store import Superseded

IDLE_BATCH = 64  # an interruption throws its batch away
CHECKPOINT_EVERY = 1024


@dataclass(frozen=True)
class Reading:
    reused: int
    evaluated: int
    restore_ms: float
    prefill_ms: float


def milliseconds_since(start: float) -> float:
    return 1000 * (time.monotonic() - start)


class PromptReader:
    """For one job. `system` is what the system prompt alone comes to."""

    def __init__(
        self,
        archive: Archive,
        system: list[int],
        conversation: Conversation,
        control: Control,
        vision: Vision | None = None,
    ) -> None:
        self._vision = vision
        self._live = archive.live
        self._archive = archive
        self._archive.store.budget = conversation.budget
        self._conversation = conversation
        self._control = control
        self._system = system
        self._can_save = True

    def read(
        self, tokens: list[int], marks: Collection[int], durable: int, for_reply: bool = False
    ) -> Reading:
        """Stops short if the job is cancelled.

        A later prompt may part from this one at any of `marks`. Long stretches are saved as they
        finish, but never past `durable`; the caller saves the end when it suits.
        """
        live, tokens = self._live, tokens[: whole(tokens, len(tokens))]
        started = time.monotonic()
        # Logits are not saved, so a reply needs its last token evaluated.
        from_disk = self._archive.restore(tokens[:-1] if for_reply else tokens, len(tokens))
        reused = len(live.tokens)
        restore_ms = milliseconds_since(started)
        shares_system = self._conversation.persona_owner and reused == len(self._system)
        if from_disk and (reused > len(self._system) or shares_system):
            self._control.report(Resumed(reused, restore_ms))

        started = time.monotonic()
        pictures_end = max((i + 1 for i in range(reused, len(tokens)) if tokens[i] < 0), default=0)
        marks = (*marks, self._system_end(tokens), pictures_end)
        marks = {whole(tokens, min(mark, len(tokens))) for mark in marks}
        batch = live.context.batch if for_reply else IDLE_BATCH
        pauses = set() if live.context.rewinds_freely else marks
        saved = reused

        def report(done: int) -> None:
            stage = Stage.LOOKING if len(live.tokens) < pictures_end else Stage.READING
            if pictures_end or len(tokens) - reused > IDLE_BATCH:
                self._control.report(Progress(stage, done - reused, len(tokens) - reused))

        while (begin := len(live.tokens)) < len(tokens) and not self._control.cancelled:
            report(begin)
            if begin in pauses:
                live.take_checkpoint()
            end = min(begin + batch, len(tokens), *(mark for mark in pauses if mark > begin))
            run = tokens[begin : (end := run_end(tokens, begin, end))]
            if run[0] < 0:
                is_read = self._read_tile(run, report)
            else:
                is_read = live.evaluate(run, for_reply and end == len(tokens), self._control.abort)
            if not is_read or end == len(tokens):
                break
            periodic = end // CHECKPOINT_EVERY > begin // CHECKPOINT_EVERY
            if periodic or end in pauses:
                live.take_checkpoint()
            if end <= durable and (periodic or end - saved >= SEGMENT_TOKENS):
                self.save(end, marks)
                saved = end
        if not for_reply or len(live.tokens) < len(tokens):
            live.take_checkpoint()
        return Reading(reused, len(live.tokens) - reused, restore_ms, milliseconds_since(started))

    def settle(self, settled: list[int], typed: list[int]) -> None:
        """Read and save `settled`, on the way to the prompt that is being typed."""
        live = self._live
        # Going back to the settled end would throw away what was read of that prompt before.
        if live.reusable(typed) <= common_length(settled, typed):
            self.read(settled, (), durable=len(settled))
        if common_length(live.tokens, settled) == min(len(live.tokens), len(settled)):
            self.save(len(settled))

    def save(self, end: int, marks: Collection[int] = ()) -> None:
        """Save live tokens up to `end`, or as many as there are. Failing only costs time later."""
        end = min(end, len(self._live.tokens))
        system_end = self._system_end(self._live.tokens)
        persona, chat = self._conversation.persona_owner, self._conversation.owner
        try:
            if self._can_save and persona and 0 < system_end <= end:
                self._archive.save(persona, system_end, ())
            if self._can_save and chat and end:
                self._archive.save(chat, end, {*marks, system_end})
        except Superseded:
            self._can_save = False
        except StateError as error:
            self._can_save = False
            text = f"This chat's state was not saved ({error}), so reopening it will take longer."
            self._control.report(Notice(text))

    def _read_tile(self, cells: list[int], report: Callable[[int], None]) -> bool:
        assert self._vision
        begin = len(self._live.tokens)
        tile = self._vision.tile(cells, lambda done: report(begin + int(done * len(cells))))
        return bool(tile) and self._live.evaluate_tile(cells, tile, self._control.abort_picture)

    def _system_end(self, tokens: list[int]) -> int:
        return common_length(self._system, tokens)
