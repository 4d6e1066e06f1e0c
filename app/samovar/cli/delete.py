"""`samovar delete`."""

import argparse
import sys
from contextlib import closing
from functools import partial
from typing import Any

from samovar.paths import Home


def add_commands(subparsers: "argparse._SubParsersAction[Any]") -> None:
    parser = subparsers.add_parser("delete", help="delete a chat and its saved state, for good")
    parser.add_argument("id", metavar="ID", help="an id from `samovar chats`")
    parser.set_defaults(run=delete)


def delete(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.runtime.stores import Stores

    with closing(Stores(home, partial(print, file=sys.stderr))) as stores:
        stores.erase(stores.chats.chat(arguments.id).id)
        stores.tidy()
