"""Learns what guesses cost and how often they are right, and so how many are worth checking.

Costs are in steps: one step is the time that the model takes over a single token.
"""

from collections.abc import Sequence
from typing import NamedTuple

WORTH_IT = 1.03  # a smaller gain would be lost in the error of these estimates
FIRST_RESHAPING = 0.05
PROBING_SHARE = 0.005  # of all the time spent generating
_MOST_CREDIT = 20.0


class Odds:
    """How often each kind of guess has lately been right."""

    def __init__(self, priors: Sequence[float], memory: float = 0.98) -> None:
        self.chances = list(priors)
        self._weights = [4.0] * len(priors)
        self._memory = memory

    def learn(self, kind: int, was_right: bool) -> None:
        self._weights[kind] = self._weights[kind] * self._memory + 1
        self.chances[kind] += (was_right - self.chances[kind]) / self._weights[kind]


def averaged(estimate: float, sample: float) -> float:
    """Another program can make any one sample far too slow, but never too fast."""
    return estimate + (min(sample, 2 * estimate + 1e-9) - estimate) / 4


class Plan(NamedTuple):
    rate: float  # tokens that are expected for each step of cost
    guesses: int  # to check


class Controller:
    def __init__(self, extra_token: float, replays: bool) -> None:
        """With `replays`, a wrong guess means evaluating the right ones before it again."""
        self.step_seconds = 0.0
        self.extra_token = extra_token  # what each further token of a batch costs
        # llama.cpp builds its graph again whenever the size of the batch changes.
        self.reshaping = FIRST_RESHAPING
        self.checkpoint = 0.0
        self.credit = 0.0  # steps that may be spent on finding out whether a source pays
        self._replays = replays
        self._first_estimate = extra_token
        self._last_batch = 1

    @property
    def cautious_extra_token(self) -> float:
        """For work that is too long to be a cheap try."""
        return max(self.extra_token, self._first_estimate)

    def plan(self, chances: Sequence[float], unsettled: int, guessing: float = 0.0) -> Plan:
        """`guessing` is the cost of each guess, and `unsettled` counts tokens to be replayed."""
        best, all_right, expected = Plan(WORTH_IT, 0), 1.0, 1.0
        for count, chance in enumerate(chances, 1):
            all_right *= chance
            expected += all_right
            # Whoever leaves single tokens also pays for the way back to them.
            changes = 2 if self._last_batch == 1 else self._last_batch != count + 1
            cost = 1 + changes * self.reshaping + count * (self.extra_token + guessing)
            if self._replays:
                cost += (
                    self.checkpoint + (1 - all_right) * (unsettled + expected) * self.extra_token
                )
            best = max(best, Plan(expected / cost, count))
        return best

    def timed_batch(self, tokens: int, seconds: float) -> None:
        self.credit = min(self.credit + PROBING_SHARE, _MOST_CREDIT)
        reshaped, self._last_batch = tokens != self._last_batch, tokens
        if tokens == 1 and reshaped and self.step_seconds:
            more = min(seconds / self.step_seconds - 1, self.reshaping + 0.5)
            self.reshaping = max(0, self.reshaping + (more - self.reshaping) / 16)
        elif tokens == 1:
            self.step_seconds = averaged(self.step_seconds or seconds, seconds)
            # Unless it is measured again, it drifts down until a guess seems worth a try.
            self.extra_token *= 0.999
            self.reshaping *= 0.999
        elif self.step_seconds:
            extra = (seconds / self.step_seconds - 1 - reshaped * self.reshaping) / (tokens - 1)
            self.extra_token = max(0.01, averaged(self.extra_token, extra))

    def timed_checkpoint(self, seconds: float) -> None:
        if self.step_seconds:
            # Going back to it takes about as long again.
            self.checkpoint += (2 * seconds / self.step_seconds - self.checkpoint) / 4
