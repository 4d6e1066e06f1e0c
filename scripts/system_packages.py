"""Installs packages of a Linux distribution."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping

from environment import say

_INSTALL = {
    "apt-get": "apt-get update && apt-get install -y",
    "dnf": "dnf install -y",
    "pacman": "pacman -S --needed --noconfirm",
}


def install(packages: Mapping[str, str], what: str, *, may_ask: bool = False) -> bool:
    """`packages` has their names for each package manager. False if none of those is here.

    If that needs a password that it may not ask for, it exits with the line to run.
    """
    if not (manager := next(filter(shutil.which, packages), None)):
        return False
    line = f"{_INSTALL[manager]} {packages[manager]}"
    sudo = [] if os.geteuid() == 0 else ["sudo"] if may_ask else ["sudo", "--non-interactive"]
    if not sudo or shutil.which("sudo"):
        say(f"Installing {what}")
        if not subprocess.run([*sudo, "sh", "-c", line], stdout=sys.stderr, check=False).returncode:
            return True
    sys.exit(f"To install {what}, run this, and try again:\n  sudo sh -c '{line}'")
