"""The quick ways to draw a token give the one that llama.cpp draws from all the logits."""

import numpy as np
import pytest

from samovar import _engine
from support.real_model import smol_135m
from support.tiny_models import write_tiny_model

WHOLE = {"top_k": 0, "top_p": 1.0, "min_p": 0.0}
CHOICES = [
    {},
    {"temperature": 0.0},
    {"temperature": 5.0, "top_k": 3, "top_p": 1.0, "min_p": 0.0},
    {"temperature": 5.0, "top_k": 20, "presence_penalty": 2.0, "frequency_penalty": 0.5},
    {"temperature": 2.0, "top_k": 2, "repeat_penalty": 3.0},
]


def evaluated(path):
    model = _engine.Model([str(path)], [], lambda _: True)
    context = _engine.Context(model, 256, threads=1)
    tokens = model.tokenize("The kettle sang, and she poured")[:8]
    context.evaluate(tokens, len(tokens), _engine.Interrupt())
    return model, context, tokens


def with_few_distinct_rows(architecture, keys, tensors):
    for name in {"output.weight", "token_embd.weight"} & tensors.keys():
        tensors[name] = np.resize(tensors[name][:29], tensors[name].shape)
    return architecture, keys, tensors


@pytest.fixture(scope="module", params=["real", "ties", "suppressing"])
def logits(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.gguf"
    if request.param == "real":
        return evaluated(smol_135m())
    if request.param == "ties":
        made = evaluated(write_tiny_model(path, rearrange=with_few_distinct_rows))
        assert len(set(made[1].logits())) == 29
        return made
    best = np.argsort(evaluated(write_tiny_model(path))[1].logits())[-10:].tolist()
    metadata = {"tokenizer.ggml.suppress_tokens": best}
    model, context, tokens = evaluated(write_tiny_model(path.with_stem("n"), metadata=metadata))
    assert _engine.Sampler(model, [], temperature=0).sample(context) not in best
    return model, context, tokens


def draws(logits, plainly, **choices):
    model, context, tokens = logits
    sampler = _engine.Sampler(model, tokens, seed=1, **choices)
    drawn = [sampler.sample(context, i % len(tokens), plainly=plainly) for i in range(200)]
    return drawn, sampler.candidates


@pytest.mark.parametrize("choices", CHOICES)
def test_the_same_tokens_are_drawn_from_fewer(logits, choices):
    (short, few), (plain, every) = (draws(logits, each, **choices) for each in (False, True))
    assert short == plain and few < min(every, 1000)


@pytest.mark.parametrize(
    "choices",
    [{"top_k": 0}, {"top_k": 200}, {"repeat_penalty": 0.5}, {**WHOLE, "repeat_penalty": 2}],
)
def test_settings_that_can_reach_any_token_get_them_all(logits, choices):
    assert draws(logits, False, **choices) == draws(logits, True, **choices)


@pytest.mark.skipif(not _engine.HAS_KERNELS, reason="this CPU has none of our kernels")
@pytest.mark.parametrize("temperature", [0.01, 0.7, 1.0, 1.5])
@pytest.mark.parametrize("logits", ["real", "ties"], indirect=True)
def test_a_draw_from_the_whole_vocabulary_is_the_same(logits, temperature):
    choices = {**WHOLE, "temperature": temperature, "presence_penalty": 0.5}
    (quick, none), (plain, every) = (draws(logits, each, **choices) for each in (False, True))
    assert quick == plain and none == 0 < every


@pytest.mark.parametrize("logits", ["suppressing"], indirect=True)
def test_suppressed_tokens_stay_out_of_a_draw_from_the_whole_vocabulary(logits):
    assert draws(logits, False, **WHOLE) == draws(logits, True, **WHOLE)
