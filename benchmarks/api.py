"""The local API beside llama-server, with a long prompt of tools, in one run.

docs/performance.md says what each row measures. `--runs 0` only makes the model and has Samovar
read the prompt; both are kept in the work folder.
"""

import argparse
import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from app import CORES
from random_1b import RANDOM_1B, tool_environment, words
from samovar.paths import resource
from shapes import TEMPLATE, random_model

PROMPT_TOKENS = 4096
QUESTION_TOKENS = 20
STREAMED_TOKENS = 96
KEY = "benchmark"
MODEL, OTHER = "random-1b", "other"


def tool_named(number: int) -> dict[str, Any]:
    fields = {"room": {"type": "string", "description": words(8, ("room", number))}}
    function = {
        "name": f"tool_{number}",
        "description": words(60, number),
        "parameters": {"type": "object", "properties": fields, "required": ["room"]},
    }
    return {"type": "function", "function": function}


TOOLS = [tool_named(number) for number in range(20)]


def question() -> str:
    return words(QUESTION_TOKENS, uuid.uuid4())


class Timed(NamedTuple):
    first: float  # when the first token came
    last: float
    usage: Any
    text: str


class Client:
    def __init__(self, port: int) -> None:
        self.launched = time.monotonic()
        self._port = port

    @contextmanager
    def _post(self, path: str, body: object) -> Iterator[http.client.HTTPResponse]:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
            connection.request("POST", path, json.dumps(body), headers)
            response = connection.getresponse()
            assert response.status == 200, response.read()
            yield response

    def ask(self, system: str | None, tokens: int = 1, model: str = MODEL) -> Timed:
        """With a system prompt, the tools go too."""
        messages = [{"role": "user", "content": question()}]
        body = {"model": model, "messages": messages, "max_tokens": tokens, "temperature": 1}
        if system is not None:
            body |= {"tools": TOOLS, "messages": [{"role": "system", "content": system}, *messages]}
        return self.stream(body)

    def stream(self, body: dict[str, Any]) -> Timed:
        body = body | {"stream": True, "stream_options": {"include_usage": True}}
        times, usage, text = [], None, ""
        with self._post("/v1/chat/completions", body) as response:
            for line in response:
                chunk = json.loads(line[6:]) if line.startswith(b"data: {") else {"choices": []}
                usage = chunk.get("usage") or usage
                if any(c["delta"].get("content") or c["finish_reason"] for c in chunk["choices"]):
                    times.append(time.monotonic())
                text += "".join(c["delta"].get("content") or "" for c in chunk["choices"])
        return Timed(times[0], times[-1], usage, text)

    def when_healthy(self) -> "Client":
        """llama-server listens before its model is loaded."""
        while True:
            with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
                connection.request("GET", "/health")
                if connection.getresponse().status == 200:
                    return self
            time.sleep(0.01)

    def slot(self, action: str) -> None:
        with self._post(f"/slots/0?action={action}", {"filename": "slot"}):
            pass

    def wait_for(self, system: str, *, since_launch: bool = False, reuses: bool) -> float:
        """Seconds to the first token."""
        time.sleep(0 if since_launch else 0.5)  # either server may be saving the last request
        started = self.launched if since_launch else time.monotonic()
        first, _, usage, _ = self.ask(system)
        assert abs(usage["prompt_tokens"] - PROMPT_TOKENS - QUESTION_TOKENS) < 8, usage
        reused = usage["prompt_tokens_details"]["cached_tokens"]
        assert (reused > PROMPT_TOKENS - 32) == reuses, usage
        return first - started

    def padding(self) -> str:
        """A system prompt that brings the tools to the size wanted."""
        tools = [tool["function"] for tool in TOOLS]
        tools = [tool | {"input_schema": tool["parameters"]} for tool in tools]
        body = {"model": MODEL, "tools": tools, "system": words(1, "")}
        body["messages"] = [{"role": "user", "content": question()}]
        with self._post("/v1/messages/count_tokens", body) as response:
            missing = PROMPT_TOKENS + QUESTION_TOKENS - json.load(response)["input_tokens"]
        assert missing >= 0, missing
        return words(1 + missing, "")


