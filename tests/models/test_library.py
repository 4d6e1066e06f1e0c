import json
import os
import shutil
import struct
import subprocess
import sys

import gguf
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from samovar.errors import ModelError
from samovar.models.gguf import header
from samovar.models.library import listing
from samovar.models.library.local_model import examine
from samovar.models.resolve import default_model, locate, note_used, resolve
from support.systems import needs_links
from support.tiny_models import ARCHITECTURES, write_tiny_model


def listed(home):
    return {model.name: model for model in listing.list_models(home)}


def add_to_ollama(store, name, model):
    digest = "ab" * 32
    (store / "blobs").mkdir(parents=True, exist_ok=True)
    shutil.copy(model, store / f"blobs/sha256-{digest}")
    layers = [
        {"mediaType": "application/vnd.ollama.image.template", "digest": "sha256:" + "cd" * 32},
        {"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{digest}"},
    ]
    manifest = store / "manifests" / name
    manifest.parent.mkdir(parents=True, exist_ok=True)
    manifest.write_text(json.dumps({"layers": layers}))


@pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's folders")
def test_other_apps_models_are_found_in_place_and_left_unchanged(home, user, tmp_path):
    write_tiny_model(home.models / "own.gguf")
    write_tiny_model(user / ".lmstudio/models/maker/repo/studio.gguf")
    write_tiny_model(tmp_path / "big drive/maker/repo/moved.GGUF")
    (user / ".lmstudio/settings.json").write_text(
        json.dumps({"downloadsFolder": str(tmp_path / "big drive")})
    )
    write_tiny_model(user / ".local/share/Jan/data/llamacpp/models/jan-nano/model.gguf")
    write_tiny_model(user / ".local/share/nomic.ai/GPT4All/four.gguf")
    plain = write_tiny_model(user / ".cache/llama.cpp/plain.gguf")
    add_to_ollama(user / ".ollama/models", "registry.ollama.ai/library/llama3.2/1b", plain)
    add_to_ollama(user / ".ollama/models", "hf.co/maker/repo/latest", plain)
    (user / ".ollama/models/manifests/hf.co/maker/repo/junk").write_text("[")
    repo = user / ".cache/huggingface/hub/models--maker--repo"
    blob = write_tiny_model(repo / "blobs/0123")
    for commit in ("aaaa", "bbbb"):
        (repo / "snapshots" / commit).mkdir(parents=True)
        (repo / "snapshots" / commit / "cached.gguf").symlink_to(blob)
    before = {path: path.stat().st_ctime_ns for path in user.rglob("*")}

    found = [(model.name, model.source, model.problem) for model in listing.list_models(home)]

    assert found == [
        ("own", "Samovar", None),
        ("studio", "LM Studio", None),
        ("moved", "LM Studio", None),
        ("hf.co/maker/repo:latest", "Ollama", None),
        ("llama3.2:1b", "Ollama", None),
        ("jan-nano", "Jan", None),
        ("four", "GPT4All", None),
        ("plain", "llama.cpp", None),
        ("cached", "Hugging Face cache", None),
    ]
    spec = resolve(home, "hf.co/maker/repo")
    assert resolve(home, spec.path).name == "hf.co/maker/repo:latest"
    with pytest.raises(ModelError, match="leaves it alone"):
        listing.delete_model(home, locate(home, "studio"))
    assert {path: path.stat().st_ctime_ns for path in user.rglob("*")} == before


def test_added_folders_and_files_are_listed_until_forgotten(home, tmp_path):
    inside = write_tiny_model(tmp_path / "mine/deep/inside.gguf")
    (tmp_path / "mine/deep/loop").symlink_to(tmp_path / "mine")
    loose = write_tiny_model(tmp_path / "loose.bin")
    listing.add_folder(home, tmp_path / "mine")
    listing.add_file(home, loose)
    listing.add_file(home, inside)
    assert [model.name for model in listing.list_models(home)] == ["inside", "loose.bin"]

    for path in (tmp_path / "mine", inside):
        listing.forget(home, path)
    loose.unlink()
    assert [model.problem[:10] for model in listed(home).values()] == ["is missing"]
    assert inside.exists()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_header_reads_as_the_gguf_package_reads_it(home, tmp_path, architecture):
    path = write_tiny_model(tmp_path / "tiny.gguf", architecture, context=131072)
    model = examine(home, path)
    facts = (model.problem, model.context, model.header.quantization, model.size)
    assert facts == (None, 131072, "F16", path.stat().st_size)
    for key, field in gguf.GGUFReader(path).fields.items():
        if not key.startswith("GGUF."):
            value = field.contents()
            expected = len(value) if isinstance(value, list) else value
            assert model.header.entries[key] == (field.types[0].name.lower(), expected)


