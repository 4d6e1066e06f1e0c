"""Turns through the real worker, engine process and database."""

import signal
from contextlib import closing
from dataclasses import replace

import pytest

from samovar.conversation.messages import Role
from samovar.conversation.replies import Finish
from samovar.errors import ModelError, SamovarError
from samovar.inference.events import Notice, Progress, ReplyGrew, Resumed, Stage
from samovar.runtime import events
from samovar.runtime.requests import (
    Continue,
    CountTokens,
    Prepare,
    Query,
    Regenerate,
    RunOptions,
    Send,
    Stop,
)
from samovar.runtime.stores import Stores
from support.driver import Driver, engines, options
from support.systems import needs_signals
from support.talk import prose


def streaming(driver, chat, text="Go on for ever."):
    return driver.wait(driver.start(Send(chat, text, options=options(None))), ReplyGrew, 3)


def reading(driver, request):
    story, count = driver.start(request), 0
    while not (count and story.last(Progress).stage is Stage.READING):
        count = len(driver.wait(story, Progress, count + 1).all(Progress))
    return story


def test_a_turn_is_stored_and_a_new_process_goes_on_from_it(home, new, store):
    with Driver(home) as driver:
        first = driver.send(new, prose(700))
    question, reply = store.messages.branch(first.chat)
    assert (question.role, reply.finish, len(reply.text)) == (Role.USER, Finish.LENGTH, 8)
    assert reply.stats == first.value and store.chat(first.chat).setup.date
    with Driver(home) as driver:
        resumed = driver.run(Prepare(first.chat)).last(Resumed)
        second = driver.send(first.chat, "Why?").value
    assert resumed.tokens == second.reused_tokens > first.value.prompt_tokens + 8
    assert second.evaluated_tokens == 18


def test_the_question_is_on_disk_before_the_engine_has_it(driver, new, store):
    story = driver.wait(driver.start(Send(new, "Hello", options=options())), events.TurnBegan)
    assert store.messages.branch(story.chat)[0].text == "Hello" and len(story.events) == 1


def test_stop_keeps_the_text_and_continue_goes_on_from_it(driver, new):
    story = streaming(driver, new)
    driver.run(Stop(story.id))
    stopped = driver.wait(story).branch[-1]
    assert stopped.finish is Finish.STOPPED
    assert stopped.text.startswith(story.last(ReplyGrew).text)
    going_on = driver.run(Continue(story.chat, options()))
    assert going_on.branch[-1].id == stopped.id
    assert going_on.branch[-1].text[:-8] == stopped.text and going_on.value.evaluated_tokens == 1


def test_stop_while_reading_keeps_the_question_and_leaves_the_engine_idle(driver, new):
    story = reading(driver, Send(new, prose(60_000), options=options()))
    driver.run(Stop(story.id))
    assert [message.role for message in driver.wait(story).branch] == [Role.USER]
    assert story.value.evaluated_tokens < 30_000


def test_edits_and_regenerations_are_versions(driver, new, store):
    first = driver.send(new, "One")
    again = driver.run(Regenerate(first.chat, options=options(seed=2)))
    assert again.branch[-1].versions == (first.branch[-1].id, again.branch[-1].id)
    assert again.value.evaluated_tokens == 1
    edited = driver.run(Send(first.chat, "Two", replaces=first.branch[0].id, options=options()))
    assert [len(message.versions) for message in edited.branch] == [2, 1]
    assert store.messages.branch(first.chat) == edited.branch


@pytest.mark.parametrize("is_first", [True, False])
def test_a_message_that_cannot_fit_returns_to_the_draft(driver, new, store, is_first):
    chat = new if is_first else driver.send(new, "Hello").chat
    before = [] if is_first else store.messages.branch(chat)
    failed = driver.send(chat, prose(900), settings=["context=512"]).last(events.Failed)
    assert failed.returned and "holds 512" in str(failed.error)
    assert store.drafts.get(None if is_first else chat).text == prose(900)
    assert (store.chats() if is_first else store.messages.branch(chat)) == before


@pytest.mark.parametrize("why", ["long", "busy", "regenerate"])
def test_a_refused_turn_changes_nothing_of_its_chat(home, driver, new, store, why):
    chat = driver.send(replace(new, system="Be brief."), "Hello").chat
    if why == "busy":
        streaming(driver, chat)
    before = store.chat(chat)
    other = replace(before.setup, system=prose(900))
    chosen = replace(options(settings=["context=512"]), setup=other, from_composer=False)
    with Driver(home) as second:
        request = Regenerate(chat, None, chosen) if why == "regenerate" else None
        assert second.run(request or Send(chat, "Hi", options=chosen)).all(events.Failed)
        assert store.chat(chat) == before
        if why == "long":
            assert second.run(Send(chat, "Hi", options=replace(options(), setup=other))).value
            assert store.chat(chat).setup == other


