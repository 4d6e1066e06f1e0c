"""Deleting, privacy, the budget and a full disk."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from samovar.chats.backup import back_up_if_due
from samovar.chats.store import ChatStore
from samovar.inference.events import Notice, ReplyGrew, Resumed
from samovar.paths import Home
from samovar.runtime import events
from samovar.runtime.requests import (
    DeleteExchange,
    Erase,
    Prepare,
    Query,
    RestoreExchange,
    Send,
    StateDisk,
    Stop,
    Unload,
)
from samovar.runtime.stores import Stores
from samovar.state.names import pack
from support.driver import Driver, engines, options
from support.systems import needs_file_modes
from support.talk import prose

PHRASE = "zanzibarquokka"


def holders(home):
    """The files that have the phrase, as text or as a tiny model's tokens."""
    forms = PHRASE.encode(), pack(map(ord, PHRASE))
    paths = [path for path in home.root.rglob("*") if path.is_file()]
    # In a child process, as closing a database file here would drop this process's locks on it.
    script = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"
    cat = ["cat"] if sys.platform != "win32" else [sys.executable, "-S", "-c", script]
    contents = {path: subprocess.check_output([*cat, path]) for path in paths}
    return {path.name for path, data in contents.items() if any(form in data for form in forms)}


def segments(home):
    return set(home.state.glob("*.segm"))


def test_erasing_removes_the_text_from_every_file_and_the_state_that_only_it_used(
    home, driver, new, store
):
    persona = store.personas.save("Poet", prose(300))
    new = replace(new, system=persona.system, persona_id=persona.id)
    driver.run(Prepare(new))
    shared = segments(home)
    doomed = driver.send(new, f"The word is {PHRASE}.").chat
    its_own = segments(home) - shared
    kept = driver.send(new, "The word is another.").chat
    assert back_up_if_due(store) and {"index.db", "chats.db-wal"} <= holders(home)
    before = segments(home)

    assert driver.run(Erase(doomed)).value is None
    assert holders(home) == set()
    assert shared and its_own and segments(home) == before - its_own
    with Driver(home) as later:
        assert later.send(kept, "Why?").value.evaluated_tokens <= 18
        later.run(Erase(kept))
    assert segments(home) == shared


def test_erasing_a_chat_in_mid_reply_leaves_nothing(home, driver, new):
    story = driver.start(Send(new, PHRASE, options=options(None)))
    driver.wait(story, ReplyGrew, 3)
    assert driver.run(Erase(story.chat)).value is None
    driver.wait(story)
    assert holders(home) == segments(home) == set()


def test_tidying_finishes_an_erasure_that_a_crash_broke_off(home, driver, new, store):
    store.erase(driver.send(new, PHRASE).chat)
    (home.state / "left.tmp").write_text(PHRASE)
    assert holders(home) == {"index.db", "left.tmp"}
    stores = Stores(home, print)
    stores.tidy()
    stores.close()
    assert holders(home) == segments(home) == set()


@needs_file_modes
def test_files_are_private(home, new, store):
    previous = os.umask(0)
    try:
        with Driver(home) as driver:
            driver.send(new, "Hello")
        back_up_if_due(store)
    finally:
        os.umask(previous)
    assert [path for path in [home.root, *home.root.rglob("*")] if path.stat().st_mode & 0o77] == []


def test_a_smaller_budget_evicts_the_least_recently_used_chat(home, driver, new):
    old, recent = (driver.send(new, prose(700, seed)).chat for seed in range(2))
    used = driver.run(StateDisk()).value.used
    assert used == sum(path.stat().st_size for path in segments(home))
    usage = driver.run(StateDisk(budget=used * 3 // 4)).value
    assert used // 2 < usage.used <= usage.allowed == used * 3 // 4
    with Driver(home) as later:
        assert later.run(Prepare(recent)).last(Resumed).tokens > 700
        assert 0 < later.run(Prepare(old)).last(Resumed).tokens < 400


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system takes root on Linux")
    yield Home(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(home, name):
    with pytest.raises(OSError, match="No space"):
        (home.root / name).write_bytes(bytes(shutil.disk_usage(home.root).total))


def test_on_a_full_disk_state_goes_first_then_a_clear_message_and_it_still_starts(small_disk, new):
    with Driver(small_disk) as driver:
        chat = driver.send(new, prose(1500)).chat
        fill(small_disk, "first")
        assert driver.send(chat, "Why?").value.generated_tokens == 8
        assert "disk was full" in driver.stories[events.NO_REQUEST].last(Notice).text

        driver.run(StateDisk(clear=True))
        fill(small_disk, "second")
        failed = driver.send(chat, prose(20_000)).last(events.Failed)
        assert failed.returned and "disk is full" in str(failed.error)
    fill(small_disk, "third")
    with Driver(small_disk) as driver:
        assert len(driver.run(Query(lambda store: store.messages.branch(chat))).value) == 4
        (small_disk.root / "first").unlink()
        assert driver.send(chat, "And now?").value.generated_tokens == 8


def test_a_disk_that_fills_in_mid_reply_stops_it_and_keeps_it_on_show(small_disk, new):
    with Driver(small_disk) as driver:
        driver.run(StateDisk(budget=1))
        story = driver.wait(driver.start(Send(new, "Go", options=options(None))), ReplyGrew)
        fill(small_disk, "filler")
        assert "disk is full" in str(driver.wait(story).last(events.Failed).error)
        assert story.branch[-1].text.startswith(story.last(ReplyGrew).text)
    with ChatStore(small_disk) as store:
        assert store.messages.branch(story.chat)[0].text == "Go"


def test_deleting_an_exchange_erases_the_chats_state_which_is_then_saved_anew(driver, new, home):
    first = driver.send(new, "A secret")
    driver.send(first.chat, "More")
    deleted = driver.run(DeleteExchange(first.chat, first.branch[0].id)).value
    assert not list(home.state.glob("*.segm"))
    assert len(driver.send(first.chat, "Again").branch) == 4 and list(home.state.glob("*.segm"))
    driver.run(RestoreExchange(deleted))
    assert driver.send(first.chat, "Last").branch[0].text == "A secret"


def test_a_model_is_unloaded_unless_it_is_replying(driver, new):
    files = (Path(new.model),)
    turn = driver.wait(driver.start(Send(new, "Hi", options=options(tokens=None))), ReplyGrew)
    assert "Stop the reply" in str(driver.run(Unload(files)).last(events.Failed).error)
    driver.run(Stop(turn.id))
    driver.wait(turn)
    assert driver.run(Unload((Path("other.gguf"),))).value is None and engines()
    assert driver.run(Unload(files)).value is None and not engines()
    assert driver.send(turn.chat, "Again").value