def test_a_split_model_is_one_entry_whichever_shard_is_named(home):
    first = write_tiny_model(home.models / "split.gguf", tensors_per_shard=15)
    shards = sorted(first.parent.iterdir())
    assert [(m.name, m.size) for m in listing.list_models(home)] == [
        ("split", sum(shard.stat().st_size for shard in shards))
    ]
    assert resolve(home, str(shards[1])).files == tuple(map(str, shards))


def test_a_header_is_read_again_only_when_the_file_changes(home, monkeypatch):
    path = write_tiny_model(home.models / "tiny.gguf")
    reads, read = [], header._read
    monkeypatch.setattr(header, "_read", lambda file: reads.append(file) or read(file))
    assert [listed(home)["tiny"].context for _ in range(2)] == [4096, 4096]
    assert reads == [path]

    was = path.stat()
    write_tiny_model(home.models / "other", context=2048).replace(path)
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert listed(home)["tiny"].context == 2048

    for note in (home.root / "cache").iterdir():
        note.write_text('{"stamp": ')
    assert listed(home)["tiny"].context == 2048


def test_a_remembered_model_resolves_without_heavy_imports(home):
    path = write_tiny_model(home.models / "tiny.gguf")
    resolve(home, str(path))
    program = (
        "import sys; from samovar.paths import Home; from samovar.models.resolve import resolve;"
        "resolve(Home.locate(), 'tiny');"
        "print({'numpy', 'gguf', 'huggingface_hub', 'samovar._engine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 5\n"


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("a.gguf", lambda data: data[: len(data) // 2], r"unfinished download: it has (49|50)%"),
        ("a.gguf", lambda data: data[:-64], "unfinished download: it has 99%"),
        ("a.gguf", lambda data: data[:900], "ends inside its header"),
        ("a.gguf", lambda data: data[:99999].ljust(len(data), b"\0"), "still blank"),
        ("a.gguf.crdownload", lambda data: data[:99999], "unfinished download"),
        ("a.gguf.part1of2", lambda data: data[:99999], "piece 1 of a file that was cut in 2"),
        ("a.gguf.part2of2", lambda data: data[99999:], r"join the pieces, in order, into a\.gguf"),
        ("a.gguf", lambda _: LFS_POINTER, "Git LFS pointer"),
        ("a.gguf", lambda _: b"", "is empty"),
        ("a.gguf", lambda _: b"\n<!DOCTYPE html>", "web page"),
        ("a.gguf", lambda _: b"tjgg\3\0\0\0", "old GGML format"),
        ("a.gguf", lambda _: b"PK\3\4", "not a GGUF"),
        ("a.gguf", lambda data: b"GGUF\0\0\0\3" + data[8:], "big-endian"),
        ("a.gguf", lambda data: data[:16] + struct.pack("<Q", 1 << 60), "impossibly large"),
    ],
)
def test_a_broken_file_is_not_offered_and_its_cause_is_named(home, tmp_path, name, damage, cause):
    home.models.mkdir()
    path = home.models / name
    path.write_bytes(damage(write_tiny_model(tmp_path / "whole.gguf").read_bytes()))
    with pytest.raises(ModelError, match=cause) as raised:
        resolve(home, str(path))
    [model] = listing.list_models(home)
    assert str(raised.value) == f"{path} {model.problem}."
    assert default_model(home) is None


def test_a_shard_without_the_others_is_named(home):
    write_tiny_model(home.models / "a.gguf", tensors_per_shard=20).unlink()
    [second] = home.models.iterdir()
    assert "shard 1 of 2 (a-00001-of-00002.gguf) is missing" in listed(home)["a"].problem
    second.rename(home.models / "b.gguf")
    assert "is shard 2 of 2, renamed" in listed(home)["b"].problem


@pytest.mark.parametrize(
    ("metadata", "kind"),
    [
        ({"general.type": "mmproj"}, "an image or audio projector (mmproj)"),
        ({"general.architecture": "clip"}, "an image or audio projector (mmproj)"),
        ({"general.architecture": "nomic-bert"}, "an embedding model"),
        ({"llama.pooling_type": 3}, "an embedding model"),
        ({"llama.attention.causal": False}, "an embedding model"),
        ({"llama.pooling_type": 4}, "a reranking model"),
        ({"general.type": "adapter"}, "a LoRA adapter"),
    ],
)
def test_other_kinds_of_model_are_named_as_what_they_are(home, metadata, kind):
    write_tiny_model(home.models / "other.gguf", metadata=metadata)
    assert listed(home)["other"].problem == f"is {kind}, not a chat model"


def test_no_damage_to_a_header_raises_anything_but_a_model_error(home, tmp_path):
    whole = write_tiny_model(tmp_path / "whole.gguf", template=None).read_bytes()
    end = gguf.GGUFReader(tmp_path / "whole.gguf").data_offset
    places = st.integers(0, 700) | st.integers(0, end)

    @settings(max_examples=300, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(places, st.integers(0, 12) | st.integers(0, 255)), max_size=3))
    def check(changes):
        data = bytearray(whole)
        for place, byte in changes:
            data[place] = byte
        path = tmp_path / "damaged.gguf"
        path.write_bytes(data)
        shutil.rmtree(home.root / "cache", ignore_errors=True)
        try:
            assert resolve(home, str(path)).files == (str(path),)
        except ModelError as error:
            assert "damaged" in str(error)

    check()


