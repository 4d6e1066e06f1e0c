"""Passages and readings of every section, on the real engine."""

import gc
import weakref
from dataclasses import replace

import pytest

from samovar.conversation.excerpts import Approach, excerpts_of
from samovar.conversation.messages import Message, Role
from samovar.conversation.parts import Document
from samovar.conversation.view import in_view
from samovar.errors import NeedsReadingError, TooLongError
from samovar.inference.events import ContextUse, Notice, ReadingAll
from samovar.inference.long_documents.costs import Costs
from samovar.inference.protocol import Cancel, ReadAllJob, ReplyJob, WeighJob
from support.long_documents import crate, fact, inventory
from support.talk import THINKING, Engine, sampling, spec_of
from support.tiny_models import write_endless_model

ASKED = f"What is in the crate {crate(33)}?"


@pytest.fixture
def start(tmp_path):
    def make(architecture="llama", context=1024, budget=None, **model):
        path = tmp_path / f"{architecture}.gguf"
        write_endless_model(path, architecture, letters="ab \n", context=8192, **model)
        return Engine(tmp_path / "state", spec_of(path, context=context), budget=budget)

    return make


def read_all(engine, text, owner="chat", facts=30, **options):
    chat = engine.chat(owner)
    chat.add(text, [inventory(facts)])
    return engine.run(ReadAllJob(engine.spec, chat.conversation()), **options)


def stopping_at(section):
    def stop(control, event):
        if isinstance(event, ReadingAll) and event.section == section:
            control.cancel(Cancel())

    return stop


def prompt_of(engine):
    return engine.loaded.model.spell(engine.loaded.live.tokens)[0]


def weigh(chat, *documents):
    return chat.engine.run(WeighJob(chat.engine.spec, chat.conversation(), documents))


@pytest.mark.parametrize("architecture", ["llama", "qwen35"])
def test_each_question_gets_passages_and_earlier_turns_keep_theirs(start, architecture):
    engine = start(architecture, context=4096)
    chat = engine.chat()
    first = chat.send(ASKED, [inventory(200)])
    assert fact(33).strip() in prompt_of(engine) and crate(150) not in prompt_of(engine)
    assert 4 in {source.page for source in excerpts_of(chat.messages[-1]).sources}
    engine.restart()
    second = chat.check(f"And {crate(150)}?")
    assert second.reused_tokens > first.prompt_tokens
    assert crate(33) in prompt_of(engine) and fact(150).strip() in prompt_of(engine)


def test_a_document_is_still_searched_when_its_turn_has_left_the_view(start):
    chat = (engine := start()).chat()
    chat.send(ASKED, [inventory(100)])
    for number in (50, 60, 70):
        chat.send(f"And {crate(number)}?")
    assert not in_view(chat.messages, chat.messages[-1].cut)[0]
    assert fact(70).strip() in prompt_of(engine) and ASKED not in prompt_of(engine)


def test_only_what_does_not_fit_is_searched_and_the_chip_the_ring_and_the_turn_agree(start):
    chat = (engine := start(context=2048)).chat()
    small, large = Document("a.txt", "tea " * 50), inventory(100)
    assert [(w.size.tokens, w.is_long) for w in weigh(chat, small, large)] == [
        (engine.loaded.prompter.count(small.text), False),
        (engine.loaded.prompter.count(large.text), True),
    ]
    chat.prepare(ASKED, [small, large])
    [use] = engine.heard(ContextUse)
    assert not engine.heard(Notice)
    assert 0 < use.tokens - chat.send(ASKED, [small, large]).prompt_tokens < 2048 // 3
    assert [each.document for each in excerpts_of(chat.messages[-1]).coverage] == [large.name]
    assert small.text in prompt_of(engine)


