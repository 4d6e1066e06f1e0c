"""`samovar chats`, `export`, `import` and `restore`."""

import argparse
import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from samovar.errors import SamovarError
from samovar.paths import Home


def add_commands(subparsers: "argparse._SubParsersAction[Any]") -> None:
    chats = subparsers.add_parser("chats", help="list or search chats")
    chats.add_argument("--search", metavar="WORDS", help="only chats that hold all of these words")
    chats.add_argument("--json", action="store_true", help="print a JSON list")
    chats.set_defaults(run=list_chats)

    export = subparsers.add_parser("export", help="write a chat, or all, to standard output")
    which = export.add_mutually_exclusive_group(required=True)
    which.add_argument("id", metavar="ID", nargs="?", help="an id from `samovar chats`")
    which.add_argument(
        "--all", action="store_true", help="every chat; in JSON, personas and drafts too"
    )
    export.add_argument(
        "--format",
        choices=("md", "json"),
        default="md",
        help="md (the default) has the branch on show; json has every branch and imports again",
    )
    export.set_defaults(run=export_chats)

    import_ = subparsers.add_parser("import", help="import chats from an export or an app's folder")
    import_.add_argument(
        "file",
        metavar="FILE",
        type=Path,
        help="an export of Samovar, ChatGPT, Claude, Open WebUI or llama.cpp's web UI,"
        " or the folder of LM Studio or Jan",
    )
    import_.set_defaults(run=import_chats)

    restore = subparsers.add_parser("restore", help="repair a damaged chat database")
    restore.add_argument(
        "--discard-damaged",
        action="store_true",
        help="instead, delete the damaged files that earlier repairs have kept",
    )
    restore.set_defaults(run=restore_chats)


def list_chats(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.chats.store import ChatStore

    with ChatStore(home) as store, store.database.reading():
        if arguments.search is None:
            found: list[Any] = [(chat, []) for chat in store.chats()]
        else:
            by_chat = defaultdict(list)
            for hit in store.search(arguments.search, limit=None, per_chat=None):
                by_chat[hit.chat_id].append(hit)
            found = [(store.chat(chat_id), hits) for chat_id, hits in by_chat.items()]
    if arguments.json:
        entries = [
            {
                "id": chat.id,
                "title": chat.title,
                "created": chat.created,
                "updated": chat.updated,
                "pinned": chat.pinned,
                "archived": chat.archived,
                "folder": chat.folder,
                "model": chat.setup.model,
            }
            | _matches(hits)
            for chat, hits in found
        ]
        print(json.dumps(entries, indent=1))
        return
    for chat, hits in found:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(chat.updated))
        print(f"{chat.id}  {when}  {chat.title}{'  (archived)' * chat.archived}")
        for hit in hits:
            if hit.message_id is not None:
                print(f"    {hit.snippet}")
    if not found:
        print("No chats yet." if arguments.search is None else "No chat matches.", file=sys.stderr)


def _matches(hits: list[Any]) -> dict[str, Any]:
    matches = [{"message": hit.message_id, "snippet": hit.snippet} for hit in hits]
    return matches[0] | {"matches": matches} if matches else {}


def export_chats(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.chats.exporting import chat_pieces, export_pieces
    from samovar.chats.store import ChatStore

    with ChatStore(home) as store:
        if arguments.all:
            _write(export_pieces(store, arguments.format))
        else:
            _write(chat_pieces(store, arguments.id, arguments.format))


def import_chats(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.chats.backup import back_up_if_due
    from samovar.chats.store import ChatStore
    from samovar.runtime import importing

    shown = -1

    def show_progress(done: int, total: int) -> None:
        nonlocal shown
        if sys.stderr.isatty() and shown != (shown := 100 * done // max(total, 1)):
            print(f"\rImporting: {shown}%", end="", file=sys.stderr, flush=True)

    with ChatStore(home) as store:
        try:
            report = importing.import_chats(store, arguments.file, show_progress)
        finally:
            if shown >= 0:
                print(file=sys.stderr)
        if report.problems:
            raise SamovarError(report.summary)
        print(report.summary)
        back_up_if_due(store)


def restore_chats(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.chats import damaged
    from samovar.chats.backup import restore

    if not arguments.discard_damaged:
        print(restore(home).summary)
        return
    files = damaged.kept(home.database)
    damaged.discard(files)
    print("\n".join(f"Deleted {file}." for file in files) or "There is no damaged file.")


def _write(pieces: Iterable[str]) -> None:
    """As UTF-8 whatever the locale, and with line ends as they are."""
    try:
        for piece in pieces:
            sys.stdout.buffer.write(piece.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SamovarError(f"Cannot write the export: {error.strerror}.") from error
