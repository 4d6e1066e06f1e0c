#!/usr/bin/env python3
"""Build Samovar for 64-bit ARM, and run tests under QEMU: by default the kernels' and a resume."""

import os
import shlex
import sys

from target import PYTHON_VERSION, ROOT, Target, require, run

WORK = ROOT / "build/cross/arm"
TARGET = Target(
    name="arm",
    conda_platform="linux-aarch64",
    wheel_platform="aarch64-manylinux_2_36",
    python=WORK / "python",
    site_packages=f"lib/python{PYTHON_VERSION}/site-packages",
    headers=f"include/python{PYTHON_VERSION}",
    module_suffix=".so",
)
COMPILER = "aarch64-linux-gnu-g++"
QEMU = "qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu"
RESUMING = (
    "tests/engine/test_resuming.py::test_a_reopened_chat_has_the_logits_of_one_never_interrupted"
)


def main() -> None:
    require(
        [COMPILER, "qemu-aarch64", "cmake"], "g++-aarch64-linux-gnu qemu-user cmake ninja-build"
    )
    TARGET.install_python(for_tests=True)
    TARGET.install_samovar()
    # Python takes this script for itself, so the engine's process runs under QEMU too.
    python = TARGET.python / "bin/emulated"
    real = shlex.quote(str(TARGET.python / "bin/python"))
    python.write_text(f'#!/bin/sh\nexec {QEMU} -0 "$0" {real} "$@"\n')
    python.chmod(0o755)
    os.chdir(ROOT)
    os.environ |= {
        "CXX": COMPILER,
        "SAMOVAR_TEST_EMULATOR": QEMU,
        "SAMOVAR_TEST_LLAMA": str(TARGET.build_llama_cpp()),
    }
    tests = sys.argv[1:] or [
        "tests/kernels/test_against_plain_loops.py",
        "tests/kernels/test_in_models.py::test_every_architecture_uses_our_kernels_and_keeps_its_logits",
        *(f"{RESUMING}[{case}]" for case in ("f16-llama", "q8_0-qwen35")),
        "tests/cli/test_ask.py::test_a_chat_remembers_its_model_and_system_prompt",
    ]
    # Qt needs ARM's OpenGL, and emulation is too slow for the usual time limit.
    run(python, "-m", "pytest", "-q", "-p", "no:pytest-qt", "-W", "default", "--timeout=0", *tests)


if __name__ == "__main__":
    main()
