import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chats.making import files_holding, found, fresh_store, python, talk, texts
from samovar.chats import blobs, catalog, slots, tree
from samovar.chats.backup import back_up_if_due
from samovar.chats.database import NewerDatabaseError
from samovar.chats.records import ChatSetup
from samovar.chats.store import ChatStore
from samovar.chats.titles import first_line_title
from samovar.conversation.messages import Cut, Message, Role, SampledTokens, answer, question
from samovar.conversation.parts import Document, parts_of
from samovar.conversation.replies import Finish, ReplyStats
from samovar.conversation.setup import Sampling
from samovar.errors import DiskFullError, SamovarError
from support.systems import needs_file_modes


def folders(store):
    return sorted({chat.folder for chat in store.summaries()} - {""})


def test_all_that_is_stored_is_there_after_reopening(home):
    setup = ChatSetup(
        "/m\udcff.gguf",
        "p",
        system="Be brief",
        date="2026-01-02",
        thinking=False,
        sampling=Sampling(stop=("x",)),
    )
    stats = ReplyStats("tiny", "CPU", 1, 2, 3, 4.0, 5.0, 6.0, 7.0)
    sampled, files = SampledTokens("v", b"\1\0\0\0"), (Document("a.txt", "tea"),)
    with ChatStore(home) as store:
        chat = store.create_chat(setup, "Tea")
        asked = store.messages.add(chat.id, None, question("Why?", files))
        reply = store.messages.add(chat.id, asked.id, answer(""))
        store.messages.finish_reply(
            reply.id,
            Message(Role.ASSISTANT, parts_of("So.", "Hm"), sampled, Cut(1, 2)),
            Finish.LENGTH,
            stats,
        )
        store.drafts.set(chat.id, question("And", files))
        store.drafts.set(None, question("New"))
        store.preferences.set("zoom", [1, 2])
    with ChatStore(home) as store:
        first, second = store.messages.branch(chat.id)
        assert store.chat(chat.id).setup == setup
        assert first == asked and first.attachments == files
        assert (second.text, second.reasoning, second.finish) == ("So.", "Hm", Finish.LENGTH)
        assert (second.stats, second.sampled, second.cut) == (stats, sampled, Cut(1, 2))
        assert (store.drafts.get(chat.id), store.drafts.get(None)) == (
            question("And", files),
            question("New"),
        )
        assert (store.preferences.get("zoom"), store.preferences.get("other", 7)) == ([1, 2], 7)


STEPS = st.tuples(st.sampled_from(["add", "add", "add", "show", "edit", "remove"]), st.integers(0))


@settings(max_examples=60)
@given(st.lists(STEPS, max_size=30))
def test_the_tree_behaves_as_a_table_of_parents(steps):
    parents, leaf = {}, None

    def path(id):
        return [] if id is None else [*path(parents[id]), id]

    def latest_below(top):
        return max(id for id in parents if top in path(id))

    def versions(id):
        return tuple(other for other in parents if parents[other] == parents[id])

    with fresh_store() as store:
        other = talk(store, "left", "alone")
        chat = talk(store)
        for action, pick in steps:
            target = [None, *parents][pick % (len(parents) + 1)]
            if action == "add" or target is None:
                leaf = store.messages.add(chat, target, question("text")).id
                parents[leaf] = target
            elif action == "show":
                store.messages.show(target)
                leaf = leaf if target in path(leaf) else latest_below(target)
            elif action == "edit":
                leaf = store.messages.edit_reply(target, "edited").id
                parents[leaf] = parents[target]
            elif target in parents.values():
                with pytest.raises(SamovarError):
                    store.messages.remove(target)
            else:
                store.messages.remove(target)
                if leaf == target:
                    others = (latest_below(id) for id in versions(target) if id != target)
                    leaf = max(others, default=parents[target])
                del parents[target]
            branch = store.messages.branch(chat)
            assert [(m.id, m.versions) for m in branch] == [(i, versions(i)) for i in path(leaf)]
        assert texts(store, other) == ["left", "alone"]


def test_a_message_cannot_join_another_chat(store):
    stranger = store.messages.branch(talk(store, "one"))[0].id
    chat = talk(store, "two")
    with pytest.raises(SamovarError, match="not part of"):
        store.messages.add(chat, stranger, question("three"))
    with pytest.raises(SamovarError, match="not part of"):
        store.messages.set_leaf(chat, stranger)
    with pytest.raises(SamovarError, match="no chat with the id 'nope'"):
        store.chat("nope")


