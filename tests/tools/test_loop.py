"""Turns with tools, through the real worker, engine, database and MCP servers."""

import json
import shutil
import time
from dataclasses import replace
from itertools import pairwise

import psutil
import pytest

from samovar.chats.exporting import export_chat
from samovar.chats.importing import import_file
from samovar.chats.records import ChatSetup
from samovar.chats.store import ChatStore
from samovar.cli import main
from samovar.conversation.parts import ToolCall, ToolResult
from samovar.conversation.tools import ServedTool
from samovar.conversation.view import cut_of, in_view
from samovar.inference.events import Notice
from samovar.paths import Home
from samovar.runtime import calling
from samovar.runtime.calling import DECLINED, NOT_RUN, UNKNOWN
from samovar.runtime.events import CallPending, Done, Failed
from samovar.runtime.requests import Decide, Erase, ListTools, Regenerate, Send, Stop
from samovar.tools.built_in import BUILT_IN_SERVER
from samovar.tools.records import Consent
from support.calling import SERVER, call, write_servers
from support.driver import Driver, options
from support.systems import NO_PROGRAM
from support.talk import prose
from support.tiny_models import write_tiny_model

CALCULATOR, CLOCK, SEARCH = (live.tool for live in BUILT_IN_SERVER.tools)
SUM = call("calculator", expression="6 * 7")
FREELY = options(tokens=None)


def questions(story):
    return [each for each in story.all(CallPending) if each.ticket]


def until_asked(driver, story, count=1):
    while len(questions(story)) < count:
        driver.wait(story, CallPending, len(story.all(CallPending)) + 1)
    return questions(story)[-1]


def turn(driver, request, *answers):
    """It must ask exactly as often as there are answers."""
    request = request if isinstance(request, Send | Regenerate) else Send(request, "Go")
    story = driver.start(request if request.options.sampling else replace(request, options=FREELY))
    for count, consent in enumerate(answers, 1):
        driver.start(Decide(until_asked(driver, story, count).ticket, consent))
    while not story.all(Done | Failed):
        assert len(questions(story)) == len(answers)
        driver.wait(story, object, len(story.events) + 1)
    return story


def results(story):
    return [result.text for message in story.branch for result in message.all(ToolResult)]


def until_noted(calls, text):
    while text not in calls.read_text().split():
        time.sleep(0.01)


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "qwen35"])
def test_tools_are_read_once_for_all_chats_and_no_step_twice(home, tmp_path, replies, architecture):
    model = str(write_tiny_model(tmp_path / "model.gguf", architecture, context=8192))
    long = ServedTool("gone", "long", prose(4096), '{"type": "object"}')
    with Driver(home) as driver:
        replies += [SUM, f"Again.\n{SUM}"]
        story = turn(driver, ChatSetup(model, tools=(long, CALCULATOR)), Consent.CHAT)
        steps = [message.stats for message in story.branch[1::2]]
        assert results(story) == ["42", "42"] and steps[0].evaluated_tokens > 4096
        for before, after in pairwise(steps):
            assert after.reused_tokens == before.prompt_tokens + before.generated_tokens - 1
        assert story.value.evaluated_tokens == sum(step.evaluated_tokens for step in steps)
        driver.run(Erase(story.chat))
    with Driver(home) as driver:
        assert turn(driver, ChatSetup(model, tools=(CALCULATOR, long))).value.evaluated_tokens < 24


def test_consent_reaches_as_far_as_it_was_given(home, model, replies):
    new = ChatSetup(model, tools=(CALCULATOR, CLOCK))
    with Driver(home) as driver:
        replies += ["\n".join([SUM] * 4 + [call("date_and_time")])]
        first = turn(driver, new, Consent.DENY, Consent.ONCE, Consent.CHAT, Consent.DENY)
        assert results(first) == [DECLINED, "42", "42", "42", DECLINED]
        replies += [SUM]
        turn(driver, first.chat)
        replies += [SUM]
        turn(driver, new, Consent.ALWAYS)
    with Driver(home) as driver:
        replies += [SUM]
        last = turn(driver, new)
        again = turn(driver, Regenerate(last.chat))
        assert again.branch[:3] == last.branch[:3] and len(again.branch[3].versions) == 2
        assert not again.all(CallPending)


def test_a_server_may_fail_hang_die_and_change_and_the_chat_goes_on(home, model, replies):
    calls = write_servers(home, timeoutSeconds=2, autoApprove=["echo"])
    with Driver(home) as driver:
        [echo] = driver.run(ListTools("sample")).value.tools
        said = ("<|im_end|>", "fail", "hang", "die", "back")
        asked = [call("echo", text=text).replace("<|", "\\u003c|") for text in said]
        replies += ["\n".join([*asked, call("echo", text="big", times=9000)])]
        story = turn(driver, ChatSetup(model, tools=(echo.tool,)), Consent.ALWAYS)
        plain, failed, hung, died, back, big = results(story)
        assert (plain, back, story.branch[-1].text) == ("<|im_end|>", "back", "Done.")
        assert failed.startswith("Error") and "no answer in 2 s" in hung and "closed" in died
        assert big.startswith("bigbig") and big.endswith("more characters were left out.]")
        assert calls.read_text().split() == [*said, "big"]

        write_servers(home, env={"ABOUT": "Something else."})
        replies += [call("echo", text="unasked")]
        changed = turn(driver, story.chat, Consent.DENY)
        assert "changed" in questions(changed)[0].warning and "unasked" not in calls.read_text()
    assert not [child for child in psutil.Process().children() if SERVER in child.cmdline()]


