"""Builds the C++ checks beside this file with AddressSanitizer, and runs them."""

import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from samovar import _engine

HERE = Path(__file__).parent
ENGINE = HERE.parents[1] / "engine"
KERNELS = ENGINE / "src/kernels"
WEIGHTS = ["q4_K", "q5_K", "q6_K", "q8_0", "q4_0", "q5_0"]
CASES = int(os.environ.get("SAMOVAR_KERNEL_CASES", "64"))  # eight for each number of threads

pytestmark = pytest.mark.skipif(
    not _engine.HAS_KERNELS or sys.platform == "win32", reason="it needs AVX2, and g++ or clang"
)


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    llama = Path(output_of(sys.executable, ENGINE / "llama_cpp/build.py").strip())
    compiler = [*shlex.split(os.environ.get("CXX", "c++")), "-fsanitize=address"]
    flags = ["-std=c++20", "-O1", "-Wall", "-Wextra", "-Werror", f"-I{KERNELS}"]
    flags += ["-isystem", llama / "include", "-isystem", llama / "include/ggml-src"]

    def compile_one(source):
        simd = ["-mavx2", "-mfma", "-mf16c"] * (source.parent.name == "avx2")
        target = folder / f"{source.parent.name}-{source.stem}-{source.is_relative_to(HERE)}.o"
        output_of(*compiler, *flags, *simd, "-c", source, "-o", target)
        return target

    sources = {*KERNELS.rglob("*.cpp"), *HERE.glob("*.cpp")} - {KERNELS / "backend.cpp"}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, sorted(sources)))
    libraries = next(llama.glob("lib*/cmake")).parent
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lggml", "-lggml-base"]
    output_of(*compiler, *objects, *linking, "-o", folder / "check")
    return [folder / "check", Path(_engine.__file__).parent / "backends/cpu"]


@pytest.mark.parametrize(
    ("check", "kind"),
    [(check, kind) for check in ("product", "experts") for kind in WEIGHTS]
    + [("attention", kind) for kind in ("f16", "q8_0", "q4_0")],
)
def test_a_kernel_gives_what_a_plain_loop_gives(checker, check, kind):
    environment = os.environ | {"OMP_WAIT_POLICY": "passive", "ASAN_OPTIONS": "detect_leaks=0"}
    error, seed, ours = output_of(*checker, check, kind, CASES, env=environment).split()
    assert 0 < float(error) < 1, f"seed {seed}"
    assert int(ours) == CASES
