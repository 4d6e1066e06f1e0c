"""A running job's link to the worker: reports go out, and a cancellation may come in."""

from collections.abc import Callable

from samovar import _engine
from samovar.inference.events import Progress, Stage
from samovar.inference.protocol import Cancel, Report


class LoadingAbandonedError(Exception):
    pass


class JobInterruptedError(Exception):
    """The job was cancelled, and has nothing to give."""


class Control:
    def __init__(self, report: Callable[[Report], None]) -> None:
        self.report = report
        self._cancellations: list[Cancel] = []
        self.give_up_loading = False
        self.abort = _engine.Interrupt()
        self.abort_picture = _engine.Interrupt()  # one tile can be a minute's work
        self._shown: Progress | None = None

    def loading(self, done: float, stage: Stage = Stage.LOADING) -> bool:
        """Reports the share that is done, now and then. False if nobody wants the model."""
        progress = Progress(stage, int(50 * done) * 20, 1000)
        if progress != self._shown:
            self.report(progress)
            self._shown = progress
        return not self.give_up_loading

    def checking(self, done: float) -> None:
        if not self.loading(done, Stage.CHECKING):
            raise LoadingAbandonedError

    def unheard(self) -> "Control":
        """For a part of the job that reports nothing. It is cancelled with the whole."""
        part = Control(lambda _: None)
        part.abort, part._cancellations = self.abort, self._cancellations
        return part

    @property
    def cancelled(self) -> bool:
        return bool(self._cancellations)

    def cancel(self, how: Cancel) -> None:
        """From any thread."""
        self._cancellations.append(how)
        self.give_up_loading = not how.keep_loading
        if not how.keep_batch:
            self.abort.set()
        if not how.keep_picture:
            self.abort_picture.set()
