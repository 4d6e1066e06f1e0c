"""What to do when the engine fails on a device: remember that, and go on with less."""

import logging

from samovar.devices.setbacks import Attempt, Setbacks
from samovar.runtime.events import ModelReady
from samovar.runtime.protocol import Avoid, Broke, Refused, Report, Trying

log = logging.getLogger(__name__)


class Fallback:
    def __init__(self, setbacks: Setbacks) -> None:
        self._setbacks = setbacks
        self._attempt: Attempt | None = None
        self._is_ready = False  # the model has loaded, under that attempt
        self._suspect: Attempt | None = None  # it failed to load, perhaps because the file is bad

    def order(self) -> Avoid:
        return Avoid(self._setbacks.current())

    def hear(self, report: Report) -> None:
        if isinstance(report, Trying):
            self._attempt, self._is_ready = report.attempt, False
        elif isinstance(report, ModelReady):
            if not self._is_ready:
                log.info("Loaded %s. %s", report.name, report.device_details)
            self._suspect, self._is_ready = None, True
        elif isinstance(report, Broke | Refused) and self._suspect and not self._attempt:
            self._setbacks.forget(self._suspect.key)
            self._suspect = None

    def engine_ended(self) -> None:
        self._attempt = None

    def blame(self, broke: Broke) -> str | None:
        """What to tell the user, if a new engine should try the job again."""
        if not (attempt := self._attempt) or not broke.cause:
            return None
        if broke.was_killed and self._is_ready:  # by a logout, say
            return None
        setback = self._setbacks.record(attempt, broke.cause)
        self._suspect = attempt if attempt.share and not self._is_ready else None
        log.warning(
            "Failed on %s. The next try has %d%% of the layers", attempt.label, 100 * setback.share
        )
        how = "with fewer layers there" if setback.share else "without it"
        return f"{setback.describe()} Samovar goes on {how}."
