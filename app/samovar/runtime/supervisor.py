"""Keeps an engine process for the scheduler, and replaces one that dies or fails on a device."""

from collections.abc import Callable

from samovar.devices.failures import DeviceFailures
from samovar.errors import SamovarError
from samovar.inference.events import EngineEvent
from samovar.inference.protocol import (
    AttemptBegan,
    Cancel,
    EngineFailed,
    Finished,
    Job,
    ModelNotice,
    Outcome,
    Report,
    Working,
)
from samovar.models.spec import ModelSpec
from samovar.paths import Home
from samovar.runtime.fallback import Fallback
from samovar.runtime.process import EngineProcess
from samovar.runtime.watchdog import Watchdog


class TryAgain:
    """A device has failed. The job should be run again, as a retry."""


class Supervisor:
    """For the worker thread. What `post` is given must come back to `hear`, on that thread."""

    def __init__(
        self,
        home: Home,
        post: Callable[[EngineProcess, Report], None],
        notify: Callable[[str], None],
    ) -> None:
        self.loaded: ModelSpec | None = None
        self.is_cancelled = False  # the latest job has been asked to end
        self._state_folder = home.state
        self._fallback = Fallback(DeviceFailures(home))
        self._post = post
        self._notify = notify
        self._engine: EngineProcess | None = None
        self._watchdog: Watchdog | None = None
        self._is_retry = False  # the user has been told why the job runs elsewhere

    def run(self, job: Job, is_retry: bool) -> None:
        if not (self._engine and self._engine.is_alive):
            self.close()
            self._engine = EngineProcess(self._state_folder, self._post)
        self.loaded, self.is_cancelled, self._is_retry = job.model, False, is_retry
        self._watchdog = Watchdog(job.model)
        self._engine.send(self._fallback.order(is_retry))
        self._engine.send(job)

    def tick(self) -> None:
        """Called often while a job runs."""
        if not self._fallback.is_on_a_device:
            return
        if self._engine and self._watchdog and (cause := self._watchdog.tick()):
            self._watchdog = None
            self._post(self._engine, EngineFailed(SamovarError(f"A device hung: {cause}."), cause))

    def cancel(self, how: Cancel) -> None:
        self.is_cancelled = True
        if self._engine:
            self._engine.send(how)

    def hear(
        self, engine: EngineProcess, report: Report, has_job: bool
    ) -> EngineEvent | Outcome | TryAgain | None:
        """What of the report concerns the job."""
        if engine is not self._engine:
            return None
        self._fallback.hear(report)
        if self._watchdog:
            self._watchdog.hear()
        if isinstance(report, ModelNotice) and not self._is_retry:
            self._notify(report.text)
        if isinstance(report, EngineFailed):
            if has_job and (notice := self._fallback.blame(report)):
                self.close()  # a driver that has failed is not to be trusted
                self._notify(notice)
                return Finished(cancelled=True) if self.is_cancelled else TryAgain()
            if not engine.is_alive:
                self.close()
                if not has_job:
                    self._notify(f"{report.error} It starts again with your next message.")
        return None if isinstance(report, AttemptBegan | Working | ModelNotice) else report

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = self.loaded = None
        self._fallback.engine_ended()
