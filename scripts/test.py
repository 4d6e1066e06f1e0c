#!/usr/bin/env python3
"""Set Samovar up if need be, and run pytest with these arguments."""

import os
import sys

import qt_libraries
from environment import ROOT, hand_over, set_up

if __name__ == "__main__":
    qt_libraries.install()
    set_up(for_tests=True)
    os.chdir(ROOT)
    hand_over("-P", "-m", "pytest", *sys.argv[1:])
