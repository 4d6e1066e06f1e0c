"""Lists the devices, for the picker and `samovar devices`."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from samovar.children import ChildFailed, ask_child
from samovar.devices.failures import DRIVER, DeviceFailures
from samovar.devices.records import CPU, Device, DeviceKind
from samovar.paths import Home

PATIENCE_SECONDS = 150  # a last resort, as the child gives up by itself
_RECENT_SECONDS = 15
_recent: dict[str, tuple[float, list[Device]]] = {}
SERVER_WARNING = (
    "llama.cpp's RPC protocol has no authentication or encryption. The server, and anyone on the "
    "network between, can recover what you chat about. Use it only on a network that you trust."
)


@dataclass(frozen=True)
class Survey:
    devices: tuple[Device, ...]  # the CPU first
    no_gpu: str  # why there is none, if so
    failures: tuple[str, ...]
    engine: str  # its version


class _Answer(NamedTuple):
    devices: list[Device]
    problem: str
    processor: str = CPU
    engine: str = "llama.cpp"


def _ask(source: str) -> _Answer:
    import msgspec

    try:
        answer = ask_child("samovar.devices.discovery", source, PATIENCE_SECONDS)
    except (ChildFailed, OSError) as error:
        return _Answer([], f"There was a failure on {source}: {str(error) or 'it did not answer'}.")
    return msgspec.convert(answer, _Answer)


def ask_driver() -> tuple[list[Device], str]:
    """This computer's GPUs, or else why there is none."""
    return _ask(DRIVER)[:2]


def devices_at(source: str) -> list[Device]:
    """As they were at most a few seconds ago, so that a list of models asks once."""
    asked, devices = _recent.get(source, (-math.inf, []))
    if time.monotonic() - asked > _RECENT_SECONDS:
        devices = _ask(source).devices
        _recent[source] = (time.monotonic(), devices)
    return devices


def survey(home: Home, servers: Sequence[str]) -> Survey:
    """Contacts `servers`, and no others."""
    with ThreadPoolExecutor() as pool:
        (gpus, no_gpu, processor, engine), *remote = pool.map(_ask, [DRIVER, *servers])
    memory = psutil.virtual_memory()
    devices = [Device(CPU, CPU, DeviceKind.CPU, processor, memory.available, memory.total), *gpus]
    for address, (found, problem, *_) in zip(servers, remote, strict=True):
        devices += found or [Device(address, "RPC", DeviceKind.REMOTE, "", problem=problem)]
    failures = DeviceFailures(home).current().values()
    return Survey(tuple(devices), no_gpu, tuple(each.describe() for each in failures), engine)
