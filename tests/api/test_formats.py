"""What real clients send, and replies of shapes that a tiny model does not write."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from api.dialects import Chat, Messages, Responses, user
from api.scripted import ACCEPTED, done, grew
from samovar.api.formats import chat_completions, messages, responses
from samovar.conversation.parts import ToolCall, ToolResult
from samovar.conversation.replies import Finish
from samovar.errors import ModelError, RequestError
from samovar.runtime.events import Failed

READERS = {Chat: chat_completions, Responses: responses, Messages: messages}
CALLS = (ToolCall("c1", "light", '{"room":"hall"}'), ToolCall("c2", "heat", '{"to":[1,"é"]}'))
BEGUN = {"role": "assistant", "content": "B"}
TOOLS = {"light": {"type": "object"}, "heat": {"type": "object"}}


@pytest.fixture(scope="module")
def api(scripted, dialect):
    made = dialect(scripted.address, "babbler")
    with made.client:
        yield made


def read(dialect, history, **fields):
    body = {"model": "m", "input" if dialect is Responses else "messages": history, **fields}
    return READERS[dialect].read_request(json.dumps(body).encode())


def events_of(data):
    lines = data.decode().split("\n")
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


@pytest.mark.parametrize("stream", [False, True])
def test_reasoning_text_and_parallel_calls_go_out_and_come_back_whole(api, script, stream):
    script.play(ACCEPTED, done("On it.\n", "Two things.", CALLS))
    reply = api.ask("Evening", tools=TOOLS, stream=stream)
    assert (reply.prompt, reply.reused, reply.written, reply.finish) == (30, 20, 5, api.called)
    api.ask([user("Evening"), *reply.history, *api.results({"c1": "Lit", "c2": "Warm"})])
    script.next()
    _, answer, results = script.next()[0].messages
    assert answer == done("On it.\n", "Two things.", CALLS).value.message
    assert results.parts == (ToolResult("c1", "light", "Lit"), ToolResult("c2", "heat", "Warm"))


@settings(max_examples=30)
@given(st.text(max_size=6), st.text(max_size=6), st.integers(0, 2), st.sets(st.integers(0, 45)))
def test_however_a_reply_grows_its_deltas_add_up(dialect, reasoning, text, count, moments):
    wholes = [reasoning, text, *(call.text for call in CALLS[:count])]
    writer = read(dialect, [user("Hi")])
    sent = [*writer.begin(1)]
    for moment in sorted(moments):
        starts = [sum(map(len, wholes[:index])) for index in range(len(wholes))]
        so_far = [whole[: max(0, moment - at)] for whole, at in zip(wholes, starts, strict=True)]
        begun = zip(CALLS, so_far[2:], strict=False)
        calls = [ToolCall(call.id, call.name, part) for call, part in begun if part]
        sent += [*writer.grow(so_far[1], so_far[0], calls), *writer.keep_alive(moment)]
    sent += writer.end(done(text, reasoning, CALLS[:count]).value)

    def added(event):
        if dialect is Responses:
            return event.get("delta", "")
        delta = event["choices"][0]["delta"] if dialect is Chat else event.get("delta", {})
        delta = delta["tool_calls"][0]["function"] if "tool_calls" in delta else delta
        names = ("reasoning_content", "content", "arguments", "thinking", "text", "partial_json")
        return "".join(delta.get(name) or "" for name in names)

    assert "".join(map(added, events_of(b"".join(sent)))) == "".join(wholes)


def test_a_call_that_is_cut_off_is_not_passed_off_as_whole(api, script):
    script.play(ACCEPTED, done(calls=[ToolCall("c1", "light", '{"ro')], finish=Finish.LENGTH))
    assert api.ask("Evening", tools=TOOLS, tokens=5).finish == api.cut_off


@pytest.mark.parametrize("has_waited", [False, True])
def test_a_silent_stream_gets_events_that_its_sdk_passes_on(api, script, monkeypatch, has_waited):
    for name in ("app.KEEP_ALIVE_SECONDS", "app.STATUS_SECONDS"):
        monkeypatch.setattr(f"samovar.api.{name}", 0.01)
    monkeypatch.setattr(messages, "PINGS_SUFFICE_SECONDS", 0.03)
    script.play(*[] if has_waited else [ACCEPTED])
    client, request = api.client, {"model": "babbler", "stream": True}
    if isinstance(api, Responses):
        stream = client.responses.create(input="Hi", **request)
    else:
        route = client.messages if isinstance(api, Messages) else client.chat.completions
        stream = route.create(messages=[user("Hi")], max_tokens=9, **request)
    with stream:
        for _ in range(6):
            next(stream)
        script.next()[1](done("At last"))
        assert "At last" in "".join(event.to_json() for event in stream)


def test_a_failure_in_a_stream_is_an_error_and_not_a_short_reply(scripted, dialect, script):
    script.play(ACCEPTED, grew("Half"))
    body = {"model": "babbler", "messages": [user("Hi")], "input": "Hi", "stream": True}
    with scripted.http.stream("POST", dialect.route, json=body) as response:
        script.next()[1](Failed(ModelError("The engine ran out of memory.")))
        last = events_of(response.read())[-1]
    assert last.get("response", last)["error"]["message"] == "The engine ran out of memory."


def test_a_reply_that_samovar_stopped_is_an_error(api, script):
    script.play(ACCEPTED, done("Half", finish=Finish.STOPPED))
    with pytest.raises(api.errors.APIStatusError) as refusal:
        api.ask("Hi")
    assert refusal.value.status_code == 503


def test_one_program_cannot_fill_the_queue(scripted, script, monkeypatch):
    monkeypatch.setattr("samovar.api.app.MOST_REQUESTS", 3)
    monkeypatch.setattr("samovar.api.app.MOST_REQUESTS_OF_A_PROGRAM", 2)
    script.play()

    def post(program):
        body = {"model": "babbler", "messages": [user("Hi")]}
        return scripted.http.post(Chat.route, json=body, headers={"user-agent": program})

    with ThreadPoolExecutor() as pool:
        waiting, held = [], []
        for program, refused in (("a", ""), ("a", "a"), ("b", "c")):
            waiting.append(pool.submit(post, program))
            held.append(script.next())
            assert not refused or post(refused).status_code == 429
        for _, listener in held:
            listener(done("Yes"))
        assert all(each.result().is_success for each in waiting)
    assert len({request.client for request, _ in held}) == 2
    script.play(done("Yes"))
    assert post("a").is_success


@pytest.mark.parametrize("between", ["", "\n", None])
def test_claude_codes_billing_line_is_left_out(between):
    line = "x-anthropic-billing-header: cc_version=2.1.9.a1f; cc_entrypoint=cli; cch=0c1d2;"
    texts = [line, "Be useful."]
    system = (
        [{"type": "text", "text": t} for t in texts] if between is None else between.join(texts)
    )
    assert read(Messages, [user("Hi")], system=system).asked.setup.system == "Be useful."


def test_a_later_instruction_changes_nothing_before_it(dialect):
    role = "system" if dialect is Messages else "developer"
    start = [{"role": role, "content": "Rules"}, user("A"), BEGUN]
    asked = read(dialect, [*start, {"role": role, "content": "New rules"}, user("C")]).asked
    assert asked.setup.system == "Rules"
    assert [m.text for m in asked.messages] == ["A", "B", "<system>\nNew rules\n</system>\n\nC"]


def test_codexs_custom_tools_and_namespaces_are_functions_to_the_model():
    inner = {"type": "function", "name": "now", "parameters": {"type": "object"}}
    tools = [
        {"type": "web_search"},
        {"type": "custom", "name": "patch", "format": {"type": "grammar", "definition": "a: b"}},
        {"type": "namespace", "name": "clock", "tools": [inner]},
    ]
    later = {"type": "additional_tools", "role": "developer", "tools": tools[2:]}
    writer = read(Responses, [later, user("Hi")], tools=tools[:2])
    assert [tool.name for tool in writer.asked.setup.tools] == ["patch", "clock__now"]
    calls = (ToolCall("c1", "patch", '{"input":"+ a\\n"}'), ToolCall("c2", "clock__now", "{}"))
    patch, now = writer.whole(done(calls=calls).value)["output"]
    assert (patch["type"], patch["input"]) == ("custom_tool_call", "+ a\n")
    assert (now["namespace"], now["name"]) == ("clock", "now")
    result = {"type": "custom_tool_call_output", "call_id": "c1", "output": "Patched"}
    assert read(Responses, [user("Hi"), patch, now, result]).asked.messages[1].parts == calls


@pytest.mark.parametrize(
    ("dialect", "history", "fields", "words"),
    [
        (Chat, [user([{"type": "image_url", "image_url": {"url": "a.png"}}])], {}, "inline"),
        (Responses, [user([{"type": "input_image", "image_url": "a.png"}])], {}, "inline"),
        (Messages, [user([{"type": "image", "source": {"type": "url"}}])], {}, "inline"),
        (Messages, [user([{"type": "document", "source": {"type": "url"}}])], {}, "plain text"),
        (Responses, [user([{"type": "input_file", "file_url": "a.pdf"}])], {}, "input_file"),
        (Chat, [], {}, "no message"),
        (Chat, [user("A"), BEGUN] * 5001, {}, "limit is 10,000"),
        (Chat, [user("A"), BEGUN], {"response_format": {"type": "json_object"}}, "continued"),
        (Chat, [{"role": "robot"}], {}, r"messages\[0\].role"),
        (Chat, [{"role": "tool", "tool_call_id": "x", "content": "4"}], {}, "no call has that id"),
        (Chat, [user("Hi")], {"n": 2}, "`n`"),
        (Chat, [user("Hi")], {"top_p": 7}, "top_p is 7"),
        (Chat, [user("Hi")], {"tool_choice": "required"}, "no functions"),
        (Messages, [user("Hi")], {"tool_choice": {"type": "tool", "name": "x"}}, "not among"),
        (Messages, [user("Hi")], {"max_tokens": 0}, "max_tokens"),
        (Responses, "Hi", {"previous_response_id": "resp_1"}, "whole conversation"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(dialect, history, fields, words):
    with pytest.raises(RequestError, match=words):
        read(dialect, history, **fields)
