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
# An app that the Finder starts has the system's PATH alone, where no MCP server's command is.
if sys.platform == "darwin":
    folders = ("/opt/homebrew/bin", "/usr/local/bin", os.path.expanduser("~/.local/bin"))  # noqa: PTH111
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), *folders])

module = "samovar"
if sys.argv[1:2] == [CHILD_FLAG]:
    module = sys.argv[2]
    del sys.argv[1:3]
runpy.run_module(module, run_name="__main__")
