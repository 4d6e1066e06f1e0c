"""Check an installed Samovar: documents, chats, pictures, tools, the API and the window.

The arguments are the command that starts it. This needs Samovar's packages, and no network.
"""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

WINDOW_SECONDS = 120
TESTS = Path(__file__).resolve().parents[1] / "tests"


def check(command: list[str], folder: Path) -> None:
    sys.path.insert(0, str(TESTS))
    tiny_models = import_module("support.tiny_models")
    (models := folder / "home/models").mkdir(parents=True)  # the API serves only listed models
    model = tiny_models.write_endless_model(models / "tiny.gguf", stored_as="Q8_0")
    os.environ |= {"SAMOVAR_HOME": str(folder / "home"), "QT_QPA_PLATFORM": "offscreen"}

    def run(*arguments: str) -> Any:
        return json.loads(subprocess.check_output([*command, *arguments, "--json"]))

    check_reading(command, folder)
    print("Devices:", *(device["description"] for device in run("devices")), sep="\n  ")
    assert run("models", str(model))["memory"]["weights"] > 0
    first = run("ask", "Tea? " * 60, "--model", str(model), "--max-tokens", "8")
    second = run("ask", "More?", "--chat", first["chat"], "--max-tokens", "8")
    assert len(first["reply"]) == len(second["reply"]) == 8, (first, second)
    assert second["reused_tokens"] > first["prompt_tokens"] > 10 * second["evaluated_tokens"], (
        second
    )
    print(f"Resumed {second['reused_tokens']} tokens on {second['device']}")

    seeing = import_module("support.tiny_projectors")
    (folder / "a.png").write_bytes(seeing.picture().data)
    looking = ("ask", "What?", "--model", str(seeing.write_seeing_model(folder / "sees.gguf")[0]))
    blind = run(*looking, "--max-tokens", "1")
    seen = run(*looking, "--max-tokens", "1", "--attach", str(folder / "a.png"))
    assert seen["prompt_tokens"] > blind["prompt_tokens"], seen
    print("A model saw a picture")

    server = [str(TESTS / "support/mcp_server.py"), str(folder / "calls")]
    servers = {"mcpServers": {"sample": {"command": sys.executable, "args": server}}}
    (folder / "home/mcp.json").write_text(json.dumps(servers))
    tools = run("tools")
    assert any(tool["name"] == "echo" for tool in tools), tools
    print("An MCP server listed its tools")

    check_serving(command, str(model))
    check_window(command, folder / "home/locks/window.address")


def check_reading(command: list[str], folder: Path) -> None:
    """Each of these takes another library."""
    writing = import_module("support.documents")
    symbol = writing.paragraph(writing.run("m", '<w:rFonts w:ascii="Symbol"/>'))
    (folder / "a.txt").write_text("Привет, как дела?", "cp1251")
    (folder / "a.html").write_text("<!doctype html><p>Tea &amp; jam")
    (folder / "a.rtf").write_text(r"{\rtf1\ansi Lemon}")
    picture = import_module("PIL.Image").new("RGB", (30, 20))
    for suffix in ("jpg", "webp", "avif"):
        picture.save(folder / f"a.{suffix}")
    for path, text in (
        (writing.write_pdf(folder / "a.pdf", writing.saying("Tea")), "Tea"),
        (writing.write_word(folder / "a.docx", symbol), "μ"),
        (folder / "a.txt", "Привет, как дела?"),
        (folder / "a.html", "Tea & jam"),
        (folder / "a.rtf", "Lemon"),
        *((folder / f"a.{suffix}", "30 × 20") for suffix in ("jpg", "webp", "avif")),
    ):
        assert text in subprocess.check_output([*command, "read", path]).decode(), path
    print("Documents and pictures were read")


def check_window(command: list[str], address: Path) -> None:
    with subprocess.Popen(command) as window:
        try:
            deadline = time.monotonic() + WINDOW_SECONDS
            while not address.exists():  # which the event loop writes
                assert window.poll() is None and time.monotonic() < deadline, "no window opened"
                time.sleep(0.1)
            subprocess.run(command, check=True, timeout=WINDOW_SECONDS)
            assert window.poll() is None, "the window ended by itself"
        finally:
            window.kill()
    print("The window opened, and a second launch found it")


def check_serving(command: list[str], model: str) -> None:
    os.environ["SAMOVAR_API_KEY"] = "smoke"
    with subprocess.Popen([*command, "serve", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().decode().split("/")[2]
            body = {"model": model, "input": "Tea?", "max_output_tokens": 8}
            with closing(http.client.HTTPConnection(address)) as connection:
                connection.request(
                    "POST", "/v1/responses", json.dumps(body), {"x-api-key": "smoke"}
                )
                reply = json.load(connection.getresponse())
            assert reply.get("usage", {}).get("output_tokens") == 8, reply
        finally:
            server.terminate()
    print("The API answered")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        check(sys.argv[1:], Path(name))
