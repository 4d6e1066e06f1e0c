"""A running job's link to the worker: reports go out, and a cancellation may come in."""

from collections.abc import Callable

from samovar import _engine
from samovar.runtime.events import Event
from samovar.runtime.protocol import Cancel


class Control:
    def __init__(self, report: Callable[[Event], None]) -> None:
        self.report = report
        self.cancelled = False
        self.give_up_loading = False
        self.abort = _engine.Interrupt()

    def cancel(self, how: Cancel) -> None:
        """From any thread."""
        self.cancelled = True
        self.give_up_loading = not how.keep_loading
        if not how.keep_batch:
            self.abort.set()
