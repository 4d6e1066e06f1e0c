"""What to do when the engine fails on a device: remember that, and go on with less."""

import logging

from samovar.devices.failures import Attempt, DeviceFailures
from samovar.inference.events import ModelReady
from samovar.inference.protocol import (
    AttemptBegan,
    EngineFailed,
    Finished,
    KnownFailures,
    Refused,
    Report,
)

log = logging.getLogger(__name__)


class Fallback:
    def __init__(self, failures: DeviceFailures) -> None:
        self._failures = failures
        self._attempt: Attempt | None = None
        self._is_ready = False  # the model has loaded, under that attempt
        self._suspects: set[str] = set()  # they failed at this job, which may itself be at fault

    @property
    def is_on_a_device(self) -> bool:
        return self._attempt is not None

    def order(self, is_retry: bool) -> KnownFailures:
        """Comes before each job."""
        if not is_retry:
            self._suspects.clear()
        return KnownFailures(self._failures.current())

    def hear(self, report: Report) -> None:
        if isinstance(report, AttemptBegan):
            self._attempt, self._is_ready = report.attempt, False
        elif isinstance(report, ModelReady):
            if not self._is_ready:
                log.info("Loaded %s. %s", report.name, report.device_details)
            self._is_ready = True
        elif isinstance(report, Finished):
            self._suspects.clear()
        elif isinstance(report, Refused | EngineFailed) and not self._attempt:
            while self._suspects:  # the CPU fares no better
                self._failures.forget(self._suspects.pop())

    def engine_ended(self) -> None:
        self._attempt = None

    def blame(self, failed: EngineFailed) -> str | None:
        """What to tell the user, if a new engine should try the job again."""
        if not (attempt := self._attempt) or not failed.cause:
            return None
        if failed.was_killed and self._is_ready:  # by a logout, say
            return None
        failure = self._failures.record(attempt, failed.cause)
        if attempt.share:
            self._suspects.add(attempt.key)
        log.warning(
            "Failed on %s. The next try has %d%% of the layers", attempt.label, 100 * failure.share
        )
        how = "with fewer layers there" if failure.share else "without it"
        return f"{failure.describe()} Samovar goes on {how}."
