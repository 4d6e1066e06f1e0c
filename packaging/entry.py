"""The packaged app's one program: the window, the command line, and their child processes."""

import os
import runpy
import sys

from samovar.children import CHILD_FLAG

# A browser or an editor that Samovar opens must not find the app's libraries. Our own children
# then set theirs up again.
os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
if sys.platform == "linux":
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original

module = "samovar"
if sys.argv[1:2] == [CHILD_FLAG]:
    module = sys.argv[2]
    del sys.argv[1:3]
runpy.run_module(module, run_name="__main__")
