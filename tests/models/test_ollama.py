import hashlib
import json

import numpy as np
import pytest

from samovar.models.library.listing import list_models
from samovar.models.resolve import resolve
from support.systems import needs_links
from support.talk import Engine
from support.tiny_models import LAYERS, write_tiny_model

ENCODERS = {
    name: np.ones((8, 32), np.float16)
    for name in ("v.blk.0.attn_q.weight", "mm.0.weight", "a.conv.weight")
}


@pytest.fixture
def store(user):
    return user / ".ollama/models"


def add_blob(store, data):
    digest = hashlib.sha256(data).hexdigest()
    (store / "blobs").mkdir(parents=True, exist_ok=True)
    (store / f"blobs/sha256-{digest}").write_bytes(data)
    return f"sha256:{digest}"


def manifest_for(store, model):
    digest = add_blob(store, model.read_bytes())
    return {"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": digest}]}


def tag(store, place, manifest):
    path = store / place
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(manifest))


def install(store, model):
    tag(store, "manifests/registry.ollama.ai/library/some/latest", manifest_for(store, model))


def renamed(named, **changes):
    for old, new in changes.items():
        named = {name.replace(old, new): value for name, value in named.items()}
    return named


def with_encoders(architecture, keys, tensors):
    return architecture, keys, ENCODERS | tensors


def as_gemma3(architecture, keys, tensors):
    gone = ("rms_epsilon", "rope.scaling.type", "rope.scaling.factor")
    keys = {key: value for key, value in keys.items() if not key.endswith(gone)}
    keys["gemma3.rope.global.freq_base"] = keys.pop("gemma3.rope.freq_base")
    for key, extra in (("tokens", "<image_soft_token>"), ("token_type", 3)):
        keys[f"tokenizer.ggml.{key}"] = [*keys[f"tokenizer.ggml.{key}"], extra]
    return with_encoders(architecture, keys, tensors)


