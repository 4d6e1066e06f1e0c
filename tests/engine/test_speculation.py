"""Guessing ahead never changes a reply or its state, whichever source guesses."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from samovar import _engine
from samovar.conversation.replies import Finish
from samovar.inference import replying
from samovar.inference.events import ReplyGrew
from samovar.inference.protocol import Cancel, ModelNotice
from samovar.inference.speculation import controller, speculator
from samovar.models.resolve import resolve
from samovar.models.spec import ModelSettings
from support.real_model import smol_135m
from support.talk import Engine, distance, prose, recomputed, spec_of
from support.tiny_models import ARCHITECTURES, only_writing, write_tiny_model

FEW_LETTERS = only_writing("abcdefg")  # so that replies repeat themselves, but not for long


@pytest.fixture
def eager(monkeypatch):
    """Takes the clock out of the controller: guesses always seem nearly free."""

    def timed_batch(self, tokens, seconds):
        self.step_seconds, self.extra_token, self.reshaping = 1e3, 0.002, 0.025

    monkeypatch.setattr(controller.Controller, "timed_batch", timed_batch)
    monkeypatch.setattr(speculator, "averaged", lambda *_: 0.002)


@pytest.fixture
def no_lookup(monkeypatch):
    monkeypatch.setattr(speculator.Lookup, "guesses", lambda *_: [])


@pytest.fixture
def pair(tmp_path, eager):
    """Engines on one model, with speculation and without, each with its own state folder."""

    def make(architecture="llama", draft=None, settings=None, **model):
        # With seed 0, two of gemma3's logits come within 1e-5 of each other, and swap places.
        model = {"metadata": FEW_LETTERS, "seed": 1, **model}
        path = write_tiny_model(tmp_path / "model.gguf", architecture, **model)
        spec = spec_of(path, **settings or {})
        if draft:
            options = {**model, "quiet": 0.8 * model.get("quiet", 1), "metadata": None}
            near = write_tiny_model(tmp_path / "draft.gguf", draft, **options)
            spec = replace(spec, draft=spec_of(near))
        plain = replace(spec, settings=replace(spec.settings, speculation=False))
        engines = Engine(tmp_path / "state", spec), Engine(tmp_path / "plain", plain)
        if draft:
            engines[0].loaded.draft.cost = 0.002
        return engines

    return make


def same_replies(engines, questions, tolerance=0.004, **options):
    """Gives the speculating side's chat, and the sum of its guesses and of those accepted."""
    fast, plain = (engine.chat() for engine in engines)
    drafted = accepted = 0
    for seed, question in enumerate(questions):
        stats = fast.send(question, seed=seed, settle=False, **options)
        live = fast.engine.loaded.live
        held = list(live.tokens)
        assert plain.send(question, seed=seed, settle=False, **options).drafted_tokens == 0
        assert fast.messages[-1].sampled == plain.messages[-1].sampled
        assert fast.messages[-1].text == plain.messages[-1].text
        assert held == plain.engine.loaded.live.tokens[: len(held)]
        drafted, accepted = drafted + stats.drafted_tokens, accepted + stats.accepted_tokens
        fast.prepare(), plain.prepare()
    fast.engine.restart()
    assert fast.check("And?", tolerance).evaluated_tokens <= fast.new_tokens("And?")
    return fast, drafted, accepted


@pytest.mark.parametrize("temperature", [0.0, 1.0])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_lookup_changes_nothing(pair, architecture, temperature):
    penalty = {"repeat_penalty": 1.3}  # it would show a rejected token in the sampler's history
    questions = [prose(60), "Again."]
    # With seed 1, two of Mamba's logits come within AVX2's rounding of each other.
    engines = pair(architecture, seed=2 if architecture == "mamba" else 1)
    _, drafted, accepted = same_replies(
        engines, questions, tokens=90, temperature=temperature, sampler=penalty
    )
    assert 0 < accepted < drafted


def test_a_window_that_wraps_round_and_a_context_that_grows_change_nothing(pair):
    _, drafted, accepted = same_replies(pair("gemma3"), [prose(300)], tokens=500)
    assert 0 < accepted < drafted


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "qwen35"])
def test_a_draft_model_changes_nothing(pair, no_lookup, architecture):
    engines = pair(architecture, architecture, metadata=only_writing(), quiet=0.5)
    _, drafted, accepted = same_replies(engines, [prose(60), "Again."], tokens=60, temperature=0)
    assert 0 < accepted < drafted


def test_a_models_own_head_changes_nothing(pair, no_lookup):
    engines = pair("qwen35", head=True, quiet=0.1, metadata=None)
    engines[0].loaded.speculator._guessers[0].cost = 0.002
    assert engines[0].loaded.live.context.has_head and not engines[1].loaded.live.context.has_head
    _, drafted, accepted = same_replies(engines, [prose(300), "Again."], tokens=60, temperature=0)
    assert 30 < accepted < drafted  # of 120 tokens


def test_a_heads_cache_is_saved_with_the_chat_and_is_optional(start):
    def guess_after(engine):
        chat.engine = engine
        stats = chat.check()
        context = engine.loaded.live.context
        chat.messages.pop()
        chat.reply(tokens=1, settle=False)
        return stats, context.guess(context.length, 97, False)

    engine = start("qwen35", head=True)
    chat = engine.chat()
    chat.send(prose(700), tokens=1)
    _, uninterrupted = guess_after(engine)
    engine.restart()
    stats, resumed = guess_after(engine)
    assert stats.reused_tokens > 700 and resumed.token == uninterrupted.token
    assert resumed.probability == pytest.approx(uninterrupted.probability, rel=0.003)

    off = replace(engine.spec, settings=replace(engine.spec.settings, speculation=False))
    stats, none = guess_after(Engine(engine.folder, off))
    assert stats.reused_tokens > 700 and none is None

    # State that was saved without the head leaves it less to go by.
    chat.engine = Engine(engine.folder.with_name("headless"), off)
    chat.check()
    stats, blind = guess_after(Engine(chat.engine.folder, engine.spec))
    assert stats.reused_tokens > 700
    assert blind.probability != pytest.approx(uninterrupted.probability, rel=0.003)


