"""Samovar as the window drives it: requests to a real worker, and its engine process."""

import queue
import time

import psutil

from samovar.chats.records import ChatSetup
from samovar.conversation.replies import ReplyStats
from samovar.conversation.setup import Sampling
from samovar.paths import Home
from samovar.runtime import events
from samovar.runtime.requests import Request, RunOptions, Send
from samovar.runtime.worker import Worker

CORES = psutil.cpu_count(logical=False)


class Samovar:
    def __init__(self, home: Home) -> None:
        self._events: queue.SimpleQueue[tuple[float, events.Event]] = queue.SimpleQueue()
        self._worker = Worker(home, lambda _, event: self._events.put((time.monotonic(), event)))

    def run(self, request: Request) -> dict[type, tuple[float, events.Event]]:
        """The first event of each type, and the seconds until it came."""
        started, first = time.monotonic(), {}
        self._worker.submit(request)
        while events.Done not in first:
            at, event = self._events.get()
            if isinstance(event, events.Failed):
                raise event.error
            first.setdefault(type(event), (at - started, event))
        return first

    def ask(
        self, chat: str | ChatSetup, text: str, sampling: Sampling, *settings: str
    ) -> ReplyStats:
        options = RunOptions(sampling, settings, make_title=False)
        return self.run(Send(chat, text, options=options))[events.Done][1].value

    def close(self) -> None:
        self._worker.close()


def engine_processes() -> list[psutil.Process]:
    return [p for p in psutil.Process().children() if "samovar.inference" in p.cmdline()]


def pause() -> None:
    """As a user does between messages: until every engine has ended its work for idle time."""
    while any(engine.cpu_percent(interval=0.6) for engine in engine_processes()):
        pass
