"""Finds out whether this machine can compile llama.cpp's Vulkan back end."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from compilers import compiler

# Debian 12's headers, version 239, lack types that llama.cpp uses.
PROBE = """
#include <spirv/unified1/spirv.hpp>
#include <vulkan/vulkan_core.h>
static_assert(VK_HEADER_VERSION >= 275);
int main() { uint32_t version; return vkEnumerateInstanceVersion(&version); }
"""


def _glslc(sdk: Path) -> str | None:
    return shutil.which("glslc", path=sdk / "bin") or shutil.which("glslc")


def usable_version(sdk: Path) -> str:
    """Of the shaders' compiler, which decides what a GPU may use. Empty if a part is missing."""
    if not ((glslc := _glslc(sdk)) and _has_headers(sdk)):
        return ""
    return subprocess.run([glslc, "--version"], capture_output=True, text=True).stdout


def _has_headers(sdk: Path) -> bool:
    if sys.platform == "win32":
        return (sdk / "Include/vulkan/vulkan.hpp").exists()
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler(), "-std=c++17", f"-I{sdk}/include", "-xc++", "-", f"-L{sdk}/lib"]
        command += ["-lvulkan", "-o", f"{folder}/probe"]
        return not subprocess.run(command, input=PROBE, text=True, capture_output=True).returncode


def traces(sdk: Path) -> list[str | None]:
    """They change when a part is installed, and are quick enough to look at on every launch."""
    headers = ("vulkan/vulkan_core.h", "spirv/unified1/spirv.hpp")
    files = [Path(root, "include", name) for root in (sdk, "/usr") for name in headers]
    return [_glslc(sdk), *(str(file.stat().st_size) for file in files if file.exists())]
