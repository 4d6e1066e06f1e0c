"""Imports stream, and what is no export is refused before much of it is read."""

import io
import json
import tracemalloc
import zipfile
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chats.making import packed
from samovar.chats.exporting import export_to_file
from samovar.chats.importing import import_file, json_stream, merge
from samovar.errors import SamovarError

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(st.dictionaries(st.text(), VALUES, max_size=2)), st.integers(1, 40), st.booleans())
def test_records_are_the_same_wherever_the_window_ends(records, window, is_spaced):
    text = json.dumps(records, indent=1 if is_spaced else None, ensure_ascii=is_spaced)
    with patch.object(json_stream, "_WINDOW", window):
        assert list(json_stream.records(io.StringIO(text))) == records


def test_a_fault_far_into_a_file_has_its_place(monkeypatch):
    monkeypatch.setattr(json_stream, "_WINDOW", 7)
    with pytest.raises(json_stream.BadJsonError, match="line 51, column 9"):
        list(json_stream.records(io.StringIO("[" + '{"a": 1},\n' * 50 + '{"a": 1 "b": 2}]')))


class Endless:
    def __init__(self, start, unit):
        self.start, self.unit, self.given = start, unit, 0

    def read(self, length):
        text, self.start = self.start + self.unit * (length // len(self.unit) + 1), ""
        self.given += len(text)
        assert self.given < 3_000_000
        return text


@pytest.mark.parametrize(
    ("start", "unit", "cause"),
    [
        ("", "junk", "not JSON"),
        ("", " ", "blank space"),
        ("", "[", "nested too deeply"),
        ("", '{"a":', "nested too deeply"),
        ('"', "a", "something else"),
        ("[[", "0,", "something else"),
        ('[{"title": "', "a", "over the limit"),
        ('[{"mapping": [', "{},", "more values"),
    ],
)
def test_endless_junk_is_refused(monkeypatch, start, unit, cause):
    limits = {"_WINDOW": 1 << 14, "_LONGEST_BLANK": 10**6, "_MOST_VALUES": 10**6}
    for name, limit in (limits | {"LARGEST_RECORD": 10**6}).items():
        monkeypatch.setattr(json_stream, name, limit)
    with pytest.raises(json_stream.BadJsonError, match=cause):
        list(json_stream.records(Endless(start, unit)))


@pytest.mark.parametrize("unit", ["0 ", "[]", "{}\n", '{"mapping": 0}'])
def test_a_long_run_of_bad_entries_ends_the_import(store, tmp_path, unit):
    (path := tmp_path / "a.json").write_text(unit * 5000 + '{"mapping": {}}')
    with pytest.raises(SamovarError, match=r"not a chat export|Gave up"):
        import_file(store, path)
    assert not store.chat_ids()


def chat(id, text="Hi"):
    message = {"author": {"role": "user"}, "content": {"parts": [text]}}
    return {"id": id, "mapping": {"a": {"message": message}}}


def test_the_privacy_portals_archive_and_its_unpacked_folder(store, tmp_path):
    def part(*ids):
        return packed({f"conversations-00{id}.json": json.dumps([chat(id)]) for id in ids})

    members = {
        "User Online Activity/Conversations__a-chatgpt-0001.zip": part(0, 1),
        "User Online Activity/Conversations__a-chatgpt-0002.zip": part(2),
        "User Online Activity/Conversations__a-chatgpt-0003.zip": packed({"file-1.dat": "x"}),
        "User Online Activity/Files__a-files-0001.zip": "never opened",
        "User Profile/user.json": "{}",
    }
    (path := tmp_path / "portal.zip").write_bytes(packed(members))
    assert import_file(store, path).summary == "Imported 3 chats."
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "unpacked")
    assert import_file(store, tmp_path / "unpacked").unchanged == 3


def test_archives_that_could_unpack_without_end_are_refused(store, tmp_path):
    blank = packed({"conversations.json": b" " * 45_000_000})
    twice = packed({"conversations.zip": packed({"conversations.zip": blank})})
    for content, cause in (
        (blank, "200 times its size"),
        (packed({"conversations.zip": blank}), "200 times its size"),
        (twice, "holds no conversations.json"),
        (packed({"conversations.json": "[]"}, zipfile.ZIP_BZIP2), "oddly packed"),
    ):
        (path := tmp_path / "a.zip").write_bytes(content)
        with pytest.raises(SamovarError, match=cause):
            import_file(store, path)


def test_memory_follows_a_chat_and_not_the_file(store, tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_WINDOW", 1 << 16)
    monkeypatch.setattr(merge, "_WAITING_CHARACTERS", 200_000)
    monkeypatch.setattr(merge, "_PAUSE_SECONDS", 0)
    (path := tmp_path / "a.json").write_text(json.dumps([chat(n, "a" * 50_000) for n in range(80)]))
    for work in (lambda: import_file(store, path), lambda: export_to_file(store, path, "json")):
        tracemalloc.start()
        try:
            work()
            assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
        finally:
            tracemalloc.stop()
    assert len(json.loads(path.read_bytes())) == 80
