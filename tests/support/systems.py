"""What differs between systems: tests that cannot be set up, and the words of errors."""

import sys

import pytest


def _not_on_windows(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=reason)


needs_signals = _not_on_windows("it needs POSIX's signals")
needs_file_modes = _not_on_windows("it needs POSIX's file modes")
needs_links = _not_on_windows("links need a privilege there")
needs_any_name = _not_on_windows("a file cannot have this name there")
replaces_a_loaded_model = _not_on_windows("a mapped file cannot be replaced there")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's files")

NO_PROGRAM = "not found" if sys.platform == "win32" else "No such file"
