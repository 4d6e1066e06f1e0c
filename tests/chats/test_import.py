import copy
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chats.making import fresh_store, places, talk, texts
from samovar.chats.importing import import_file, json_stream, merge
from samovar.chats.store import ChatStore
from samovar.conversation.parts import Document
from samovar.errors import SamovarError


def node(parent, role, *parts, at=None, content=None, **more):
    content = content or {"content_type": "text", "parts": list(parts)}
    message = {"author": {"role": role}, "content": content, "create_time": at, **more}
    return {"parent": parent, "message": message}


def chatgpt(id="c1"):
    thoughts = {"content_type": "thoughts", "thoughts": [{"content": "Look it up"}]}
    context = {"content_type": "user_editable_context", "user_instructions": "Be brief"}
    picture = {"content_type": "image_asset_pointer"}
    mapping = {
        "root": {"parent": None, "message": None},
        "context": node("root", "user", content=context),
        "q": node("context", "user", picture, "Which thé?", at=1700000001),
        "first": node("q", "assistant", "Green.", at=1700000002),
        "think": node("q", "assistant", content=thoughts, at=1700000003),
        "call": node("think", "assistant", "search('tea')", recipient="web"),
        "result": node("call", "tool", "ten results"),
        "second": node("result", "assistant", "Black.\ue200cite\ue202turn0search1\ue201"),
        "thanks": node("first", "user", "Thanks", at=1700000009),
    }
    return {"id": id, "title": "Tea", "mapping": mapping, "current_node": "second"}


def llama():
    def message(id, parent, role, content, **more):
        return {"id": id, "parent": parent, "role": role, "content": content, **more}

    extra = [{"type": "TEXT", "name": "a.txt", "content": "leaves"}, {"name": "b.png"}]
    return {
        "conv": {"id": "l1", "name": "Pot", "currNode": "a1", "lastModified": 1700000000000},
        "group": {"id": "g", "name": "Kitchen"},
        "messages": [
            message("a2", "q", "assistant", "<think>Hm</think>\nClay", timestamp=1700000005000),
            message("r", None, "system", "", type="root"),
            message("s", "r", "system", "Be kind"),
            message("q", "s", "user", "Which pot?", extra=extra),
            message("a1", "q", "assistant", "Iron", reasoningContent="Heavy", timestamp=1.7e12),
        ],
    }


def as_lines(chat):
    header = {"harness": "llama.app", "type": "session", **chat["conv"], "group": chat["group"]}
    lines = [
        header,
        {"type": "future"},
        *({"type": "message", "message": m} for m in chat["messages"]),
    ]
    return "\n".join(map(json.dumps, lines))


