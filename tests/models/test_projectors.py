"""A model gets its own projector, and never another's."""

import json

import pytest

from models.projectors import write_projector
from samovar.errors import ModelError
from samovar.models.library.seeing import sees
from samovar.models.memory.fit import Verdict, assess
from samovar.models.resolve import Resolver, locate, resolve
from samovar.models.settings.values import save_values
from support.tiny_models import WIDTH, write_tiny_model

HUB = "hub/models--ggml-org--Owl-4B-GGUF/snapshots"
FLAT = "llama.cpp/ggml-org_"


@pytest.mark.parametrize(
    ("model", "own", "others"),
    [
        ("Owl-4B-GGUF/Owl-4B-Q4_K_M", "Owl-4B-GGUF/mmproj-F16", ["Owl-4B-GGUF/mmproj-F32"]),
        ("jan/Owl-4B/model", "jan/Owl-4B/mmproj", ["jan/Cat-4B/mmproj"]),
        (f"{HUB}/a/Owl-4B-Q8_0", f"{HUB}/b/mmproj-model-f16", []),
        ("Owl-GGUF/UD-Q8_K_XL/Owl-UD-Q8_K_XL", "Owl-GGUF/mmproj-F16", []),
        ("Tuned-4B-GGUF/Tuned-4B.i1-Q4_0", "Tuned-4B-GGUF/mmproj-Owl-4B-f16", []),
        ("llava/ggml-model-q4_k", "llava/mmproj-model-f16", []),
        (f"{FLAT}Owl-4B-GGUF_Owl-4B-Q8_0", f"{FLAT}Owl-4B-GGUF_mmproj-model-f16",
         [f"{FLAT}Cat-4B-GGUF_mmproj-model-f16"]),
        ("all/owl3_4b-Q4_0", "all/Owl-3-4B.mmproj-Q8_0", ["all/mmproj-Owl-3.5-4B-f16"]),
        ("all/Owl-4B-Tuned", "all/mmproj-Owl-4B-Tuned", ["all/mmproj-Owl-4B"]),
        ("all/Owl-4B", "all/mmproj-F16", []),
        ("all/Owl-4B", None, ["all/mmproj-Cat-4B-f16"]),
        ("all/Owl-4B-Instruct", None, ["all/mmproj-Owl-4B-Thinking-f16"]),
        ("all/Owl-4B", None, ["all/mmproj-F16", "all/Cat-4B"]),
        ("all/Owl/Owl-4B", None, ["all/mmproj-F16"]),
    ],
)  # fmt: skip
def test_pairing_by_names(home, tmp_path, model, own, others):
    paths = {name: tmp_path / f"{name}.gguf" for name in filter(None, (model, own, *others))}
    for name, path in paths.items():
        (write_projector if "mmproj" in name else write_tiny_model)(path)
    assert resolve(home, str(paths[model])).projector == (own and str(paths[own]))
    assert sees(home, str(paths[model])) == bool(own)


def test_a_header_says_whose_a_nameless_projector_is(home):
    owl, cat = (write_tiny_model(home.models / f"{name}-4B.gguf") for name in ("Owl", "Cat"))
    write_projector(home.models / "mmproj-F16.gguf", name="Cat 4B")
    assert sees(home, str(cat)) and not sees(home, str(owl))
    cat.unlink()
    assert not sees(home, str(owl))


@pytest.mark.parametrize(
    ("options", "words"),
    [({"width": 2 * WIDTH}, "is for another model than Owl"), ({"sees": False}, "only for sound")],
)
def test_a_projector_that_does_not_fit_is_neither_paired_nor_taken(home, options, words):
    path = str(write_tiny_model(home.models / "Owl.gguf"))
    projector = write_projector(home.models / "mmproj-Owl.gguf", **options)
    assert not sees(home, path)
    with pytest.raises(ModelError, match=f"mmproj-Owl.gguf .*{words}"):
        resolve(home, path, [f"projector={projector}"])
    with pytest.raises(ModelError, match=words):
        save_values(home, locate(home, path), {"projector": str(projector)})


def test_another_familys_projector_of_the_same_width_is_not_paired(home):
    path = str(write_tiny_model(home.models / "Owl.gguf"))
    write_projector(home.models / "mmproj-F16.gguf", kind="gemma3")
    assert not sees(home, path)
    assert sees(home, str(write_tiny_model(home.models / "Gem.gguf", "gemma3")))


def test_an_old_projectors_width_is_that_of_its_last_layer(home):
    path = str(write_tiny_model(home.models / "Owl.gguf"))
    old = {"kind": "mlp", "keys": {"clip.has_text_encoder": False}}
    write_projector(home.models / "mmproj.gguf", 768, sizes={"mm.2.bias": WIDTH}, **old)
    assert sees(home, path)
    write_projector(home.models / "mmproj.gguf", WIDTH, sizes={"mm.2.bias": 768}, **old)
    assert not sees(home, path)


def test_the_setting_names_a_projector_or_none(home, samovar, tmp_path, monkeypatch):
    path = str(write_tiny_model(home.models / "Owl.gguf"))
    own = write_projector(home.models / "mmproj-Owl.gguf")
    other = write_projector(tmp_path / "eyes.bin")
    monkeypatch.chdir(tmp_path)
    assert resolve(home, path, ["projector=off"]).projector is None
    for wrong, words in ((path, "is not an mmproj file"), ("gone.gguf", "gone.gguf is missing")):
        with pytest.raises(ModelError, match=words):
            resolve(home, path, [f"projector={wrong}"])
    assert samovar("models", "Owl", "--set", "projector=eyes.bin")[0] == 0
    assert resolve(home, path).projector == str(other)
    other.unlink()
    assert resolve(home, path).projector == str(own) and sees(home, path)
    assert "eyes.bin is missing" in samovar("models", "Owl")[1]


def test_a_projector_is_noticed_when_it_comes_and_goes(home):
    resolver, path = Resolver(home), str(write_tiny_model(home.models / "Owl.gguf"))
    assert not any(resolver.resolve(path).projector for _ in range(3))
    projector = write_projector(home.models / "mmproj-Owl.gguf")
    assert all(resolver.resolve(path).projector for _ in range(3))
    projector.write_bytes(b"")
    assert not resolver.resolve(path).projector


def test_ollamas_projector_layer(home, user):
    store = user / ".ollama/models"
    blobs = {"model": "a" * 64, "projector": "b" * 64}
    write_tiny_model(store / f"blobs/sha256-{blobs['model']}")
    layer = write_projector(store / f"blobs/sha256-{blobs['projector']}")
    layers = [
        {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}
        for kind, digest in blobs.items()
    ]
    manifest = store / "manifests/registry.ollama.ai/library/owl/latest"
    manifest.parent.mkdir(parents=True)
    manifest.write_text(json.dumps({"layers": layers}))
    assert resolve(home, "owl").projector == str(layer)


def test_the_verdict_counts_the_projector_at_work(home):
    model = locate(home, str(write_tiny_model(home.models / "Owl.gguf")))
    without = assess(home, model).need.total
    free = int(without / 0.8)
    assert assess(home, model, free).verdict is Verdict.FITS
    sizes = {"image_size": 896, "patch_size": 14, "embedding_length": 1152}
    keys = {f"clip.vision.{key}": value for key, value in sizes.items()}
    write_projector(home.models / "mmproj-Owl.gguf", keys=keys)
    fit = assess(home, model, free)
    assert fit.need.total - without == fit.need.projector > 4096 * 1152 * 4
    assert fit.verdict is Verdict.TOO_LARGE and "only for pictures" in fit.describe()
