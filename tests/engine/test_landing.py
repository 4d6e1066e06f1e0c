"""Segments that are read straight into the cache."""

import pytest

from samovar import _engine
from samovar.state import files
from samovar.state.files import FileKind, ParallelReader
from samovar.state.names import name_of
from support.tiny_models import write_tiny_model

CUTS = [(0, 1), (1, 20), (20, 22), (22, 50), (50, 60)]


def evaluate(context, tokens):
    context.evaluate(tokens, 1, _engine.Interrupt())
    return context.logits()


class Saved:
    def __init__(self, folder, architecture="llama", kv_type="f16"):
        path = write_tiny_model(folder / "model.gguf", architecture)
        model = _engine.Model([str(path)], [], lambda _: True)
        self.folder = folder
        self.source, self.target = (_engine.Context(model, 256, kv_type, 1) for _ in "ab")
        evaluate(self.source, list(range(10, 70)))
        self.payloads = [self.source.save_segment(*cut) for cut in CUTS]
        self.names = [name_of(payload) for payload in self.payloads]
        for name, payload in zip(self.names, self.payloads, strict=True):
            files.write(folder, name, FileKind.SEGMENT, payload)

    def load(self):
        """The sizes of what llama.cpp was given."""
        sizes = []

        def use(index, payload):
            if payload is not None:
                self.target.load_segment(payload, CUTS[index][1] - CUTS[index][0])
                sizes.append(len(payload))
            return payload is not None

        pieces = [self.target.landing(begin, end - begin) for begin, end in CUTS]
        wanted = list(zip(self.names, pieces, strict=True))
        ParallelReader(self.folder).use_all(wanted, FileKind.SEGMENT, use)
        return sizes


@pytest.mark.parametrize("kv_type", ["f16", "q8_0"])
@pytest.mark.parametrize("architecture", ["llama", "gemma3", "qwen35"])
def test_only_a_remainder_is_copied_and_the_state_is_the_same(tmp_path, architecture, kv_type):
    saved = Saved(tmp_path, architecture, kv_type)
    assert sum(saved.load()) < sum(map(len, saved.payloads)) / 3
    if not saved.target.rewinds_freely:
        saved.target.load_checkpoint(saved.source.save_checkpoint(), 60)
    assert [saved.target.save_segment(*cut) for cut in CUTS] == saved.payloads


@pytest.mark.parametrize("threads", [1, 2, 3, 4])
def test_nothing_of_a_damaged_file_stays_in_free_cells(tmp_path, monkeypatch, threads):
    monkeypatch.setattr("os.cpu_count", lambda: threads)
    saved = Saved(tmp_path)
    for name in saved.names[2:]:
        path = files.path_of(tmp_path, name, FileKind.SEGMENT)
        path.write_bytes(path.read_bytes()[: files.HEADER.size].ljust(path.stat().st_size, b"\xff"))
    assert len(saved.load()) == 2 and saved.target.length == 20
    assert not any(any(place) for _, place in saved.target.landing(20, 40))
    saved.source.truncate(20)
    assert evaluate(saved.target, [5]) == evaluate(saved.source, [5])


def test_cells_in_use_or_past_the_end_are_not_offered(tmp_path):
    context = Saved(tmp_path).source
    assert context.landing(60, 196)
    assert not context.landing(59, 2) and not context.landing(60, 197)
