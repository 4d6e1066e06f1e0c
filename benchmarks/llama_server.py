"""llama-server as a peer, on the loopback interface."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from random_1b import tool_environment


class Server:
    def __init__(self, port: int) -> None:
        self._port = port

    def call(self, path: str, body: object = None) -> Any:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            payload = None if body is None else json.dumps(body)
            connection.request("GET" if body is None else "POST", path, payload)
            response = connection.getresponse()
            if response.status != 200:
                raise ConnectionError(response.read().decode())
            return json.load(response)

    def tokens(self, messages: Sequence[dict[str, str]]) -> list[int]:
        prompt = self.call("/apply-template", {"messages": messages})["prompt"]
        return self.call("/tokenize", {"content": prompt, "parse_special": True})["tokens"]

    def complete(self, tokens: list[int], count: int) -> Any:
        return self.call("/completion", {"prompt": tokens, "n_predict": count, "ignore_eos": True})

    def slot(self, action: str, filename: str) -> Any:
        return self.call(f"/slots/0?action={action}", {"filename": filename})


@contextmanager
def serving(tools: Path, model: Path, options: Sequence[object], device: str) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [tools / "bin/llama-server", "-m", model, "--host", "127.0.0.1", "--port", port]
    command += ["-dev", "none" if device == "cpu" else device]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [*map(str, command), *map(str, options)],
        env=tool_environment(tools),
        stdout=quiet,
        stderr=quiet,
    ) as process:
        try:
            server = Server(port)
            while process.poll() is None:
                with suppress(ConnectionError):
                    server.call("/health")
                    break
                time.sleep(0.01)
            yield server
        finally:
            process.kill()
