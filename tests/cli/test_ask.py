"""The command line, in processes of its own."""

import json
import os
import signal
import subprocess
import sys

import pytest

from samovar.chats.store import ChatStore
from samovar.conversation.messages import question
from samovar.conversation.replies import Finish
from support.real_model import smol_135m
from support.systems import needs_signals
from support.talk import Engine, distance, spec_of
from support.tiny_models import write_endless_model, write_tiny_model
from support.tiny_projectors import picture, write_seeing_model

SAMOVAR = [sys.executable, "-m", "samovar"]


def samovar(*arguments, **options):
    return subprocess.run([*SAMOVAR, *map(str, arguments)], capture_output=True, **options)


def ask(*arguments, tokens=8, **options):
    done = samovar("ask", "--json", "--max-tokens", tokens, *arguments, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)


@pytest.fixture
def model(home, tmp_path):
    return write_endless_model(tmp_path / "model.gguf")


def test_a_follow_up_to_a_long_real_chat_reads_only_itself_and_matches_an_unbroken_run(home):
    model = smol_135m()
    notes = " ".join(f"Crate {number} holds {number * 7 % 90} kettles." for number in range(170))
    first = ask(f"{notes} Describe the crates.", "--model", model, "--temperature", 0, tokens=24)
    assert first["prompt_tokens"] > 2000 and first["reused_tokens"] == 0
    with ChatStore(home) as store:
        messages = store.messages.branch(first["chat"])

    second = ask("Why?", "--chat", first["chat"])
    assert second["prompt_tokens"] == second["reused_tokens"] + second["evaluated_tokens"]
    assert second["reused_tokens"] > first["prompt_tokens"] + first["generated_tokens"]

    spec = spec_of(model, threads=None)
    resumed = Engine(home.state, spec).chat(first["chat"])
    resumed.messages = list(messages)
    assert second["evaluated_tokens"] <= resumed.new_tokens("Why?")
    unbroken = Engine(home.root / "elsewhere", spec).chat(owner=None)
    unbroken.send(messages[0].text, tokens=24, temperature=0.0)
    assert unbroken.messages[-1].text == first["reply"]
    for chat in (resumed, unbroken):
        stats = chat.send("How many?", tokens=1, settle=False)
        assert stats.evaluated_tokens <= chat.new_tokens("How many?")
    logits = [chat.engine.loaded.live.context.logits() for chat in (resumed, unbroken)]
    assert distance(*logits) < 1e-3


def test_a_chat_remembers_its_model_and_system_prompt(home, model):
    first = ask("-", "--model", model, "--system", "Be brief.", input=b"\xef\xbb\xbfOne\r\ntwo\r\n")
    assert set(first) == {
        *("drafted_tokens", "accepted_tokens", "tool_calls", "sources"),
        *("chat", "reply", "device", "prompt_tokens", "reused_tokens", "evaluated_tokens"),
        *("generated_tokens", "restore_ms", "prefill_ms", "decode_ms", "first_token_ms"),
    }
    again = ask("--chat", first["chat"], "--regenerate")
    assert (again["prompt_tokens"], again["evaluated_tokens"]) == (first["prompt_tokens"], 1)
    with ChatStore(home) as store:
        assert [m.text for m in store.messages.branch(first["chat"])] == [
            "One\ntwo",
            again["reply"],
        ]
    listed = json.loads(samovar("chats", "--json").stdout)
    assert [(chat["id"], chat["title"]) for chat in listed] == [(first["chat"], "One")]

    assert samovar("delete", first["chat"]).returncode == 0
    assert json.loads(samovar("chats", "--json").stdout) == []
    assert not list(home.state.glob("*.segm"))


def test_the_streamed_reply_is_the_stored_one_and_a_stop_string_ends_it(model):
    greedy = ("Hello", "--model", model, "--temperature", 0)
    whole = ask(*greedy, tokens=40)["reply"]
    assert samovar("ask", *greedy, "--max-tokens", 40, text=True).stdout == f"{whole}\n"
    stop = whole[20:23]
    assert ask(*greedy, "--set", f"stop={stop}", tokens=40)["reply"] == whole[: whole.index(stop)]


@needs_signals
def test_ctrl_c_keeps_the_reply_so_far(home, model):
    def heed_ctrl_c():  # a shell's background job would pass on that it ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*SAMOVAR, "ask", "Go", "--model", model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=heed_ctrl_c) as run:
        seen = run.stdout.read(20).decode()
        run.send_signal(signal.SIGINT)
        run.stdout.read()
    with ChatStore(home) as store:
        reply = store.messages.branch(store.chats()[0].id)[-1]
    assert (run.returncode, reply.finish) == (130, Finish.STOPPED) and reply.text.startswith(seen)


def test_a_picture_goes_to_a_model_that_sees_and_is_resumed(home, model, tmp_path):
    write_seeing_model(home.models / "seer.gguf")
    (file := tmp_path / "view.png").write_bytes(picture().data)
    refused = samovar("ask", "--model", model, "--attach", file, "What is it?")
    assert refused.returncode and b"cannot see pictures, such as view.png" in refused.stderr
    first = ask("--attach", file, "What is it?")
    assert ask("Sure?", "--chat", first["chat"])["reused_tokens"] > first["prompt_tokens"] > 80


def test_two_can_run_at_once(home, model):
    command = [*SAMOVAR, "ask", "Hello " * 200, "--model", model, "--max-tokens", "50"]
    runs = [
        subprocess.Popen([*command, "--set", "threads=1"], stdout=subprocess.PIPE) for _ in "ab"
    ]
    assert [len(run.communicate()[0]) for run in runs] == [50 + len(os.linesep)] * 2
    for chat in json.loads(samovar("chats", "--json").stdout):
        assert ask("Why?", "--chat", chat["id"])["evaluated_tokens"] <= 18


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-5000])


def without_its_tensors(path):
    write_tiny_model(path, metadata={"llama.block_count": 9})


@pytest.mark.parametrize(
    ("spoil", "arguments", "cause"),
    [
        (lambda path: path.unlink(), ["Hello"], "model.gguf"),
        (lambda path: path.write_text("<html>"), ["Hello"], "web page"),
        (cut_short, ["Hello"], "model.gguf"),
        (without_its_tensors, ["Hello"], "blk.4"),
        (None, [" "], "empty"),
        (None, ["Hello", "--chat", "nobody"], "nobody"),
        (None, ["Hello", "--temperature", "nan"], "not a number"),
        (None, ["Hello", "--set", "colour=red"], "colour"),
        (None, ["--regenerate"], "--chat"),
        (None, ["x" * 900, "--set", "context=512"], "holds 512"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(home, model, spoil, arguments, cause):
    if spoil:
        spoil(model)
    done = samovar("ask", *arguments, "--model", model, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr
    with ChatStore(home) as store:
        assert store.chats() == [] and store.drafts.get(None) == question("", ())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_points_to_ask(home):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    done = samovar(text=True, env={k: v for k, v in os.environ.items() if k not in hidden})
    assert done.returncode == 1 and "no display" in done.stderr and 'ask "Hello"' in done.stderr
