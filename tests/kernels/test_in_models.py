from pydoc_data.topics import topics

import numpy as np
import pytest

from samovar import _engine
from support.real_model import smol_135m
from support.talk import distance, prose
from support.tiny_models import ARCHITECTURES, write_tiny_model

pytestmark = pytest.mark.skipif(not _engine.HAS_KERNELS, reason="this CPU has none of our kernels")


def run(path, kernels, text, kv_type="f16"):
    """The logits after a long batch, a short one and one token, and our kernels' share in them."""
    model = _engine.Model([str(path)], [], lambda _: True, kernels=kernels)
    context, tokens = _engine.Context(model, 512, kv_type, threads=2), model.tokenize(text)
    before, logits = _engine.kernel_usage(), []
    for batch in (tokens[:-4], tokens[-4:-1], tokens[-1:]):
        context.evaluate(batch, True, _engine.Interrupt())
        logits += context.logits()
    return logits, *np.subtract(_engine.kernel_usage(), before), model


@pytest.mark.parametrize("kv_type", ["f16", "q8_0"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_uses_our_kernels_and_keeps_its_logits(tmp_path, architecture, kv_type):
    path = write_tiny_model(tmp_path / "m.gguf", architecture, stored_as="Q8_0")
    ours, products, attentions, _ = run(path, True, prose(200), kv_type)
    stock, *unused, _ = run(path, False, prose(200), kv_type)
    assert distance(ours, stock) < 0.06  # mostly ggml's own rounding of inputs to 8 bits
    assert products > 40 and bool(attentions) == (architecture != "mamba")
    assert unused == [0, 0]


@pytest.mark.parametrize(("architecture", "batch"), [("llama", 256), ("gpt-oss", 512)])
def test_experts_get_larger_batches_with_the_same_logits(tmp_path, architecture, batch):
    path = write_tiny_model(tmp_path / "m.gguf", architecture)
    model = _engine.Model([str(path)], [], lambda _: True)
    tokens = model.tokenize(prose(2000))[:batch]

    def logits(step):
        context = _engine.Context(model, 1024, "f16", threads=2)
        assert context.batch == len(tokens) == batch
        for begin in range(0, batch, step):
            context.evaluate(tokens[begin : begin + step], True, _engine.Interrupt())
        return context.logits()

    assert distance(logits(batch), logits(64)) < 1e-3


def test_a_delta_net_updates_its_state_where_it_lies(tmp_path):
    path = write_tiny_model(tmp_path / "m.gguf", "qwen35")

    def logits(kernels):
        model = _engine.Model([str(path)], [], lambda _: True, kernels=kernels)
        context, tokens = _engine.Context(model, 512, "f16", threads=2), model.tokenize(prose(60))
        before, rows = _engine.states_updated_in_place(), []

        def evaluate(*batches):
            for batch in batches:
                context.evaluate(batch, 1, _engine.Interrupt())
                rows.append(context.logits())

        evaluate(tokens[:30])
        checkpoint = context.save_checkpoint()
        evaluate(*([token] for token in tokens[30:36]))
        context.load_checkpoint(checkpoint, 30)
        evaluate(tokens[40:41], tokens[41:44])
        context.truncate(0)
        evaluate(tokens[:1], tokens[1:2])
        return rows, (_engine.states_updated_in_place() - before) / len(rows)

    (ours, layers), (stock, none) = logits(True), logits(False)
    assert max(map(distance, ours, stock)) < 0.005
    assert (layers, none) == (2, 0)  # every other layer


@pytest.mark.parametrize("kind", ["Q4_0", "MXFP4"])
def test_weights_that_ggml_would_repack_stay_in_the_mapped_file(tmp_path, kind):
    path = write_tiny_model(tmp_path / "m.gguf", stored_as=kind)
    ours, products, _, model = run(path, True, prose(100))
    stock, _, _, repacked = run(path, False, prose(100))
    assert model.mapped_bytes == model.weight_bytes and products > 40
    assert repacked.mapped_bytes < repacked.weight_bytes / 4
    assert distance(ours, stock) < 0.04


def test_a_real_model_is_no_further_from_its_unquantized_self_than_with_stock_kernels():
    def logits(quantization, kernels):
        model = _engine.Model([str(smol_135m(quantization))], [], lambda _: True, kernels=kernels)
        context, rows = _engine.Context(model, 512, "f16", threads=2), []
        tokens = model.tokenize(topics["while"])
        for batch in (tokens[:48], tokens[48:64], tokens[64:96]):
            context.evaluate(batch, 16, _engine.Interrupt())
            rows += [context.logits(i) for i in range(-16, 0)]
        return np.array(rows) - np.mean(rows, axis=1, keepdims=True)

    exact = logits("f16", False)
    ours, stock = (np.abs(logits("q8_0", each) - exact).mean() for each in (True, False))
    assert ours < 1.1 * stock  # the two round alike, and differ by chance
    assert np.abs(logits("f16", True) - exact).mean() < 0.05 * stock


@pytest.mark.parametrize("writer", ["AVX2", "AVX512", "stock"])
def test_saved_state_serves_under_any_kernels(tmp_path, monkeypatch, writer):
    path = write_tiny_model(tmp_path / "m.gguf", "qwen35", stored_as="Q8_0")

    def start(kernels):
        monkeypatch.setenv("SAMOVAR_KERNELS", kernels)
        model = _engine.Model([str(path)], [], lambda _: True, kernels=kernels != "stock")
        return _engine.Context(model, 512, "f16", threads=2), model.tokenize(prose(100))

    def last_logits(context):
        context.evaluate(tokens[-1:], True, _engine.Interrupt())
        return context.logits()

    context, tokens = start(writer)
    count = len(tokens) - 1
    context.evaluate(tokens[:count], False, _engine.Interrupt())
    segment, checkpoint = context.save_segment(0, count), context.save_checkpoint()
    uninterrupted = last_logits(context)
    for reader in ("AVX2", "AVX-VNNI", "AVX512", "stock"):
        context, _ = start(reader)
        context.load_segment(segment, count)
        context.load_checkpoint(checkpoint, count)
        assert distance(last_logits(context), uninterrupted) < (1e-6 if reader == writer else 0.06)
