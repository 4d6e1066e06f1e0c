"""The child that reads files, one request after another, until its standard input closes."""

import gc
import os
import sys
import threading
from queue import SimpleQueue
from typing import BinaryIO

from samovar.documents.extraction import answer_to
from samovar.documents.limits import MOST_MEMORY
from samovar.documents.wire import Request, receive, send


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Parsers print warnings, and on Windows one can hang if it loads while input is being read."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return pipes


def _listen(pipe: BinaryIO, requests: SimpleQueue[Request]) -> None:
    try:
        while request := receive(pipe, Request):
            requests.put(request)
    finally:
        os._exit(1)


def _limit_memory() -> None:
    if sys.platform == "linux":  # macOS does not enforce this limit, and Windows has none
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_AS)
        if allowed == resource.RLIM_INFINITY or allowed > MOST_MEMORY:
            resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold the document


def main() -> None:
    gc.disable()  # it would walk a large document's tree again and again, and find nothing
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # should a parser load NumPy: each reserves memory
    sys.setrecursionlimit(20_000)  # old web pages leave thousands of tags open
    incoming, outgoing = _take_pipes()
    requests: SimpleQueue[Request] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    _limit_memory()
    while True:
        send(outgoing, answer_to(requests.get()))
        gc.collect(0)


if __name__ == "__main__":
    main()
