"""Decides what the engine does next. Idle work yields at once, and goes on later."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from samovar.conversation.parts import Image
from samovar.errors import SamovarError
from samovar.inference.events import EngineEvent
from samovar.inference.protocol import Cancel, EngineFailed, Outcome, Report
from samovar.models.spec import ModelSpec
from samovar.runtime.events import Failed
from samovar.runtime.process import EngineProcess
from samovar.runtime.supervisor import Supervisor, TryAgain
from samovar.runtime.tasks import NO_CHAT, PrepareTask, Priority, Task

CLIENTS = 64  # whose last turn is remembered

log = logging.getLogger(__name__)


def as_failure(error: Exception) -> SamovarError:
    """A bug must end its request too, or the window would wait for ever."""
    if isinstance(error, SamovarError):
        return error
    log.error("A request failed unexpectedly", exc_info=error)
    return SamovarError(f"Samovar has a bug: {type(error).__name__}: {error}")


def _yields(running: Task, task: Task) -> bool:
    if running.priority is Priority.SERVE:
        return task.priority is Priority.TURN
    return task.priority < Priority.SETTLE <= running.priority


def _files_of(model: ModelSpec) -> set[Path]:
    names = (*model.files, *(model.draft.files if model.draft else ()), model.projector)
    return {Path(name).resolve() for name in names if name}


def _wants_its_pictures(running: Task, task: Task) -> bool:
    if task.priority is Priority.COUNT:  # the running task goes on after it
        return True
    new = [each for each in running.attachments if isinstance(each, Image)]
    return all(each in task.attachments for each in new) if new else task.chat == running.chat


class Scheduler:
    """For the worker thread."""

    def __init__(self, engine: Supervisor) -> None:
        self._engine = engine
        self._waiting: list[Task] = []
        self._running: Task | None = None
        self._unwanted: Task | None = None  # it runs, but will not go on
        self._fatal: ModelSpec | None = None  # idle work does not try this model again
        self._served: list[str] = []  # clients, the latest last
        self._closing = False

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    @property
    def has_turn(self) -> bool:
        """A reading of all sections counts only while it stops, as it may go on for hours."""
        if self._running and self._running.priority is Priority.READ_ALL and self.is_stopping:
            return True
        return any(t and t.priority is Priority.TURN for t in [*self._waiting, self._running])

    @property
    def is_stopping(self) -> bool:
        """A job that was told to stop may still save state."""
        return bool(self._running and self._running.is_stopped)

    def add(self, task: Task) -> None:
        running = self._running
        if task.priority in (Priority.TURN, Priority.READ_ALL, Priority.PREPARE):
            self._remove_waiting(lambda other: isinstance(other, PrepareTask))
            if isinstance(running, PrepareTask):
                self._unwanted = running
        self._waiting.append(task)
        if running and (
            _yields(running, task)
            or (isinstance(running, PrepareTask) and running is self._unwanted)
        ):
            still_typing = isinstance(task, PrepareTask) and task.chat == running.chat
            same_model = task.model == running.model
            keeps_picture = same_model and _wants_its_pictures(running, task)
            self._engine.cancel(Cancel(same_model, still_typing, keeps_picture))
        self._advance()

    def stop(self, chosen: Callable[[Task], bool]) -> None:
        self._remove_waiting(chosen)
        if self._running and chosen(self._running):
            self._running.is_stopped = True
        # Idle work that made way goes on loading the model, for a turn that may now have gone.
        is_for_nobody = self._engine.is_cancelled and not self._waiting
        if (running := self._running) and (chosen(running) or is_for_nobody):
            if chosen(running) and running.priority >= Priority.SERVE:
                self._unwanted = running
            self._engine.cancel(Cancel())

    def unload(self, files: Iterable[Path]) -> None:
        paths = {path.resolve() for path in files}

        def needs_them(task: Task | None) -> bool:
            return bool(task and paths & _files_of(task.model))

        if any(t and t.request_id and needs_them(t) for t in [self._running, *self._waiting]):
            raise SamovarError("That model is writing a reply. Stop the reply first.")
        self._remove_waiting(needs_them)
        if self._engine.loaded and paths & _files_of(self._engine.loaded):
            self.close()
            self._running = None
            self._advance()

    def hear(self, engine: EngineProcess, report: Report) -> None:
        heard = self._engine.hear(engine, report, self.is_busy)
        if heard is None or not (task := self._running):
            return
        if isinstance(heard, EngineEvent):
            task.hear(heard)
            return
        self._running = None
        if isinstance(heard, TryAgain):
            self._start(task, is_retry=True)
        else:
            self._fatal = task.model if isinstance(heard, EngineFailed) else None
            self._conclude(task, heard)
        self._advance()

    def tick(self) -> None:
        if self._running:
            self._engine.tick()
        if self._running and not self._running.tick():
            self._engine.cancel(Cancel())

    def wind_down(self) -> None:
        """Cancel everything. What runs may still report, and a turn may still save its state."""
        self._closing = True
        self.stop(lambda task: True)

    def close(self) -> None:
        if self._running:
            self._running.drop()
        self._engine.close()

    def _conclude(self, task: Task, outcome: Outcome) -> None:
        try:
            following = task.conclude(outcome)
        except Exception as error:
            task.emit(Failed(as_failure(error)))
            return
        if following is None:
            return
        if task is self._unwanted:
            following.drop()
        elif task.priority is Priority.TURN:
            # Settling starts even if it must yield at once, as that much saves the reply's state.
            self._start(following)
            if self._closing:
                self._unwanted = following
            if self._closing or any(t.priority < Priority.SETTLE for t in self._waiting):
                self._engine.cancel(Cancel())
        else:
            self._waiting.insert(0, following)
            if following is task and task.client in self._served:  # it has not had its whole turn
                self._served.remove(task.client)

    def _advance(self) -> None:
        while self._waiting and not self._running:
            task = min(self._waiting, key=self._rank)
            self._waiting.remove(task)
            if task.priority is Priority.SERVE:
                self._remove_waiting(lambda t: t.chat == NO_CHAT and t.priority > Priority.SERVE)
                self._served = [
                    *(c for c in self._served[-CLIENTS:] if c != task.client),
                    task.client,
                ]
            is_follow_up = task.priority in (Priority.SETTLE, Priority.TITLE)
            # Loading a model again is too dear for tidying up; the next opening does that work.
            needs_loading = is_follow_up and task.model != self._engine.loaded
            is_asked_for = task.priority in (Priority.TURN, Priority.SERVE, Priority.READ_ALL)
            if needs_loading or (not is_asked_for and task.model == self._fatal):
                task.drop()
            else:
                self._start(task)

    def _rank(self, task: Task) -> tuple[Priority, int]:
        was_served = task.priority is Priority.SERVE and task.client in self._served
        return task.priority, self._served.index(task.client) if was_served else -1

    def _start(self, task: Task, is_retry: bool = False) -> None:
        try:
            self._engine.run(task.job(), is_retry)
        except Exception as error:
            self._conclude(task, EngineFailed(as_failure(error)))
            return
        self._running, self._fatal = task, None

    def _remove_waiting(self, chosen: Callable[[Task], bool]) -> None:
        for task in [task for task in self._waiting if chosen(task)]:
            self._waiting.remove(task)
            task.drop()
