"""`samovar ask`: its arguments. The turn itself is in `asking`, which is slower to import."""

import argparse
from typing import Any

from samovar.paths import Home


def add_commands(subparsers: "argparse._SubParsersAction[Any]") -> None:
    parser = subparsers.add_parser("ask", help="send a message, and print the reply")
    add = parser.add_argument
    add("text", metavar="TEXT", nargs="?", help="the message; - reads it from standard input")
    add(
        "--attach",
        metavar="FILE",
        action="append",
        default=[],
        help="send this document, folder or picture with the message; give it once for each",
    )
    long = parser.add_mutually_exclusive_group().add_argument
    long(
        "--read-all",
        action="store_true",
        help="go through every section of what is too long for the context, and not only the "
        "passages that a search finds",
    )
    long("--passages", action="store_true", help="answer even a request to summarize from passages")
    add(
        "--allow",
        metavar="TOOL",
        action="append",
        default=[],
        help="offer the model this tool, from `samovar tools`, and run its calls without asking",
    )
    add("--chat", metavar="ID", help="go on with this chat, from `samovar chats`")
    add("--regenerate", action="store_true", help="answer the chat's last message again")
    # Without a default of its own, it leaves alone a --model that came before the command.
    add(
        "--model", metavar="PATH_OR_NAME", default=argparse.SUPPRESS, help="a GGUF file or its name"
    )
    add("--system", metavar="TEXT", help="the system prompt, which the chat remembers")
    add("--temperature", metavar="T", help="0 always takes the likeliest token")
    add("--max-tokens", metavar="N", help="end the reply after this many")
    add(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="thinking (on, off) or effort, which the chat keeps; or for this run: stop, top_p, "
        "presence_penalty and the like, context, kv_type, threads, device or override.GGUF_KEY",
    )
    add("--json", action="store_true", help="print one JSON object, with the turn's counts")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.cli.asking import ask

    ask(arguments, home)
