import sys

import pytest

from samovar import _engine
from samovar.errors import ModelError
from samovar.models.library.local_model import examine
from samovar.models.memory.dry_run import dry_run
from samovar.models.memory.fit import Verdict, assess, comfortable_size, need_for, rough_verdict
from samovar.models.memory.growth import CHECKPOINTS_IN_MEMORY
from samovar.models.settings.values import save_values
from samovar.models.spec import ModelSettings
from support.real_model import smol_135m
from support.real_model_memory import peak_of_chat
from support.tiny_models import write_tiny_model

MB = 10**6


@pytest.fixture
def long_model(home):
    return examine(home, write_tiny_model(home.models / "long.gguf", context=131072))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_the_estimate_is_within_a_tenth_of_the_engines_peak(home):
    model = examine(home, smol_135m())
    save_values(home, model, {"threads": "1"})
    estimate = assess(home, model, tokens=1100).need.total
    assert estimate == pytest.approx(peak_of_chat(home, model.path, 1100), rel=0.1)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_a_model_trained_for_128k_tokens_takes_the_memory_of_its_chat(home, long_model):
    whole_context = 131072 * 1024
    assert peak_of_chat(home, long_model.path, 300) < whole_context / 2
    assert assess(home, long_model, free=whole_context).verdict is Verdict.FITS


def test_the_verdict_and_the_advice_follow_free_memory(home, long_model):
    need = assess(home, long_model).need
    ample, tight, short = (assess(home, long_model, free) for free in (999 * MB, need.total, MB))
    assert [each.verdict for each in (ample, tight, short)] == list(Verdict)
    assert ample.longest_chat == 131072
    assert 0 < tight.longest_chat < need.tokens
    assert f"Chats of up to {tight.longest_chat:,} tokens fit" in tight.describe()
    assert "would fit" in short.describe()

    save_values(home, long_model, {"context": str(tight.longest_chat)})
    assert assess(home, long_model, need.total).verdict is Verdict.FITS


def test_a_smaller_kv_type_and_a_sliding_window_need_less(home, long_model):
    full = assess(home, long_model).need.state
    save_values(home, long_model, {"kv_type": "q8_0"})
    assert assess(home, long_model).need.state < 0.6 * full
    windowed = examine(home, write_tiny_model(home.models / "w.gguf", "gemma3", context=131072))
    assert assess(home, windowed).need.state < 0.6 * full


@pytest.mark.parametrize("architecture", ["gemma3", "gpt-oss"])  # experts have larger batches
def test_a_windows_checkpoints_are_counted_at_their_size(home, architecture):
    window = {f"{architecture}.attention.sliding_window": 128}
    path = write_tiny_model(home.models / "w.gguf", architecture, metadata=window)
    context = _engine.Context(_engine.Model([str(path)], [], lambda _: True), 1024, threads=1)
    context.evaluate([1] * 200, 0, _engine.Interrupt())
    rows = dry_run(home, [path], ModelSettings()).allocations
    peak = need_for(examine(home, path).header, rows, 600, 1024).state  # as it grows from 512
    each = (peak - rows[1].state - 512 * context.bytes_per_token) / (CHECKPOINTS_IN_MEMORY + 1)
    assert each == pytest.approx(len(context.save_checkpoint()), rel=0.1)


def test_a_model_that_llama_cpp_refuses_is_named(home):
    path = write_tiny_model(home.models / "m.gguf", metadata={"general.architecture": "new"})
    with pytest.raises(ModelError, match="unknown model architecture: 'new'"):
        assess(home, examine(home, path))


@pytest.mark.parametrize("free", [100 * MB, 1000 * MB, 8000 * MB, 64000 * MB])
def test_the_size_that_is_said_to_fit_does(free):
    size = comfortable_size(free)
    assert rough_verdict(size - 1, free) is Verdict.FITS
    assert rough_verdict(size + MB, free) is not Verdict.FITS
