"""From one token of a reply to the next."""

import time
from collections import deque

from samovar import _engine
from samovar.inference.live import LiveState
from samovar.inference.speculation.speculator import Speculator


class Stepper:
    """Guesses ride along in a token's batch. When the sampler happens to choose the next of them,
    the logits after it are there already. So the sampler sees just what it would without guesses.
    """

    def __init__(
        self, live: LiveState, sampler: _engine.Sampler, speculator: Speculator | None, greedy: bool
    ) -> None:
        self.tokens = list(live.tokens)
        self.drafted = self.accepted = 0
        self._live = live
        self._sampler = sampler
        self._speculator = speculator
        self._never = _engine.Interrupt()
        self._guesses: deque[int] = deque()  # evaluated, and not yet confirmed
        self._index = 0
        if speculator:
            speculator.begin_reply(self.tokens, greedy)

    def token_after(self, token: int, room: int) -> int:
        """At most `room` more calls follow."""
        return self._sampler.sample(self._live.context, self._advance(token, room))

    def _advance(self, token: int, room: int) -> int:
        """Gives the place in the last batch of the logits after `token`."""
        live, speculator, best = self._live, self._speculator, self._sampler.best
        if speculator:
            speculator.learn(token)
        if self._guesses and self._guesses[0] == token:
            self.tokens.append(self._guesses.popleft())
            self.accepted += 1
            self._index += 1
            return self._index
        self.take_back()
        self.tokens.append(token)
        batch = self.tokens[len(live.tokens) :]
        self._index = len(batch) - 1
        if not speculator:
            live.evaluate(batch, 1, self._never, best)
            return self._index

        most = min(room, _engine.MOST_OUTPUTS - len(batch))
        guesses = speculator.choose(self.tokens, most, self._index)
        if guesses and not live.context.takes_back:
            started = time.perf_counter()
            live.mark_guessing()
            speculator.controller.timed_checkpoint(time.perf_counter() - started)
        started = time.perf_counter()
        live.evaluate(batch + guesses, len(guesses) + 1, self._never, best)
        speculator.controller.timed_batch(len(batch) + len(guesses), time.perf_counter() - started)
        self._guesses.extend(guesses)
        self.drafted += len(guesses)
        return self._index

    def take_back(self) -> None:
        """A recurrent state loses confirmed guesses too, and the next batch takes them along."""
        self._live.take_back(len(self.tokens))
        self._guesses.clear()