def as_qwen35(architecture, keys, tensors):
    keys["qwen35.attention.head_count_kv"] = [0, 1] * (LAYERS // 2)
    keys["qwen35.rope.dimension_sections"] = [11, 11, 10]
    tensors = renamed(tensors, **{"ssm_dt.bias": "ssm_dt"})
    return with_encoders(architecture, keys, tensors | {"mtp.fc.weight": ENCODERS["mm.0.weight"]})


def as_gptoss(_, keys, tensors):
    for key in ("expert_feed_forward_length", "rope.scaling.type"):
        del keys[f"gpt-oss.{key}"]
    keys["tokenizer.ggml.pre"] = "default"
    names = {"attn_output": "attn_out", "sinks.weight": "sinks", "post_attention": "ffn"}
    return "gptoss", renamed(keys, **{"gpt-oss": "gptoss"}), renamed(tensors, **names)


def as_mistral3(_, keys, tensors):
    return "mistral3", renamed(keys, **{"llama.": "mistral3."}), tensors


def as_ollamas_mistral3(*model):
    architecture, keys, tensors = as_mistral3(*model)
    keys = renamed(keys, **{"attention.temperature_scale": "rope.scaling_beta", "yarn_": ""})
    return architecture, keys | {"tokenizer.ggml.pre": "default"}, tensors


MISTRAL3 = {
    "tokenizer.ggml.pre": "tekken",
    "llama.attention.temperature_scale": 0.5,
    "llama.rope.scaling.type": "yarn",
    "llama.rope.scaling.factor": 16.0,
    "llama.rope.scaling.original_context_length": 16,
    "llama.rope.scaling.yarn_beta_slow": 0.1,
}
GEMMA3 = {
    "gemma3.context_length": 131_072,
    "gemma3.attention.layer_norm_rms_epsilon": 1e-6,
    "gemma3.rope.freq_base": 5e5,
    "gemma3.rope.scaling.type": "linear",
    "gemma3.rope.scaling.factor": 8.0,
}
GPT_OSS = {
    "tokenizer.ggml.pre": "gpt-4o",
    "gpt-oss.rope.scaling.type": "yarn",
    "gpt-oss.rope.scaling.factor": 32.0,
    "gpt-oss.rope.scaling.original_context_length": 128,
}


@pytest.mark.parametrize(
    ("architecture", "metadata", "layout"),
    [
        ("llama", {}, with_encoders),
        ("gemma3", GEMMA3, as_gemma3),
        ("qwen35", {}, as_qwen35),
        ("gpt-oss", GPT_OSS, as_gptoss),
        ("llama", MISTRAL3, as_ollamas_mistral3),
    ],
)
def test_ollamas_layout_gives_the_logits_of_the_ordinary_file(
    home, store, tmp_path, architecture, metadata, layout
):
    def logits(name):
        spec = resolve(home, name, ["threads=1", "device=cpu"])
        engine = Engine(tmp_path / f"state-{spec.name[:4]}", spec)
        engine.chat().send("It's 12345 o'clock, isn't it?", tokens=1, settle=False)
        return engine.loaded.live.context.logits()

    ordinary = {"rearrange": as_mistral3} if metadata is MISTRAL3 else {}
    plain = write_tiny_model(tmp_path / "plain.gguf", architecture, metadata=metadata, **ordinary)
    blob = write_tiny_model(tmp_path / "b.gguf", architecture, metadata=metadata, rearrange=layout)
    install(store, blob)
    assert logits("some") == logits(str(plain))


def called(name):
    return lambda old, keys, tensors: (name, renamed(keys, **{f"{old}.": f"{name}."}), tensors)


def with_a_strange_tensor(architecture, keys, tensors):
    return architecture, keys, tensors | ENCODERS | {"blk.0.odd.weight": ENCODERS["mm.0.weight"]}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rearrange": called("mllama")}, "only Ollama reads"),
        ({"rearrange": with_a_strange_tensor}, "only Ollama reads"),
        ({"architecture": "qwen35", "rearrange": as_qwen35, "template": None}, "only Ollama reads"),
        ({"rearrange": called("next-years")}, "unknown model architecture"),
    ],
)
def test_what_only_ollama_loads_is_listed_as_not_usable(samovar, store, tmp_path, options, words):
    install(store, write_tiny_model(tmp_path / "blob.gguf", **options))
    [row] = json.loads(samovar("models", "--json")[1])
    assert row["fit"] is None and words in row["problem"]
    assert samovar("models")[1].startswith("Not usable:")
    status, _, errors = samovar("ask", "--model", "some", "Hello")
    assert status == 1 and words in errors


@needs_links
def test_the_second_manifest_folder_wins_and_its_lists_are_followed(home, store, tmp_path):
    old, new = (write_tiny_model(tmp_path / f"{seed}.gguf", seed=seed) for seed in (1, 2))
    theirs, ours = manifest_for(store, old), manifest_for(store, new)

    def child(runner, manifest):
        digest = (
            add_blob(store, json.dumps(manifest).encode()) if manifest else "sha256:" + "0" * 64
        )
        return {"runner": runner, "digest": digest}

    library = "manifests-v2/ollama.com/library"
    tag(store, "manifests/registry.ollama.ai/library/both/1b", theirs)
    lists = {
        "both/1b": [child("mlx", {"layers": []}), child("ggml", theirs), child("llamacpp", ours)],
        "half/1b": [child("llamacpp", None), child("ggml", theirs)],
        "apple/1b": [child("mlx", {"layers": []})],
        "junk/1b": [7],
    }
    for name, children in lists.items():
        tag(store, f"{library}/{name}", {"manifests": children})
    tag(store, f"manifests/registry.ollama.ai/library/llamacpp/{'a' * 64}", ours)
    tag(store, "manifests-v2/host%3A5000/me/mine/latest", ours)
    link = store / "manifests-v2/ollama.com/ada/linked/latest"
    link.parent.mkdir(parents=True)
    link.symlink_to("../../../../blobs/" + child("", ours)["digest"].replace(":", "-"))

    found = {each.name: each.path.read_bytes() == new.read_bytes() for each in list_models(home)}
    assert found == {
        "both:1b": True,
        "half:1b": False,
        "host:5000/me/mine:latest": True,
        "ada/linked:latest": True,
    }
