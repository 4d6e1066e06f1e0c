import os
import random
import shutil
import subprocess
import sys

import pytest

from samovar.cli import main
from samovar.conversation.parts import Document
from samovar.documents import folders
from samovar.documents.limits import Refusal
from samovar.documents.reading import DocumentError, DocumentReading, read_attachments
from support.documents import PICTURE, saying, write_pdf
from support.systems import needs_links


def fill(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def files_read(root):
    document = folders.read("a", root, lambda _: Document("", "tea"))
    return {place.file for place in document.places}


def test_what_is_read_and_what_is_left_out(tmp_path, capsys, monkeypatch):
    files = {
        ".gitignore": "build/\r\n[\r\n*.log\r\n",
        "sub/.gitignore": "\ufeff!keep.log\n/own.txt",
    }
    files |= dict.fromkeys(("a.log", "build/a.txt", "sub/own.txt", ".git/config"), "secret")
    files |= {
        "own.txt": "One\n",
        "sub/keep.log": "Two",
        "a.bin": bytes(99),
        "a.png": b"\xff\xd8\xff",
    }
    root = fill(tmp_path / "notes", files | {"half.docx": "PK\3\4", "empty.md": ""})
    write_pdf(root / "sub/a.pdf", saying("Three"), saying("Four"))
    write_pdf(root / "scan.pdf", PICTURE)
    monkeypatch.chdir(root)
    (document,) = read_attachments(".")
    assert document.name == "notes"
    assert [(p.file, p.page, document.text[p.start :][:27]) for p in document.places] == [
        ("own.txt", 0, "[File: own.txt]\nOne\n\n[File:"),
        ("sub/a.pdf", 1, "[File: sub/a.pdf]\nThree\n\nFo"),
        ("sub/a.pdf", 2, "Four\n\n[File: sub/keep.log]\n"),
        ("sub/keep.log", 0, "[File: sub/keep.log]\nTwo"),
    ]
    assert {each.file: each.reason.partition(". ")[0] for each in document.left_out} == {
        **dict.fromkeys((".git", ".gitignore", "sub/.gitignore"), "is hidden"),
        **dict.fromkeys(("a.log", "build", "sub/own.txt"), "is in .gitignore"),
        **{"a.bin": "is a binary file", "a.png": "is a picture", "scan.pdf": "is a scanned PDF"},
        **{"half.docx": "is damaged or is not a document", "empty.md": "has no text in it"},
    }
    assert main(["read", "."]) == 0
    assert "Left out: build is in .gitignore.\n" in capsys.readouterr().err


@needs_links
def test_links_and_pipes_are_not_followed(tmp_path):
    root = fill(tmp_path, {"secret.txt": "x", "in/a.txt": "One"}) / "in"
    for name, target in {"out": "../secret.txt", "up": "..", "loop": "."}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    (tmp_path / "alias").symlink_to(root)
    (document,) = read_attachments(tmp_path / "alias")
    assert document.text == "[File: a.txt]\nOne"
    assert [each.file for each in document.left_out] == ["loop", "out", "pipe", "up"]


def test_the_rules_of_the_repository_around_it(tmp_path):
    files = {".git/info/exclude": "*.key", ".gitignore": "/docs/a.md\nmine/"}
    fill(tmp_path, files | dict.fromkeys(("docs/a.md", "docs/b.md", "docs/c.key", "mine/d.md"), ""))
    assert (files_read(tmp_path / "docs"), files_read(tmp_path / "mine")) == ({"b.md"}, {"d.md"})


@pytest.mark.skipif(not shutil.which("git"), reason="git is the oracle")
def test_it_ignores_what_git_ignores(tmp_path):
    chance = random.Random(0)
    pieces = ["a", "b", "*", "**", "*.x", "[ab]", "?.y", "a*", "c.x", ""]
    for number in range(60):
        places = [f"{number}/{each}" for each in ("", "a/", "b/", "a/b/", "a/a/")]
        fill(tmp_path, {place + name: "" for place in places for name in ("c.x", "a.y")})
        for place in chance.sample(places, 3):
            rules = (
                chance.choice(["", "", "!"])
                + "/".join(chance.choices(pieces, k=chance.randint(1, 3)))
                + chance.choice(["", "", "/"])
                for _ in range(4)
            )
            fill(tmp_path, {f"{place}.gitignore": "\n".join(rules)})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    kept = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert files_read(tmp_path) == {name for name in kept if not name.endswith(".gitignore")}


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_ENTRIES", "LARGEST_FOLDER"])
def test_too_much_is_refused_unread(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(folders, limit, 2)
    with pytest.raises(Refusal, match="than the limit"):
        folders.read("a", fill(tmp_path, dict.fromkeys("abc", "tea")), None)


def test_nothing_to_read(tmp_path):
    with pytest.raises(DocumentError, match=r"^in is a folder with no file .*: \.a is hidden"):
        read_attachments(fill(tmp_path / "in", {".a": "x"}))


def test_a_crash_costs_one_file_and_a_cancel_ends_all(tmp_path, monkeypatch):
    fill(tmp_path, {"a": "One", "b": "Two"})
    commands = [[sys.executable, "-P", "-m", "samovar.documents"], [sys.executable, "-c", ""]]
    monkeypatch.setattr("samovar.documents.reading.command_for", lambda _: commands.pop())
    (document,) = read_attachments(tmp_path)
    assert document.text == "[File: b]\nTwo" and "is damaged" in document.left_out[0].reason
    (reading := DocumentReading(tmp_path)).cancel()
    with pytest.raises(DocumentError, match="was not read"):
        reading.result()
