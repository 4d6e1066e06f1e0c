"""The controller's choices, in a world where the test sets what everything costs."""

import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from samovar.inference.speculation import speculator
from samovar.inference.speculation.controller import Controller
from samovar.inference.speculation.guessers import Guesser
from samovar.inference.speculation.lookup import Lookup


class World(Guesser):
    """A reply that is known beforehand, a clock, and a draft model that is right so often."""

    def __init__(self, monkeypatch, text, extra_token, draft=None, reshaping=0.0):
        self.true_cost, self.accuracy = draft or (0, 0)
        super().__init__(self.true_cost / 2)  # it starts out too hopeful
        self.text, self.extra_token, self.now, self.read = text, extra_token, 0.0, 0
        self.reshaping, self.last_count = reshaping, 0
        self.chance = random.Random(0)
        monkeypatch.setattr(speculator, "time", SimpleNamespace(perf_counter=lambda: self.now))
        self.speculator = speculator.Speculator(Controller(0.35, False), [self] * bool(draft), 9999)

    def behind(self, tokens):
        return len(tokens) - 1 - self.read

    def guesses(self, tokens):
        self.now += self.behind(tokens) * self.true_cost * self.extra_token
        self.read = len(tokens)
        for token in self.text[len(tokens) :]:
            self.now += self.true_cost
            is_right = self.chance.random() < self.accuracy
            yield SimpleNamespace(token=token if is_right else 0, probability=0.9)

    def speed(self, begin, end):
        """Against one token for each step."""
        started, at = self.now, begin
        self.read = begin  # it has read the prompt in idle time
        self.speculator.begin_reply(self.text[:begin], greedy=True)
        while at < end:
            self.speculator.learn(self.text[at])
            at += 1
            guesses = self.speculator.choose(self.text[:at], min(15, end - at), 0)
            seconds = (1 + self.extra_token * len(guesses)) * self.chance.uniform(0.9, 1.1)
            seconds += self.reshaping * (len(guesses) != self.last_count)
            self.last_count = len(guesses)
            self.now += seconds
            self.speculator.controller.timed_batch(1 + len(guesses), seconds)
            while guesses and guesses.pop(0) == self.text[at]:
                self.speculator.learn(self.text[at])
                at += 1
        return (at - begin) / (self.now - started)


def noise(count, kinds):
    return random.Random(kinds).choices(range(1, kinds + 1), k=count)


@pytest.mark.parametrize("extra_token", [0.05, 0.35, 1.0])
@pytest.mark.parametrize("draft", [None, (0.1, 0.05), (0.4, 0.6), (1.0, 0.9)])
@pytest.mark.parametrize("kinds", [6, 500])
def test_guesses_that_do_not_pay_cost_next_to_nothing(monkeypatch, kinds, draft, extra_token):
    assert World(monkeypatch, noise(1600, kinds), extra_token, draft).speed(600, 1600) > 0.97


@pytest.mark.parametrize("reshaping", [0.1, 0.3])
@pytest.mark.parametrize("kinds", [4, 6, 10])
def test_the_cost_of_a_new_batch_size_is_learned(monkeypatch, kinds, reshaping):
    world = World(monkeypatch, noise(2600, kinds), 0.08, reshaping=reshaping)
    assert world.speed(600, 2600) > 0.99


@pytest.mark.parametrize(("extra_token", "gain"), [(0.05, 6), (0.35, 2.2)])
def test_lookup_takes_over_when_the_reply_begins_to_copy(monkeypatch, extra_token, gain):
    text = noise(1000, 500)
    world = World(monkeypatch, text + text[:400], extra_token, (0.4, 0.6))
    world.speed(600, 1000)
    assert world.speed(1000, 1400) > gain


def test_a_draft_that_was_given_up_is_probed_and_taken_up_again(monkeypatch):
    world = World(monkeypatch, noise(3000, 5000), 0.05, (0.1, 0.0))
    assert world.speed(100, 600) > 0.95
    world.accuracy = 0.9
    speeds = [world.speed(begin, begin + 300) for begin in range(600, 3000, 300)]
    assert speeds[-1] > 2.5


@given(
    st.lists(st.integers(0, 3), max_size=30), st.lists(st.integers(0, 3), min_size=1, max_size=30)
)
def test_lookup_goes_on_from_a_longest_match(prompt, reply):
    lookup, tokens = Lookup(prompt), list(prompt)
    for token in reply:
        lookup.append(token)
        tokens.append(token)
        matches = [
            (length, tokens[end])
            for end in range(1, len(tokens))
            for length in range(1, min(end, 32) + 1)
            if tokens[end - length : end] == tokens[-length:]
        ]
        best = {following for length, following in matches if length == max(matches)[0]}
        guessed = {guess for guess, _ in lookup.guesses(1)}
        assert guessed <= best and bool(guessed) == bool(best)
