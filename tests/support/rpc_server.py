"""llama.cpp's RPC server on the loopback interface, from the libraries that Samovar ships.

It computes on the CPU. It can claim to have little memory, and can refuse large allocations.
"""

import ctypes
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_size_t, c_void_p
from pathlib import Path


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def serving(claims=8 << 30, allocates=1 << 40):
    """Gives the process, which has an `address`."""
    address = free_address()
    command = [sys.executable, __file__, address, str(claims), str(allocates)]
    environment = os.environ | {"GGML_NO_BACKTRACE": "1"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError):
                    socket.create_connection(("127.0.0.1", int(address.split(":")[1]))).close()
                    break
                time.sleep(0.02)
            server.address = address
            yield server
        finally:
            server.kill()


def _serve(address, claims, allocates):
    from samovar import _engine

    rpc = ctypes.CDLL(str(next(Path(_engine.__file__).parent.glob("backends/**/*ggml-rpc*"))))
    # Only POSIX looks for a function in the libraries that a library needs.
    names = ["ggml.dll", "ggml-base.dll"] if sys.platform == "win32" else [_engine.__file__] * 2
    ggml, base = (ctypes.CDLL(str(Path(_engine.__file__).parent / name)) for name in names)
    ggml.ggml_backend_dev_by_name.restype = base.ggml_backend_cpu_buffer_type.restype = c_void_p
    cpu = c_void_p(ggml.ggml_backend_dev_by_name(b"CPU"))
    # Both structures begin with a table of functions.
    device = ctypes.cast(cpu, POINTER(c_void_p))
    buffers = ctypes.cast(base.ggml_backend_cpu_buffer_type(), POINTER(c_void_p))
    allocator = CFUNCTYPE(c_void_p, c_void_p, c_size_t)
    plain_allocate = allocator(buffers[1])

    @CFUNCTYPE(None, c_void_p, POINTER(c_size_t), POINTER(c_size_t))
    def get_memory(_, free, total):
        free[0] = total[0] = claims

    @allocator
    def allocate(kind, size):
        return plain_allocate(kind, size) if size <= allocates else None

    device[2], buffers[1] = (ctypes.cast(each, c_void_p) for each in (get_memory, allocate))
    start = rpc.ggml_backend_rpc_start_server
    start.argtypes = [c_char_p, c_char_p, c_size_t, c_size_t, POINTER(c_void_p)]
    start(address.encode(), None, 1, 1, cpu)


if __name__ == "__main__":
    _serve(sys.argv[1], *map(int, sys.argv[2:]))
