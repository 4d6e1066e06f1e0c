"""A summary in place of the turns that leave the context."""

from dataclasses import replace

import pytest

from samovar.inference.events import Progress, Stage
from samovar.inference.protocol import Cancel
from samovar.inference.reading import PromptReader
from support.talk import Engine, prose, spec_of
from support.tiny_models import write_endless_model


@pytest.fixture(params=["llama", "qwen35"])
def engine(request, tmp_path):
    model = write_endless_model(tmp_path / "m.gguf", request.param, context=1024)
    return Engine(tmp_path / "state", spec_of(model))


def in_memory(engine):
    return engine.loaded.model.spell(engine.loaded.live.tokens)[0]


def asked_for_summaries(engine):
    """The prompts, as they are asked."""
    prompts, plain = [], engine.loaded.prompter.prompt

    def prompt(setup, messages):
        if messages[-1].text == "Summary:" and len(messages) > 3:
            prompts.append(" ".join(message.text for message in messages))
        return plain(setup, messages)

    engine.loaded.prompter.prompt = prompt
    return prompts


def fill(talk, turns, first=0):
    for turn in range(first, first + turns):
        talk.send(f"Question {turn}. {prose(60, turn)}")


def test_every_turn_is_in_view_or_in_a_summary(engine):
    talk, prompts = engine.chat(carries_summary=True), asked_for_summaries(engine)
    fill(talk, 12)
    summaries = [*dict.fromkeys(filter(None, (each.cut.summary for each in talk.messages)))]
    assert len(summaries) >= 2 and any(summaries[0] in each for each in prompts)
    page = in_memory(engine)
    assert summaries[-1] in page and "Question 0." not in page
    for turn in range(12):
        assert f"Question {turn}." in " ".join([*prompts, page])

    engine.restart()
    prompts = asked_for_summaries(engine)
    assert talk.check("More").evaluated_tokens <= talk.new_tokens("More") and not prompts


def test_it_can_be_asked_for_late_and_given_up(engine):
    talk = engine.chat()
    fill(talk, 16)
    assert talk.messages[-1].cut.first and not talk.messages[-1].cut.summary
    talk.setup, prompts = replace(talk.setup, carries_summary=True), asked_for_summaries(engine)
    talk.send("Now", settle=False)
    assert len(set(prompts)) > 1 and "Question 0." in prompts[0]
    assert talk.messages[-1].cut.summary in in_memory(engine) and talk.messages[-1].cut.summary
    talk.setup = replace(talk.setup, carries_summary=False)
    talk.check("Without")
    assert not talk.messages[-1].cut.summary and "summary" not in in_memory(engine)


def test_an_interrupted_summary_goes_on_to_the_same_words(engine):
    talk = engine.chat()
    fill(talk, 10)
    talk.setup = replace(talk.setup, carries_summary=True)
    talk.send("Now", tokens=1)
    plain = talk.messages[-1].cut.summary
    del talk.messages[-2:]
    engine.restart()

    def stop_under_way(control, event):
        if isinstance(event, Progress) and event.stage is Stage.SUMMARIZING and event.done > 20:
            control.cancel(Cancel())

    talk.prepare(on_event=stop_under_way)
    talk.send("Now", tokens=1, settle=False)
    begun = next(each.done for each in engine.heard(Progress) if each.stage is Stage.SUMMARIZING)
    summary = talk.messages[-1].cut.summary
    # A random model has near ties, which a batch of another size can break the other way.
    assert begun > 20 and len(summary) == len(plain) and summary[: begun + 4] == plain[: begun + 4]


@pytest.mark.parametrize("engine", ["llama"], indirect=True)
def test_what_leaves_is_not_read_again_to_summarize_it(engine, monkeypatch):
    readings = []

    class Reader(PromptReader):
        def read(self, *arguments, **options):
            readings.append(super().read(*arguments, **options))

    monkeypatch.setattr("samovar.inference.summaries.PromptReader", Reader)
    fill(engine.chat(carries_summary=True), 10)
    assert readings and all(each.reused > 200 > each.evaluated for each in readings)


def test_a_message_that_needs_all_the_room_gets_it(engine):
    talk = engine.chat(carries_summary=True)
    fill(talk, 3)
    assert talk.check(prose(860)).prompt_tokens <= 896
    talk.check("And now")