@pytest.fixture
def write(tmp_path):
    def write(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        (tmp_path / "export").write_text(text, encoding)
        return tmp_path / "export"

    return write


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in members.items():
            packed.writestr(name, text)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_chatgpt_keeps_branches_and_drops_the_machinery(store, write, encoding):
    [chat] = import_file(store, write([chatgpt()], encoding)).chat_ids
    question, reply = store.messages.branch(chat)
    assert (question.text, question.created) == ("[Image]\n\nWhich thé?", 1700000001)
    assert (reply.text, reply.reasoning) == ("Black.", "Look it up")
    assert (store.chat(chat).title, store.chat(chat).setup.system) == ("Tea", "Be brief")
    assert [m.text for m in store.messages.show(reply.versions[0])[1:]] == ["Green.", "Thanks"]


def test_a_chatgpt_zip_in_parts_and_its_unpacked_folder(store, tmp_path):
    members = {f"conversations-00{n}.json": json.dumps([chatgpt(f"c{n}")]) for n in (0, 1)}
    members |= {"shared_conversations.json": "[{}]", "__MACOSX/._conversations.json": "\0"}
    path = archive(tmp_path / "export.zip", members)
    report = import_file(store, path)
    assert (report.added, report.problems) == (2, [])
    with zipfile.ZipFile(path) as packed:
        packed.extractall(tmp_path / "unpacked")
    assert import_file(store, tmp_path / "unpacked").unchanged == 2


def test_a_later_export_adds_only_what_is_new(store, write):
    later = chatgpt()
    [chat] = import_file(store, write([later])).chat_ids
    store.rename(chat, "Mine")
    later["mapping"]["more"] = node("second", "user", "Why?", at=1700000099)
    assert import_file(store, write([later])).summary.endswith("new messages to 1 chat.")
    assert texts(store, chat)[1:] == ["Black.", "Why?"] and store.chat(chat).title == "Mine"


def test_chatgpt_with_next_to_no_fields(store, write):
    mapping = {"a": node("lost", "user", "Hello there"), "b": node(None, "assistant", "Hi")}
    mapping["a"]["children"] = ["b"]
    path = write([{"title": None, "mapping": mapping}])
    [chat] = import_file(store, path).chat_ids
    assert texts(store, chat) == ["Hello there", "Hi"] and store.chat(chat).title == "Hello there"
    assert import_file(store, path).unchanged == 1


def test_a_loop_of_parents_loses_no_message(store, write):
    mapping = {"a": node("b", "user", "one"), "b": node("a", "assistant", "two")}
    [chat] = import_file(store, write({"mapping": mapping})).chat_ids
    assert texts(store, chat) == ["one", "two"]


@pytest.mark.parametrize("form", ["lines", "zip", "object", "list"])
def test_llama_cpp_in_each_of_its_forms(store, write, tmp_path, form):
    if form == "zip":
        path = archive(tmp_path / "all.zip", {"a.jsonl": as_lines(llama())})
    else:
        path = write({"lines": as_lines(llama()), "object": llama(), "list": [llama()]}[form])
    [chat_id] = import_file(store, path).chat_ids
    chat, (question, reply) = store.chat(chat_id), store.messages.branch(chat_id)
    assert (chat.title, chat.folder, chat.setup.system) == ("Pot", "Kitchen", "Be kind")
    assert chat.updated == 1700000000
    assert question.text == "[File: b.png]\n\nWhich pot?"
    assert question.attachments == (Document("a.txt", "leaves"),)
    versions = [(m.text, m.reasoning) for m in map(store.messages.get, reply.versions)]
    assert versions == [("Iron", "Heavy"), ("Clay", "Hm")] and reply.text == "Iron"
    assert import_file(store, write(llama())).unchanged == 1


ODD_VALUES = st.sampled_from([None, "", "\ud800", "q", -1, 1e999, 10**30, True, [], [[]], {}])


@settings(max_examples=150)
@given(st.sampled_from([chatgpt(), llama()]), st.lists(st.tuples(st.integers(0), ODD_VALUES)))
def test_any_field_may_be_missing_or_odd(record, changes):
    record = copy.deepcopy(record)
    spots = list(places(record))
    for pick, value in changes:
        container, key = spots[pick % len(spots)]
        container[key] = value
        if value is None and isinstance(container, dict):
            del container[key]
    with fresh_store() as store:
        path = store.home.root / "export.json"
        path.write_text(json.dumps(record))
        try:
            [chat] = import_file(store, path).chat_ids
        except SamovarError as error:
            assert "export.json" in str(error) and not store.chat_ids()
        else:
            assert all(m.text or m.reasoning or m.attachments for m in store.messages.branch(chat))
            assert import_file(store, path).unchanged == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("hello", "not JSON, at line 1, column 1"),
        ('{"name": "x"}', "not a chat export"),
        pytest.param("[" * 100_000, "not a chat export", id="deep"),
        ("PK\3\4 half a download", "incomplete ZIP"),
    ],
)
def test_other_files_are_refused_by_name(store, write, content, cause):
    with pytest.raises(SamovarError, match=f"^export .*{cause}"):
        import_file(store, write(content))


def test_bad_chats_and_a_cut_end_cost_only_themselves(store, write):
    report = import_file(store, write([{"mapping": None}, chatgpt("a")]))
    assert report.added == 1 and "Could not read 1 chat (chat 1:" in report.summary
    with pytest.raises(SamovarError, match=r"cut short.*Imported 1 chat"):
        import_file(store, write(json.dumps([chatgpt("b"), chatgpt("c")])[:-40]))
    assert len(store.chat_ids()) == 2


def test_others_can_write_meanwhile_and_a_cancelled_import_goes_on_later(
    store, home, write, monkeypatch
):
    monkeypatch.setattr(json_stream, "_WINDOW", 1000)
    path, seen = write([chatgpt(f"c{n}") for n in range(300)]), []
    with ChatStore(home) as other:
        other.database.maintain("PRAGMA busy_timeout = 0")

        def progress(done, total):
            seen.append(done / total)
            if len(seen) == 150:
                assert other.chat_ids()
                talk(other, "meanwhile")

        report = import_file(store, path, progress, lambda: len(seen) == 200)
    assert report.cancelled and report.added == 200
    assert seen == sorted(seen) and seen[-1] == pytest.approx(2 / 3, abs=0.03)
    assert import_file(store, path).added == 100


def test_one_long_chat_is_spread_over_transactions(store, write, monkeypatch):
    monkeypatch.setattr(merge, "_WRITE_SECONDS", -1)
    monkeypatch.setattr(merge, "_PAUSE_SECONDS", 0)
    statements = []
    with store.database.reading() as db:
        db.set_trace_callback(statements.append)
    mapping = {str(n): node(str(n - 1), ("user", "assistant")[n % 2], str(n)) for n in range(20)}
    [chat] = import_file(store, write({"mapping": mapping})).chat_ids
    assert statements.count("COMMIT") >= 20 and texts(store, chat) == list(mapping)
