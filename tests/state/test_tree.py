"""The state tree and its budget, with payloads that say which tokens they are for."""

import tempfile
from collections import namedtuple
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samovar.state import budget
from samovar.state.files import HEADER, FileKind, StateReader
from samovar.state.index import StateError
from samovar.state.names import common_length, name_of, pack
from samovar.state.store import StateStore, Superseded

ROOT = name_of(b"model")
FILE = HEADER.size + 100


def grow(store, owner, *runs, checkpoints=None):
    chain, tokens = (), []
    for run in runs:
        tokens += run
        payload = pack(tokens).ljust(100)
        chain += (store.add_segment(owner, ROOT, chain, run, payload, checkpoints is not None),)
        if len(chain) in (checkpoints or ()):
            store.add_checkpoint(owner, chain, payload)
    return chain


def depth(store, tokens):
    return max((chain[-1].matched for chain in store.chains(ROOT, tokens)), default=0)


@pytest.fixture
def store(tmp_path):
    return StateStore(tmp_path / "state")


runs = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=3), min_size=1, max_size=4)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from("abc"), runs), max_size=6), st.sampled_from("abc"), runs)
def test_the_longest_prefix_is_found_and_erasing_keeps_exactly_the_others(chats, erased, asked):
    wanted = [token for run in asked for token in run]
    with tempfile.TemporaryDirectory() as folder:
        store = StateStore(Path(folder))
        grown = [(owner, grow(store, owner, *chat), chat) for owner, chat in chats]
        store.erase(erased)
        kept = [(chain, chat) for owner, chain, chat in grown if owner != erased]

        names = {segment.name for chain, _ in kept for segment in chain}
        assert {path.stem for path in store.folder.glob("*.segm")} == names
        assert store.usage().used == len(names) * FILE
        texts = [[token for run in chat for token in run] for _, chat in kept]
        assert depth(store, wanted) == max((common_length(t, wanted) for t in texts), default=0)
        for *_, last in store.chains(ROOT, wanted):
            payload = StateReader(store.folder).read(last.name, FileKind.SEGMENT)
            assert bytes(payload).startswith(pack(wanted[: last.matched]))
        assert store.chains(name_of(b"another model"), wanted) == []


def test_least_recently_used_tails_go_first_and_shared_prefixes_last(store):
    oldest = grow(store, "a", [0], [1], [1])
    grow(store, "b", [0], [2], [2])
    grow(store, "c", [0], [3], [3])
    store.claim("a", oldest)
    left = []
    for files in range(6, 0, -1):
        store.budget = files * FILE
        store.enforce_budget()
        left.append([depth(store, [0, n, n]) for n in (1, 2, 3)])
    # The first chain is in use, so it outlasts even a budget that is too small for it.
    assert left == [[3, 2, 3], [3, 1, 3], [3, 1, 2], [3, 1, 1], [3, 1, 1], [3, 1, 1]]


def test_a_chain_that_needs_checkpoints_is_evicted_back_to_the_previous_one(store):
    grow(store, "a", [1], [1], [1], [1], checkpoints=(1, 4))
    grow(store, "b", [2])
    store.budget = store.usage().used - 1
    store.enforce_budget()
    assert (depth(store, [1] * 4), store.usage().used) == (1, 3 * FILE)


def test_a_chain_never_evicts_its_own_start(store):
    store.budget = 2 * FILE
    with pytest.raises(StateError, match="budget"):
        grow(store, "a", [1], [2], [3])
    assert depth(store, [1, 2, 3]) == 2


def test_nothing_is_saved_for_an_erased_chat(store):
    store.erase("a")
    with pytest.raises(Superseded):
        grow(store, "a", [1])
    assert store.usage().used == 0


@pytest.mark.parametrize(("free", "allowed"), [(500, 20), (12, 11), (1, 1)])
def test_the_budget_respects_free_space(store, monkeypatch, free, allowed):
    disk = namedtuple("Disk", "free")(free * 10**9)
    monkeypatch.setattr(budget.shutil, "disk_usage", lambda _: disk)
    assert budget.usage_of(store.folder, 10**9, None).allowed == allowed * 10**9
