"""Through the worker, and the command line."""

import json
from dataclasses import replace

import pytest

from samovar.chats.records import ChatSetup
from samovar.cli import main
from samovar.conversation.excerpts import Approach, excerpts_of
from samovar.conversation.replies import Finish
from samovar.inference.events import ReadingAll
from samovar.runtime import events
from samovar.runtime.requests import Continue, Erase, Send, Stop
from support.driver import Driver, options
from support.long_documents import crate, fact, inventory
from support.tiny_models import write_endless_model


@pytest.fixture
def model(tmp_path):
    return str(write_endless_model(tmp_path / "model.gguf", letters="ab \n", context=1024))


def reading(model, facts):
    everything = replace(options(), approach=Approach.ALL)
    return Send(ChatSetup(model), "Which?", (inventory(facts),), options=everything)


def test_a_reading_yields_to_another_chat_stops_and_goes_on(home, model):
    with Driver(home) as driver:
        turn = driver.wait(driver.start(reading(model, 70)), ReadingAll, count=8)
        assert driver.send(ChatSetup(model), "Hello").value.generated_tokens == 8
        assert any(each.is_paused for each in turn.all(ReadingAll))
        driver.run(Stop(turn.id))
        stopped = driver.wait(turn).branch[-1]
        assert stopped.finish is Finish.STOPPED and excerpts_of(stopped).is_unfinished

        rest = driver.run(Continue(turn.chat, options()))
        assert rest.all(ReadingAll)[0].section >= turn.last(ReadingAll).section > 1
        [_, reply] = rest.branch
        assert reply.text and excerpts_of(reply).findings and reply.stats == rest.value
        assert reply.stats.evaluated_tokens > 2 * 1024


def test_erasing_a_chat_ends_its_reading_and_leaves_nothing(home, model):
    with Driver(home) as driver:
        turn = driver.wait(driver.start(reading(model, 500)), ReadingAll, count=8)
        assert not driver.run(Erase(turn.chat)).all(events.Failed)
    assert not list(home.state.glob("*.segm"))
    files = (path for path in home.root.rglob("*") if path.is_file())
    assert not [path for path in files if crate(3).encode() in path.read_bytes()]


def test_ask_gives_sources_and_offers_to_read_all(home, model, tmp_path, capsys):
    (folder := tmp_path / "notes").mkdir()
    (folder / "crates.txt").write_text(inventory(16).text)
    (folder / ".secret").write_text("x")

    def ask(*arguments):
        common = ["--model", model, "--max-tokens=2", "--set=threads=1", "--attach", str(folder)]
        return main(["ask", *common, *arguments]), *capsys.readouterr()

    _, out, err = ask(f"What is in {crate(12)}?", "--json")
    [source] = (s for s in json.loads(out)["sources"] if fact(12).strip() in s["text"])
    assert (source["document"], source["page"], source["place"]) == ("notes", None, "crates.txt")
    [coverage], [left_out] = json.loads(out)["coverage"], json.loads(out)["left_out"]
    assert 0 < coverage["seen"] < coverage["length"] and left_out["file"] == ".secret" and not err
    status, out, err = ask("Summarize this")
    assert status and not out and "--read-all" in err
    _, out, err = ask("Summarize this", "--read-all")
    assert "left out of notes: .secret" in err
    assert "Read all of notes" in err and "Sources: crates.txt" in err
