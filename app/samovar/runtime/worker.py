"""The worker thread: the one way from the window or the command line to chats and the engine."""

import itertools
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from samovar.chats.records import is_temporary
from samovar.inference.events import Notice
from samovar.inference.protocol import Report
from samovar.log import LogFile
from samovar.paths import Home
from samovar.runtime.calling import CallRunner
from samovar.runtime.completing import CompleteTask, CountPromptTask
from samovar.runtime.events import NO_REQUEST, Done, Event, Failed
from samovar.runtime.process import EngineProcess
from samovar.runtime.reading_all import ReadAllTask
from samovar.runtime.requests import (
    Complete,
    Continue,
    CountPrompt,
    CountTokens,
    Decide,
    DeleteExchange,
    Erase,
    ListTools,
    Prepare,
    Query,
    Regenerate,
    Request,
    RestoreExchange,
    Send,
    StateDisk,
    Stop,
    Unload,
    WeighDocuments,
)
from samovar.runtime.scheduler import Scheduler, as_failure
from samovar.runtime.stores import ERASED_AT_ONCE, Stores
from samovar.runtime.supervisor import Supervisor
from samovar.runtime.tasks import CountTask, PrepareTask, SettleTask, WeighTask
from samovar.runtime.temporary import TemporaryStores
from samovar.runtime.turn import TurnTask

TICK_SECONDS = 0.2
CLOSE_SECONDS = 0.5


