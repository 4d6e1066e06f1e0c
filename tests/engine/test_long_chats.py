from itertools import pairwise
from types import SimpleNamespace

import psutil
import pytest

from samovar.chats.records import Attachment, Cut, Finish
from samovar.runtime.engine.fitting import TooLongError
from support.talk import prose

SYSTEM = "Always answer in verse."


def in_memory(engine):
    return engine.loaded.model.spell(engine.loaded.live.tokens)[0]


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "qwen35"])
def test_old_turns_leave_in_large_steps_and_the_system_prompt_stays(start, architecture):
    engine = start(architecture, {"context": 512})
    chat = engine.chat(system=SYSTEM)
    for turn in range(20):
        engine.restart()
        stats = chat.check(f"Question {turn}.")
        assert stats.prompt_tokens <= 384
        assert SYSTEM in in_memory(engine)
    firsts = [reply.cut.first for reply in chat.messages[1::2]]
    steps = [later - earlier for earlier, later in pairwise(firsts) if later != earlier]
    assert 2 <= len(steps) <= 4 and min(steps) >= 6
    assert "Question 0." not in in_memory(engine) and "Question 18." in in_memory(engine)


def test_a_cut_that_is_certain_is_read_while_settling(start):
    engine = start(settings={"context": 512})
    chat = engine.chat()
    chat.send(prose(200))
    chat.dictate(prose(50, seed=1), list(prose(120, seed=2).encode()))
    assert chat.check("Why?").evaluated_tokens <= chat.new_tokens("Why?")
    assert chat.messages[-1].cut.first > 0


def test_documents_leave_last(start):
    engine = start(settings={"context": 1024})
    chat = engine.chat()
    chat.send("Read this.", [Attachment("first.txt", prose(400))])
    for turn in range(14):
        chat.send(f"Question {turn}.")
    assert "first.txt" in in_memory(engine) and "Question 0." not in in_memory(engine)
    chat.send("Now this.", [Attachment("second.txt", prose(600, seed=1))])
    assert "second.txt" in in_memory(engine) and "first.txt" not in in_memory(engine)


def test_a_larger_limit_brings_old_turns_back(start):
    chat = start(settings={"context": 512}).chat()
    for turn in range(4):
        chat.send(prose(120, seed=turn))
    assert chat.messages[-1].cut.first
    chat.engine = start(settings={"context": 2048})
    chat.check("Why?")
    assert chat.messages[-1].cut == Cut()


def test_a_reply_that_fills_the_context_makes_room_and_goes_on(start):
    engine = start(settings={"context": 512})
    chat = engine.chat()
    chat.send(prose(250))
    long_reply = prose(300, seed=1)
    chat.dictate("Go on.", list(long_reply.encode()))
    reply = chat.messages[-1]
    assert (reply.text, reply.finish, reply.cut.first) == (long_reply, Finish.COMPLETE, 2)

    chat.dictate("More.", list(prose(900).encode()))
    assert chat.messages[-1].finish is Finish.LENGTH and len(chat.messages[-1].text) > 400


@pytest.mark.parametrize(("length", "needs"), [(600, "needs 6.. tokens"), (5_000_000, "about 5,0")])
def test_a_message_that_cannot_fit_is_refused_with_the_numbers(start, length, needs):
    chat = start(settings={"context": 512}).chat()
    with pytest.raises(TooLongError, match=f"{needs}.* holds 512"):
        chat.send("x" * length)


def test_memory_limits_the_context_too(start, monkeypatch):
    engine = start(context=131_072)
    assert engine.loaded.limit().tokens == 131_072
    free = engine.loaded.model.weight_bytes + 5000 * engine.loaded.live.context.bytes_per_token
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: SimpleNamespace(total=free, available=free)
    )
    assert 2500 < engine.loaded.limit().tokens < 4000
    with pytest.raises(TooLongError, match="free memory allows"):
        engine.chat().send(prose(4500))


def test_only_the_layers_that_see_everything_cost_memory_per_token(start):
    costs = {
        name: start(name).loaded.live.context.bytes_per_token
        for name in ("llama", "gemma3", "lfm2", "mamba")
    }
    assert costs == {"llama": 1024, "gemma3": 512, "lfm2": 512, "mamba": 0}
