"""How fast the processor reads memory, which is what a reply's speed comes to."""

import json
import statistics
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache

import psutil

from samovar.children import ChildFailed, answer_parent, ask_child
from samovar.files import write_json
from samovar.paths import Home

_BYTES = 256 << 20  # well over a processor's caches
_ROUNDS = 24
_QUIET_SHARE = 0.7  # of the cores' time; with less, other programs were in the way
_LEAST_SHARE = 0.4  # that is made up for: the memory may not keep pace with more cores
_KEPT_SECONDS = 30 * 24 * 3600
_DOUBTED_SECONDS = 180
_PATIENCE_SECONDS = 20
_MODEST = 15e9  # if the measure fails

_one_at_a_time = threading.Lock()


def read_bandwidth(home: Home) -> float:
    """Bytes a second. A child process takes about a second over it, once a month."""
    note, memory = home.root / "cache" / "bandwidth.json", psutil.virtual_memory()
    cores = psutil.cpu_count(logical=False) or 1
    computer = [cores, memory.total]
    with suppress(OSError, ValueError, LookupError, TypeError):
        known = json.loads(note.read_bytes())
        if known["computer"] == computer and time.time() < known["until"] and known["rate"] > 0:
            return float(known["rate"])
    with _one_at_a_time:
        rate, was_quiet = _ask(cores, period=time.monotonic() // _DOUBTED_SECONDS)
    if was_quiet:
        with suppress(OSError):
            until = time.time() + _KEPT_SECONDS
            write_json(note, {"computer": computer, "until": until, "rate": rate}, durable=False)
    return rate


@lru_cache(maxsize=1)
def _ask(cores: int, period: float) -> tuple[float, bool]:
    """Once in a period, so that a computer that is always busy is not measured at every click."""
    request = [cores, min(_BYTES, psutil.virtual_memory().available // 4)]
    try:
        rate, was_quiet = ask_child(__name__, request, _PATIENCE_SECONDS)
    except (ChildFailed, OSError):
        return _MODEST, False
    return rate, was_quiet


def _measure(cores: int, size: int) -> tuple[float, bool]:
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np

    with ThreadPoolExecutor(cores) as pool:
        parts = list(pool.map(lambda _: np.ones(size // cores // 4, np.int32), range(cores)))
        seconds, shares = [], []
        for _ in range(_ROUNDS):
            start, worked = time.perf_counter(), time.process_time()
            list(pool.map(np.max, parts))
            seconds.append(time.perf_counter() - start)
            shares.append((time.process_time() - worked) / seconds[-1] / cores)
    # Whatever else happens on the computer only slows a round, so the quick ones tell most.
    rate, share = size / statistics.quantiles(seconds)[0], statistics.quantiles(shares)[-1]
    if share >= _QUIET_SHARE:
        return rate, True
    return rate / max(share, _LEAST_SHARE), False


if __name__ == "__main__":
    answer_parent(_measure(*json.load(sys.stdin)))
