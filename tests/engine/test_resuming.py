"""Every shortcut gives the logits that recomputing gives, and is really taken."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

from samovar.inference.events import Progress, Resumed, Stage
from samovar.inference.protocol import Cancel, PrepareJob
from samovar.models.spec import KV_TYPES
from support.talk import THINKING, TRIMMING, distance, prose, recomputed, sampling
from support.tiny_models import ARCHITECTURES, CHATML, token_id

every_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES)
every_kind = pytest.mark.parametrize("architecture", ["llama", "gemma3", "qwen35", "mamba"])
OPENING = len("#assistant\n")  # tokens in the generation prompt
# A quantized cache turns the rounding of another batch size into a different stored value.
TOLERANCE = {"f16": 0.004, "q8_0": 0.02, "q4_0": 0.08}


@every_architecture
@pytest.mark.parametrize("kv_type", KV_TYPES)
def test_a_reopened_chat_has_the_logits_of_one_never_interrupted(start, architecture, kv_type):
    logits = []
    for interrupted in (True, False):
        engine = start(architecture, {"kv_type": kv_type})
        engine.loaded.archive.store.give_up()
        chat = engine.chat()
        chat.send(prose(600))
        chat.send(prose(40, seed=1))
        if interrupted:
            engine.restart()
        stats = chat.send("Why?", tokens=1, settle=False)
        assert stats.evaluated_tokens <= chat.new_tokens("Why?")
        assert bool(engine.heard(Resumed)) == interrupted
        logits.append(engine.loaded.live.context.logits())
    assert distance(*logits) < 2e-3
    reference = recomputed(engine.loaded, engine.loaded.live.tokens)
    assert distance(logits[0], reference) < TOLERANCE[kv_type]


@every_architecture
def test_one_wrong_token_is_outside_the_tolerance(start, architecture):
    loaded = start(architecture).loaded
    tokens = loaded.model.tokenize(prose(200))
    changed = [*tokens[:150], ord("Z"), *tokens[151:]]
    assert distance(recomputed(loaded, changed), recomputed(loaded, tokens)) > TOLERANCE["f16"]


@every_architecture
@pytest.mark.parametrize("snapshots", [False, True])
def test_branches_reuse_all_before_the_change(start, architecture, snapshots):
    engine = start(architecture, snapshots=snapshots)
    chat = engine.chat()
    chat.send(prose(300))
    second = chat.send(prose(100, seed=1))
    original = list(chat.messages)

    engine.restart()
    assert chat.check().evaluated_tokens <= OPENING

    del chat.messages[2:]
    edited = chat.check("Another question.")
    assert edited.reused_tokens >= second.reused_tokens

    chat.messages = original
    assert chat.check("Why?").evaluated_tokens <= chat.new_tokens("Why?")


def test_an_edit_reuses_the_unchanged_start_of_its_message_from_disk(start):
    engine = start()
    chat = engine.chat()
    chat.send(prose(200) + " Yes")
    engine.restart()
    chat.messages.clear()
    assert chat.check(prose(200) + " No").evaluated_tokens <= chat.new_tokens("No") - len("\n")


@every_kind
def test_a_persona_is_read_once_and_chats_share_nothing_else(start, architecture):
    engine = start(architecture)
    system = prose(300)
    engine.chat(None, "persona", system=system).prepare()
    for owner in ("first", "second"):
        engine.restart()
        chat = engine.chat(owner, "persona", system=system)
        assert chat.check(f"{owner} secret").evaluated_tokens <= chat.new_tokens(f"{owner} secret")
        engine.loaded.archive.store.erase(owner)


@every_kind
@pytest.mark.parametrize("restart", [False, True])
def test_dropped_reasoning_costs_the_next_send_nothing(start, architecture, restart):
    engine = start(architecture, template=THINKING)
    chat = engine.chat()
    for _ in range(2):
        chat.dictate(prose(60), engine.loaded.model.tokenize("Let me see.\n</think>\n\nIt is so."))
    assert (chat.messages[-1].reasoning.strip(), chat.messages[-1].text) == (
        "Let me see.",
        "It is so.",
    )
    if restart:
        engine.restart()
    assert chat.check("Why?").evaluated_tokens <= chat.new_tokens("Why?") + len("#\n")


@pytest.mark.parametrize("date", ["{{ date_string }}", "{{ strftime_now('%-d %B %Y') }}"])
def test_the_date_is_the_chats_own(start, date):
    engine = start(template=f"Today is {date}.\n{CHATML}")
    assert engine.loaded.prompter.template.prints_date
    chat = engine.chat()
    chat.send("Hello")
    assert engine.loaded.model.spell(engine.loaded.live.tokens)[0].startswith("Today is 14 Mar")
    engine.restart()
    assert chat.check("Why?").evaluated_tokens <= chat.new_tokens("Why?")
    chat.setup = replace(chat.setup, date="2026-03-15")
    assert chat.check("And now?").reused_tokens == len("Today is 1")


@every_kind
def test_a_trimmed_reply_costs_the_next_send_nothing(start, architecture):
    engine = start(architecture, template=TRIMMING)
    chat = engine.chat()
    chat.dictate("Hello", [*b"Good day", token_id(".\n\n")])
    assert chat.messages[-1].text == "Good day.\n\n"
    engine.restart()
    assert chat.check("Why?").evaluated_tokens <= chat.new_tokens("Why?")


@pytest.mark.parametrize("sentencepiece", [False, True])
def test_sampled_tokens_are_reused_where_the_tokenizer_would_choose_others(start, sentencepiece):
    engine = start(sentencepiece=sentencepiece)
    chat = engine.chat()
    sampled = [*b"One.", token_id("\n\n", sentencepiece=sentencepiece), *b"the end"]
    first = chat.dictate("Hello", sampled)
    assert engine.loaded.model.tokenize(chat.messages[-1].text) != sampled
    engine.restart()
    assert chat.check("Why?").reused_tokens > first.prompt_tokens + len(sampled)
    assert engine.loaded.live.tokens[first.prompt_tokens :][: len(sampled)] == sampled


@every_kind
def test_after_reading_ahead_a_send_evaluates_one_token_and_no_draft_is_saved(start, architecture):
    engine = start(architecture)
    chat = engine.chat()
    chat.send(prose(80))
    saved = {path: path.read_bytes() for path in engine.folder.glob("*.[sc]*")}
    pasted = prose(1500, seed=1)
    for draft in (pasted, pasted + " Whx", pasted + " Why?"):
        chat.prepare(draft)
        assert bool(engine.heard(Progress)) == (draft == pasted)
    assert {path: path.read_bytes() for path in engine.folder.glob("*.[sc]*")} == saved
    assert chat.check(pasted + " Why?").evaluated_tokens == 1
    engine.restart()
    assert chat.check().evaluated_tokens <= OPENING


@every_kind
def test_making_the_title_costs_the_chat_nothing(start, architecture):
    engine = start(architecture)
    chat = engine.chat()
    chat.send(prose(2000))
    settled, files = len(engine.loaded.live.tokens), set(engine.folder.iterdir())
    chat.title()
    assert len(engine.loaded.live.tokens) > settled
    assert set(engine.folder.iterdir()) == files
    assert chat.check("Why?").evaluated_tokens <= chat.new_tokens("Why?")


@every_kind
def test_a_half_read_document_is_not_read_again(start, architecture):
    def stop_half_way(control, event):
        if isinstance(event, Progress) and event.stage is Stage.READING and event.done > 700:
            control.cancel(Cancel())

    engine = start(architecture)
    chat = engine.chat()
    stopped = chat.send(prose(1500), settle=False, on_event=stop_half_way)
    assert 700 < stopped.evaluated_tokens < 1000 and stopped.generated_tokens == 0
    engine.restart()
    assert chat.check().reused_tokens == stopped.evaluated_tokens


@every_architecture
def test_the_context_grows_with_the_chat_and_keeps_its_state(start, architecture):
    engine = start(architecture, context=131_072)
    assert engine.loaded.live.context.capacity == 512
    chat = engine.chat(owner=None)  # nothing on disk to fall back on
    chat.send(prose(400))
    assert chat.check(prose(900, seed=1)).evaluated_tokens <= chat.new_tokens(prose(900, seed=1))
    assert 1300 < engine.loaded.live.context.capacity <= 2048


@every_kind
def test_older_checkpoints_are_thinned_and_editing_goes_back_to_one(start, architecture):
    engine = start(architecture)
    chat = engine.chat()
    for turn in range(24):
        chat.send(prose(30, seed=turn), tokens=4)
    checkpoints = len(list(engine.folder.glob("*.ckpt")))
    assert checkpoints == 0 if architecture == "llama" else 6 <= checkpoints <= 12
    del chat.messages[36:]
    stats = chat.check("Why?")
    assert stats.reused_tokens > stats.evaluated_tokens


@pytest.mark.parametrize("written", [b'Green tea" it is', b"Green tea.\nOr black"])
def test_the_title_is_what_the_model_puts_in_the_opened_quotes(start, written):
    chat = start().chat()
    chat.send("Hello")
    with sampling(written):
        assert chat.title() == "Green tea"


@pytest.mark.parametrize("is_roomy", [True, False])
def test_room_for_the_longest_saved_chat_is_made_in_idle_time(start, monkeypatch, is_roomy):
    engine = start()
    long, short = engine.chat("long"), engine.chat("short")
    long.send(prose(2000))
    short.send("Hello")
    engine.restart()
    if not is_roomy:
        memory = SimpleNamespace(total=1 << 30, available=1 << 20)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    engine.run(PrepareJob(engine.spec, short.conversation(), then_make_room=True))
    capacity = engine.loaded.live.context.capacity
    assert (capacity > 2000) == is_roomy
    assert short.check("And?").evaluated_tokens == short.new_tokens("And?")
    assert long.check("Why?").reused_tokens > 2000
    assert (engine.loaded.live.context.capacity == capacity) == is_roomy


def test_room_that_was_made_ahead_is_not_given_back_and_made_again(start, monkeypatch):
    engine = start(context=8192)
    engine.chat("long").send(prose(4000))
    engine.restart()
    live, short = engine.loaded.live, engine.chat("short")
    monkeypatch.setattr("samovar.inference.live.SPARE_BYTES", 100 * live.context.bytes_per_token)
    engine.run(PrepareJob(engine.spec, short.conversation(), then_make_room=True))
    capacity = live.context.capacity
    short.prepare("Hi")
    assert live.context.capacity == capacity >= 4000


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count resident memory otherwise")
def test_a_grown_context_gets_its_memory_in_idle_time_and_keeps_its_state(start):
    chat = (engine := start(context=1 << 18)).chat()
    chat.send(prose(300))
    live, resident = engine.loaded.live, psutil.Process().memory_info
    before = resident().rss
    live.anticipate(200_000, free=1 << 40)
    size = live.context.capacity * live.context.bytes_per_token
    live.touch_free_cells(is_idle=lambda: False)
    assert size > 200e6 and resident().rss - before < size / 4
    live.touch_free_cells(is_idle=lambda: True)
    assert resident().rss - before > size * 0.8
    assert chat.check("And?").evaluated_tokens == chat.new_tokens("And?")
