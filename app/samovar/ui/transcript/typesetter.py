"""The window's end of the process that colours code and draws formulas."""

import json
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from PySide6.QtCore import QObject, QProcess, QTimer
from shiboken6 import isValid

from samovar.children import command_for

_REMEMBERED_BYTES = 2_000_000
_IDLE_MS = 120_000


class Job(NamedTuple):
    task: Literal["colour", "draw"]
    variant: str  # the code's language; or "inline" or "display"
    source: str


class _Request(NamedTuple):
    job: Job
    owner: QObject
    deliver: Callable[[Any], None]
    remember: bool


class Typesetter(QObject):
    """Starts the process when there is work, and lets it go when there has been none for a while.

    A result is None where there is none to be had, also if the process died of the job.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: list[_Request] = []
        self._running: _Request | None = None
        self._results: OrderedDict[Job, bytes] = OrderedDict()
        self._remembered = 0
        self._process = process = QProcess(self)
        process.setStandardErrorFile(QProcess.nullDevice())
        process.readyReadStandardOutput.connect(self._read)
        process.finished.connect(self._lost)
        process.errorOccurred.connect(self._failed)
        self.destroyed.connect(lambda: _end(process))
        self._idle = QTimer(self, singleShot=True, interval=_IDLE_MS)
        self._idle.timeout.connect(lambda: _end(process))

    @property
    def busy(self) -> bool:
        return self._running is not None

    def request(
        self, job: Job, owner: QObject, deliver: Callable[[Any], None], remember: bool = True
    ) -> None:
        """`deliver` gets the result: at once if it is remembered, and never if `owner` has gone."""
        if job in self._results:
            self._results.move_to_end(job)
            deliver(json.loads(self._results[job]))
        else:
            self._waiting.append(_Request(job, owner, deliver, remember))
            self._send_next()

    def _send_next(self) -> None:
        while self._waiting and not self._running:
            request = self._waiting.pop()  # the latest is the likeliest to be on screen
            if isValid(request.owner):
                self._running = request
                self._idle.stop()
                if self._process.state() is QProcess.ProcessState.NotRunning:
                    program, *arguments = command_for("samovar.ui.markdown.typeset")
                    self._process.start(program, arguments)
                if self._running is request:  # it is not if the process could not start
                    self._process.write(json.dumps(request.job).encode() + b"\n")

    def _read(self) -> None:
        if self._process.canReadLine():
            self._finish(bytes(self._process.readLine().data()))

    def _failed(self, error: QProcess.ProcessError) -> None:
        if error is QProcess.ProcessError.FailedToStart:
            self._lost()

    def _lost(self) -> None:
        self._process.readAll()
        self._finish(b"null")

    def _finish(self, result: bytes) -> None:
        request, self._running = self._running, None
        if request is None:
            return
        if request.remember and request.job not in self._results:
            self._results[request.job] = result
            self._remembered += len(request.job.source) + len(result)
            while self._remembered > _REMEMBERED_BYTES:
                job, forgotten = self._results.popitem(last=False)
                self._remembered -= len(job.source) + len(forgotten)
        self._idle.start()
        self._send_next()
        if isValid(request.owner):
            request.deliver(json.loads(result))


def _end(process: QProcess) -> None:
    if isValid(process):
        process.blockSignals(True)
        process.kill()
        process.waitForFinished()
        process.blockSignals(False)
