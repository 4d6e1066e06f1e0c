"""The tokens whose state is in memory, in a context that is as large as they need."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from samovar import _engine
from samovar.inference.cells import positions_in, whole
from samovar.models.memory.growth import CHECKPOINTS_IN_MEMORY, HEADROOM, grown
from samovar.state.names import common_length

SPARE_BYTES = 512 << 20


class LiveState:
    """After an EngineError it is empty, and usable."""

    steps = 0  # that any has finished, in this process

    def __init__(self, context: _engine.Context, limit: int) -> None:
        self.context = context
        self.tokens: list[int] = []
        self.checkpoints: dict[int, bytes] = {}  # by position, where the model needs them
        self._smallest = context.capacity
        self._limit = limit
        self._before_guessing: tuple[bytes, int] | None = None

    def reusable(self, wanted: Sequence[int]) -> int:
        """The longest prefix of `wanted` that `rewind` can reach."""
        shared = whole(wanted, common_length(self.tokens, wanted))
        if self.context.rewinds_freely or shared == len(self.tokens):
            return shared
        return max((position for position in self.checkpoints if position <= shared), default=0)

    def rewind(self, length: int) -> None:
        if length == len(self.tokens):
            return
        if length and not self.context.rewinds_freely:
            self.load_checkpoint(self.checkpoints[length], length)
        else:
            self.truncate(length)

    def mark_guessing(self) -> None:
        """For a state that cannot be cut back to before the guesses that come next."""
        self._before_guessing = self.context.save_checkpoint(), len(self.tokens)

    def take_back(self, length: int) -> None:
        """Removes the guesses past `length`. A marked state goes back to its mark."""
        marked, self._before_guessing = self._before_guessing, None
        if length < len(self.tokens) and marked:
            self.load_checkpoint(*marked)
        elif length < len(self.tokens):
            self.truncate(length)

    def truncate(self, length: int) -> None:
        with self._in_step():
            self.context.truncate(length)

    def reserve(self, length: int) -> None:
        """Grow to hold `length` tokens, or give back a large allocation that they leave empty."""
        capacity = self.context.capacity
        snug = max(self._smallest, min(length + HEADROOM, self._limit))
        spare = (capacity - snug) * self.context.bytes_per_token
        with self._in_step():
            if length > capacity:
                self.context.resize(grown(capacity, length, self._limit))
            elif capacity > 4 * snug and spare > SPARE_BYTES and len(self.tokens) <= length:
                self.context.resize(snug)

    def anticipate(self, length: int, free: int) -> None:
        """Grow now for a chat that may be opened later, if so much memory will not be missed."""
        spare = min(SPARE_BYTES, free // 16) // max(1, self.context.bytes_per_token)
        # With its headroom it stays within what `reserve` lets lie empty, or that would undo it.
        wanted = min(length + HEADROOM, spare, self._limit)
        if min(length, wanted) > self.context.capacity:
            with self._in_step():
                self.context.resize(wanted)

    def evaluate(
        self, tokens: list[int], outputs: int, abort: _engine.Interrupt, best: int = 0
    ) -> bool:
        if len(self.tokens) + len(tokens) > self.context.capacity:
            self.reserve(len(self.tokens) + len(tokens))
        with self._in_step(tokens):
            return self.context.evaluate(tokens, outputs, abort, best)

    def evaluate_tile(self, cells: Sequence[int], tile: bytes, abort: _engine.Interrupt) -> bool:
        """There must be room for it."""
        with self._in_step(cells):
            return self.context.evaluate_tile(tile, abort)

    def take_checkpoint(self) -> None:
        position = len(self.tokens)
        if position and not self.context.rewinds_freely and position not in self.checkpoints:
            with self._in_step():
                self.checkpoints[position] = self.context.save_checkpoint()
            for old in sorted(self.checkpoints)[:-CHECKPOINTS_IN_MEMORY]:
                del self.checkpoints[old]

    def load_segment(self, payload: memoryview, tokens: Sequence[int], count: int) -> None:
        """Append a segment of `count` tokens, and keep the first of them, which are `tokens`."""
        with self._in_step(tokens):
            self.context.load_segment(payload, count, positions_in(tokens) if tokens[0] < 0 else 0)
            if len(tokens) < count:
                self.context.truncate(len(self.tokens) + len(tokens))

    def load_checkpoint(self, payload: bytes | memoryview, length: int) -> None:
        with self._in_step():
            self.context.load_checkpoint(payload, length)

    @contextmanager
    def _in_step(self, appended: Sequence[int] = ()) -> Iterator[None]:
        """The context says how much it holds, whether the call worked or not."""
        try:
            yield
        finally:
            LiveState.steps += 1
            length = self.context.length
            self.tokens += appended
            del self.tokens[length:]
            self.checkpoints = {p: blob for p, blob in self.checkpoints.items() if p <= length}
