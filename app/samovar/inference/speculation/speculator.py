"""Chooses the source of each round's guesses, and their number."""

import time
from collections import deque
from collections.abc import Sequence
from itertools import islice

from samovar.inference.speculation.controller import Controller, Odds, Plan, averaged
from samovar.inference.speculation.guessers import Guesser, kind_of
from samovar.inference.speculation.lookup import PRIOR_CHANCES, Lookup

HORIZON = 48  # tokens, within which catching up must pay for itself
HOPEFUL = 0.9  # a source that would not pay if it were right this often is not even probed


class Speculator:
    """Lives as long as the loaded model, and keeps what it learns from one reply to the next."""

    def __init__(
        self, controller: Controller, guessers: Sequence[Guesser], vocabulary: int
    ) -> None:
        self.controller = controller
        self._guessers = guessers
        self._vocabulary = vocabulary
        self._lookup = Lookup(())
        # Sampling repeats itself far less than greedy decoding does.
        self._odds_if_greedy = {greedy: Odds(PRIOR_CHANCES) for greedy in (False, True)}
        self._lookup_odds = self._odds_if_greedy[False]
        self._untested: deque[tuple[Guesser, int, int]] = deque()  # with a token and its kind

    def begin_reply(self, prompt: Sequence[int], greedy: bool) -> None:
        self._lookup = Lookup([token for token in prompt if token >= 0])  # less its pictures
        self._lookup_odds = self._odds_if_greedy[greedy]
        self._untested.clear()
        for guesser in self._guessers:
            guesser.begin_reply()

    def learn(self, token: int) -> None:
        """Every guess is scored against what was sampled, whether it was checked or not."""
        for guess, kind in self._lookup.guesses(1):
            self._lookup_odds.learn(kind, guess == token)
        self._lookup.append(token)
        if self._untested:
            guesser, guess, kind = self._untested.popleft()
            guesser.odds.learn(kind, guess == token)
            guesser.overall.learn(0, guess == token)
            guesser.reach += guess == token
            if guess != token:
                self._untested.clear()

    def choose(self, tokens: list[int], most: int, unsettled: int) -> list[int]:
        controller = self.controller
        if most <= 0 or not controller.step_seconds:
            return []
        found = self._lookup.guesses(most)
        plan = controller.plan([self._lookup_odds.chances[kind] for _, kind in found], unsettled)
        chosen = [token for token, _ in found[: plan.guesses]]

        promises = [
            (controller.plan(each.overall.chances * most, unsettled, each.cost), each)
            for each in self._guessers
        ]
        for promise, guesser in sorted(promises, key=lambda pair: pair[0], reverse=True):
            if promise.guesses and promise.rate > plan.rate:
                allowance = max(0, controller.credit) + HORIZON * (1 - 1 / promise.rate)
                if self._catching_up(guesser, tokens) <= allowance:
                    return self._ask(guesser, tokens, most, unsettled, promise) or chosen
            elif not chosen and self._can_probe(guesser, tokens):
                started = time.perf_counter()
                chosen = self._ask(guesser, tokens, 1, unsettled, promise)
                controller.credit -= (time.perf_counter() - started) / controller.step_seconds
                break
        return chosen

    def _can_probe(self, guesser: Guesser, tokens: list[int]) -> bool:
        spare = self.controller.credit - guesser.cost
        if spare < 0 or not self.controller.plan([HOPEFUL] * 8, 0, guesser.cost).guesses:
            return False
        return self._catching_up(guesser, tokens) <= spare

    def _catching_up(self, guesser: Guesser, tokens: list[int]) -> float:
        return guesser.behind(tokens) * guesser.cost * self.controller.cautious_extra_token

    def _ask(
        self, guesser: Guesser, tokens: list[int], most: int, unsettled: int, promise: Plan
    ) -> list[int]:
        controller, chances, all_right = self.controller, [], 1.0
        guesses = 1 + guesser.behind(tokens) * controller.extra_token
        self._untested.clear()
        started = time.perf_counter()
        for guess in islice(guesser.guesses(tokens), min(most, guesser.reach)):
            if guess.token >= self._vocabulary:
                break
            self._untested.append((guesser, guess.token, kind_of(guess)))
            chances.append(guesser.odds.chances[kind_of(guess)])
            all_right *= chances[-1]
            gain = all_right * guesser.overall.chances[0]
            if gain <= promise.rate * (guesser.cost + controller.extra_token):
                break
        steps = (time.perf_counter() - started) / controller.step_seconds
        guesser.cost = averaged(guesser.cost, steps / (guesses + max(0, len(chances) - 1)))
        return [
            token
            for _, token, _ in islice(self._untested, controller.plan(chances, unsettled).guesses)
        ]
