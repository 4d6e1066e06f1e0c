"""Sets up `.venv` for a checkout, and does nothing when it is up to date.

Messages go to standard error, so that a command's own output stays clean.
"""

import hashlib
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (this runs before anything checks the version)
    sys.exit("Samovar needs Python 3.11 or later.")

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
LLAMA_CPP = ROOT / "engine/llama_cpp"
# Python compiles a module when it first imports it, and most are never imported.
INSTALL = (PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check")
PIP_FAILED = "Samovar is not set up: pip's reason is above."

sys.path.append(str(LLAMA_CPP))


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _run(*command: object, failure: str) -> None:
    if subprocess.run(list(map(str, command)), stdout=sys.stderr, check=False).returncode:
        sys.exit(failure)


def requirements(*, for_tests: bool) -> list[str]:
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [*project["dependencies"], *(project["optional-dependencies"]["dev"] * for_tests)]


def _recipe(every_cpu: bool) -> str:
    """Changes when the installation must be made again. Python files are used in place."""
    import build_cache
    import this_cpu
    import vulkan_toolchain

    sources = [
        ROOT / "pyproject.toml",
        ROOT / "CMakeLists.txt",
        *sorted((ROOT / "engine").rglob("*.*")),
    ]
    circumstances = (
        ROOT,
        os.environ.get("SKBUILD_CMAKE_DEFINE"),
        every_cpu or this_cpu.identity(),
        vulkan_toolchain.traces(build_cache.vulkan_sdk()),
    )
    digest = hashlib.sha256(repr(circumstances).encode())
    for path in sources:
        if path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _make_venv() -> None:
    debian = "On Debian or Ubuntu: sudo apt-get install python3-dev python3-venv g++"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit(f"Python's C headers are missing. {debian}")
    say("Making .venv")
    _run(sys.executable, "-m", "venv", VENV, failure=f"Python cannot make a venv. {debian}")


def _build_llama_cpp(every_cpu: bool) -> str:
    """Installing Samovar would do this too, but pip would hide its progress."""
    command = [str(PYTHON), str(LLAMA_CPP / "build.py"), *([] if every_cpu else ["--this-cpu"])]
    built = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if built.returncode:
        sys.exit("Samovar is not set up.")
    return built.stdout.decode().strip()


def set_up(*, for_tests: bool) -> None:
    every_cpu = bool(os.environ.get("SAMOVAR_EVERY_CPU"))
    stamp, recipe = VENV / "samovar-installed", _recipe(every_cpu)
    installed = stamp.read_text().split() if stamp.exists() else []
    if recipe in installed and ("tests" in installed or not for_tests):
        return
    if not stamp.exists():
        _make_venv()
    fetching = [*map(str, INSTALL), *requirements(for_tests=for_tests)]
    with subprocess.Popen(fetching, stdout=sys.stderr) as packages:
        llama = _build_llama_cpp(every_cpu)
    if packages.returncode:
        sys.exit(PIP_FAILED)
    say("Compiling Samovar's engine. This takes about a minute.")
    settings = {
        "build-dir": "build/editable",  # apart from a wheel's, which must not inherit these
        "cmake.define.SAMOVAR_LLAMA": llama,
        "cmake.define.SAMOVAR_EVERY_ISA": "ON" if every_cpu or for_tests else "OFF",
    }
    options = [f"--config-settings={name}={value}" for name, value in settings.items()]
    _run(*INSTALL, *options, "--editable", ROOT, failure=PIP_FAILED)
    stamp.write_text(f"{recipe} tests" if for_tests else recipe)


def hand_over(*arguments: str) -> None:
    """Become the venv's Python."""
    if sys.platform == "win32":
        sys.exit(subprocess.run([PYTHON, *arguments], check=False).returncode)
    os.execv(PYTHON, [str(PYTHON), *arguments])
