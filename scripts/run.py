#!/usr/bin/env python3
"""Set Samovar up if need be, and start it with these arguments."""

import os
import sys

import qt_libraries
from environment import hand_over, set_up

if __name__ == "__main__":
    arguments = sys.argv[1:]
    opens_window = not arguments or (arguments[0].startswith("--model") and len(arguments) <= 2)
    if opens_window and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        qt_libraries.install()
    set_up(for_tests=False)
    hand_over("-P", "-m", "samovar", *arguments)
