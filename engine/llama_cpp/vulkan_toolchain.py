"""Finds out whether this machine can compile llama.cpp's Vulkan back end."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Debian 12's headers, version 239, lack types that llama.cpp uses.
PROBE = """
#include <spirv/unified1/spirv.hpp>
#include <vulkan/vulkan_core.h>
static_assert(VK_HEADER_VERSION >= 275);
int main() { uint32_t version; return vkEnumerateInstanceVersion(&version); }
"""


def sdk_folder(cache: Path) -> Path:
    """Where to look for headers before the system's. It need not exist."""
    return Path(os.environ.get("VULKAN_SDK") or cache / "vulkan-headers")


def is_usable(compiler: list[str], sdk: Path) -> bool:
    if not (shutil.which("glslc") or shutil.which("glslc", path=sdk / "bin")):
        return False
    if sys.platform == "win32":
        return (sdk / "Include/vulkan/vulkan.hpp").exists()
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler, "-std=c++17", f"-I{sdk}/include", "-xc++", "-", f"-L{sdk}/lib"]
        command += ["-lvulkan", "-o", f"{folder}/probe"]
        return not subprocess.run(command, input=PROBE, text=True, capture_output=True).returncode


def advice(sdk: Path) -> str:
    lines = ["No Vulkan toolchain was found, so Samovar is built for the CPU alone. To use a GPU,"]
    if sys.platform == "win32":
        return f"{lines[0]} install the Vulkan SDK, delete .venv, and run this again."
    lines += [
        "install the Vulkan SDK or these packages, delete .venv, and run this again:",
        "  sudo apt-get install glslc libvulkan-dev spirv-headers",
        "Debian 12 and Ubuntu 22.04 also need newer headers:",
        f"  micromamba create -p {sdk} -c conda-forge libvulkan-headers spirv-headers",
    ]
    return "\n".join(lines)
