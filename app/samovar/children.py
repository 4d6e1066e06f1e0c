"""Starting Samovar's own child processes, from a checkout or from a packaged app."""

import json
import os
import re
import signal
import subprocess
import sys
from typing import IO, Any

CHILD_FLAG = "--child"  # a packaged app has no Python to call but itself
# On Windows, a child of a windowed app would open a console of its own.
CREATION_FLAGS: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class ChildFailed(Exception):
    def __init__(self, status: int, errors: str) -> None:
        super().__init__(cause_of_death(status, errors))
        self.aborted = bool(_ABORT.search(errors))  # by llama.cpp's own decision


_ABORT = re.compile(r"\.c(?:pp)?:\d+: (.+)")


def command_for(module: str) -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, CHILD_FLAG, module]
    return [sys.executable, "-P", "-m", module]


def engine_environment() -> dict[str, str]:
    # Some of llama.cpp's variables change the KV values, behind the fingerprint's back.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    # By default OpenMP's threads spin for milliseconds at each barrier. When another program
    # takes a core, that makes generation hundreds of times slower.
    defaults = {"GOMP_SPINCOUNT": "1000"}
    # Without the second, a split by tensor makes each RPC server listen on every interface.
    return defaults | kept | {"GGML_NO_BACKTRACE": "1", "GGML_RPC_NO_COMM": "1"}


def cause_of_death(status: int, errors: str) -> str:
    if sys.platform != "win32" and status == -signal.SIGKILL:
        return "it was killed, perhaps because the computer ran out of memory"
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    if status >= 0xC0000000:  # Windows's, which are known by their hexadecimal
        how = f"exception 0x{status:X}"
    aborts = _ABORT.findall(errors)
    last_words = aborts[-1] if aborts else errors.strip().rpartition("\n")[2]
    # The message of a Python bug could quote a chat, and this cause is logged and remembered.
    last_words = re.sub(
        r"^(?!Import|ModuleNotFound)([\w.]+(Error|Exception)): .*", r"\1", last_words
    )
    return f"{last_words.strip()[:300]} ({how})" if last_words else str(how)


def ask_child(module: str, request: object, seconds: float) -> Any:
    """JSON goes in and comes out. Raises ChildFailed, or TimeoutError."""
    try:
        child = subprocess.run(
            command_for(module),
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=seconds,
            env=engine_environment(),
            creationflags=CREATION_FLAGS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise TimeoutError from error
    if child.returncode:
        raise ChildFailed(child.returncode, child.stderr.decode(errors="replace"))
    # A driver may print what it likes before the answer.
    return json.loads(child.stdout.rpartition(b"\n")[2])


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """From the parent and to it, out of the reach of libraries.

    What one prints must not land among the answers. And on Windows, one that looks at standard
    input as it loads would hang for as long as a thread is reading that.
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return pipes


def answer_parent(answer: object) -> None:
    os.write(1, b"\n" + json.dumps(answer).encode())
    os._exit(0)