@pytest.mark.skipif(os.name != "posix", reason="it needs a named pipe")
def test_a_pipe_is_never_opened(home):
    home.models.mkdir()
    os.mkfifo(home.models / "pipe.gguf")
    assert listed(home)["pipe"].problem == "is not a regular file"


def test_names_and_paths(home, tmp_path, monkeypatch):
    path = write_tiny_model(home.models / "Tiny-Q8_0.gguf")
    assert {resolve(home, name).path for name in ("tiny-q8_0", "Tiny-Q8_0.gguf")} == {str(path)}
    monkeypatch.chdir(home.root)
    assert resolve(home, "models/../models/Tiny-Q8_0.gguf").path == str(path)
    for name, cause in (
        ("tiny", "Did you mean Tiny-Q8_0"),
        ("gone.gguf", "gone.gguf is missing"),
        (str(tmp_path), "is a folder"),
    ):
        with pytest.raises(ModelError, match=cause):
            resolve(home, name)

    write_tiny_model(home.models / "twin/Tiny-Q8_0.gguf", "mamba")
    with pytest.raises(ModelError, match="Several models"):
        resolve(home, "Tiny-Q8_0")


def test_the_default_is_the_last_used_or_the_largest_that_fits_and_loads(home, user, monkeypatch):
    assert default_model(home) is None
    small = write_tiny_model(home.models / "small.gguf")
    large = write_tiny_model(home.models / "large.gguf", "gpt-oss")
    foreign = user / ".lmstudio/models/foreign.gguf"
    write_tiny_model(foreign, "gpt-oss", metadata={"general.architecture": "only-in-their-fork"})
    assert default_model(home) == str(large)
    with monkeypatch.context() as patch:
        patch.setattr("samovar.models.memory.fit.free_memory", lambda: 2_600_000)
        assert default_model(home) == str(small)

    note_used(home, str(small))
    assert default_model(home) == str(small)
    small.unlink()
    assert default_model(home) == str(large)


@needs_links
def test_deleting_takes_every_shard_but_never_what_a_link_points_at(home, tmp_path):
    write_tiny_model(home.models / "maker/repo/split.gguf", tensors_per_shard=15)
    theirs = write_tiny_model(tmp_path / "theirs/theirs.gguf")
    (home.models / "linked").symlink_to(theirs.parent)
    listing.delete_model(home, listed(home)["split"])
    with pytest.raises(ModelError, match="leaves it alone"):
        listing.delete_model(home, listed(home)["theirs"])
    assert [path.name for path in home.models.iterdir()] == ["linked"]
    assert theirs.exists()
