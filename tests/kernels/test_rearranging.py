"""Weights that were rearranged in idle time, and logits that were screened, change no reply."""

import sys
import time
from pydoc_data.topics import topics

import numpy as np
import psutil
import pytest

from samovar import _engine
from samovar.chats.records import ChatSetup
from support.driver import Driver, engines
from support.real_model import smol_135m
from support.talk import Engine, prose, spec_of
from support.tiny_models import ARCHITECTURES, write_endless_model, write_tiny_model

NEVER = _engine.Interrupt()
ROOM = 1 << 30


@pytest.fixture(autouse=True)
def avx2(monkeypatch):
    monkeypatch.setenv("SAMOVAR_KERNELS", "AVX2")
    if _engine.chosen_kernels() != "AVX2":
        pytest.skip("only the kernels for AVX2 rearrange weights")


def start(path, threads=2, rearranged=True, **options):
    model = _engine.Model([str(path)], [], lambda _: True, **options)
    context = _engine.Context(model, 512, threads=threads)
    while rearranged and context.rearrange_some(ROOM):
        pass
    return model, context


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_logits_stay_the_same_while_weights_are_rearranged(tmp_path, architecture):
    path = write_tiny_model(tmp_path / "m.gguf", architecture, stored_as="Q5_0")
    (model, plain), (_, context) = (start(path, rearranged=False) for _ in range(2))
    tokens, reads = model.tokenize(prose(400)), []
    for size in [1, 1, 1, 1, 3, 40] * 3:
        batch, tokens = tokens[:size], tokens[size:]
        plain.evaluate(batch, 1, NEVER)
        before = _engine.rearranged_reads()
        context.evaluate(batch, 1, NEVER)
        reads.append(_engine.rearranged_reads() - before)
        assert context.logits() == plain.logits()
        for _ in range(3):
            context.rearrange_some(ROOM)
        if size == 3:
            context.resize(context.capacity + 256)
            plain.resize(context.capacity)
    assert context.rearranged_bytes == context.rearrangeable_bytes > 0
    assert reads[0] == 0 < reads[2] < reads[3] < reads[-1]


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"temperature": 0.0},
        {"temperature": 5.0, "top_k": 8, "top_p": 1.0, "min_p": 0.0},
        {"temperature": 0.0, "repeat_penalty": 1.5},
        {"temperature": 0.0, "top_k": 1, "presence_penalty": 100.0},
    ],
)
def test_a_real_model_draws_the_same_tokens_from_screened_logits(choices):
    model, context = start(smol_135m())

    def write(screened):
        context.truncate(0)
        context.evaluate(prompt := model.tokenize(topics["while"])[:24], 1, NEVER)
        sampler = _engine.Sampler(model, prompt, seed=2, **choices)
        before, leaders = _engine.logits_left_rough(), []
        for _ in range(32):
            token = sampler.sample(context)
            context.evaluate([token], 1, NEVER, screened and sampler.best)
            logits = np.array(context.logits())
            best = np.argsort(logits, kind="stable")[-sampler.best :]
            leaders.append((token, best.tolist(), logits[best].tolist()))
        return leaders, (_engine.logits_left_rough() - before) / 32 / model.vocabulary_size

    (screened, share), (plain, none) = write(True), write(False)
    assert screened == plain
    assert share > 0.4 and none == 0


@pytest.mark.parametrize(
    "choices", [{"top_k": 0}, {"top_k": 500}, {"presence_penalty": -1.0}, {"repeat_penalty": 0.5}]
)
def test_a_sampler_that_may_reach_any_token_asks_for_all(tmp_path, choices):
    model, _ = start(write_tiny_model(tmp_path / "m.gguf"))
    assert _engine.Sampler(model, []).best == 40
    assert _engine.Sampler(model, [], **choices).best == 0


def with_a_bias(architecture, keys, tensors):
    rows = len(tensors["output.weight"])
    keys = {key.replace("llama.", "qwen2."): value for key, value in keys.items()}
    return "qwen2", keys, tensors | {"output.bias": np.linspace(0, 99, rows, dtype=np.float32)}


