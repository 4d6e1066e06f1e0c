"""Build the pinned llama.cpp once into a per-user cache, and print that folder.

This runs before anything is installed, so it uses the standard library alone.
"""

import argparse
import hashlib
import os
import platform
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import this_cpu
import vulkan_toolchain
from build_cache import cache_root, vulkan_sdk
from compilers import compiler_version

HERE = Path(__file__).resolve().parent
VERSION = "0.3.38"
PACKAGE = f"llama-cpp-python=={VERSION}"
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
FLAGS = ["-DLLAMA_OPENSSL=OFF", "-DGGML_RPC=ON", "-DLLAVA_BUILD=OFF"]
# Back ends are loaded at run time, so that a build never runs instructions that the CPU lacks, and
# starts with or without a driver.
APP_FLAGS = ["-DGGML_NATIVE=OFF", "-DGGML_BACKEND_DL=ON", "-DGGML_CPU_ALL_VARIANTS=ON"]
APP_FLAGS += ["-DLLAMA_BUILD_MTMD=ON", "-DMTMD_VIDEO=OFF"]
# The peer of the benchmarks is compiled for this very CPU, which is llama.cpp at its best.
TOOL_FLAGS = [
    "-DLLAMA_BUILD_TOOLS=ON",
    "-DLLAMA_TOOLS_INSTALL=ON",
    "-DLLAMA_BUILD_SERVER=ON",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
]
NINJA_STEP = re.compile(r"\s*\[(\d+)/(\d+)\]")


def _named(kind: str, *recipe: str) -> Path:
    text = "\n".join([PACKAGE, *recipe, compiler_version(), platform.machine()])
    return cache_root() / f"{kind}-{VERSION}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Build:
    tools: bool = False
    vulkan: str = ""  # the version of the shaders' compiler
    cpu: str = ""  # the only one that it is for
    toolchain: Path | None = None

    @property
    def hooks(self) -> list[Path]:
        """The first is given to CMake, and includes the others."""
        names = ["headers", "amx"] if self.tools else ["app", "headers", "amx", "this_cpu"]
        return [HERE / f"{name}.cmake" for name in names]

    @property
    def _shared_flags(self) -> list[str]:
        return FLAGS + (TOOL_FLAGS if self.tools else APP_FLAGS)

    @property
    def _target(self) -> list[str]:
        return [self.toolchain.read_text()] if self.toolchain else []

    @property
    def folder(self) -> Path:
        """It appears only when whole, so an interrupted build is never taken for one."""
        hooks = map(Path.read_text, self.hooks)
        return _named("llama", *self._shared_flags, *hooks, self.vulkan, self.cpu, *self._target)

    @property
    def objects(self) -> Path:
        """Kept, so that a GPU, another CPU or an interruption costs only what is missing."""
        native = [self.cpu] if self.tools else []
        return _named("objects", *self._shared_flags, *native, *self._target)

    @property
    def log(self) -> Path:
        return Path(f"{self.folder}.log")

    @property
    def flags(self) -> list[str]:
        # The objects' folder remembers the last build's flags, so these are always given.
        flags = [*self._shared_flags, f"-DGGML_VULKAN={'ON' if self.vulkan else 'OFF'}"]
        flags += [f"-DSAMOVAR_THIS_CPU={'ON' if self.cpu else 'OFF'}", "-UVulkan_*"]
        flags += [f"-DCMAKE_PROJECT_llama_cpp_INCLUDE={self.hooks[0].as_posix()}"]
        if self.toolchain:
            flags += [f"-DCMAKE_TOOLCHAIN_FILE={self.toolchain.as_posix()}"]
        return flags

    def existing(self) -> Path | None:
        """A build for every CPU serves for this one."""
        return next(filter(Path.exists, [replace(self, cpu="").folder, self.folder]), None)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """SQLite's is the one lock in the standard library that works on every platform."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(f"{folder}.lock", timeout=24 * 3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


def source() -> Path:
    """llama-cpp-python's, which has llama.cpp in `vendor/`."""
    folder = cache_root() / f"source-{VERSION}"
    with _alone_in(folder):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
                command = [*PIP, "download", "--quiet", "--no-deps", "--dest", staging]
                command += ["--no-binary", "llama-cpp-python", PACKAGE]
                if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
                    sys.exit("llama.cpp's source could not be fetched: pip's reason is above.")
                shutil.unpack_archive(next(Path(staging).iterdir()), staging)
                Path(staging, f"llama_cpp_python-{VERSION}").rename(folder)
    return folder


