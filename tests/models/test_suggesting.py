"""What is offered on which computer."""

import json

import pytest

from samovar.models.hub.catalogue import catalogue, suggest
from samovar.models.hub.first_model import best_to_get, fetch_from_catalogue
from samovar.models.library.local_model import examine
from samovar.models.resolve import default_model
from samovar.models.speed import bandwidth
from samovar.models.speed.computer import Computer, describe_speed
from support.tiny_models import write_tiny_model

GB = 1_000_000_000
TWO_CORES = Computer(22 * GB, 35 * GB)
LARGE_GPU = Computer(80 * GB, 60 * GB, gpu_room=23 * GB)


@pytest.mark.parametrize(
    ("computer", "best"),
    [
        (TWO_CORES, "Qwen3.5 2B"),
        (Computer(12 * GB, 80 * GB), "Gemma 4 E4B"),
        (Computer(3 * GB // 2, 80 * GB), "SmolLM2 360M"),
        (Computer(8 * GB, 2 * GB), "SmolLM2 360M"),
        (Computer(GB // 5, 35 * GB), "SmolLM2 360M"),
        (LARGE_GPU, "Qwen3.6 35B-A3B"),
    ],
)
def test_the_best_is_one_that_fits_and_is_quick(home, computer, best):
    assert suggest(home, computer)[0].model.name == best


def test_a_first_model_is_soon_downloaded_and_may_have_to_see(home, monkeypatch):
    disk = type("Disk", (), {"free": 500 * GB})
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    assert best_to_get(home, LARGE_GPU).model.name == "Gemma 4 12B"
    assert best_to_get(home, Computer(8 * GB, 2 * GB), seeing=True).model.name == "Qwen3.5 0.8B"
    disk.free = 5 * GB
    assert best_to_get(home, LARGE_GPU).model.name == "Qwen3.5 2B"


def test_a_model_is_installed_under_any_publishers_name(home):
    names = ("google_gemma-4-E4B-it-Q8_0", "Qwen3.5-9B-Uncensored-Q4_0", "Qwen3.5-2B-UD-Q4_K_XL")
    paths = [str(write_tiny_model(home.models / f"{name}.gguf")) for name in names]
    (home.models / "Qwen3.5-4B-Q4_K_M.gguf").touch()
    installed = {
        each.model.name: each.installed for each in suggest(home, TWO_CORES) if each.installed
    }
    assert installed == {"Gemma 4 E4B": paths[0], "Qwen3.5 2B": paths[2]}


def test_a_repository_that_renamed_its_files_still_gives_a_model(home, hub, tmp_path):
    model = catalogue()[0]
    hub.add(model.repo, {"new-Q5_0.gguf": write_tiny_model(tmp_path / "m.gguf").read_bytes()})
    assert fetch_from_catalogue(home, model, lambda _: None, lambda: False).name == "new-Q5_0.gguf"


def test_a_token_reads_neither_the_whole_embedding_nor_every_expert(home):
    def model(architecture, **options):
        path = write_tiny_model(home.models / f"{architecture}.gguf", architecture, **options)
        return examine(home, path)

    dense, sharded = model("llama"), model("llama", tensors_per_shard=8)
    uses = dense.header.bytes_by_use
    assert dense.read_per_token == sharded.read_per_token == sum(uses.values()) - uses["embedding"]
    one, two = (model("gpt-oss", metadata={"gpt-oss.expert_used_count": n}) for n in (1, 2))
    assert two.read_per_token - one.read_per_token == one.header.bytes_by_use["experts"] // 2


def test_the_first_default_is_not_one_that_would_crawl(home, monkeypatch):
    small = write_tiny_model(home.models / "small.gguf")
    large = write_tiny_model(home.models / "large.gguf", more_heads=True)
    assert default_model(home) == str(large)
    monkeypatch.setattr("samovar.models.resolve._QUICK_ANYWHERE", 0)
    monkeypatch.setattr("samovar.models.speed.computer.read_bandwidth", lambda _: 1e6)
    assert default_model(home) == str(small)


def test_the_computer_is_measured_once_unless_it_was_busy(home, monkeypatch):
    assert 1e8 < bandwidth.read_bandwidth(home) < 1e13
    note = home.root / "cache/bandwidth.json"
    note.unlink(missing_ok=True)
    answers = iter([(5e9, False), (30e9, True), (40e9, True)])
    monkeypatch.setattr(bandwidth, "_ask", lambda *_, **__: next(answers))
    assert [bandwidth.read_bandwidth(home) for _ in range(3)] == [5e9, 30e9, 30e9]
    note.write_text(json.dumps(json.loads(note.read_text()) | {"computer": [999, 1]}))
    assert bandwidth.read_bandwidth(home) == 40e9


def test_a_speed_is_told_roughly():
    told = [describe_speed(each) for each in (0.4, 1.2, 17.4, 63)]
    assert told == ["under 1 token/s", "about 1 token/s", "about 17 tokens/s", "about 65 tokens/s"]