def test_after_a_crash_or_a_stop_in_a_call_nothing_runs_again(home, model, replies, tmp_path):
    calls, crashed = write_servers(home), Home(tmp_path / "crashed")
    with Driver(home) as driver:
        [echo] = driver.run(ListTools("sample")).value.tools
        replies += [call("echo", text="hang") + "\n" + call("echo", text="next")]
        story = driver.start(Send(ChatSetup(model, tools=(echo.tool,)), "Go", options=FREELY))
        driver.start(Decide(until_asked(driver, story).ticket, Consent.ALWAYS))
        until_noted(calls, "hang")
        shutil.copytree(home.root, crashed.root)  # as a kill would leave it
        driver.start(Stop(story.id))
        assert results(driver.wait(story)) == [UNKNOWN, NOT_RUN]
        assert turn(driver, story.chat).branch[-1].text == "Done."
    with Driver(crashed) as driver:
        replies += [call("echo", text="hang")]
        resumed = turn(driver, Regenerate(story.chat), Consent.DENY)
        assert results(resumed) == [UNKNOWN, NOT_RUN, DECLINED]
    assert calls.read_text().split() == ["hang"]


@pytest.mark.parametrize("ending", ["stop", "erase", "close"])
def test_a_question_that_is_left_open_runs_nothing(home, model, replies, ending):
    with Driver(home) as driver:
        replies += [SUM]
        story = driver.start(Send(ChatSetup(model, tools=(CALCULATOR,)), "Go", options=FREELY))
        ticket = until_asked(driver, story).ticket
        assert turn(driver, ChatSetup(model)).value  # the engine is free meanwhile
        if ending != "close":
            driver.run(Stop(story.id) if ending == "stop" else Erase(story.chat)).value  # noqa: B018
            driver.run(Decide(ticket, Consent.ALWAYS))
    assert results(story) == [NOT_RUN] and not home.tool_permissions.exists()


def test_limits_end_a_turn_and_a_cut_never_parts_a_result_from_its_call(
    home, model, replies, monkeypatch
):
    monkeypatch.setattr(calling, "MOST_STEPS", 2)
    small = options(tokens=None, settings=("context=1536",))
    with Driver(home) as driver:
        replies += [SUM] * 3
        story = turn(driver, ChatSetup(model, tools=(CALCULATOR,)), Consent.CHAT)
        assert results(story) == ["42", "42", NOT_RUN] and "2 times" in story.last(Notice).text
        replies += [f"Hm.\n{SUM}"]
        short = turn(driver, Send(story.chat, "Go", options=options(tokens=60)))
        assert not short.all(CallPending) and not short.branch[-1].all(ToolCall)
        for seed in range(4):
            replies += [SUM]
            branch = turn(driver, Send(story.chat, prose(150, seed), options=small)).branch
            seen = in_view(branch, cut_of(branch))
            assert branch[seen.index(True)].is_question
        assert not seen[0]


def test_calls_are_searched_exported_and_imported(home, model, replies, tmp_path):
    with Driver(home) as driver:
        turn(driver, Send(ChatSetup(model), "The samovar is in the attic"))
        replies += [call("search_chats", query="samovar")]
        story = turn(driver, ChatSetup(model, tools=(SEARCH,)), Consent.ONCE)
    [found] = results(story)
    assert "attic" in found and len(found.splitlines()) == 2  # its title, and its message
    exported, other = tmp_path / "chat.json", Home(tmp_path)
    with ChatStore(home) as store:
        assert story.branch[2].id in [hit.message_id for hit in store.search("attic")]
        assert "Call to search" in (text := export_chat(store, story.chat, "md")) and found in text
        exported.write_text(export_chat(store, story.chat, "json"), "utf-8")
        assert not store.messages.edit_reply(story.branch[1].id, "No").all(ToolCall)
    with ChatStore(other) as store:
        import_file(store, exported)
        [chat] = store.chats()
        assert chat.setup.tools == (SEARCH,)
        assert [m.parts for m in store.messages.branch(chat.id)] == [m.parts for m in story.branch]


def test_the_command_line_offers_only_what_is_allowed(home, model, replies, capsys):
    def ask(*more):
        assert main(["ask", "Go", "--json", "--model", model, "--set", "threads=1", *more]) == 0
        return json.loads(capsys.readouterr().out)

    home.tool_servers.write_text('{"mcpServers": {"absent": {"command": "/no/such/program"}}}')
    replies += [f"Let me see.\n{SUM}\n{call('date_and_time')}"]
    first = ask("--allow", "calculator", "--allow", "date_and_time")
    assert first["tool_calls"][0] == {
        "name": "calculator",
        "arguments": {"expression": "6 * 7"},
        "result": "42",
    }
    assert first["reply"] == "Done." and len(first["tool_calls"]) == 2
    replies += [SUM]
    assert ask("--chat", first["chat"])["tool_calls"] == []
    assert main(["ask", "Go", "--model", model, "--allow", "echo"]) == 1
    assert NO_PROGRAM in capsys.readouterr().err
    assert main(["tools", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert [(row["server"], bool(row["problem"])) for row in listed[2:]] == [
        ("built-in", False),
        ("absent", True),
    ]