class Worker:
    """`submit` and `close` are for any other thread. `on_event` is called on the worker's."""

    def __init__(self, home: Home, on_event: Callable[[int, Event], None]) -> None:
        self._home = home
        self._listener = on_event
        self._own_listeners: dict[int, Callable[[Event], None]] = {}
        self._unanswered: set[int] = set()
        self._ids = itertools.count(NO_REQUEST + 1)
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._log = LogFile(home)
        self._stores = Stores(home, self._notify)
        self._temporary: TemporaryStores | None = None
        self._scheduler = Scheduler(Supervisor(home, self._post, self._notify))
        self._calls = CallRunner(home, self._inbox.put, lambda task: self._scheduler.add(task))
        self._erasures: list[tuple[int, str]] = []
        self._deletions: list[tuple[int, DeleteExchange]] = []
        self._is_tidy = False
        self._deadline: float | None = None
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def submit(self, request: Request, listener: Callable[[Event], None] | None = None) -> int:
        """A `listener` gets this request's events in place of `on_event`."""
        request_id = next(self._ids)
        if listener:
            self._own_listeners[request_id] = listener
        self._inbox.put(partial(self._handle, request_id, request))
        return request_id

    def close(self) -> None:
        """Requests submitted before are stored. A reply under way is stopped, and kept."""
        self._inbox.put(self._wind_down)
        self._thread.join()

    def _run(self) -> None:
        while self._deadline is None or (
            self._scheduler.is_busy and time.monotonic() < self._deadline
        ):
            self._guard(self._step)
        closing = (self._scheduler.close, self._calls.close, self._delete_exchanges, self._erase)
        for last in (*closing, self._close_stores, self._log.close):
            self._guard(last)

    def _step(self) -> None:
        scheduler = self._scheduler
        timed = scheduler.is_busy or not self._is_tidy
        try:
            self._inbox.get(timeout=TICK_SECONDS if timed else None)()
        except queue.Empty:
            if not self._is_tidy and not scheduler.has_turn:
                self._is_tidy = True
                self._tidy()
        scheduler.tick()
        if not scheduler.is_stopping:
            self._delete_exchanges()
        # A turn holds its chat's lock, and erasing may wait for a backup or for a reader.
        is_due = self._inbox.empty() or len(self._erasures) >= ERASED_AT_ONCE
        if is_due and not scheduler.has_turn:
            self._erase()

    def _close_stores(self) -> None:
        if self._temporary:
            self._temporary.close()
        self._stores.close()

    def _tidy(self) -> None:
        try:
            self._stores.tidy()
        except Exception as error:
            self._notify(str(as_failure(error)))

    def _guard(self, step: Callable[[], None]) -> None:
        """After a failure that no request caught, all that is under way fails and starts afresh."""
        try:
            step()
        except Exception as error:
            failure, broken = as_failure(error), self._scheduler
            self._scheduler = Scheduler(Supervisor(self._home, self._post, self._notify))
            self._erasures, self._deletions = [], []
            failed, self._unanswered = sorted(self._unanswered), set()
            # A reply so far is kept, if it can be.
            for end in (broken.wind_down, broken.close, self._calls.stop):
                with suppress(Exception):
                    end()
            for request_id in failed:
                self._tell(request_id, Failed(failure))
            if not failed:
                self._notify(str(failure))

    def _on_event(self, request_id: int, event: Event) -> None:
        if isinstance(event, Done | Failed):
            if request_id not in self._unanswered:
                return
            self._unanswered.remove(request_id)
        self._tell(request_id, event)

    def _tell(self, request_id: int, event: Event) -> None:
        self._own_listeners.get(request_id, partial(self._listener, request_id))(event)
        if isinstance(event, Done | Failed):
            self._own_listeners.pop(request_id, None)

    def _handle(self, request_id: int, request: Request) -> None:
        self._unanswered.add(request_id)
        emit = partial(self._on_event, request_id)
        scheduler = self._scheduler
        try:
            stores = self._stores_of(getattr(request, "chat", None))
            match request:
                case Send() | Regenerate() | Continue():
                    new = TurnTask(stores, emit, request, request_id, self._calls)
                    scheduler.add(ReadAllTask(new) if new.reads_all else new)
                case Complete():
                    scheduler.add(CompleteTask(stores, emit, request, request_id))
                case CountPrompt():
                    scheduler.add(CountPromptTask(stores, emit, request, request_id))
                case Prepare():
                    scheduler.add(PrepareTask(stores, emit, request, request_id))
                case CountTokens():
                    scheduler.add(CountTask(stores, emit, request))
                case WeighDocuments():
                    scheduler.add(WeighTask(stores, emit, request))
                case Stop(turn):
                    scheduler.stop(lambda task: task.request_id == turn)
                    self._calls.stop(lambda task: task.request_id == turn)
                    emit(Done())
                case Decide(ticket, consent):
                    self._calls.decide(ticket, consent)
                    emit(Done())
                case ListTools(server):
                    self._calls.list_tools(server, emit)
                case Erase(chat_id):
                    scheduler.stop(lambda task: task.chat == chat_id)
                    self._calls.stop(lambda task: task.chat == chat_id)
                    self._erasures.append((request_id, chat_id))
                case DeleteExchange(chat_id):
                    idle = SettleTask | PrepareTask
                    scheduler.stop(lambda task: task.chat == chat_id and isinstance(task, idle))
                    self._deletions.append((request_id, request))
                case RestoreExchange(deleted):
                    self._stores_of(deleted.chat_id).restore_exchange(deleted)
                    emit(Done())
                case Unload(files):
                    scheduler.unload(files)
                    emit(Done())
                case StateDisk(budget, clear):
                    emit(Done(stores.state_disk(budget, clear)))
                case Query(run):
                    emit(Done(stores.with_room(lambda: run(stores.chats))))
        except Exception as error:
            emit(Failed(as_failure(error), returned=isinstance(request, Send)))

    def _stores_of(self, chat: object) -> Stores:
        if not is_temporary(chat):
            return self._stores
        self._temporary = self._temporary or TemporaryStores(self._stores, self._notify)
        return self._temporary

    def _delete_exchanges(self) -> None:
        while self._deletions:
            request_id, request = self._deletions.pop(0)
            outcome: Event
            try:
                stores = self._stores_of(request.chat_id)
                outcome = Done(stores.delete_exchange(request.chat_id, request.message_id))
            except Exception as error:
                outcome = Failed(as_failure(error))
            self._on_event(request_id, outcome)

    def _erase(self) -> None:
        erasures, self._erasures = self._erasures, []
        if not erasures:
            return
        outcome: Event = Done()
        try:
            chat_ids = {chat_id for _, chat_id in erasures}
            for stores in set(map(self._stores_of, chat_ids)):
                stores.erase(*(each for each in chat_ids if self._stores_of(each) is stores))
        except Exception as error:
            outcome = Failed(as_failure(error))
        for request_id, _ in erasures:
            self._on_event(request_id, outcome)

    def _wind_down(self) -> None:
        self._deadline = time.monotonic() + CLOSE_SECONDS
        self._is_tidy = True
        self._scheduler.wind_down()
        self._calls.stop()

    def _post(self, engine: EngineProcess, report: Report) -> None:
        self._inbox.put(lambda: self._scheduler.hear(engine, report))

    def _notify(self, text: str) -> None:
        self._on_event(NO_REQUEST, Notice(text))
