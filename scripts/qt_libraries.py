"""The system libraries that Qt needs on Linux, which its wheel does not bring."""

import ctypes
import sys

import system_packages

# A library, and its Debian package.
PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def _is_missing(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return True
    return False


def install() -> None:
    """Installs them where that needs no password; otherwise exits with the line that does."""
    missing = list(filter(_is_missing, PACKAGES)) if sys.platform == "linux" else []
    packages = {
        "apt-get": " ".join(PACKAGES[library] for library in missing),
        "dnf": " ".join(f'"{library}()(64bit)"' for library in missing),
    }
    if missing and not system_packages.install(packages, "the system libraries that Qt needs"):
        sys.exit(f"Qt needs these libraries from your distribution: {' '.join(missing)}")
