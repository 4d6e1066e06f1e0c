"""What documents cost a loaded model, in tokens, time and disk."""

import time
from contextlib import suppress
from functools import cached_property

from samovar import _engine
from samovar.inference.control import Control, JobInterruptedError
from samovar.inference.cutting import Limit
from samovar.inference.loaded import LoadedModel
from samovar.inference.long_documents.memory import Memory
from samovar.inference.protocol import DocumentSize
from samovar.state.index import StateError
from samovar.text import format_size

_SAMPLE, _EXACT_UP_TO = 1024, 250_000  # characters
_PROBES, _LONG_ENOUGH = (4, 64, 448), 0.15  # tokens; seconds


class Costs:
    """For one job."""

    def __init__(self, loaded: LoadedModel, memory: Memory, control: Control) -> None:
        self.count = loaded.prompter.count
        self._loaded = loaded
        self._memory = memory
        self._control = control

    @cached_property
    def limits(self) -> Limit:
        """Most jobs have no document, and need not ask the system."""
        return self._loaded.limit()

    @property
    def limit(self) -> int:
        return self.limits.tokens

    def size(self, text: str) -> DocumentSize:
        return self._memory.once(("size", self._loaded.spec, text), lambda: self._size(text))

    def roughly(self, text: str, samples: int = 8) -> int:
        if (step := len(text) // samples) <= _SAMPLE:
            return self.size(text).tokens

        def sample() -> int:
            tokens = sum(self.count(text[n * step : n * step + _SAMPLE]) for n in range(samples))
            return tokens * len(text) // (samples * _SAMPLE)

        return self._memory.once(("roughly", self._loaded.spec, text, samples), sample)

    def _size(self, text: str) -> DocumentSize:
        """Far past what any context of the model holds, it is estimated."""
        tokens = self.roughly(text, 128) if len(text) > _EXACT_UP_TO else 0
        if tokens > 2 * self.limits.nominal:
            return DocumentSize(round(tokens, 2 - len(str(tokens))), is_estimate=True)
        return DocumentSize(self.count(text))

    def seconds(self, tokens: int) -> float:
        """To read so many from the start of the context. The pace is measured once."""
        pace = self._memory.once(("pace", self._loaded.spec, self._loaded.device), self._probe)
        return pace * tokens * self._slowing(tokens // 2)

    def disk(self, tokens: int) -> int:
        """The bytes of their saved state, with one checkpoint."""
        context = self._loaded.live.context
        state = sum(use[1] for use in _engine.memory_use(context).values())
        fixed = 0 if context.rewinds_freely else state - context.capacity * context.bytes_per_token
        return tokens * context.bytes_per_token + max(0, fixed)

    def disk_room(self, needed: int, budget: int | None) -> tuple[int, str]:
        """The bytes that sections may be saved in, and a warning if those are too few."""
        store, allowed = self._loaded.archive.store, 2 * needed
        store.budget = budget
        with suppress(StateError):
            allowed = store.usage().allowed
        if needed <= allowed * 0.9:
            return needed, ""
        # The other half stays with the chats.
        return allowed // 2, (
            f"The state of all sections takes {format_size(needed)}, which the disk budget of"
            f" {format_size(allowed)} cannot hold, so each question will read"
            f" {1 - allowed / 2 / needed:.0%} of them again. Settings can raise the budget."
        )

    def _slowing(self, depth: int) -> float:
        """Roughly, attention costs what the weights do once the state is half their size."""
        loaded = self._loaded
        return 1 + 2 * depth * loaded.live.context.bytes_per_token / loaded.model.weight_bytes

    def _probe(self) -> float:
        """Times a few tokens, after what is in memory. The first batch only warms the weights."""
        live, limit = self._loaded.live, self.limit
        if len(live.tokens) + _PROBES[-1] > limit:
            live.rewind(0)
        depth, vocabulary = len(live.tokens), self._loaded.model.vocabulary_size
        live.take_checkpoint()
        for size in _PROBES:
            tokens = [n * 7919 % vocabulary for n in range(min(size, limit, live.context.batch))]
            live.reserve(depth + len(tokens))
            started = time.perf_counter()
            is_read = live.evaluate(tokens, 0, self._control.abort)
            seconds = time.perf_counter() - started
            live.rewind(depth)
            if not is_read:
                raise JobInterruptedError
            if size > _PROBES[0] and seconds > _LONG_ENOUGH:
                break
        return seconds / len(tokens) / self._slowing(depth)
