"""The tokens whose state is in memory, in a context that is as large as they need."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from samovar import _engine
from samovar.inference.cells import positions_in, whole
from samovar.models.memory.growth import CHECKPOINTS_IN_MEMORY, HEADROOM, grown
from samovar.state.names import common_length

SPARE_BYTES = 512 << 20
_TOUCHED_AT_ONCE = 1024  # cells


class LiveState:
    """After an EngineError it is empty, and usable."""

    steps = 0  # that any has finished, in this process

    def __init__(self, context: _engine.Context, limit: int) -> None:
        self.context = context
        self.tokens: list[int] = []
        self.checkpoints: dict[int, bytes] = {}  # by position, where the model needs them
        self._smallest = context.capacity
        self._limit = limit
        self._anticipated = 0  # cells that may lie empty, for a chat that may be opened
        self._touched = 0  # cells that the system has supplied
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
        snug = max(self._smallest, self._anticipated, min(length + HEADROOM, self._limit))
        spare = (capacity - snug) * self.context.bytes_per_token
        with self._in_step():
            if length > capacity:
                self._resize(grown(capacity, length, self._limit))
            elif capacity > 4 * snug and spare > SPARE_BYTES and len(self.tokens) <= length:
                self._resize(snug)

    def anticipate(self, length: int, free: int) -> None:
        """Grow now for a chat that may be opened later, if so much memory will not be missed."""
        spare = free // 16 // max(1, self.context.bytes_per_token)
        self._anticipated = min(length + HEADROOM, spare, self._limit)
        if min(length, self._anticipated) > self.context.capacity:
            with self._in_step():
                self._resize(self._anticipated)

    def touch_free_cells(self, is_idle: Callable[[], bool]) -> None:
        """New memory takes several times as long to get as saved state takes to load."""
        while (begin := max(self._touched, len(self.tokens))) < self.context.capacity:
            count = min(_TOUCHED_AT_ONCE, self.context.capacity - begin)
            for _, place in self.context.landing(begin, count):
                if not is_idle():
                    return
                place[:] = bytes(len(place))
            self._touched = begin + count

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

    def _resize(self, capacity: int) -> None:
        self._touched = 0
        self.context.resize(capacity)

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
