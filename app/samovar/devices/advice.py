"""Notices a GPU that Samovar cannot use, and says how to mend that."""

import os
import sys
from pathlib import Path

from samovar.devices.choosing import best_devices
from samovar.devices.failures import DRIVER, DeviceFailures
from samovar.devices.records import NO_DRIVER
from samovar.devices.survey import ask_driver
from samovar.paths import Home

# By PCI id. The display adapters of servers and virtual machines have other vendors.
_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_MESA = "install Mesa's Vulkan drivers (mesa-vulkan-drivers, in most distributions)"


def installed_gpu(root: Path = Path("/")) -> str | None:
    """Its maker, or "" if that is not known. None if there is no sign of one. Starts no driver."""
    if sys.platform == "win32":  # where a GPU's driver brings the loader
        return "" if Path(os.environ["SYSTEMROOT"], "System32/vulkan-1.dll").exists() else None
    files = root.glob("sys/class/drm/renderD*/device/vendor")
    found = {file.read_text().strip() for file in files}
    if (root / "dev/nvidia0").exists():
        found.add("0x10de")
    return next((name for vendor, name in _VENDORS.items() if vendor in found), None)


def unused_gpu(home: Home) -> str | None:
    """This may start the driver in a child process, which takes a moment."""
    maker = installed_gpu()
    if maker is None or DRIVER in DeviceFailures(home).current():  # the user has been told of that
        return None
    devices, problem = ask_driver()
    if best_devices(devices, several=False):
        return None
    if not problem:  # Vulkan works, but has found only a software GPU
        problem = NO_DRIVER
    if problem == NO_DRIVER:
        by_maker = maker == "NVIDIA" or sys.platform == "win32"
        remedy = "install its maker's latest driver" if by_maker else _MESA
        problem += f" To mend that, {remedy}."
    gpu = f"{maker} GPU".strip()
    return f"Models run on the CPU, though this computer's {gpu} may be quicker. {problem}"
