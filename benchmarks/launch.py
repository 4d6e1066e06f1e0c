"""From starting each command to its window being on screen. It needs X11 and xdotool."""

import argparse
import os
import shlex
import statistics
import subprocess
import tempfile
import time


def launch(command: str, home: str) -> float:
    # An installed app has its bytecode, whatever the settings of this shell are.
    environment = os.environ | {"SAMOVAR_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}
    started = time.monotonic()
    with subprocess.Popen(shlex.split(command), env=environment) as app:
        search = ["xdotool", "search", "--onlyvisible", "--pid", str(app.pid)]
        while subprocess.run(search, capture_output=True).returncode:
            assert app.poll() is None, f"{command} ended"
        seconds = time.monotonic() - started
        time.sleep(0.5)
        app.terminate()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="+", help="the first is the baseline")
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        rounds = [
            [launch(each, home) for each in arguments.commands] for _ in range(arguments.runs + 1)
        ]
    medians = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
    for command, seconds in zip(arguments.commands, medians, strict=True):
        print(f"{command}: {1000 * seconds:.0f} ms, {seconds / medians[0]:.2f}x")


if __name__ == "__main__":
    main()
