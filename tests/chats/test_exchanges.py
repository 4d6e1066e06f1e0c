"""Forking, deleting one exchange, and a store that is only in memory."""

import os
import random
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from chats.making import everything, files_holding, found, python, talk, texts
from samovar.chats.backup import back_up_if_due, restore
from samovar.chats.records import ChatSetup
from samovar.chats.soundness import check
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Cut, Message, Role, SampledTokens, answer, question
from samovar.conversation.parts import (
    Coverage,
    Document,
    Excerpts,
    Image,
    Source,
    Text,
    ToolCall,
    ToolResult,
)
from samovar.conversation.view import in_view
from samovar.errors import SamovarError
from support.systems import needs_linux


def grow_tree(store, draw, size):
    """With edits, regenerated replies, tool steps, unanswered questions and cuts."""
    chat = store.create_chat(ChatSetup(date="2025-01-02", system="Be brief."), "Tea").id
    ids = [None]
    for n in range(size):
        parent = draw.choice(ids[-2:] if draw.random() < 0.8 else ids)
        branch = store.messages.branch(chat, parent) if parent else ()
        if branch and branch[-1].all(ToolCall):
            said = Message(Role.USER, (ToolResult("1", "t", f"m{n}"),))
        elif branch and branch[-1].role is Role.USER and draw.random() < 0.9:
            starts = [at for at, each in enumerate(branch) if each.is_question]
            first = draw.choice(starts)
            cut = Cut(first, draw.choice([0, *(at + 1 for at in starts if at < first)]))
            calls = (ToolCall("1", "t", "{}"),) * (draw.random() < 0.3)
            said = Message(
                Role.ASSISTANT, (Text(f"m{n}"), *calls), SampledTokens("v", b"1234"), cut
            )
        else:
            said = question(f"m{n}", [Document("d", f"text {n}")] * (draw.random() < 0.3))
        ids.append(store.messages.add(chat, parent, said).id)
    store.messages.set_leaf(chat, draw.choice(ids[1:]))
    return chat


def views(store, chat):
    """By message: the ids of its branch, each with whether the model saw it then."""
    branches = (store.messages.branch(chat, each.id) for each in everything(store, chat))
    return {
        b[-1].id: list(zip([m.id for m in b], in_view(b, b[-1].cut), strict=True)) for b in branches
    }


@pytest.mark.parametrize("seed", range(15))
def test_deleting_takes_only_the_exchange_and_undoing_gives_the_tree_back(home, seed):
    draw = random.Random(seed)
    with ChatStore(home, in_memory=True) as store:
        chat = grow_tree(store, draw, 22)
        undo = []
        while len(undo) < 4 and (before := everything(store, chat)):
            seen, shown = views(store, chat), store.messages.branch(chat)
            question_of = {}
            for each in before:
                question_of[each.id] = each.id if each.is_question else question_of[each.parent_id]
            chosen = draw.choice(before).id
            gone = {id for id, asked in question_of.items() if asked == question_of[chosen]}
            undo.append((store.delete_exchange(chosen), before, shown))

            assert views(store, chat) == {
                id: [pair for pair in view if pair[0] not in gone]
                for id, view in seen.items()
                if id not in gone
            }
            assert [(m.parts, m.sampled, m.created) for m in everything(store, chat)] == [
                (m.parts, m.sampled, m.created) for m in before if m.id not in gone
            ]
            kept = [m.id for m in shown if m.id not in gone]
            now = [m.id for m in store.messages.branch(chat)]
            assert now[: len(kept)] == kept and (now or not everything(store, chat))
            check(store.database)
        for deleted, before, shown in reversed(undo):
            store.restore_exchange(deleted)
            assert (everything(store, chat), store.messages.branch(chat)) == (before, shown)
        check(store.database)


@pytest.mark.parametrize("seed", range(5))
def test_a_fork_has_all_that_makes_the_prompt_and_outlives_its_source(home, seed):
    def said(branch):
        return [(m.role, m.parts, m.sampled, m.cut) for m in branch]

    with ChatStore(home, in_memory=True) as store:
        chat = grow_tree(store, random.Random(seed), 16)
        before, setup, forks = everything(store, chat), store.chat(chat).setup, []
        for each in before:
            results = [m for m in before if m.parent_id == each.id and each.all(ToolCall)]
            wanted = [said(store.messages.branch(chat, m.id)) for m in results or [each]]
            forks.append((store.fork(each.id), wanted))
        assert everything(store, chat) == before
        store.erase(chat)
        for fork, wanted in forks:
            assert (fork.title, fork.setup) == ("Tea (fork)", setup)
            assert said(store.messages.branch(fork.id)) in wanted


