"""Sources that must compute their guesses: a draft model, and a model's own head."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress

from samovar import _engine
from samovar.inference.archive import Archive
from samovar.inference.speculation.controller import Odds
from samovar.state.names import common_length

KINDS = 5  # of guesses, by the probability that their source gives them


def kind_of(guess: _engine.Guess) -> int:
    return min(int(guess.probability * KINDS), KINDS - 1)


class Guesser(ABC):
    def __init__(self, cost: float) -> None:
        self.cost = cost  # of one guess, in the model's steps
        self.odds = Odds([(kind + 0.5) / KINDS for kind in range(KINDS)])
        self.reach = 2  # the most guesses in a row: it grows as they prove right
        self.overall = Odds([0.7], memory=0.95)

    def begin_reply(self) -> None:  # noqa: B027 (a head needs nothing)
        """Until the next call, the tokens only grow."""

    @abstractmethod
    def behind(self, tokens: list[int]) -> int:
        """How many of them, besides the last, it has yet to read."""

    @abstractmethod
    def guesses(self, tokens: list[int]) -> Iterator[_engine.Guess]:
        """What follows `tokens`. Each is computed when it is asked for."""


class HeadGuesser(Guesser):
    def __init__(self, context: _engine.Context, cost: float) -> None:
        super().__init__(cost)
        self._context = context

    def behind(self, tokens: list[int]) -> int:
        return 0

    def guesses(self, tokens: list[int]) -> Iterator[_engine.Guess]:
        position = len(tokens) - 1
        guess = self._context.guess(position, tokens[-1], follows=False)
        while guess:
            yield guess
            guess = self._context.guess(position := position + 1, guess.token, follows=True)


class DraftGuesser(Guesser):
    def __init__(self, archive: Archive, vocabulary: int, cost: float) -> None:
        super().__init__(cost)
        self.live = archive.live
        self.archive = archive
        self._vocabulary = vocabulary
        self._confirmed: int | None = None  # tokens in its state that are not guesses

    def readable(self, tokens: list[int]) -> list[int]:
        """The model may have a few more tokens than its draft, and pictures."""
        return [token if 0 <= token < self._vocabulary else 0 for token in tokens]

    def begin_reply(self) -> None:
        self._confirmed = None

    def behind(self, tokens: list[int]) -> int:
        if self._confirmed is None:
            with suppress(_engine.EngineError):
                self.archive.restore(self.readable(tokens[:-1]), len(tokens))
            self._confirmed = len(self.live.tokens)
        return len(tokens) - 1 - self._confirmed

    def guesses(self, tokens: list[int]) -> Iterator[_engine.Guess]:
        live, context, never = self.live, self.live.context, _engine.Interrupt()
        try:
            known = len(tokens) - 1 - self.behind(tokens)
            live.take_back(known + common_length(live.tokens[known:], tokens[known:-1]))
            while (begin := len(live.tokens)) < len(tokens):
                live.evaluate(self.readable(tokens[begin : begin + context.batch]), 1, never)
            self._confirmed = len(tokens)
            if not context.rewinds_freely:
                live.mark_guessing()
            while True:
                yield (guess := context.likeliest())
                live.evaluate([guess.token], 1, never)
        except _engine.EngineError:
            self._confirmed = 0  # the reply goes on without it