def _show_progress(percent: int) -> None:
    if sys.stderr.isatty():
        print(f"\r  compiling: {percent}%", end="\n" * (percent == 100), file=sys.stderr)
    else:
        print(f"  compiling: {percent}%", file=sys.stderr, flush=True)


def _forget_other_shaders(build: Build) -> None:
    """llama.cpp's generator of shaders would go on using the extensions of an earlier compiler."""
    folder = build.objects / "vendor/llama.cpp/ggml/src/ggml-vulkan"
    stamp = folder / "compiler"
    if build.vulkan and not (stamp.exists() and stamp.read_text() == build.vulkan):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        stamp.write_text(build.vulkan)


def _compile(build: Build, target: Path, log: TextIO) -> bool:
    _forget_other_shaders(build)
    command = [*PIP, "install", "--verbose", "--no-deps", "--target", str(target), str(source())]
    command += ["--config-settings", f"cmake.args={';'.join(build.flags)}"]
    command += ["--config-settings", f"build-dir={build.objects}"]
    environment = os.environ | {"VULKAN_SDK": str(vulkan_sdk())}
    shown, steps, grain = -1, 0, 1 if sys.stderr.isatty() else 10
    with subprocess.Popen(
        command,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as pip:
        for line in pip.stdout or ():
            log.write(line)
            # CMake's own check, and the shader compiler, are short builds inside the long one.
            if (step := NINJA_STEP.match(line)) and int(step[2]) > max(steps // 2, 5):
                steps = int(step[2])
                percent = 100 * int(step[1]) // steps // grain * grain
                if percent > shown:
                    _show_progress(shown := percent)
    return not pip.returncode


def make(build: Build) -> Path | None:
    """None if it does not compile."""
    if folder := build.existing():
        return folder
    print("Building llama.cpp. This happens once, and takes some minutes.", file=sys.stderr)
    with _alone_in(build.objects):
        if not build.existing():
            with (
                tempfile.TemporaryDirectory(dir=cache_root()) as staging,
                build.log.open("w", 1, "utf-8") as log,
            ):
                if _compile(build, Path(staging, "install"), log):
                    Path(staging, "install").rename(build.folder)
    return build.existing()


def with_vulkan(build: Build) -> Path | None:
    """The build that has Vulkan too, or None after saying why there is none."""
    if not (shader_compiler := vulkan_toolchain.usable_version(vulkan_sdk())):
        print(
            "No Vulkan toolchain was found, so Samovar is built for the CPU alone."
            " scripts/use_gpu.py installs one.",
            file=sys.stderr,
        )
        return None
    build = replace(build, vulkan=shader_compiler)
    failed = Path(f"{build.folder}.failed")
    if not failed.exists() and (folder := make(build)):
        return folder
    failed.touch()
    print(
        f"Vulkan did not compile (see {build.log}), so Samovar is built for the CPU alone."
        f" To try again, delete {failed}",
        file=sys.stderr,
    )
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", action="store_true", help="llama.cpp's programs, for benchmarks")
    parser.add_argument("--cpu", action="store_true", help="leave Vulkan out")
    parser.add_argument("--this-cpu", action="store_true", help="leave other kinds of CPU out")
    parser.add_argument("--toolchain", type=Path, help="CMake's file for a cross build")
    arguments = parser.parse_args()
    build = Build(
        tools=arguments.tools,
        cpu=this_cpu.identity() if arguments.this_cpu or arguments.tools else "",
        toolchain=arguments.toolchain and arguments.toolchain.resolve(),
    )
    # On macOS, llama.cpp turns Metal on by itself.
    folder = None if arguments.cpu or sys.platform == "darwin" else with_vulkan(build)
    if not (folder := folder or make(build)):
        sys.exit(f"llama.cpp did not build. The compiler's output is in {build.log}")
    sys.stdout.buffer.write(os.fsencode(folder.as_posix()) + b"\n")  # UTF-8 on Windows too


if __name__ == "__main__":
    main()
