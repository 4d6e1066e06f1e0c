"""The engine process: jobs come on standard input, and reports leave on standard output."""

import os
import queue
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from samovar.children import take_pipes
from samovar.inference import pipe
from samovar.inference.control import Control
from samovar.inference.host import Host
from samovar.inference.live import LiveState
from samovar.inference.protocol import Cancel, Job, KnownFailures, Report, Working

# Time to save what has been read, once the worker has gone.
LAST_SECONDS = 2.0
PULSE_SECONDS = 20.0
IDLE_SECONDS = 0.25  # a command that asks one question has gone by then


def main() -> None:
    requests, to_parent = take_pipes()
    reports = pipe.Sender(to_parent)
    jobs: queue.SimpleQueue[tuple[Job, Control] | None] = queue.SimpleQueue()

    reporting = threading.Lock()

    def report(message: Report) -> None:
        with reporting, suppress(OSError):  # the worker has gone, which `listen` sees too
            reports.send(message)

    def listen() -> None:
        control = Control(report)
        for message in pipe.receive(requests):
            if isinstance(message, Cancel):
                control.cancel(message)
            elif isinstance(message, KnownFailures):
                host.failures = message.failures
            else:
                jobs.put((message, control := Control(report)))
        control.cancel(Cancel())
        jobs.put(None)
        time.sleep(LAST_SECONDS)
        os._exit(0)

    def pulse() -> None:
        while True:
            steps = LiveState.steps
            time.sleep(PULSE_SECONDS)
            if LiveState.steps != steps:
                report(Working())

    def next_work() -> tuple[Job, Control] | None:
        with suppress(queue.Empty):
            return jobs.get(timeout=IDLE_SECONDS)
        if host.loaded:
            host.loaded.use_idle_time(is_idle=jobs.empty)
        return jobs.get()

    host = Host(Path(sys.argv[1]))
    for helper in (listen, pulse):
        threading.Thread(target=helper, daemon=True).start()
    while work := next_work():
        report(host.run(*work))
    os._exit(0)  # freeing a model takes longer than the system's reclaiming it


if __name__ == "__main__":
    main()
