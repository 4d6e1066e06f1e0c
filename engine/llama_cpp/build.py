"""Build the pinned llama.cpp once into a per-user cache, and print that folder.

This runs before anything is installed, so it uses the standard library alone.
"""

import argparse
import hashlib
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

PACKAGE = "llama-cpp-python==0.3.38"
HOOK = Path(__file__).resolve().with_name("headers.cmake")
FLAGS = ["-DLLAMA_OPENSSL=OFF", "-DGGML_RPC=ON", "-DLLAVA_BUILD=OFF"]
TOOL_FLAGS = [
    "-DLLAMA_BUILD_TOOLS=ON",
    "-DLLAMA_TOOLS_INSTALL=ON",
    "-DLLAMA_BUILD_SERVER=ON",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
]
NINJA_STEP = re.compile(r"\s*\[(\d+)/(\d+)\]")


def cache_root() -> Path:
    if chosen := os.environ.get("SAMOVAR_BUILD_CACHE"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or Path.home() / ".cache") / "samovar-build"


def compiler_version() -> str:
    if sys.platform == "win32":
        return platform.python_compiler()
    command = [*shlex.split(os.environ.get("CXX", "c++")), "-v"]
    try:
        output = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"No C++ compiler was found ({command[0]}). Install g++ or clang, and try again.")
    return next(line for line in output.splitlines() if " version " in line)


def folder_for(flags: list[str]) -> Path:
    recipe = [PACKAGE, *flags, HOOK.read_text(), compiler_version(), platform.machine()]
    key = hashlib.sha256("\n".join(recipe).encode()).hexdigest()[:12]
    return cache_root() / f"llama-{PACKAGE.partition('==')[2]}-{key}"


def show_progress(percent: int) -> None:
    if sys.stderr.isatty():
        print(f"\r  compiling: {percent}%", end="\n" * (percent == 100), file=sys.stderr)
    elif percent % 10 == 0:
        print(f"  compiling: {percent}%", file=sys.stderr, flush=True)


def build(folder: Path, flags: list[str]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    log_path = folder.with_name(folder.name + ".log")
    print("Building llama.cpp. This happens once, and takes a few minutes.", file=sys.stderr)
    arguments = ";".join([*flags, f"-DCMAKE_PROJECT_llama_cpp_INCLUDE={HOOK.as_posix()}"])
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging, log_path.open("w") as log:
        target = Path(staging) / "install"
        # pip's wheel cache does not know the flags, so it must not be used.
        command = [sys.executable, "-m", "pip", "install", "--verbose", "--no-deps"]
        command += ["--no-cache-dir", "--no-binary", "llama-cpp-python", "--target", str(target)]
        command += [PACKAGE, "--config-settings", f"cmake.args={arguments}"]
        shown = -1
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        ) as pip:
            for line in pip.stdout or ():
                log.write(line)
                if step := NINJA_STEP.match(line):
                    percent = 100 * int(step[1]) // int(step[2])
                    if percent > shown:
                        show_progress(shown := percent)
        if pip.returncode:
            sys.exit(f"llama.cpp did not build. The compiler's output is in {log_path}")
        # The folder appears only when whole, so an interrupted build is never taken for one.
        if not folder.exists():
            target.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", action="store_true", help="add llama-server, for benchmarks")
    flags = FLAGS + TOOL_FLAGS if parser.parse_args().tools else FLAGS
    folder = folder_for(flags)
    if not folder.exists():
        build(folder, flags)
    print(folder.as_posix())


if __name__ == "__main__":
    main()
