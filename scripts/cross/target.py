"""Puts Samovar together for another platform, with that platform's own Python and wheels."""

import shutil
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TOOLS = ROOT / "build/cross/tools"
PYTHON_VERSION = "3.11"


def run(*command: object, environment: dict[str, str] | None = None) -> None:
    subprocess.run(list(map(str, command)), env=environment, check=True)


def output_of(*command: object, environment: dict[str, str] | None = None) -> str:
    return subprocess.check_output(list(map(str, command)), env=environment).decode().strip()


def require(programs: Sequence[str], packages: str) -> None:
    if missing := [name for name in (*programs, "micromamba") if not shutil.which(name)]:
        sys.exit(f"Missing: {', '.join(missing)}. Install micromamba, and Debian's {packages}.")


def _tool(name: str) -> Path:
    if not (TOOLS / "bin/uv").exists():
        run(sys.executable, "-m", "venv", TOOLS)
        # Unlike pip, uv chooses dependencies by the target's platform.
        run(TOOLS / "bin/pip", "install", "--quiet", "pybind11>=3", "uv")
    return TOOLS / "bin" / name


@dataclass(frozen=True)
class Target:
    name: str  # of its toolchain file
    conda_platform: str
    wheel_platform: str
    python: Path  # the folder that it is installed in
    site_packages: str
    headers: str
    module_suffix: str

    @property
    def work(self) -> Path:
        return ROOT / "build/cross" / self.name

    @property
    def package(self) -> Path:
        return self.python / self.site_packages / "samovar"

    @property
    def toolchain(self) -> Path:
        return HERE / f"{self.name}.cmake"

    def install_python(self, *pins: str, for_tests: bool) -> None:
        if not (self.python / self.headers).exists():
            where = ("--platform", self.conda_platform, "--prefix", self.python)
            run(
                "micromamba",
                "create",
                "-qy",
                *where,
                "-c",
                "conda-forge",
                f"python={PYTHON_VERSION}",
            )
        which = ("--python-platform", self.wheel_platform, "--python-version", PYTHON_VERSION)
        wanted = ("-r", ROOT / "pyproject.toml", *(["--extra=dev"] if for_tests else []), *pins)
        install = (_tool("uv"), "pip", "install", "--quiet", "--only-binary=:all:")
        run(*install, *which, "--target", self.package.parent, *wanted)

    def build_llama_cpp(self) -> Path:
        build = (_tool("python"), ROOT / "engine/llama_cpp/build.py")
        return Path(output_of(*build, "--cpu", "--toolchain", self.toolchain))

    def install_samovar(self, **definitions: object) -> None:
        definitions |= {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_TOOLCHAIN_FILE": self.toolchain,
            "SAMOVAR_LLAMA": self.build_llama_cpp(),
            "SAMOVAR_WERROR": "ON",
            "pybind11_DIR": output_of(_tool("pybind11-config"), "--cmakedir"),
            "Python_INCLUDE_DIR": self.python / self.headers,
            "PYTHON_IS_DEBUG": "OFF",
            "PYTHON_MODULE_DEBUG_POSTFIX": "",
            "PYTHON_MODULE_EXTENSION": self.module_suffix,
        }
        options = [f"-D{name}={value}" for name, value in definitions.items()]
        run("cmake", "-S", ROOT, "-B", self.work / "engine", "-GNinja", *options)
        run("cmake", "--build", self.work / "engine")
        shutil.rmtree(self.package, ignore_errors=True)
        shutil.copytree(ROOT / "app/samovar", self.package)
        shutil.copytree(ROOT / "resources", self.package / "resources")
        output_of("cmake", "--install", self.work / "engine", "--prefix", self.package.parent)
        version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
        (about := self.package.with_name("samovar-0.dist-info")).mkdir(exist_ok=True)
        (about / "METADATA").write_text(f"Name: samovar\nVersion: {version}\n")
