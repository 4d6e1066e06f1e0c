"""The C++ compiler that CMake will find."""

import os
import platform
import shlex
import subprocess
import sys


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "c++"))


def compiler_version() -> str:
    if sys.platform == "win32":
        return platform.python_compiler()
    command, in_english = [*compiler(), "-v"], os.environ | {"LC_ALL": "C"}
    try:
        said = subprocess.run(command, capture_output=True, text=True, check=True, env=in_english)
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"No C++ compiler was found ({command[0]}). Install g++ or clang, and try again.")
    return next(line for line in said.stderr.splitlines() if " version " in line)
