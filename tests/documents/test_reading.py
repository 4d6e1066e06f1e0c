import io
import json
import os
import random
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from samovar.chats.store import ChatStore
from samovar.children import command_for
from samovar.cli import main
from samovar.conversation.parts import Document, Place
from samovar.documents.limits import LARGEST_TEXT_FILE
from samovar.documents.reading import DocumentError, DocumentReading, read_attachments
from samovar.documents.wire import Request, send
from support.documents import compound, paragraph, saying, write_pdf, write_word
from support.driver import command_of
from support.systems import needs_any_name
from support.tiny_models import write_endless_model


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("noise.txt", random.Random(0).randbytes(4000), "binary file"),
        (
            "photo.png",
            b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40),
            "damaged or incomplete picture",
        ),
        ("half.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "damaged"),
        ("old.doc", compound({"WordDocument": b""}), "old Word file"),
        ("old.ppt", compound({"PowerPoint Document": b""}), "old PowerPoint file"),
        ("locked.xlsx", compound({"EncryptedPackage": b""}), "needs a password"),
        ("half.rtf", rb"{\rtf1 The rent is", "damaged"),
        ("half.pdf", b"%PDF-1.7\n1 0 obj", "damaged"),
        ("half.docx", b"PK\3\4", "damaged"),
        ("empty.txt", b"", "no text"),
        ("long.txt", b"a" * 16_000_001, "limit of 16,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DocumentError, match=f"^{name} .*{cause}"):
        read_attachments(tmp_path / name)


def test_what_is_too_large_or_no_document_is_refused_unread(tmp_path):
    (tmp_path / "big.txt").write_text("tea " * 300)
    os.truncate(tmp_path / "big.txt", 100 * LARGEST_TEXT_FILE)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "tea")
    causes = {
        "big.txt": "limit is 16 MB",
        "gone": "cannot be read",
        "a.zip": "archive",
    }
    for name, cause in causes.items():
        with pytest.raises(DocumentError, match=cause):
            read_attachments(tmp_path / name)


@needs_any_name
def test_a_name_is_one_line_and_never_an_option(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-c\nb.txt").write_text("cafe\u0301")
    assert read_attachments("-c\nb.txt") == (Document("-c b.txt", "café"),)


@pytest.fixture
def slow_file(tmp_path):
    return write_word(tmp_path / "slow.docx", "<w:p/>" * 2_000_000 + paragraph("End"))


def test_cancelling_kills_the_child(slow_file):
    reading = DocumentReading(slow_file)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(reading.result)
        found = []
        while not found and not result.done():
            found = [c for c in psutil.Process().children() if "samovar.documents" in command_of(c)]
        reading.cancel()
        with pytest.raises(DocumentError, match="was not read"):
            result.result()
    assert not found[0].is_running()


def test_the_child_ends_with_its_parent(slow_file):
    request = io.BytesIO()
    send(request, Request("slow.docx", bytes(slow_file)))
    command = command_for("samovar.documents")
    child = subprocess.run(command, input=request.getvalue(), capture_output=True)
    assert (child.returncode, child.stdout) == (1, b"")


def test_a_crash_is_one_line(tmp_path, monkeypatch):
    crash = [sys.executable, "-c", "raise SystemExit(9)"]
    monkeypatch.setattr("samovar.documents.reading.command_for", lambda _: crash)
    with pytest.raises(DocumentError, match=r"^a\.pdf is damaged or needs too much memory"):
        read_attachments(tmp_path / "a.pdf")


def test_read_prints_what_ask_attaches(home, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("SAMOVAR_HOME", str(home.root))
    pdf = write_pdf(tmp_path / "a.pdf", saying("One"))
    word = write_word(tmp_path / "b.docx", paragraph("Two"))
    assert main(["read", str(pdf)]) == main(["read", str(word)]) == 0
    assert capsys.readouterr().out == "One\nTwo\n"

    model = write_endless_model(tmp_path / "tiny.gguf")
    ask = ["ask", "Why?", "--model", str(model), "--max-tokens", "1", "--json"]
    assert main([*ask, "--attach", str(tmp_path / "gone")]) == 1
    assert capsys.readouterr().err.startswith("samovar: gone cannot be read")
    assert main([*ask, "--attach", str(pdf), "--attach", str(word)]) == 0
    with ChatStore(home) as store:
        question = store.messages.branch(json.loads(capsys.readouterr().out)["chat"])[0]
    assert question.attachments == (
        Document("a.pdf", "One", (Place(0, page=1),)),
        Document("b.docx", "Two"),
    )
