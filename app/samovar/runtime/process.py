"""The engine process, from outside. llama.cpp may abort, and only that process goes with it."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from samovar.errors import SamovarError
from samovar.runtime import protocol
from samovar.runtime.protocol import Broke, Cancel, Job, Report

EXIT_SECONDS = 0.5


def _environment() -> dict[str, str]:
    # Some of llama.cpp's variables change the KV values, behind the fingerprint's back.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    # By default OpenMP's threads spin for milliseconds at each barrier. When another program
    # takes a core, that makes generation hundreds of times slower.
    return {"GOMP_SPINCOUNT": "1000"} | kept | {"GGML_NO_BACKTRACE": "1"}


def _cause(status: int, last_words: str) -> str:
    if status < 0 and -status == signal.SIGKILL:
        return "it was killed, perhaps because the computer ran out of memory"
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    without_source_line = re.sub(r"^\S+:\d+: ", "", last_words)
    return f"{without_source_line} ({how})" if last_words else str(how)


class EngineProcess:
    """`on_report` is called on another thread. When the process ends, it gets a last `Broke`."""

    def __init__(
        self, state_folder: Path, on_report: Callable[["EngineProcess", Report], None]
    ) -> None:
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "samovar.runtime.engine", str(state_folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=_environment(),
                start_new_session=True,  # Ctrl+C is for the parent, which then ends the job
            )
        except OSError as error:
            raise SamovarError(f"The engine cannot start: {error.strerror}.") from error
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._requests = self._child.stdin
        pipes = (self._child.stdout, self._child.stderr, on_report)
        self._listener = threading.Thread(target=self._listen, args=pipes, daemon=True)
        self._listener.start()

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def send(self, message: Job | Cancel) -> None:
        with suppress(OSError):  # the listener reports its death
            protocol.send(self._requests, message)

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        self._listener.join(EXIT_SECONDS)
        self._child.kill()
        self._listener.join()

    def _listen(
        self,
        reports: IO[bytes],
        errors: IO[bytes],
        on_report: Callable[["EngineProcess", Report], None],
    ) -> None:
        lines: deque[bytes] = deque(maxlen=1)
        drain = threading.Thread(target=lines.extend, args=(filter(bytes.strip, errors),))
        drain.daemon = True
        drain.start()
        with reports, errors:
            for report in protocol.receive(reports):
                on_report(self, report)
            status = self._child.wait()
            drain.join()
        last_words = b"".join(lines).decode(errors="replace").strip()[:300]
        on_report(self, Broke(SamovarError(f"The engine stopped: {_cause(status, last_words)}.")))