@contextmanager
def launched(command: Sequence[object], environment: dict[str, str]) -> Iterator[Client]:
    """At the end it is killed, with its children."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    client, quiet = Client(port), subprocess.DEVNULL
    command = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with psutil.Popen(command, env=environment, stdout=quiet, stderr=quiet) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.01)
            yield client
        finally:
            for each in [*process.children(recursive=True), process]:
                each.kill()


class Benchmark:
    def __init__(self, work: Path, tools: Path, other: Path, runs: int) -> None:
        self.tools, self.runs = tools, runs
        self.models = work / "api-home/models"
        self.models.mkdir(parents=True, exist_ok=True)
        for name, file in ((MODEL, random_model(work, RANDOM_1B)), (OTHER, other)):
            (self.models / f"{name}.gguf").unlink(missing_ok=True)
            (self.models / f"{name}.gguf").symlink_to(file)
        self.template = work / "tools.jinja"
        self.template.write_text(resource("models/tools.jinja").read_text() + TEMPLATE)
        # An installed app has its bytecode, whatever the settings of this checkout are.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(work / "bytecode")
        os.environ |= {"SAMOVAR_HOME": str(self.models.parent), "SAMOVAR_API_KEY": KEY}
        with self.samovar() as client:
            self.system = client.padding()
            client.ask(None, model=OTHER)
            client.ask(self.system)

    def samovar(self) -> AbstractContextManager[Client]:
        return launched([sys.executable, "-m", "samovar", "serve"], dict(os.environ))

    def llama_server(self, flash_attention: str) -> AbstractContextManager[Client]:
        command = [self.tools / "bin/llama-server", "--models-dir", self.models, "--models-max", 1]
        command += ["-np", 1, "-c", PROMPT_TOKENS + 512, "-t", CORES, "-fa", flash_attention]
        command += ["--chat-template-file", self.template, "--no-warmup", "--offline"]
        return launched(command, tool_environment(self.tools))

    def warm(self, client: Client) -> float:
        waits = [client.wait_for(self.system, reuses=True) for _ in range(self.runs)]
        return statistics.median(waits)

    def switched(self, client: Client, reuses: bool) -> float:
        client.ask(None, model=OTHER)
        return client.wait_for(self.system, reuses=reuses)

    def ours(self) -> list[float]:
        restarts, switches = [], []
        for _ in range(self.runs):
            with self.samovar() as client:
                restarts.append(client.wait_for(self.system, since_launch=True, reuses=True))
                switches.append(self.switched(client, reuses=True))
        with self.samovar() as client:
            client.ask(self.system)
            return [statistics.median(restarts), statistics.median(switches), self.warm(client)]

    def theirs(self) -> list[float]:
        """Each row has the better of two settings. Reading takes so long that it is timed once."""
        restarts, warm = {}, []
        for flash_attention in ("off", "on"):
            with self.llama_server(flash_attention) as client:
                restart = client.wait_for(self.system, since_launch=True, reuses=False)
                restarts[flash_attention] = restart
                warm.append(self.warm(client))
                print(f"llama-server -fa {flash_attention}: {restart:.1f} s, warm {warm[-1]:.3f} s")
        with self.llama_server(min(restarts, key=restarts.get)) as client:
            client.ask(None)  # to read the prompt here would only cost time: a switch unloads it
            return [min(restarts.values()), self.switched(client, reuses=False), min(warm)]

    def streaming(self) -> tuple[float, float]:
        """Tokens a second: as `samovar ask` counts them, and as they reach a client."""
        asked, served = [], []
        command = [sys.executable, "-m", "samovar", "ask", "--json", "--model", MODEL]
        command += ["--temperature", "1", "--max-tokens", str(STREAMED_TOKENS)]
        with self.samovar() as client:
            for _ in range(self.runs):
                turn = json.loads(subprocess.check_output([*command, question()]))
                asked.append(1000 * (turn["generated_tokens"] - 1) / turn["decode_ms"])
                first, last, usage, _ = client.ask(None, STREAMED_TOKENS)
                served.append((usage["completion_tokens"] - 1) / (last - first))
                time.sleep(0.5)
        return statistics.median(asked), statistics.median(served)

    def report(self) -> None:
        ours, (asked, served) = self.ours(), self.streaming()
        print(f"Tokens/s: ask {asked:.1f}, streamed {served:.1f}, {served / asked:.2f}x")
        print("Samovar:", *(f"{seconds:.3f} s" for seconds in ours), flush=True)
        theirs = self.theirs()
        print("| Time to first token | llama-server | Samovar | Ratio |\n|---|--:|--:|--:|")
        rows = ("Killed and started again", "Another model in between", "Warm")
        for name, peer, own in zip(rows, theirs, ours, strict=True):
            print(f"| {name} | {peer:.2f} s | {own:.2f} s | {own / peer:.3f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="from `build.py --tools`")
    parser.add_argument("--work", type=Path, required=True, help="a folder with 5 GB free")
    parser.add_argument("--other", type=Path, required=True, help="any small model, as GGUF")
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    benchmark = Benchmark(given.work.absolute(), given.tools, given.other.absolute(), given.runs)
    if given.runs:
        benchmark.report()


if __name__ == "__main__":
    main()