def test_an_inner_transaction_undoes_only_itself(store):
    with store.transaction():
        kept = talk(store, "kept")
        with pytest.raises(KeyError), store.transaction():
            talk(store, "undone")
            raise KeyError
    with pytest.raises(KeyError), store.transaction():
        talk(store, "undone too")
        raise KeyError
    assert store.chat_ids() == {kept}


@settings(max_examples=30)
@given(st.lists(st.tuples(st.text("ab🦩\0", max_size=5), st.text("ab", max_size=3)), min_size=1))
def test_a_growing_reply_reads_as_it_was_last_saved(saves):
    with fresh_store() as store:
        chat = talk(store, "Go", "a")
        reply = store.chat(chat).leaf_id
        for text, reasoning in saves:
            store.messages.grow_reply(reply, text, reasoning)
            now = store.messages.branch(chat)[-1]
            assert (now.text, now.reasoning, now.finish) == (text, reasoning, Finish.INTERRUPTED)


def test_growing_a_long_reply_writes_one_page(store, home):
    reply = store.chat(talk(store, "Go", "")).leaf_id
    store.messages.grow_reply(reply, "long " * 20_000, "")
    store.database.maintain("PRAGMA wal_checkpoint(TRUNCATE)")
    store.messages.grow_reply(reply, "long " * 20_000 + "and more", "")
    [(_, pages, _)] = store.database.maintain("PRAGMA wal_checkpoint")
    assert pages == 1


def test_a_reply_cut_off_by_a_crash_is_kept_and_found(store):
    chat = talk(store, "Go", "")
    script = (
        "ChatStore(home).messages.grow_reply(int(sys.argv[1]), 'Steep the oolong', ''); os._exit(0)"
    )
    subprocess.run(python(script, str(store.chat(chat).leaf_id)), check=True)
    for _ in ("as the crash left it", "once it is indexed"):
        assert store.messages.branch(chat)[-1].finish is Finish.INTERRUPTED
        assert [hit.snippet for hit in store.search("oolong")] == ["Steep the oolong"]
        back_up_if_due(store)


def test_odd_characters_break_nothing(store):
    odd, stored = "a\0b \ud800 \ud83e\udda9 zebra", "a\0b � 🦩 zebra"
    chat = talk(store, odd, title=odd)
    store.drafts.set(chat, question(odd, [Document(odd, odd)]))
    store.set_folder(chat, odd)
    assert texts(store, chat) == [stored]
    assert store.chat(chat).title == "a b � 🦩 zebra"
    assert store.drafts.get(chat) == question(stored, (Document(stored, stored),))
    assert store.personas.save(odd, odd).system == stored
    assert found(store, odd) == found(store, "zebra") == {chat}


def test_lists_follow_pins_folders_and_the_trash(store):
    old, middle, new = (talk(store, "hello") for _ in range(3))
    store.set_pinned(old, True)
    store.set_folder(middle, "Work")
    store.rename_folder("Work", "Play")
    assert [c.id for c in store.summaries()] == [c.id for c in store.chats()] == [old, new, middle]
    assert folders(store) == ["Play"]
    store.trash(middle)
    assert found(store, "hello") == {c.id for c in store.summaries()} == {old, new}
    assert (store.trashed(0), store.trashed(60), folders(store)) == ([middle], [], [])
    assert middle in store.chat_ids()
    store.untrash(middle)
    assert middle in found(store, "hello") and not store.trashed(0)


def test_sending_to_a_trashed_chat_rescues_it(store):
    chat = talk(store)
    store.trash(chat)
    store.messages.add(chat, None, question("still wanted"))
    assert store.trashed(0) == []


def test_a_title_that_the_user_chose_stays(store):
    chat = talk(store)
    assert store.suggest_title(chat, "Suggested")
    store.rename(chat, "Mine")
    assert not store.suggest_title(chat, "Later")
    assert (found(store, "mine"), found(store, "suggested")) == ({chat}, set())


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("\n\n## Plan a  trip\nto Riga", "Plan a trip"),
        ("```python\nprint(1)\n```", "print(1)"),
        ("word " * 30, "word " * 11 + "word…"),
        ("茶" * 99, "茶" * 59 + "…"),
        ("  ", "notes.pdf"),
    ],
)
def test_first_line_title(text, title):
    assert first_line_title(text, [Document("notes.pdf", "")]) == title


def test_personas(store):
    tutor, cook = store.personas.save("tutor", "Teach"), store.personas.save("Cook", "Stir")
    assert store.personas.all() == [cook, tutor]
    changed = store.personas.save("Coach", "Cheer", tutor.id)
    store.personas.delete(cook.id)
    assert store.personas.all() == [changed]


