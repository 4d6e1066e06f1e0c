"""Notices an engine that a device has left waiting. Not every driver has a timeout of its own."""

import time
from contextlib import suppress
from pathlib import Path

from samovar.models.spec import ModelSpec

# A first batch may compile shaders. A device that needs longer than this is slower than any CPU.
LEAST_SECONDS = 120.0
SECONDS_PER_GB = 15.0
_LONGEST_TICK = 1.0  # a longer gap was the computer's sleep


class Watchdog:
    def __init__(self, model: ModelSpec) -> None:
        self._model = model
        self._silent = 0.0
        self._ticked = time.monotonic()

    def hear(self) -> None:
        self._silent, self._ticked = 0.0, time.monotonic()

    def tick(self) -> str:
        """The cause to give the engine up for, once there is one."""
        before, self._ticked = self._ticked, time.monotonic()
        self._silent += min(self._ticked - before, _LONGEST_TICK)
        if self._silent < LEAST_SECONDS:
            return ""
        gigabytes = 0.0
        with suppress(OSError):
            gigabytes = sum(Path(file).stat().st_size for file in self._model.files) / 1e9
        is_over = self._silent >= LEAST_SECONDS + SECONDS_PER_GB * gigabytes
        return f"it did not answer for {self._silent:.0f} s" if is_over else ""
