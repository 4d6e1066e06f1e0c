"""The command line. With no command, it opens the window."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from samovar.cli import ask, chats, delete, devices, models, pull, read, serve, tools
from samovar.errors import SamovarError
from samovar.paths import Home

INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SamovarError(f"{message} (see `{self.prog} --help`)")


def _has_display() -> bool:
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, variables))


def _open_window(arguments: argparse.Namespace, home: Home) -> None:
    if not _has_display():
        raise SamovarError(
            'There is no display to open a window on. To chat here, add: ask "Hello"'
        )
    gc.disable()  # launching makes little garbage; the window turns this on again
    from samovar.ui.app import run

    sys.exit(run(home, arguments.model))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="samovar", description="Chat with local language models.")
    # A desktop entry passes --model with nothing after it, unless a file was opened.
    parser.add_argument(
        "--model", nargs="?", metavar="PATH_OR_NAME", help="open the window with this model"
    )
    parser.set_defaults(run=_open_window)
    commands = parser.add_subparsers(metavar="COMMAND")
    for module in (ask, read, tools, serve, chats, delete, models, pull, devices):
        module.add_commands(commands)
    return parser


def _show_launch_error(argv: Sequence[str], text: str) -> None:
    if (not argv or argv[0].startswith("--model")) and _has_display():
        from samovar.ui.launch_errors import show

        show(text)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    argv = sys.argv[1:] if argv is None else argv
    try:
        arguments = _parser().parse_args(argv)
        arguments.run(arguments, Home.locate())
        sys.stdout.flush()
    except SamovarError as error:
        print("samovar:", *str(error).split(), file=sys.stderr)
        _show_launch_error(argv, str(error))
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, and Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        _show_launch_error(argv, f"{type(error).__name__}: {error}")
        raise
    return 0
