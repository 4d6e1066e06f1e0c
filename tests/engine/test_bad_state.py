"""Missing, damaged or foreign state costs a recompute, and nothing more."""

import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from samovar import _engine
from samovar.inference.events import Notice, Progress, Stage
from samovar.state import files
from samovar.state.files import FileKind
from support.systems import replaces_a_loaded_model
from support.talk import prose
from support.tiny_models import write_tiny_model


def flip_a_byte(path, others):
    data = bytearray(path.read_bytes())
    data[random.Random(path.name).randrange(len(data))] ^= 0x40
    path.write_bytes(data)


def forge(path, others):
    """A sound file, with what llama.cpp must reject."""
    payload = path.read_bytes()[files.HEADER.size :]
    files.write(path.parent, path.stem, FileKind(path.suffix[1:]), payload + b"more")


HARMS = {
    "flipped": flip_a_byte,
    "cut": lambda path, others: path.write_bytes(path.read_bytes()[:-1]),
    "emptied": lambda path, others: path.write_bytes(b""),
    "deleted": lambda path, others: path.unlink(),
    "swapped": lambda path, others: shutil.copy(others[0], path),
    "forged": forge,
}


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "qwen35"])
@pytest.mark.parametrize("harm", HARMS)
def test_harm_to_any_file_gives_the_recomputed_answer_and_heals(start, architecture, harm):
    engine = start(architecture)
    first, second = engine.chat("first"), engine.chat("second")
    first.send(prose(300))
    paths = sorted(engine.folder.glob("*.[sc]*"))
    second.send(prose(60, seed=1))
    shutil.copytree(engine.folder, sound := engine.folder.with_name("sound"))
    for path in paths:
        shutil.rmtree(engine.folder)
        shutil.copytree(sound, engine.folder)
        HARMS[harm](path, [other for other in paths if other != path])
        engine.restart()
        first.check("Why?")
        second.check("Why?")
        engine.restart()
        assert first.check("How?").evaluated_tokens <= first.new_tokens("How?")
        del first.messages[2:], second.messages[2:]


def scramble_tokens(index):
    with closing(sqlite3.connect(index)) as database, database:
        database.execute("UPDATE segments SET tokens = substr(tokens, 1, 8)")


@pytest.mark.parametrize(
    "harm",
    [
        lambda index: index.write_bytes(b"not a database" * 200),
        lambda index: index.write_bytes(index.read_bytes()[:3000]),
        lambda index: index.unlink(),
        lambda index: shutil.rmtree(index.parent),
        scramble_tokens,
    ],
)
@pytest.mark.parametrize("restart", [False, True])
def test_harm_to_the_index_heals(start, harm, restart):
    engine = start()
    chat = engine.chat()
    chat.send(prose(300))
    harm(engine.folder / "index.db")
    if restart:
        engine.restart()
    chat.check("Why?")
    engine.restart()
    assert chat.check("How?").evaluated_tokens == chat.new_tokens("How?")


def other_weights(engine, monkeypatch):
    write_tiny_model(engine.spec.path, seed=1)


def other_engine(engine, monkeypatch):
    monkeypatch.setattr(_engine, "LLAMA_PIN", "9.9.9")


def other_settings(**changes):
    def change(engine, monkeypatch):
        engine.spec = replace(engine.spec, settings=replace(engine.spec.settings, **changes))

    return change


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(other_weights, marks=replaces_a_loaded_model),
        other_engine,
        other_settings(kv_type="q8_0"),
        other_settings(overrides=(("llama.rope.freq_base", 500.0),)),
    ],
)
def test_state_of_another_set_up_is_rebuilt_from_text_with_progress(start, monkeypatch, change):
    engine = start()
    chat = engine.chat()
    chat.send(prose(600))
    change(engine, monkeypatch)
    engine.restart()
    chat.prepare()
    reading = [event for event in engine.heard(Progress) if event.stage is Stage.READING]
    assert len(reading) > 2 and reading[0].total == len(engine.loaded.live.tokens)
    assert chat.check("Why?", tolerance=0.02).evaluated_tokens == chat.new_tokens("Why?")


def test_threads_context_size_and_the_files_place_do_not_matter(start, tmp_path):
    engine = start()
    chat = engine.chat()
    chat.send(prose(300))
    other_settings(threads=2, context=1024)(engine, None)
    engine.spec = replace(engine.spec, files=(str(shutil.copy(engine.spec.path, tmp_path / "b")),))
    engine.restart()
    assert chat.check("Why?").evaluated_tokens == chat.new_tokens("Why?")


@replaces_a_loaded_model
def test_a_model_replaced_while_loaded_is_loaded_again(start):
    engine = start()
    chat = engine.chat()
    chat.send("Hello")
    write_tiny_model(engine.folder.with_name("new"), seed=1).replace(engine.spec.path)
    assert chat.check("Why?").reused_tokens == 0


def test_a_chat_larger_than_the_budget_saves_its_start_and_says_so(start):
    engine = start(budget=600_000)
    chat = engine.chat()
    chat.send(prose(1200), settle=False)
    assert "disk budget" in engine.heard(Notice)[0].text
    assert sum(path.stat().st_size for path in engine.folder.glob("*.segm")) <= 600_000
    engine.restart()
    assert chat.check("Why?").reused_tokens >= 512


def test_twenty_short_chats_take_the_disk_that_their_tokens_need(start):
    engine = start()
    tokens = 0
    for number in range(20):
        engine.chat(f"chat{number}").send(f"{chr(65 + number)} short line.")
        tokens += len(engine.loaded.live.tokens)
    used = sum(path.stat().st_size for path in engine.folder.iterdir())
    assert used < 1.1 * tokens * engine.loaded.live.context.bytes_per_token