def test_undo_keeps_what_was_said_since(store):
    chat = talk(store, "q1", "a1", "q2", "a2", "q3", "a3")
    deleted = store.delete_exchange(store.messages.branch(chat)[0].id)
    asked = store.messages.add(chat, store.chat(chat).leaf_id, question("q4"))
    store.messages.add(chat, asked.id, replace(answer("a4"), cut=Cut(2)))
    store.restore_exchange(deleted)
    store.restore_exchange(deleted)
    assert texts(store, chat) == ["q1", "a1", "q2", "a2", "q3", "a3", "q4", "a4"]
    assert store.messages.branch(chat)[-1].cut == Cut(4)


def test_undoing_out_of_order_is_refused(store):
    chat = talk(store, "q1", "a1", "q2", "a2")
    first, _, second, _ = store.messages.branch(chat)
    deleted = store.delete_exchange(second.id)
    store.delete_exchange(first.id)
    with pytest.raises(SamovarError, match="cannot be put back"):
        store.restore_exchange(deleted)


def plant(store):
    chat = talk(store, title="Zxqv asked")
    files = [Document("Zxqv", "Zxqv " * 3000), Image("Zxqv", b"Zxqv" * 3000)]
    asked = store.messages.add(chat, None, question("Zxqv asked", files)).id
    store.messages.grow_reply(store.messages.add(chat, asked, answer("")).id, "Zxqv", "Zxqv")
    reply = store.messages.add(chat, asked, answer("Zxqv")).id
    later = store.messages.add(chat, reply, question("zebra")).id
    given = Excerpts((Coverage("Zxqv", 15000, 4),), (Source("Zxqv", "", 0, "Zxqv"),))
    store.messages.add(chat, later, Message(Role.ASSISTANT, (given, Text("stripes"))))
    back_up_if_due(store)
    return chat, asked


def test_a_deleted_exchange_leaves_every_file_and_can_still_be_undone(store, home):
    chat, asked = plant(store)
    before = everything(store, chat)
    deleted = store.delete_exchange(asked)
    store.finish_erasures()
    assert files_holding(home, "Zxqv", "zxqv") == []
    assert files_holding(home, "zebra") == ["chats.backup.db", "chats.db"]
    assert store.chat(chat).title == "zebra"
    store.restore_exchange(deleted)
    store.finish_erasures()
    assert everything(store, chat) == before and found(store, "zxqv") == {chat}
    assert store.chat(chat).title == "Zxqv asked"


def test_an_exchange_that_was_put_back_survives_a_restore(home):
    with ChatStore(home) as store:
        chat, asked = plant(store)
        before, deleted = everything(store, chat), store.delete_exchange(asked)
        store.finish_erasures()
        store.restore_exchange(deleted)
    restore(home)
    with ChatStore(home) as store:
        store.finish_erasures()
        assert everything(store, chat) == before


def test_a_restore_does_not_bring_back_an_exchange_whose_erasure_was_broken_off(home):
    with ChatStore(home) as store:
        chat, asked = plant(store)
        store.delete_exchange(asked)
    restore(home).damaged_copy.unlink()
    with ChatStore(home) as store:
        store.finish_erasures()
        assert texts(store, chat) == ["zebra", "stripes"]
        assert files_holding(home, "Zxqv", "zxqv") == []


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="it counts writes through /proc")
@needs_linux  # Wine shows its host's /proc
def test_a_store_in_memory_writes_nothing(home):
    script = """
from samovar.chats.backup import back_up_if_due
from samovar.conversation.parts import Document
written = lambda: [line for line in open("/proc/self/io") if line.startswith("wchar")]
before = written()
with ChatStore(home, in_memory=True) as store:
    chat = store.create_chat(ChatSetup(), "Secret").id
    with store.transaction():
        asked = store.messages.add(chat, None, question("secret", [Document("d", "ab " * 10**6)]))
        store.restore_exchange(store.delete_exchange(asked.id))
    store.database.maintain("SELECT data FROM blobs, pragma_table_info('chats') ORDER BY data")
    assert store.search("secret") and not back_up_if_due(store)
    store.erase(chat)
assert written() == before
"""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run(python(script), check=True, env=environment)
    assert [path for path in home.root.rglob("*") if path.is_file()] == []
