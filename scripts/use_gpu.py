#!/usr/bin/env python3
"""Install what compiles llama.cpp's Vulkan back end, and set Samovar up with it."""

import shutil
import subprocess
import sys

import system_packages
from environment import ROOT, say, set_up

# After `environment`, which puts them on the path.
import build_cache  # isort: skip
import vulkan_toolchain  # isort: skip

SYSTEMS = {
    "apt-get": "glslc libvulkan-dev spirv-headers",
    "dnf": "glslc vulkan-loader-devel vulkan-headers spirv-headers-devel",
    "pacman": "shaderc vulkan-icd-loader vulkan-headers spirv-headers",
}
CONDA_FORGE = ["--file", str(ROOT / "scripts/vulkan-sdk.txt")]


def is_ready() -> bool:
    return bool(vulkan_toolchain.usable_version(build_cache.vulkan_sdk()))


def install() -> None:
    if sys.platform == "linux" and not is_ready():
        system_packages.install(SYSTEMS, "Vulkan's compiler and headers", may_ask=True)
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    sdk = build_cache.vulkan_sdk()
    if sys.platform == "linux" and conda and not sdk.exists():
        say("Installing a recent compiler for Vulkan's shaders")
        command = [conda, "create", "--yes", "--quiet", "--prefix", str(sdk), "-c", "conda-forge"]
        subprocess.run([*command, *CONDA_FORGE], stdout=sys.stderr, check=False)
    if not is_ready():
        other = ", or micromamba" if sys.platform == "linux" else ""
        sys.exit(
            "Vulkan's compiler or headers are missing or too old."
            f" Install LunarG's Vulkan SDK{other}, and run this again in a new terminal."
        )


if __name__ == "__main__":
    if sys.platform != "darwin":  # which has Metal
        install()
    set_up(for_tests=False)
