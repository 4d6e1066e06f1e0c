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

import vulkan_toolchain

PACKAGE = "llama-cpp-python==0.3.38"
HOOK = Path(__file__).resolve().with_name("headers.cmake")
FLAGS = ["-DLLAMA_OPENSSL=OFF", "-DGGML_RPC=ON", "-DLLAVA_BUILD=OFF"]
MTMD_FLAGS = ["-DLLAMA_BUILD_MTMD=ON", "-DMTMD_VIDEO=OFF"]  # the tools have it anyway
# Back ends are loaded at run time, so that one build starts on any CPU, with or without a driver.
APP_FLAGS = ["-DGGML_NATIVE=OFF", "-DGGML_BACKEND_DL=ON", "-DGGML_CPU_ALL_VARIANTS=ON"]
# The peer of the benchmarks is compiled for this very CPU, which is llama.cpp at its best.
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


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "c++"))


def compiler_version() -> str:
    if sys.platform == "win32":
        return platform.python_compiler()
    command = [*compiler(), "-v"]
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


def log_of(folder: Path) -> Path:
    return folder.with_name(folder.name + ".log")


def build(folder: Path, flags: list[str], environment: dict[str, str]) -> bool:
    folder.parent.mkdir(parents=True, exist_ok=True)
    print("Building llama.cpp. This happens once, and takes some minutes.", file=sys.stderr)
    arguments = ";".join([*flags, f"-DCMAKE_PROJECT_llama_cpp_INCLUDE={HOOK.as_posix()}"])
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging, log_of(folder).open("w") as log:
        target = Path(staging) / "install"
        # pip's wheel cache does not know the flags, so it must not be used.
        command = [sys.executable, "-m", "pip", "install", "--verbose", "--no-deps"]
        command += ["--no-cache-dir", "--no-binary", "llama-cpp-python", "--target", str(target)]
        command += [PACKAGE, "--config-settings", f"cmake.args={arguments}"]
        shown = -1
        with subprocess.Popen(
            command,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as pip:
            for line in pip.stdout or ():
                log.write(line)
                # The shader compiler is a short build of its own, inside the long one.
                if (step := NINJA_STEP.match(line)) and int(step[2]) > 100:
                    percent = 100 * int(step[1]) // int(step[2])
                    if percent > shown:
                        show_progress(shown := percent)
        # The folder appears only when whole, so an interrupted build is never taken for one.
        if not pip.returncode and not folder.exists():
            target.rename(folder)
        return not pip.returncode


def with_vulkan(flags: list[str]) -> Path | None:
    """The build that has Vulkan too, or None after saying why there is none."""
    flags = [*flags, "-DGGML_VULKAN=ON"]
    folder, sdk = folder_for(flags), vulkan_toolchain.sdk_folder(cache_root())
    failed = folder.with_name(folder.name + ".failed")
    if folder.exists():
        return folder
    if not vulkan_toolchain.is_usable(compiler(), sdk):
        print(vulkan_toolchain.advice(sdk), file=sys.stderr)
        return None
    if not failed.exists() and build(folder, flags, {"VULKAN_SDK": str(sdk)}):
        return folder
    failed.touch()
    print(
        f"Vulkan did not compile (see {log_of(folder)}), so Samovar is built for the CPU alone."
        f" To try again, delete {failed}",
        file=sys.stderr,
    )
    return None


def without_vulkan(flags: list[str]) -> Path:
    folder = folder_for(flags)
    if not folder.exists() and not build(folder, flags, {}):
        sys.exit(f"llama.cpp did not build. The compiler's output is in {log_of(folder)}")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", action="store_true", help="llama.cpp's programs, for benchmarks")
    parser.add_argument("--cpu", action="store_true", help="leave Vulkan out")
    arguments = parser.parse_args()
    flags = FLAGS + (TOOL_FLAGS if arguments.tools else APP_FLAGS + MTMD_FLAGS)
    # On macOS, llama.cpp turns Metal on by itself.
    folder = None if arguments.cpu or sys.platform == "darwin" else with_vulkan(flags)
    print((folder or without_vulkan(flags)).as_posix())


if __name__ == "__main__":
    main()