def test_an_id_is_never_given_twice(store, monkeypatch):
    erased = talk(store)
    store.erase(erased)
    draws, real = [b"next", bytes.fromhex(erased)], os.urandom
    monkeypatch.setattr(catalog.os, "urandom", lambda n: draws.pop() if n == 4 else real(n))
    assert talk(store) == b"next".hex()


@needs_file_modes
def test_files_are_private(store, home):
    talk(store, "hello")
    back_up_if_due(store)
    modes = {path.name: path.stat().st_mode & 0o777 for path in home.root.iterdir()}
    assert set(modes.values()) == {0o600} and {"chats.db-wal", "chats.backup.db"} <= set(modes)


def test_a_newer_database_is_left_untouched(home):
    with closing(sqlite3.connect(home.database)) as db:
        db.execute("PRAGMA user_version = 99")
    before = home.database.read_bytes()
    with pytest.raises(NewerDatabaseError, match="newer Samovar"):
        ChatStore(home)
    assert home.database.read_bytes() == before
    assert list(home.root.iterdir()) == [home.database]


def test_processes_that_start_together_lose_nothing(home):
    script = "store = ChatStore(home)\nfor _ in range(25): store.create_chat(ChatSetup(), 'x')"
    writers = [subprocess.Popen(python(script)) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    with ChatStore(home) as store:
        assert len(store.chat_ids()) == 100


def test_a_write_that_does_not_fit_changes_nothing(store):
    chat = talk(store, "fits")
    store.database.maintain("PRAGMA max_page_count = 1")
    with pytest.raises(DiskFullError, match="disk is full"):
        store.messages.add(chat, None, question("large " * 50_000))
    assert texts(store, chat) == ["fits"]


ON_A_FULL_DISK = """
import contextlib, pytest
if sys.argv[1] != "never used" and not os.fork():
    store = ChatStore(home)
    store.messages.add(store.create_chat(ChatSetup(), "Tea").id, None, question("oolong"))
    if sys.argv[1] == "closed":
        store.close()
    os._exit(0)
with contextlib.suppress(ChildProcessError):
    os.wait()
(home.root / "chats.db-shm").unlink(missing_ok=True)
with contextlib.suppress(OSError):
    (home.root / "filler").write_bytes(bytes(2 << 20))

stores = [ChatStore(home), ChatStore(home)]
for store in stores:
    print([m.text for chat in store.chats() for m in store.messages.branch(chat.id)])
    assert len(store.search("oolong")) == len(store.chats())
    with pytest.raises(DiskFullError):
        store.drafts.set(None, question("no room"))
(home.root / "filler").unlink()
for store in stores:
    store.drafts.set(None, question("room again"))
"""


@pytest.mark.parametrize("history", ["closed", "crashed", "never used"])
def test_a_full_disk_can_still_be_read(home, history):
    mount = 'mount -t tmpfs -o size=1m tmpfs "$SAMOVAR_HOME" && exec "$@"'
    on_small_disk = ["env", "unshare", "-rm", "sh", "-c", mount, "sh"]
    if os.name != "posix" or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("needs a private mount namespace")
    command = on_small_disk + python(ON_A_FULL_DISK, history)
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == ["[]" if history == "never used" else "['oolong']"] * 2


def test_typing_beside_a_large_document_writes_only_the_text(store):
    files = (Document("big.txt", "large " * 100_000),)
    store.drafts.set(None, question("a", files))
    store.database.maintain("PRAGMA wal_checkpoint(TRUNCATE)")
    store.drafts.set(None, question("ab", files))
    [(_, pages, _)] = store.database.maintain("PRAGMA wal_checkpoint")
    assert pages <= 2 and store.drafts.get(None) == question("ab", files)


def test_a_new_type_of_part_is_stored_searched_and_erased_with_no_migration(store, home):
    chat = talk(store)
    with store.database.writing() as db:
        picture = blobs.put(db, b"\x89PNG pixels")
        said = [
            {"type": "image", "name": "cat.png", "blob": picture},
            {"type": "passages", "passages": [{"page": 3, "text": "Steep the oolong"}]},
        ]
        place = {"id": 7, "chat": chat, "parent": None, "key": "k", "created": 0.0}
        tree.insert_record(db, place | {"role": "tool", "finish": "complete", "parts": said})
        assert blobs.get(db, picture) == b"\x89PNG pixels"
        assert b" oolong " in slots.MESSAGE_WORDS.get(db, 7)
    store.erase(chat)
    assert files_holding(home, "pixels", "oolong", "cat.png") == []
