"""Pictures beside llama-server, in one run. docs/performance.md says what each row measures."""

import argparse
import base64
import mimetypes
import os
import statistics
import sys
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from api import KEY, Client, Timed, launched
from app import CORES
from random_1b import tool_environment
from samovar.state.names import common_length

Messages = list[dict[str, Any]]
REPLY_TOKENS = 32


def showing(picture: Path) -> dict[str, Any]:
    data = base64.b64encode(picture.read_bytes()).decode()
    address = {"url": f"data:{mimetypes.guess_type(picture)[0]};base64,{data}"}
    question = {"type": "text", "text": "Describe this picture."}
    return {"role": "user", "content": [{"type": "image_url", "image_url": address}, question]}


class Chat:
    """Shows each picture in turn, and then comes back after a restart."""

    def __init__(self, model: Path) -> None:
        self._model = model.stem
        self.messages: Messages = []
        self.waits: list[float] = []
        self.replies: list[Timed] = []

    def ask(self, client: Client, messages: Messages) -> Timed:
        sampling = {"temperature": 0, "repeat_penalty": 1, "max_tokens": REPLY_TOKENS}
        return client.stream({"model": self._model, "messages": messages, **sampling})

    def show(self, client: Client, picture: Path, said: str | None = None) -> None:
        """With `said`, the chat goes on as if the reply had been that."""
        self.messages.append(showing(picture))
        time.sleep(0.5)  # either server may be saving the last request
        started = time.monotonic()
        self.replies.append(reply := self.ask(client, self.messages))
        self.waits.append(reply.first - started)
        self.messages.append({"role": "assistant", "content": said or reply.text})

    def follow_up(self, client: Client) -> float:
        question = {"role": "user", "content": "Which of them is the brightest?"}
        return self.ask(client, [*self.messages, question]).first - client.launched


class Benchmark:
    def __init__(self, given: argparse.Namespace, work: Path) -> None:
        self._given, self._work = given, work
        (work / "models").mkdir()
        (work / "models" / given.model.name).symlink_to(given.model.absolute())
        (work / "models" / f"mmproj-{given.model.name}").symlink_to(given.projector.absolute())
        # An installed app has its bytecode, whatever the settings of this checkout are.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(work / "bytecode")
        os.environ |= {"SAMOVAR_HOME": str(work), "SAMOVAR_API_KEY": KEY}

    def samovar(self) -> AbstractContextManager[Client]:
        return launched([sys.executable, "-m", "samovar", "serve"], dict(os.environ))

    def llama_server(self) -> AbstractContextManager[Client]:
        given = self._given
        command = [given.tools / "bin/llama-server", "-m", given.model, "--mmproj", given.projector]
        command += ["-np", 1, "-c", 8192, "-t", CORES, "-fa", given.flash_attention]
        command += ["--slot-save-path", self._work, "--no-warmup", "--offline"]
        return launched(command, tool_environment(given.tools))

    def report(self) -> None:
        given, hello = self._given, [{"role": "user", "content": "Hello"}]
        ours, theirs = Chat(given.model), Chat(given.model)
        with self.samovar() as client:
            ours.ask(client, hello)
            for picture in given.pictures:
                ours.show(client, picture)
        restarts = []
        for _ in range(3):
            with self.samovar() as client:
                restarts.append(ours.follow_up(client))
        with self.llama_server() as client:
            theirs.ask(client.when_healthy(), hello)
            for picture, reply in zip(given.pictures, ours.replies, strict=True):
                theirs.show(client, picture, reply.text)
            client.slot("save")
        with self.llama_server() as client:
            client.when_healthy().slot("restore")
            by_hand = theirs.follow_up(client)
        with self.llama_server() as client:
            restart = theirs.follow_up(client.when_healthy())

        for own, peer in zip(ours.replies, theirs.replies, strict=True):
            counts = [each.usage["prompt_tokens"] for each in (own, peer)]
            same = common_length(own.text.strip(), peer.text.strip())
            print(f"{counts} tokens; {same} characters agree:\n  {own.text!r}\n  {peer.text!r}")
        names = [f"New: {picture.name}" for picture in given.pictures]
        rows = [*zip(names, theirs.waits, ours.waits, strict=True)]
        rows += [("A follow-up after a restart", restart, statistics.median(restarts))]
        rows += [("The same, its slot restored by hand", by_hand, statistics.median(restarts))]
        print("| Time to first token | llama-server | Samovar | Ratio |\n|---|--:|--:|--:|")
        for name, peer_wait, wait in rows:
            print(f"| {name} | {peer_wait:.2f} s | {wait:.2f} s | {wait / peer_wait:.3f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, nargs="+", help="PNG or JPEG")
    parser.add_argument("--tools", type=Path, required=True, help="from `build.py --tools`")
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--projector", type=Path, required=True)
    parser.add_argument("--flash-attention", default="on", help="llama-server's")
    with tempfile.TemporaryDirectory() as work:
        Benchmark(parser.parse_args(), Path(work)).report()


if __name__ == "__main__":
    main()
