import json

import pytest

from models.folders import write_folder
from support.systems import needs_any_name
from support.tiny_models import write_tiny_model


def test_pull_list_ask_and_delete(samovar, home, hub, tmp_path):
    weights = write_tiny_model(tmp_path / "tiny.gguf").read_bytes()
    hub.add("maker/Tiny", {"Tiny-Q4_K_M.gguf": weights, "Tiny-Q8_0.gguf": weights})
    assert "no model" in samovar("models")[1]
    assert "Q4_K_M (default)" in samovar("pull", "maker/Tiny", "--list")[1]

    path = home.models / "maker/Tiny/Tiny-Q8_0.gguf"
    assert samovar("pull", "maker/Tiny/Tiny-Q8_0.gguf")[:2] == (0, f"{path}\n")
    [row] = json.loads(samovar("models", "--json")[1])
    assert (row["name"], row["path"], row["problem"]) == ("Tiny-Q8_0", str(path), None)
    assert (row["size"], row["context"], row["source"]) == (len(weights), 4096, "Samovar")
    answer = samovar("ask", "Hi", "--model", "tiny-q8_0", "--max-tokens", 2, "--json")
    assert json.loads(answer[1])["generated_tokens"] > 0

    assert samovar("models", "Tiny-Q8_0", "--delete")[0] == 0
    assert json.loads(samovar("models", "--json")[1]) == []


def test_pull_converts_a_folder(samovar, home, tmp_path):
    folder = write_folder(tmp_path / "My Llama")
    assert samovar("pull", folder)[1] == f"{home.models / 'imported/My Llama-Q8_0.gguf'}\n"
    assert samovar("pull", f"{folder}:f16")[1].endswith("My Llama-F16.gguf\n")
    assert "imported already" in samovar("pull", folder)[2]


@needs_any_name
def test_the_list_names_problems_and_prints_no_control_characters(samovar, tmp_path):
    write_tiny_model(tmp_path / "mine/a\x1b[2Jb.gguf")
    (tmp_path / "mine/empty.gguf").touch()
    lines = samovar("models", "--add-folder", tmp_path / "mine")[1].splitlines()
    assert lines[1].split() == ["a?[2Jb", "935", "kB", "F16", "4,096", "fits", "Added"]
    assert lines[-1] == "  empty is empty. (Added)"
    assert "no model" in samovar("models", "--forget", tmp_path / "mine")[1]


def test_one_model_shows_what_is_in_force(samovar, home):
    write_tiny_model(home.models / "tiny.gguf", template=None)
    samovar("models", "tiny", "--set", "context=512", "--set", "threads=1")
    shown = json.loads(samovar("models", "tiny", "--set", "threads=", "--json")[1])
    assert (shown["settings"], shown["memory"]["tokens"]) == ({"context": "512"}, 512)
    assert "calls for chatml" in samovar("models", "tiny")[1]


@pytest.mark.parametrize(
    "arguments",
    [
        ("models", "nothing"),
        ("models", ""),
        ("models", "--delete"),
        ("models", "--add-folder", "nowhere"),
        ("models", "--forget", "nowhere"),
        ("pull", "no slash"),
        ("pull", "/no/folder"),
        ("pull", "https://example.org/a/b"),
    ],
)
def test_a_failure_is_one_line(samovar, hub, arguments):
    status, output, errors = samovar(*arguments)
    assert (status, output, len(errors.splitlines()), hub.requests) == (1, "", 1, [])
