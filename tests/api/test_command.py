"""`samovar serve`, as a process."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil

from api.dialects import KEY, Chat
from samovar.cli import main
from support.systems import needs_signals
from support.tiny_models import write_endless_model

TOOLS = {f"tool_{number}": {"type": "object"} for number in range(5)}


@contextmanager
def serve():
    command = [sys.executable, "-m", "samovar", "serve", "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1].removesuffix("/v1")
            assert address.startswith("http://127.0.0.1:") and KEY not in process.stdout.readline()
            api = Chat(address, "tiny")
            with api.client:
                yield process, api
        finally:
            if process.poll() is None:
                for each in [*process.children(), process]:
                    each.kill()


@needs_signals
def test_a_prompt_survives_a_kill_and_a_polite_end_tells_the_client(home, monkeypatch):
    monkeypatch.setenv("SAMOVAR_API_KEY", KEY)
    write_endless_model(home.models / "tiny.gguf")
    with serve() as (_, api):
        first = api.ask("Lights on", tools=TOOLS)
    with serve() as (process, api):
        second = api.ask("Heating off", tools=TOOLS)
        assert first.reused == 0 and second.reused >= first.prompt - 30 > 400

        body = {"model": "tiny", "input": "Go on for ever", "stream": True}
        with api.client.responses.create(**body) as stream:
            next(event for event in stream if event.type.endswith("delta"))
            process.terminate()
            assert [*stream][-1].type == "response.failed"
        assert process.wait() == 0


def test_a_port_that_is_taken_is_named(home, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 1
    assert "another program is using that port" in capsys.readouterr().err


def test_other_commands_do_not_import_the_server():
    check = "import sys, samovar.cli; print({'uvicorn', 'starlette'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