def test_a_stored_value_that_no_sampler_takes_is_named_and_passed_over(driver, new):
    story = driver.send(new, "Hello", repeat_penalty=0)
    assert story.value.generated_tokens == 8
    assert "repeat_penalty is 0" in story.last(Notice).text


def test_a_missing_model_stores_nothing(driver, new, store):
    failed = driver.send(replace(new, model=f"{new.model}.gone"), "Hello").last(events.Failed)
    assert failed.returned and isinstance(failed.error, ModelError)
    assert not store.chat_ids()


@pytest.mark.parametrize(
    ("name", "cause"), [("SIGKILL", "killed"), ("SIGSEGV", "Segmentation fault")]
)
@needs_signals
def test_an_engine_death_is_named_keeps_the_text_and_the_next_send_works(driver, new, name, cause):
    story = streaming(driver, new)
    engines()[0].send_signal(signal.Signals[name])
    assert cause in str(driver.wait(story).last(events.Failed).error)
    kept = story.branch[-1]
    assert (kept.text, kept.finish) == (story.last(ReplyGrew).text, Finish.INTERRUPTED)
    assert not engines()
    assert driver.send(story.chat, "Again").value.generated_tokens == 8


def test_a_long_read_ahead_yields_to_a_turn(driver, new):
    chat = driver.send(new, "Hello").chat
    ahead = reading(driver, Prepare(new, prose(100_000)))
    assert driver.send(chat, "Why?").value.evaluated_tokens <= 18
    progress = ahead.last(Progress)
    assert ahead.all(events.Done) and progress.done < progress.total / 2


def test_reading_ahead_goes_on_after_a_short_request(driver, new):
    draft = prose(4000)
    ahead = reading(driver, Prepare(new, draft))
    assert driver.run(CountTokens(new, "abc")).value == 3
    driver.wait(ahead)
    one_token = RunOptions(options(1).sampling, make_title=False)
    assert driver.run(Send(new, draft, options=one_token)).value.evaluated_tokens == 1


def test_turns_queue_and_queries_do_not_wait_for_them(driver, new):
    first = streaming(driver, new)
    second = driver.start(Send(new, "Next", options=options()))
    assert len(driver.run(Query(lambda store: store.chats())).value) == 2
    assert not second.all(ReplyGrew)
    driver.run(Stop(first.id))
    assert driver.wait(second).value.generated_tokens == 8
    # The first chat's settling yielded to the second turn, and has gone on since.
    driver.wait(first)
    assert driver.send(first.chat, "Why?").value.evaluated_tokens <= 18


def test_one_turn_at_a_time_in_a_chat_across_workers(home, driver, new):
    story = streaming(driver, new)
    with Driver(home) as other:
        refused = other.send(story.chat, "Me too").last(events.Failed)
        assert refused.returned and "still being written" in str(refused.error)
        assert other.send(new, "Elsewhere").value.generated_tokens == 8


def test_tidying_removes_the_locks_that_nobody_holds(home, driver, new):
    driver.send(new, "Hello")
    story = streaming(driver, new)
    with closing(Stores(home, print)) as stores:
        stores.tidy()
        assert len(list(home.locks.iterdir())) == 1
        with pytest.raises(SamovarError, match="still being written"):
            stores.locked(story.chat).__enter__()


def test_a_chat_is_read_once_for_all_its_pauses_in_typing(home, driver, new):
    chat = driver.send(new, "Hello").chat
    with closing(Stores(home, print)) as stores:
        assert (first := stores.conversation(chat)) is stores.conversation(chat)
        driver.send(chat, "More")
        assert (len(first.messages), len(stores.conversation(chat).messages)) == (2, 4)


def test_closing_in_mid_reply_keeps_it_and_ends_the_engine(home, new, store):
    with Driver(home) as driver:
        story = streaming(driver, new)
    reply = store.messages.branch(story.chat)[-1]
    assert reply.finish is Finish.STOPPED
    assert reply.text.startswith(story.last(ReplyGrew).text)
    assert not engines()


def test_a_bug_fails_its_request_and_no_other(driver):
    assert "ZeroDivisionError" in str(driver.run(Query(lambda _: 1 / 0)).last(events.Failed).error)
    assert driver.run(Query(lambda store: store.chats())).value == []
