"""The worker thread: the one way from the window or the command line to chats and the engine."""

import itertools
import queue
import threading
import time
from collections.abc import Callable
from functools import partial

from samovar.log import LogFile
from samovar.paths import Home
from samovar.runtime.events import NO_REQUEST, Done, Event, Failed, Notice
from samovar.runtime.process import EngineProcess
from samovar.runtime.protocol import Report
from samovar.runtime.requests import (
    Continue,
    CountTokens,
    Erase,
    Prepare,
    Query,
    Regenerate,
    Request,
    Send,
    StateDisk,
    Stop,
)
from samovar.runtime.scheduler import Scheduler, as_failure
from samovar.runtime.stores import Stores
from samovar.runtime.tasks import CountTask, PrepareTask
from samovar.runtime.turn import TurnTask

TICK_SECONDS = 0.2
CLOSE_SECONDS = 0.5


class Worker:
    """`submit` and `close` are for any other thread. `on_event` is called on the worker's."""

    def __init__(self, home: Home, on_event: Callable[[int, Event], None]) -> None:
        self._on_event = on_event
        self._ids = itertools.count(NO_REQUEST + 1)
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._log = LogFile(home)
        self._stores = Stores(home, self._notify)
        self._scheduler = Scheduler(home, self._post, self._notify)
        self._erasures: list[tuple[int, str]] = []
        self._is_tidy = False
        self._deadline: float | None = None
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> int:
        request_id = next(self._ids)
        self._inbox.put(partial(self._handle, request_id, request))
        return request_id

    def close(self) -> None:
        """Requests submitted before are stored. A reply under way is stopped, and kept."""
        self._inbox.put(self._wind_down)
        self._thread.join()

    def _run(self) -> None:
        scheduler = self._scheduler
        while self._deadline is None or (scheduler.is_busy and time.monotonic() < self._deadline):
            timed = scheduler.is_busy or not self._is_tidy
            try:
                self._inbox.get(timeout=TICK_SECONDS if timed else None)()
            except queue.Empty:
                if not self._is_tidy and not scheduler.has_turn:
                    self._is_tidy = True
                    self._stores.tidy()
            scheduler.tick()
            # Erasing rewrites the database, which would hold up the commits of a reply.
            if not scheduler.has_turn:
                self._erase()
        scheduler.close()
        self._erase()
        self._stores.close()
        self._log.close()

    def _handle(self, request_id: int, request: Request) -> None:
        emit = partial(self._on_event, request_id)
        stores, scheduler = self._stores, self._scheduler
        try:
            match request:
                case Send() | Regenerate() | Continue():
                    scheduler.add(TurnTask(stores, emit, request, request_id))
                case Prepare():
                    scheduler.add(PrepareTask(stores, emit, request))
                case CountTokens():
                    scheduler.add(CountTask(stores, emit, request))
                case Stop(turn):
                    scheduler.stop(lambda t: isinstance(t, TurnTask) and t.request_id == turn)
                    emit(Done())
                case Erase(chat_id):
                    scheduler.stop(lambda task: task.chat == chat_id)
                    self._erasures.append((request_id, chat_id))
                case StateDisk(budget, clear):
                    emit(Done(stores.state_disk(budget, clear)))
                case Query(run):
                    emit(Done(stores.with_room(lambda: run(stores.chats))))
        except Exception as error:
            emit(Failed(as_failure(error), returned=isinstance(request, Send)))

    def _erase(self) -> None:
        erasures, self._erasures = self._erasures, []
        if not erasures:
            return
        outcome: Event = Done()
        try:
            self._stores.erase(*{chat_id for _, chat_id in erasures})
        except Exception as error:
            outcome = Failed(as_failure(error))
        for request_id, _ in erasures:
            self._on_event(request_id, outcome)

    def _wind_down(self) -> None:
        self._deadline = time.monotonic() + CLOSE_SECONDS
        self._is_tidy = True
        self._scheduler.wind_down()

    def _post(self, engine: EngineProcess, report: Report) -> None:
        self._inbox.put(partial(self._scheduler.hear, engine, report))

    def _notify(self, text: str) -> None:
        self._on_event(NO_REQUEST, Notice(text))