def test_sampled_replies_have_the_plain_distribution(pair):
    """Other seeds on each side, so that it does not rest on their drawing the same numbers."""
    counts, accepted, runs = [], 0, 250
    for side, engine in enumerate(pair(metadata=only_writing("abc"))):
        chat = engine.chat(owner=None)
        chat.add("aaabbbcccabcacbbacbcacabcba")
        counts.append(Counter())
        for seed in range(side * runs, (side + 1) * runs):
            accepted += chat.reply(7, seed, settle=False, temperature=1.5).accepted_tokens
            counts[-1][chat.messages.pop().text[4:6]] += 1
    cells = counts[0] | counts[1]
    chi_square = sum(
        (counts[0][c] - counts[1][c]) ** 2 / (counts[0][c] + counts[1][c]) for c in cells
    )
    assert accepted > runs and len(cells) >= 6
    assert chi_square < 26.1  # p = 0.001, for at most 8 degrees of freedom


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "lfm2"])
def test_limits_and_stop_strings_hold_inside_a_run_of_guesses(pair, architecture):
    engines = pair(architecture, metadata=only_writing("a"))
    for tokens in (5, 17, 30):
        chat, _, accepted = same_replies(engines, ["a" * 40], tokens=tokens)
        assert chat.messages[1].text == "a" * tokens and accepted
    chat, drafted, accepted = same_replies(
        engines, ["a" * 40], tokens=99, sampler={"stop": ("a" * 9,)}
    )
    assert chat.replies[0].stats.generated_tokens == 9 and 0 < accepted < drafted


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "lfm2"])
def test_stop_holds_inside_a_run_of_guesses(pair, monkeypatch, architecture):
    monkeypatch.setattr(replying, "REPORT_SECONDS", 0)
    chat = pair(architecture, metadata=only_writing("a"))[0].chat()

    def stop(control, event):
        if isinstance(event, ReplyGrew) and event.tokens == 7:
            control.cancel(Cancel())

    stats = chat.send("a" * 40, tokens=99, on_event=stop)
    assert (chat.messages[-1].text, chat.replies[-1].finish) == ("a" * 7, Finish.STOPPED)
    assert stats.accepted_tokens < stats.drafted_tokens
    chat.engine.restart()
    assert chat.check("And?").evaluated_tokens == chat.new_tokens("And?")


def test_guesses_stay_within_the_context_limit(pair):
    engines = pair(settings={"context": 256}, metadata=only_writing("a"))
    stats = engines[0].chat().send("a" * 40, tokens=None)
    assert stats.accepted_tokens > 100 and engines[0].loaded.live.context.capacity == 256


def test_the_draft_has_its_own_settings_and_state_and_catches_up_when_idle(pair, no_lookup):
    settings = {"kv_type": "q8_0", "overrides": (("llama.rope.freq_base", 500.0),)}
    engine, _ = pair(draft="llama", settings=settings)
    chat = engine.chat()
    draft = engine.loaded.draft
    chat.send(prose(900), tokens=1, settle=False)
    assert draft.live.tokens == []  # the first token did not wait for it
    chat.prepare()
    settled = list(engine.loaded.live.tokens)
    assert draft.live.tokens == settled and draft.live.context.capacity < 2048

    engine.restart()
    draft, before = engine.loaded.draft, _engine.kernel_usage()
    draft.begin_reply()
    assert draft.behind([*settled, 97]) == 0 and _engine.kernel_usage() == before
    next(draft.guesses([*settled, 97]))
    alone = Engine(engine.folder, replace(engine.spec.draft, settings=ModelSettings())).loaded
    assert distance(draft.live.context.logits(), recomputed(alone, [*settled, 97])) < 0.004


def test_a_draft_that_does_not_load_or_fit_is_named_and_left_out(start, home, tmp_path):
    engine = start()
    other = write_tiny_model(tmp_path / "other.gguf", sentencepiece=True)
    unfit = resolve(home, engine.spec.path, [f"draft={other}", "threads=1", "device=cpu"])
    gone = replace(engine.spec, draft=spec_of(tmp_path / "gone.gguf"))
    for spec, cause in ((unfit, "vocabulary"), (gone, "gone.gguf")):
        engine.spec = spec
        assert engine.chat().send("Hello", tokens=3, settle=False).generated_tokens
        (remark,) = engine.heard(ModelNotice)
        assert "draft model is not used" in remark.text and cause in remark.text


def test_a_real_model_edits_code_the_same_with_the_real_controller(tmp_path):
    code = "def mean(values):\n    total = 0\n    for value in values:\n        total += value\n"
    question = f"```python\n{code}    return total / len(values)\n```\nRepeat this code exactly."
    replies = []
    for speculation in (True, False):
        spec = spec_of(smol_135m(), threads=2, speculation=speculation)
        chat = Engine(tmp_path / str(speculation), spec).chat()
        replies.append((chat.send(question, tokens=40, temperature=0), chat.messages[-1].text))
    assert replies[0][1] == replies[1][1] and "total += value" in replies[0][1]
    assert np.greater([stats.accepted_tokens for stats, _ in replies], 0).tolist() == [True, False]
