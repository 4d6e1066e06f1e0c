"""Starts drivers and contacts servers. Either can kill the process, so this runs in a child."""

import ctypes
import json
import os
import platform
import re
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from samovar import _engine
from samovar.children import answer_parent
from samovar.devices.failures import DRIVER
from samovar.devices.records import NO_DRIVER, Device, DeviceKind

# Metal compiles llama.cpp's shaders from source when it first starts.
DRIVER_SECONDS = 120 if sys.platform == "darwin" else 30
SERVER_SECONDS = 4
SILENCE_SECONDS = 20  # after which a server's computer counts as gone

_BUILT_WITHOUT = (
    "Samovar was built without Vulkan, so it cannot use a GPU. To mend that, quit, run"
    " `python3 scripts/use_gpu.py` in its source folder, and install or start it as before."
)
_SOFTWARE = re.compile(r"llvmpipe|lavapipe|swiftshader|basic render|software", re.I)


@contextmanager
def _or_die(seconds: float, complaint: str) -> Iterator[None]:
    """Nothing else can end a call that hangs inside a library."""

    def die() -> None:
        print(complaint, file=sys.stderr, flush=True)
        os._exit(1)

    timer = threading.Timer(seconds, die)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def kind_of(description: str, shares_memory: bool) -> DeviceKind:
    if _SOFTWARE.search(description):
        return DeviceKind.SOFTWARE
    return DeviceKind.INTEGRATED if shares_memory else DeviceKind.GPU


def local() -> tuple[list[Device], str]:
    """This computer's GPUs, or else why there is none."""
    if not (backends := _engine.built_backends()):
        return [], _BUILT_WITHOUT
    with _or_die(DRIVER_SECONDS, "it did not answer"):
        found = _engine.local_devices(backends[0])
    backend = backends[0].capitalize()
    devices = []
    is_unified = sys.platform == "darwin" and platform.machine() == "arm64"  # ggml does not say so
    for d in found:
        kind = kind_of(d.description, d.shares_memory or is_unified)
        devices.append(Device(d.name, backend, kind, d.description, d.free, d.total, d.name))
    if devices:
        return devices, ""
    if backend == "Metal":
        return [], "Metal finds no GPU."
    if not _has_vulkan_loader():
        return (
            [],
            "Vulkan is not installed. To use a GPU, install its driver and the Vulkan loader.",
        )
    return [], NO_DRIVER


def _has_vulkan_loader() -> bool:
    try:
        ctypes.CDLL("vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1")
    except OSError:
        return False
    return True


def remote(address: str) -> tuple[list[Device], str]:
    host, port = address.split(":")
    try:
        # llama.cpp would wait for minutes, and then abort.
        with socket.socket() as probe:
            probe.settimeout(SERVER_SECONDS)
            probe.connect((host, int(port)))
    except (OSError, UnicodeError) as error:
        return [], f"{address} cannot be reached: {getattr(error, 'strerror', None) or error}."
    with _or_die(SERVER_SECONDS, "it did not answer, and may be serving another client"):
        found = _engine.remote_devices(address)
    devices = []
    for index, d in enumerate(found):
        name = f"{address}/{index}" if index else address
        where = f"the server at {name}"
        devices.append(Device(name, "RPC", DeviceKind.REMOTE, where, d.free, d.total, d.name))
    return devices, "" if devices else f"{address} is not an RPC server of this llama.cpp version."


def watch_connections() -> None:
    """llama.cpp would wait for ever on a computer that was switched off. Not on Windows."""
    import psutil

    options = {"TCP_KEEPIDLE": 5, "TCP_KEEPALIVE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}
    options["TCP_USER_TIMEOUT"] = 1000 * SILENCE_SECONDS
    for connection in psutil.Process().net_connections("tcp4"):
        if connection.fd < 0:
            continue
        with socket.fromfd(connection.fd, socket.AF_INET, socket.SOCK_STREAM) as same:
            same.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in filter(lambda name: hasattr(socket, name), options):
                same.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), options[name])


if __name__ == "__main__":
    source = json.load(sys.stdin)
    listed, problem = local() if source == DRIVER else remote(source)
    kernels = "Samovar's kernels" if _engine.HAS_KERNELS else "its own kernels"
    engine = f"llama.cpp of llama-cpp-python {_engine.LLAMA_PIN}, with {kernels}"
    answer_parent([[*map(asdict, listed)], problem, _engine.cpu_description(), engine])
