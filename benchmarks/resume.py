"""Resuming a chat: Samovar beside llama-server with --slot-save-path, in one run.

docs/performance.md says what each row measures. The first run makes the model and reads the
chats, which takes long; both are kept in the work folder.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing
from pathlib import Path

import psutil

from app import CORES, Samovar, engine_processes, pause
from llama_server import Server, serving
from random_1b import KV_BYTES_PER_TOKEN, RANDOM_1B, words
from samovar.chats.records import ChatSetup
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Message, Role
from samovar.conversation.parts import parts_of
from samovar.conversation.setup import Sampling
from samovar.inference.events import ReplyGrew, Resumed
from samovar.models.library.local_model import examine
from samovar.models.settings.values import save_values
from samovar.paths import Home
from samovar.runtime.requests import Prepare, RunOptions, Send
from samovar.state.names import common_length
from shapes import random_model

MESSAGE_TOKENS = 20
REPLY_TOKENS = 32
TOKENS_AROUND_A_MESSAGE = 5
TURN_TOKENS = 256
Row = tuple[int, str]


def messages_for(size: int, seed: str = "") -> list[dict[str, str]]:
    """Longer chats begin as shorter ones do, so that each side reads the longest only once."""
    length = TURN_TOKENS // 2 - TOKENS_AROUND_A_MESSAGE
    roles = ["user", "assistant"] * (size // TURN_TOKENS)
    return [{"role": role, "content": words(length, (seed, i))} for i, role in enumerate(roles)]


def new_message() -> str:
    return words(MESSAGE_TOKENS, uuid.uuid4())


def drop_from_page_cache(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Benchmark:
    def __init__(self, work: Path, tools: Path, device: str) -> None:
        self.tools = tools
        self.device = device
        self.slots = work / "slots"
        self.slots.mkdir(parents=True, exist_ok=True)
        self.model = random_model(work, RANDOM_1B)
        os.environ["SAMOVAR_HOME"] = str(work / "home")
        # An installed app has its bytecode, whatever the settings of this checkout are.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(work / "bytecode")
        self.home = Home.locate()
        save_values(self.home, examine(self.home, self.model), {"device": device})
        self.store = ChatStore(self.home)
        self.ours: dict[Row, list[float]] = defaultdict(list)
        self.theirs: dict[Row, list[float]] = defaultdict(list)

    def chat(self, size: int, seed: str = "") -> str:
        """The chat of that size, with no later message on show."""
        title, messages = f"{size}{seed}", messages_for(size, seed)
        found = next((chat for chat in self.store.chats() if chat.title == title), None)
        if found is None:
            found, parent = self.store.create_chat(ChatSetup(str(self.model)), title), None
            for message in messages:
                role = Role(message["role"])
                parent = self.store.messages.add(
                    found.id, parent, Message(role, parts_of(message["content"]))
                ).id
        self.store.messages.set_leaf(
            found.id, self.store.messages.branch(found.id)[len(messages) - 1].id
        )
        return found.id

    def server(self, size: int) -> AbstractContextManager[Server]:
        options = ["--slot-save-path", self.slots, "-np", 1, "-c", size + 512]
        options += ["-t", CORES]
        return serving(self.tools, self.model, options, self.device)

    def prompt(self, server: Server, size: int, message: str) -> list[int]:
        return server.tokens([*messages_for(size), {"role": "user", "content": message}])

    def prepare(self, sizes: list[int]) -> None:
        with closing(Samovar(self.home)) as samovar:
            for chat in [self.chat(TURN_TOKENS, "other"), *map(self.chat, sizes)]:
                samovar.run(Prepare(chat))
        with self.server(max(sizes)) as server:
            for size in sizes:
                if (self.slots / f"{size}").exists():
                    server.slot("restore", f"{size}")
                    continue
                one, another = (self.prompt(server, size, text) for text in "ab")
                server.complete(one[: common_length(one, another)], 1)
                server.slot("save", f"{size}")

    def chill(self, *more: Path) -> None:
        drop_from_page_cache([*self.home.state.iterdir(), *self.slots.iterdir(), *more])

    def launch(self, size: int, cache: str) -> None:
        row, message = (size, f"Launch to first token, {cache} (s)"), new_message()
        command = [sys.executable, "-m", "samovar", "ask", message, "--chat", self.chat(size)]
        if cache == "cold":
            self.chill(self.model)
        started = time.monotonic()
        with subprocess.Popen([*command, "--max-tokens", "2"], stdout=subprocess.PIPE) as ask:
            assert ask.stdout.read(1)
            self.ours[row].append(time.monotonic() - started)
            ask.stdout.read()
        stats = self.store.messages.branch(self.store.chats()[0].id)[-1].stats
        assert stats.reused_tokens >= size, stats

        if cache == "cold":
            self.chill(self.model)
        started = time.monotonic()
        with self.server(size) as server:
            server.slot("restore", f"{size}")
            ready = time.monotonic() - started
            prompt = self.prompt(server, size, message)  # not timed: that favours the server
            started = time.monotonic()
            timings = server.complete(prompt, 1)["timings"]
            self.theirs[row].append(ready + time.monotonic() - started)
        assert len(prompt) == stats.prompt_tokens and timings["cache_n"] >= size, timings

    def switch(self, samovar: Samovar, server: Server, size: int, cache: str) -> None:
        row, chat = (size, f"Switch to the chat, {cache} (ms)"), self.chat(size)
        samovar.run(Prepare(self.chat(TURN_TOKENS, "other")))
        if cache == "cold":
            self.chill()
        seconds, resumed = samovar.run(Prepare(chat))[Resumed]
        assert resumed.tokens >= size
        self.ours[row].append(1000 * seconds)
        started = time.monotonic()
        server.slot("restore", f"{size}")
        self.theirs[row].append(1000 * (time.monotonic() - started))

    def send(self, samovar: Samovar, server: Server, size: int) -> None:
        row, chat = (size, "Send to first token, after reading ahead (s)"), self.chat(size)
        message = new_message()
        samovar.run(Prepare(chat, message))
        # SQLite's log and its copy into the database are counted by the turn that causes them.
        os.sync()
        before = _bytes_written()
        options = RunOptions(Sampling(max_tokens=REPLY_TOKENS), make_title=False)
        first = samovar.run(Send(chat, message, options=options))
        written = _bytes_written() - before
        self.ours[row].append(first[ReplyGrew][0])

        server.slot("restore", f"{size}")
        prompt = self.prompt(server, size, message)
        started = time.monotonic()
        server.complete(prompt, 1)
        self.theirs[row].append(time.monotonic() - started)
        server.complete(prompt, REPLY_TOKENS)
        saved = server.slot("save", "turn")["n_written"]

        new_tokens = MESSAGE_TOKENS + REPLY_TOKENS + 2 * TOKENS_AROUND_A_MESSAGE
        for side, count in ((self.ours, written), (self.theirs, saved)):
            side[size, "Written for that turn (MB)"].append(count / 1e6)
            side[size, "... over the new tokens' KV"].append(
                count / new_tokens / KV_BYTES_PER_TOKEN
            )

    def measure(self, size: int, runs: int) -> None:
        for cache in ("cold", "warm"):
            for _ in range(runs):
                self.launch(size, cache)
        with closing(Samovar(self.home)) as samovar, self.server(size) as server:
            samovar.run(Prepare(self.chat(TURN_TOKENS, "other")))
            pause()
            self.switch(samovar, server, size, "first time")
            for cache in ("cold", "warm"):
                for _ in range(runs):
                    self.switch(samovar, server, size, cache)
            for _ in range(runs):
                self.send(samovar, server, size)

    def report(self) -> None:
        print("| Tokens | Median | llama-server | Samovar | Ratio |\n|--:|---|--:|--:|--:|")
        for (size, name), values in self.ours.items():
            ours, theirs = statistics.median(values), statistics.median(self.theirs[size, name])
            print(f"| {size:,} | {name} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |")


def _bytes_written() -> int:
    """By this process and its engine, as the kernel counts them."""
    return sum(each.io_counters().write_bytes for each in [psutil.Process(), *engine_processes()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="from `build.py --tools`")
    parser.add_argument("--work", type=Path, required=True, help="a folder with 5 GB free")
    parser.add_argument("--sizes", type=int, nargs="+", default=[512, 4096, 16384])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--device", default="cpu", help="names from `samovar devices`")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.work.absolute(), arguments.tools, arguments.device)
    benchmark.prepare(sorted(arguments.sizes))
    for size in arguments.sizes if arguments.runs else ():
        benchmark.measure(size, arguments.runs)
    benchmark.report()


if __name__ == "__main__":
    main()
