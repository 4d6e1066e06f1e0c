"""The engine process, from outside. llama.cpp may abort, and only that process goes with it."""

import logging
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from samovar.children import CREATION_FLAGS, cause_of_death, command_for, engine_environment
from samovar.errors import SamovarError
from samovar.inference import pipe
from samovar.inference.protocol import EngineFailed, Order, Report

EXIT_SECONDS = 0.5
KILL_SECONDS = 5.0
_FROM_OUTSIDE = (1, 2, 9, 15)  # SIGHUP, SIGINT, SIGKILL and SIGTERM, which Windows lacks in part

log = logging.getLogger(__name__)


class EngineProcess:
    """`on_report` is called on another thread. When the process ends, it gets an `EngineFailed`."""

    def __init__(
        self, state_folder: Path, on_report: Callable[["EngineProcess", Report], None]
    ) -> None:
        try:
            self._child = subprocess.Popen(
                [*command_for("samovar.inference"), str(state_folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=engine_environment(),
                creationflags=CREATION_FLAGS,
                start_new_session=True,  # Ctrl+C is for the parent, which then ends the job
            )
        except OSError as error:
            raise SamovarError(f"The engine cannot start: {error.strerror}.") from error
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._is_dismissed = False
        self._requests = self._child.stdin
        self._sender = pipe.Sender(self._requests)
        pipes = (self._child.stdout, self._child.stderr, on_report)
        self._listener = threading.Thread(target=self._listen, args=pipes, daemon=True)
        self._listener.start()

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def send(self, message: Order) -> None:
        with suppress(OSError):  # the listener reports its death
            self._sender.send(message)

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        self._listener.join(EXIT_SECONDS)
        self._is_dismissed = True
        self._child.kill()
        self._listener.join(KILL_SECONDS)  # a process that hangs in a driver cannot be killed

    def _listen(
        self,
        reports: IO[bytes],
        errors: IO[bytes],
        on_report: Callable[["EngineProcess", Report], None],
    ) -> None:
        lines: deque[bytes] = deque(maxlen=8)
        drain = threading.Thread(target=lines.extend, args=(filter(bytes.strip, errors),))
        drain.daemon = True
        drain.start()
        with reports, errors:
            for report in pipe.receive(reports):
                on_report(self, report)
            status = self._child.wait()
            drain.join()
        cause = cause_of_death(status, b"".join(lines).decode(errors="replace"))
        if status and not self._is_dismissed:
            log.error("The engine stopped: %s", cause)
        on_report(
            self,
            EngineFailed(
                SamovarError(f"The engine stopped: {cause}."), cause, -status in _FROM_OUTSIDE
            ),
        )
