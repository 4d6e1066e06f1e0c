"""The start of a turn that reads every section of its documents. It yields to all other chats."""

from dataclasses import replace

from samovar.inference.events import Notice, ReadingAll
from samovar.inference.protocol import Finished, Job, Outcome, ReadAllJob, ReadingResult
from samovar.runtime.events import Event
from samovar.runtime.tasks import Priority, Task
from samovar.runtime.turn import TurnTask


class ReadAllTask(Task):
    """The engine remembers each section's note, so the same job goes on where it stopped."""

    priority = Priority.READ_ALL

    def __init__(self, turn: TurnTask) -> None:
        super().__init__(turn.stores, turn.emit, turn.chat, turn.model)
        self.request_id = turn.request_id
        self._turn = turn
        self._progress: ReadingAll | None = None
        self._told: set[Notice] = set()
        self._is_writable = True

    def job(self) -> Job:
        return ReadAllJob(self.model, self._turn.conversation(), self._turn.approach)

    def hear(self, event: Event) -> None:
        if isinstance(event, ReadingAll):
            self._progress = event
        elif isinstance(event, Notice):
            if event in self._told:
                return
            self._told.add(event)
        self._turn.hear(event)

    def tick(self) -> bool:
        self._is_writable = self._turn.tick()
        return self._is_writable

    def conclude(self, outcome: Outcome) -> Task | None:
        if not isinstance(outcome, Finished):
            return self._turn.conclude(outcome)
        if isinstance(result := outcome.value, ReadingResult):
            self._turn.take_reading(result)
        if not self._is_writable:
            return self._turn.conclude(Finished(cancelled=True))
        if not outcome.cancelled:
            return self._turn
        if self._progress and not self.is_stopped:
            self.emit(replace(self._progress, is_paused=True))
        return self

    def drop(self) -> None:
        self._turn.drop()
