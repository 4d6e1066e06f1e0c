"""Where builds are kept between checkouts."""

import os
from pathlib import Path


def cache_root() -> Path:
    if chosen := os.environ.get("SAMOVAR_BUILD_CACHE"):
        return Path(chosen).absolute()
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or Path.home() / ".cache") / "samovar-build"


def vulkan_sdk() -> Path:
    """Where to look for Vulkan's compiler and headers before the system's. It need not exist."""
    return Path(os.environ.get("VULKAN_SDK") or cache_root() / "vulkan-sdk")