def test_what_is_slow_is_searched_unless_the_caller_is_patient_or_it_is_saved(start, monkeypatch):
    monkeypatch.setattr("samovar.inference.long_documents.deciding.PASSAGE_TOKENS", 200)
    monkeypatch.setattr(Costs, "seconds", lambda _, tokens: tokens)
    chat, document = (engine := start(context=4096)).chat(), inventory(15)
    [weight] = weigh(chat, document)
    assert weight.is_long and weight.fits
    chat.add(ASKED, [document])
    conversation = chat.conversation(replace(chat.setup.sampling, max_tokens=1))
    assert excerpts_of(engine.run(ReplyJob(engine.spec, conversation, 0.0)).message)
    whole = engine.run(ReplyJob(engine.spec, conversation, 0.0, Approach.PATIENT))
    assert not excerpts_of(whole.message) and document.text in prompt_of(engine)
    assert not weigh(engine.chat("other"), document)[0].is_long


@pytest.mark.parametrize("text", ["Summarize it", ""])
def test_a_summary_is_not_written_from_passages(start, text):
    with pytest.raises(NeedsReadingError, match="Reading all of it takes about"):
        start().chat().send(text, [inventory(100)])


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "qwen35"])
def test_another_question_restores_the_sections_and_finds_what_reading_would(start, architecture):
    engine = start(architecture)
    first = read_all(engine, ASKED, facts=20)
    [coverage] = first.excerpts.coverage
    assert first.excerpts.sections > 2 and coverage.seen == coverage.length
    engine.restart()
    second = read_all(engine, "Where?", owner="another", facts=20)
    assert second.stats.reused_tokens > coverage.length * 0.9
    engine.loaded.archive.store.give_up()
    engine.restart()
    assert read_all(engine, "Where?", owner=None, facts=20).excerpts == second.excerpts
    assert not list(engine.folder.glob("*.segm"))


def test_a_reasoning_model_takes_notes_at_once_and_only_what_was_found_is_merged(start):
    engine = start(template=THINKING)
    total, tokenize = (
        read_all(engine, "Why?", facts=15).excerpts.sections,
        engine.loaded.model.tokenize,
    )
    notes = ["NONE"] * (total - 1) + [f" {crate(14)} has 98<|im_end|>"]
    with sampling([token for note in notes for token in tokenize(note)]):
        excerpts = read_all(engine, "Wieviel?", facts=15).excerpts
    assert excerpts.findings == f"[page 2]\n{crate(14)} has 98"
    assert [source.quote for source in excerpts.sources] == [fact(14).strip()]


def test_a_stopped_reading_goes_on_after_a_restart_and_is_erased_with_its_chat(start):
    engine = start()
    assert read_all(engine, "Summarize it", on_event=stopping_at(4)).excerpts is None
    engine.restart()
    excerpts = read_all(engine, "Summarize it").excerpts
    assert engine.heard(ReadingAll)[0].section == 4 and excerpts.sources

    chat = engine.chat()
    chat.add("Summarize it", [inventory(30)])
    chat.messages.append(Message(Role.ASSISTANT, (excerpts,)))
    chat.reply()
    assert excerpts.findings in prompt_of(engine)
    engine.loaded.archive.store.erase("chat")
    assert [path.name for path in engine.folder.iterdir()] == ["index.db"]
    assert excerpts.findings[-20:].encode() not in (engine.folder / "index.db").read_bytes()


def test_a_small_budget_is_told_first_and_keeps_the_first_sections(start):
    engine = start()
    engine.budget = 1500 * engine.loaded.live.context.bytes_per_token
    read_all(engine, ASKED, facts=25)
    told = [event for event in engine.events if isinstance(event, Notice | ReadingAll)]
    assert "cannot hold" in told[0].text and len(engine.heard(Notice)) == 1
    assert "cannot hold" in weigh(engine.chat(), inventory(25))[0].to_read_all
    assert 0 < engine.loaded.archive.store.usage().used <= engine.budget * 0.75
    engine.restart()
    assert read_all(engine, "Where?", facts=25, on_event=stopping_at(2)).stats.reused_tokens > 400


def test_a_question_too_long_for_a_section_is_refused_and_no_model_is_held_on_to(start):
    engine = start()
    with pytest.raises(TooLongError, match="each section"):
        read_all(engine, "why " * 150)
    gc.collect()
    gc.disable()
    try:
        read_all(engine, ASKED, facts=15)
        loaded, engine.host.loaded = weakref.ref(engine.loaded), None
        assert loaded() is None
    finally:
        gc.enable()
