#!/usr/bin/env python3
"""Build Samovar for Windows, and run it under Wine as a user whose name is not ASCII."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from target import HERE, ROOT, Target, output_of, require, run

USER = "Zoë 茶"
WORK = ROOT / "build/cross/windows"
DRIVE = WORK / "wine/drive_c"
TARGET = Target(
    name="windows",
    conda_platform="win-64",
    wheel_platform="x86_64-pc-windows-msvc",
    python=DRIVE / "users" / USER / "Python",
    site_packages="Lib/site-packages",
    headers="include",
    module_suffix=".pyd",
)
COMPILER = "x86_64-w64-mingw32-gcc-posix"
RUNTIME = ("libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll", "libgomp-1.dll")
QT = "PySide6-Essentials==6.8.*"  # later ones need Windows's ICU, which Wine 8 lacks
WINE = os.environ | {
    "WINEPREFIX": str(DRIVE.parent),
    "WINEDEBUG": "-all",
    # NumPy needs Microsoft's C library, which comes with Python. Nothing needs .NET or a browser.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    "WINEPATH": f"C:\\users\\{USER}\\Python\\Library\\bin",
    "USER": USER,
    # For the tests, which have no screen. Wine passes on Qt's variables only with its prefix.
    "WINEQT_QPA_FONTDIR": "Z:/usr/share/fonts/truetype/dejavu",
    "HF_HUB_ETAG_TIMEOUT": "60",  # Windows cannot wait as long as Linux may be told to
    "LC_ALL": "C.UTF-8",
}
PYTHON = ("wine", f"C:\\users\\{USER}\\Python\\python.exe")


def set_up() -> None:
    if not DRIVE.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        run("wine", "winecfg", "-v", "win10", environment=WINE)
    TARGET.install_python(QT, for_tests=True)
    for library in RUNTIME:
        shutil.copy(output_of(COMPILER, f"-print-file-name={library}"), TARGET.python)
    run(COMPILER, "-shared", HERE / "process_prng.c", "-o", TARGET.python / "bcryptprimitives.dll")
    TARGET.install_samovar(Python_LIBRARY=TARGET.python / "libs/python311.lib")


def on_windows(path: Path) -> str:
    return "Z:" + str(path.absolute()).replace("/", "\\")


def python(*arguments: object) -> int:
    """Windows's Python cannot use a terminal or a file of Linux for its streams, only a pipe."""
    with subprocess.Popen(
        [*PYTHON, *map(str, arguments)],
        cwd=ROOT,
        env=WINE | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as child:
        for line in child.stdout or ():
            print(line.decode(errors="replace").rstrip(), flush=True)
    return child.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("test", help="run pytest, with the arguments that follow")
    commands.add_parser("smoke", help="run the check of a packaged app")
    chat = commands.add_parser("chat", help="chat in the window, restart it, and go on")
    chat.add_argument("model", type=Path)
    arguments, for_pytest = parser.parse_known_args()
    packages = "wine g++-mingw-w64-x86-64-posix cmake ninja-build xvfb"
    require(["wine", COMPILER, "cmake", "ninja", "xvfb-run"], packages)
    if not os.environ.get("DISPLAY"):
        screen = "--server-args=-screen 0 1280x900x24"
        os.execvp("xvfb-run", ["xvfb-run", "-a", screen, sys.executable, *sys.argv])
    set_up()
    if arguments.command == "test":
        return python("-m", "pytest", *for_pytest)
    if arguments.command == "smoke":
        return python("packaging/smoke.py", PYTHON[1], "-m", "samovar")
    script = on_windows(HERE / "chat_in_window.py")
    return python(script, on_windows(arguments.model), on_windows(WORK / "resumed.png"))


if __name__ == "__main__":
    sys.exit(main())
