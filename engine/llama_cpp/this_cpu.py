"""Tells when a build, or a checkout, has moved to another kind of CPU."""

import platform
import re
import subprocess
import sys
from pathlib import Path


def identity() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True)
    if sys.platform == "linux":
        features = re.search(r"(?m)^(flags|Features)\s*:.*", Path("/proc/cpuinfo").read_text())
        return features[0] if features else platform.machine()
    return platform.processor() or platform.machine()