@pytest.mark.parametrize(
    ("options", "is_screened"),
    [
        ({"architecture": "gemma3", "metadata": {"gemma3.final_logit_softcapping": 3.0}}, True),
        ({"rearrange": with_a_bias}, False),
    ],
)
def test_logits_are_screened_only_if_what_follows_keeps_their_order(tmp_path, options, is_screened):
    _, context = start(write_tiny_model(tmp_path / "m.gguf", stored_as="Q8_0", **options))

    def logits(best):
        context.truncate(0)
        context.evaluate([65], 1, NEVER, best)
        return context.logits()

    screened, plain = logits(1), logits(0)
    assert (screened != plain) == is_screened
    assert (max(screened), np.argmax(screened)) == (max(plain), np.argmax(plain))


def test_many_threads_rearrange_only_the_output_and_stock_kernels_nothing():
    few, many = (start(smol_135m(), threads, False)[1] for threads in (4, 5))
    assert many.rearrangeable_bytes == pytest.approx(49_152 * 576 * 34 / 32, rel=0.001)
    assert few.rearrangeable_bytes == pytest.approx(smol_135m().stat().st_size, rel=0.02)
    assert not start(smol_135m(), kernels=False)[1].rearrangeable_bytes


def test_only_as_much_is_rearranged_as_memory_can_spare(tmp_path, monkeypatch):
    loaded, memory = Engine(tmp_path, spec_of(smol_135m())).loaded, psutil.virtual_memory()
    size, context = loaded.model.weight_bytes, loaded.live.context
    for available, share in ((1.2, 0), (2, 0.5), (9, 0.5)):
        now = memory._replace(available=available * size)
        monkeypatch.setattr(psutil, "virtual_memory", lambda now=now: now)
        loaded.use_idle_time(is_idle=lambda: True)
        assert context.rearranged_bytes / size == pytest.approx(share, abs=0.01)
    context.evaluate(loaded.model.tokenize("The capital of France is a city called"), 1, NEVER)
    assert "Paris" in loaded.model.spell([context.likeliest().token])[0]


def test_a_reply_screens_its_logits_and_is_the_same(tmp_path):
    engine = Engine(tmp_path, spec_of(smol_135m()))

    def reply(owner):
        talk, before = engine.chat(owner), _engine.logits_left_rough()
        talk.send("What is the capital of France?", temperature=0.0, tokens=7)
        return talk.messages[-1].text, _engine.logits_left_rough() > before

    text, is_screened = reply("first")
    engine.loaded.use_idle_time(is_idle=lambda: False)
    assert not is_screened and not engine.loaded.live.context.rearranged_bytes
    engine.loaded.use_idle_time(is_idle=lambda: True)
    assert reply("second") == (text, True)


def test_a_long_reply_does_not_wait_for_idle_time(tmp_path):
    path = write_endless_model(tmp_path / "m.gguf", stored_as="Q5_0")

    def reply(tokens):
        engine = Engine(tmp_path / f"{tokens}", spec_of(path, speculation=False))
        (talk := engine.chat()).send("Hello", tokens=tokens)
        return talk.messages[-1].text, engine.loaded.live.context.rearranged_bytes

    (short, none), (long, some) = reply(200), reply(400)
    assert long.startswith(short) and none == 0 < some


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the kinds of resident memory")
def test_an_idle_engine_swaps_the_file_for_copies(home):
    size, setup = smol_135m().stat().st_size, ChatSetup(str(smol_135m()))
    with Driver(home) as driver:
        driver.send(setup, prose(500), tokens=2)
        (engine,) = engines()
        before, deadline = engine.memory_info(), time.monotonic() + 60
        while engine.cpu_percent(interval=0.6) or engine.memory_info().shared > size / 2:
            assert time.monotonic() < deadline
        story = driver.send(setup, "What is the capital of France?", tokens=12, temperature=0.0)
        after = engine.memory_info()
    assert "Paris" in story.branch[-1].text
    assert after.shared < size / 2 and after.rss < before.rss + size / 10
