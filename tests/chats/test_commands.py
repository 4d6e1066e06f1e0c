import json

import pytest

from chats.making import talk
from samovar.chats.store import ChatStore
from samovar.cli import main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(arguments)
        output = capsys.readouterr()
        assert status == 0, output.err
        return output.out

    return run


def test_list_and_search(store, run):
    tea, coffee = talk(store, "红茶 --strong", "红茶", title="Tea"), talk(store, "beans")
    assert [chat["id"] for chat in json.loads(run("chats", "--json"))] == [coffee, tea]
    [hit] = json.loads(run("chats", "--search", "茶", "--json"))
    assert (hit["id"], hit["title"], hit["snippet"]) == (tea, "Tea", "红茶")
    assert run("chats", "--search=--strong").endswith("Tea\n    红茶 --strong\n")
    assert json.loads(run("chats", "--search", "", "--json")) == []


def test_export_and_import(store, run, tmp_path, monkeypatch):
    chat = talk(store, "Thé?", "Oui", title="Tea")
    talk(store, "other")
    assert run("export", chat) == "# Tea\n\n## You\n\nThé?\n\n## Assistant\n\nOui\n"
    (tmp_path / "one.json").write_text(run("export", chat, "--format", "json"), "utf-8")
    (tmp_path / "all.json").write_text(run("export", "--all", "--format", "json"), "utf-8")
    monkeypatch.setenv("SAMOVAR_HOME", str(tmp_path / "elsewhere"))
    assert run("import", str(tmp_path / "one.json")) == "Imported 1 chat.\n"
    assert "Imported 1 chat. Skipped 1 chat" in run("import", str(tmp_path / "all.json"))


@pytest.mark.parametrize("arguments", [("export", "nope"), ("import", "nope.json")])
def test_a_failure_is_one_line(home, capsys, arguments):
    assert main(arguments) == 1
    output = capsys.readouterr()
    assert output.out == "" and output.err.count("\n") == 1 and "nope" in output.err


def test_restore(home, run, capsys):
    with ChatStore(home) as store:
        chat = talk(store, "hello")
    home.database.write_bytes(home.database.read_bytes()[:-4096])
    assert main(["chats"]) == 1 and "`samovar restore`" in capsys.readouterr().err
    assert run("restore").startswith("Restored 1 chat from what could still be read.")
    assert run("chats").startswith(chat)
