"""Builds the C++ checks beside this file with AddressSanitizer, and runs them."""

import os
import platform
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
WEIGHTS = ["q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "mxfp4", "iq4_nl", "iq4_xs"]
WEIGHTS += ["q2_K", "q3_K", "q4_K", "q5_K", "q6_K"]
WEIGHTS += ["iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"]
REARRANGED = ["q4_0", "q5_0", "q8_0", "mxfp4", "iq4_nl", "iq4_xs"]
REARRANGED += ["q2_K", "q3_K", "q4_K", "q5_K", "q6_K"]
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
if platform.machine() in ("aarch64", "arm64"):
    ISAS = {"NEON": ["-march=armv8.2-a+dotprod"]}
else:
    AVX512 = [f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "vnni")]
    ISAS = {"AVX2": AVX2, "AVX-VNNI": [*AVX2, "-mavxvnni"], "AVX512": [*AVX2, *AVX512]}
    WEIGHTS += ["f16", "bf16"]
CASES = int(os.environ.get("SAMOVAR_KERNEL_CASES", "16"))  # two for each number of threads

pytestmark = pytest.mark.skipif(
    not _engine.HAS_KERNELS or sys.platform == "win32",
    reason="it needs a CPU that we have kernels for, and g++ or clang",
)


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    building = (sys.executable, ENGINE / "llama_cpp/build.py", "--this-cpu")
    llama = Path(os.environ.get("SAMOVAR_TEST_LLAMA") or output_of(*building).strip())
    compiler = [*shlex.split(os.environ.get("CXX", "c++")), "-fsanitize=address"]
    flags = ["-std=c++20", "-Og", "-DSAMOVAR_QUICK_BUILD", f"-I{KERNELS}"]
    flags += ["-isystem", llama / "include", "-isystem", llama / "include/ggml-src"]
    names = {name.replace("-", "_"): own for name, own in ISAS.items()}
    flags += [f"-DSAMOVAR_{name}" for name in names]
    # As one file, the portable sources spare parsing the standard library a dozen times.
    portable = {*KERNELS.glob("*.cpp"), *HERE.glob("*.cpp")} - {KERNELS / "backend.cpp"}
    flags += ['-DSAMOVAR_LLAMA_PIN=""']
    (folder / "portable.cpp").write_text("".join(f'#include "{s}"\n' for s in sorted(portable)))
    sources = {folder / "portable.cpp": ["-Wall", "-Wextra", "-Werror"]}
    sources |= {KERNELS / f"isas/{name.lower()}.cpp": own for name, own in names.items()}

    def compile_one(source):
        target = folder / f"{source.stem}.o"
        output_of(*compiler, *flags, *sources[source], "-c", source, "-o", target)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, sources))
    libraries = next(llama.glob("lib*/cmake")).parent
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lggml", "-lggml-base"]
    output_of(*compiler, *objects, *linking, "-o", folder / "check")
    emulator = shlex.split(os.environ.get("SAMOVAR_TEST_EMULATOR", ""))
    return [*emulator, folder / "check", Path(_engine.__file__).parent / "backends/cpu"]


@pytest.fixture(params=ISAS)
def run(checker, request):
    """Gives, for each type, the worst error, its seed, and how many nodes were ours."""
    environment = os.environ | {"OMP_WAIT_POLICY": "passive", "ASAN_OPTIONS": "detect_leaks=0"}
    if request.param not in output_of(*checker, env=environment).split():
        pytest.skip(f"this CPU has no {request.param}")

    def run(check, kinds, cases=CASES):
        lines = output_of(*checker, request.param, cases, check, *kinds, env=environment)
        rows = map(str.split, lines.splitlines())
        return {kind: (float(error), int(seed), int(ours)) for kind, error, seed, ours in rows}

    return run


@pytest.mark.parametrize(
    ("check", "kinds", "nodes"),
    [
        ("product", WEIGHTS, 1),
        ("one-column", WEIGHTS, 1),
        ("tall-product", ["q4_0", "q4_K"], 1),
        ("product-pair", ["q8_0"], 2),
        ("experts", ["mxfp4", "q4_K", WEIGHTS[-1]], 1),
        ("attention", ["f16", "q8_0", "q4_0"], 1),
        ("norm", ["f32"], 1),
        ("activation", ["f32"], 1),
        ("convolution", ["f32"], 2),
        ("delta-net", ["f32"], 1),
        ("state-copy", ["f32"], 1),
    ],
)
def test_a_kernel_gives_what_a_plain_loop_gives(run, check, kinds, nodes):
    assert_all_pass(run(check, kinds), kinds, nodes)


@pytest.mark.parametrize("run", ["AVX2"], indirect=True)
@pytest.mark.parametrize(
    ("check", "kinds", "nodes"),
    [
        ("rearranged-product", REARRANGED, 1),
        ("rearranged-experts", ["mxfp4", "q4_K"], 1),
        ("lookup", REARRANGED, 0),
        ("screening", ["q6_K", "q8_0"], 2),
        ("screening-alarm", ["q8_0"], 2),
    ],
)
def test_rearranged_weights_give_what_the_file_gives(run, check, kinds, nodes):
    assert_all_pass(run(check, kinds), kinds, nodes)


def assert_all_pass(results, kinds, nodes):
    assert list(results) == kinds
    for kind, (error, seed, ours) in results.items():
        assert error < 1, f"{kind}, seed {seed}"
        assert ours == 2 * nodes * CASES  # each plan runs twice


def test_work_divides_among_8_and_16_threads(run):
    results = run("product-division", ["q4_K", "q8_0"], 24) | run("attention-division", ["f16"], 12)
    assert all(idle < 0.1 for idle, _, _ in results.values()), results
