"""The Qt thread's side of the worker: requests go out, and events come back to who asked."""

import itertools
from collections.abc import Callable
from typing import Protocol, TypeVar, cast

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, Signal

from samovar.chats.store import ChatStore
from samovar.errors import SamovarError
from samovar.inference.events import Notice
from samovar.runtime.events import Done, Event, Failed, Retitled
from samovar.runtime.requests import Query, Request, Stop

T = TypeVar("T")
Listener = Callable[[Event], None]
OnError = Callable[[SamovarError], None]


class WorkerLike(Protocol):
    def submit(self, request: Request, listener: Listener | None = None) -> int: ...

    def close(self) -> None: ...


StartWorker = Callable[[Callable[[int, Event], None]], WorkerLike]


class Bridge(QObject):
    """Use it from the Qt thread only. What nobody listens for goes to `failed` or `noticed`."""

    failed = Signal(object)  # SamovarError
    noticed = Signal(str)
    retitled = Signal(object)  # Chat
    opened = Signal()
    closing = Signal()
    _arrived = Signal(int, object)

    def __init__(self, start_worker: StartWorker, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._start_worker = start_worker
        self._listeners: dict[int, Listener | None] = {}  # of every request under way
        self._held: list[tuple[int, Request, Listener | None]] = []
        # A request that waits for the worker goes by a negative id, and later has a real one too.
        self._tickets = itertools.count(-1, -1)
        self._real_ids: dict[int, int] = {}
        # Queued, so a listener is always registered before its first event is delivered.
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._worker: WorkerLike | None = None

    @property
    def worker(self) -> WorkerLike | None:
        """For another thread to submit to, from `opened` until `closing`."""
        return self._worker

    @property
    def is_idle(self) -> bool:
        return not self._listeners and not self._held

    def submit(self, request: Request, listener: Listener | None = None) -> int:
        if not self._worker:
            self._held.append((ticket := next(self._tickets), request, listener))
            return ticket
        if isinstance(request, Stop):
            request = Stop(self._real_ids.get(request.request_id, request.request_id))
        request_id = self._worker.submit(request)
        self._listeners[request_id] = listener
        return request_id

    def call(
        self, request: Request, done: Callable[[T], object] | None, failed: OnError | None = None
    ) -> None:
        """Submit a request of which only the end matters."""

        def listen(event: Event) -> None:
            if isinstance(event, Done) and done:
                done(cast(T, event.value))
            elif isinstance(event, Failed):
                (failed or self.failed.emit)(event.error)
            elif isinstance(event, Notice):
                self.noticed.emit(event.text)

        self.submit(request, listen)

    def query(
        self,
        run: Callable[[ChatStore], T],
        done: Callable[[T], object] | None = None,
        failed: OnError | None = None,
        chat: str | None = None,
    ) -> None:
        """One that may be about a temporary chat must name its `chat`."""
        self.call(Query(run, chat), done, failed)

    def close(self) -> None:
        """Ends the worker, and delivers its last events. Later requests wait for `open`."""
        if worker := self._worker:
            self._worker = None
            self.closing.emit()
            worker.close()
            QCoreApplication.sendPostedEvents(self, QEvent.Type.MetaCall)
            self._listeners.clear()

    def open(self) -> None:
        """Starts the worker, and gives it the requests that have been waiting."""
        self._worker = self._start_worker(self._arrived.emit)
        held, self._held = self._held, []
        for ticket, request, listener in held:
            self._real_ids[ticket] = self.submit(request, listener)
        self.opened.emit()

    def _deliver(self, request_id: int, event: Event) -> None:
        listener = self._listeners.get(request_id)
        if isinstance(event, Done | Failed):
            self._listeners.pop(request_id, None)
        if isinstance(event, Retitled):
            self.retitled.emit(event.chat)
        elif listener:
            listener(event)
        elif isinstance(event, Notice):
            self.noticed.emit(event.text)
        elif isinstance(event, Failed):
            self.failed.emit(event.error)
