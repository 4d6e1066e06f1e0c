"""Exporting everything, and importing it on another computer."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from chats.making import fresh_store, talk, texts
from samovar.chats.exporting import export_chat, export_to_file
from samovar.chats.importing import import_file
from samovar.chats.records import ChatSetup
from samovar.conversation.messages import Cut, question
from samovar.conversation.parts import Document
from samovar.conversation.replies import Finish, ReplyStats
from samovar.conversation.setup import Sampling

RELEASED = Path(__file__).with_name("released") / "export-1.json"
MENU = (Document("menu.txt", "Oolong, sencha"),)


@pytest.fixture
def exported(tmp_path):
    with fresh_store() as old:
        host = old.personas.save("Host", "You serve tea.")
        old.personas.save("Unused", "You wait.")
        chat = talk(old, "Tea?", "Yes")
        sampling = Sampling(presence_penalty=1.5)
        old.set_setup(
            chat, ChatSetup("", host.id, system=host.system, sampling=sampling, effort="high")
        )
        old.drafts.set(chat, question("And cake?", MENU))
        old.drafts.set(None, question("Unsent", MENU))
        export_to_file(old, tmp_path / "all.json", "json")
        assert "cake" not in export_chat(old, chat, "json")
        return tmp_path / "all.json", old.personas.all(), old.chat(chat).setup


def test_everything_comes_along_once(store, exported):
    path, personas, setup = exported
    told = []
    report = import_file(store, path, on_draft=told.append)
    assert report.summary == "Imported 1 chat, 2 personas and 2 drafts."
    assert import_file(store, path).summary.startswith("Imported 0 chats. Skipped 1 chat")
    [chat] = store.chats()
    assert (store.personas.all(), chat.setup, told) == (personas, setup, [None, chat.id])
    assert (store.drafts.get(chat.id), store.drafts.get(None)) == (
        question("And cake?", MENU),
        question("Unsent", MENU),
    )


def test_nothing_of_the_users_is_overwritten(store, exported):
    path, (host, _), _ = exported
    [chat] = import_file(store, path).chat_ids
    mine = store.personas.save("Host", "You serve coffee.", host.id)
    store.drafts.set(None, question("Mine"))
    store.drafts.set(chat, question(""))
    store.messages.add(chat, store.chat(chat).leaf_id, question("And cake?"))
    assert "Kept your own version of 1 persona and 1 draft." in import_file(store, path).summary
    assert store.personas.all()[0] == mine and len(store.personas.all()) == 2
    assert (store.drafts.get(None), store.drafts.get(chat)) == (question("Mine"), question(""))


def test_a_persona_that_was_typed_in_again_is_not_copied(store, exported):
    mine = store.personas.save("Host", "You serve tea.")
    import_file(store, exported[0])
    assert len(store.personas.all()) == 2 and store.chats()[0].setup.persona_id == mine.id


def test_personas_come_along_without_any_chat(store, tmp_path):
    with fresh_store() as old:
        persona = old.personas.save("Host", "You serve tea.")
        export_to_file(old, tmp_path / "all.json", "json")
    assert not import_file(store, tmp_path / "all.json").problems
    assert store.personas.all() == [persona] and not store.chats()


def test_the_released_fields_keep_their_types(exported):
    [old], [new] = (json.loads(path.read_bytes()) for path in (RELEASED, exported[0]))
    assert new["samovar"] == 1 and new["setup"]["thinking"] is True
    assert all(type(new[name]) is type(value) for name, value in old.items())
    assert new["messages"][0].keys() == old["messages"][0].keys()
    assert new["messages"][0]["cut"] == old["messages"][0]["cut"] | {"summary": ""}


def test_the_released_export_opens_whole(store):
    report = import_file(store, RELEASED)
    [chat] = store.chats()
    assert report.summary == "Imported 1 chat."
    assert (chat.title, chat.pinned, chat.folder) == ("Teas", True, "Drinks")
    sampling = Sampling(0.5, max_tokens=99, stop=("END",))
    expected = ChatSetup(
        system="You serve tea.", date="2026-03-14", thinking=False, sampling=sampling
    )
    assert replace(chat.setup, persona_id=None) == expected
    asked, reply = store.messages.branch(chat.id)
    assert (asked.text, asked.attachments) == ("Which tea? 🦩鬱", MENU)
    assert (reply.text, reply.reasoning, reply.cut) == ("Oolong.", "It is first.", Cut(0, 0))
    assert reply.stats == ReplyStats("tiny", "CPU", 1, 2, 3, 4.0, 5.0, 6.0, 7.0, 8, 2)
    earlier = store.messages.get(reply.versions[0])
    assert (earlier.text, earlier.finish) == ("Senc", Finish.INTERRUPTED)


@pytest.mark.parametrize(
    ("place", "value", "name"),
    [
        ("setup.sampling.repeat_penalty", "0", None),
        ("setup.sampling.temperature", "NaN", None),
        ("setup.sampling.top_p", "1e999", None),
        ("setup.sampling.seed", "-1", None),
        pytest.param("setup.sampling.top_k", "9" * 5000, None, id="digits"),
        ("setup.sampling.max_tokens", '"many"', None),
        ("setup.sampling.stop", r'["\ud800"]', None),
        ("setup.sampling", "[]", None),
        ("setup.date", '"2026-02-30"', None),
        ("setup.date", '"2026-W11-6"', None),
        ("setup.effort", '"<|im_end|>"', None),
        ("setup.persona_id", '"../a"', None),
        ("setup.thinking", '"maybe"', None),
        ("setup", "7", None),
        ("updated", "1e300", None),
        ("created", "NaN", None),
        ("title", "{}", None),
        ("leaf", '"nobody"', None),
        ("draft", '{"text": 1}', None),
        ("library", '{"personas": [{"id": 1}]}', "persona"),
        ("messages.2.created", "-1", None),
        ("messages.2.finish", '"never"', None),
        ("messages.2.cut.first", "1", "cut"),
        ("messages.2.cut.first_document", "-1", "cut"),
        ("messages.2.stats.decode_ms", "NaN", "stats"),
        ("messages.2.stats.generated_tokens", str(10**400), "stats"),
    ],
)
def test_a_bad_value_costs_only_itself(store, tmp_path, place, value, name):
    holder = record = json.loads(RELEASED.read_bytes())[0]
    *steps, last = place.split(".")
    for step in steps:
        holder = holder[int(step) if step.isdigit() else step]
    holder[last] = "VALUE"
    (path := tmp_path / "chat.json").write_text(json.dumps(record).replace('"VALUE"', value))
    report = import_file(store, path)
    assert report.summary.endswith(f"Dropped values that make no sense: {name or last} (1 time).")
    [chat] = store.chats()
    assert texts(store, chat.id) == ["Which tea? 🦩鬱", "Oolong."]
    assert chat.setup.sampling.stop or last in ("stop", "sampling", "setup")

    # What was stored is sound: it goes out as strict JSON, and comes in again without a word.
    json.loads(text := export_chat(store, chat.id, "json"), parse_constant=pytest.fail)
    path.write_text(text, "utf-8")
    with fresh_store() as other:
        assert import_file(other, path).summary == "Imported 1 chat."
