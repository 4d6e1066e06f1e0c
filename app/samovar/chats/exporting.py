"""Chats as Markdown to read, or as JSON that imports again with every branch."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from samovar.chats import catalog, portable
from samovar.chats.database import explained_files
from samovar.chats.markdown import to_markdown
from samovar.chats.portable import Library, PortableChat
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Message
from samovar.errors import SamovarError
from samovar.files import replacing
from samovar.text import one_line

_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def export_chat(store: ChatStore, chat_id: str, format: str, with_pictures: bool = True) -> str:
    """Markdown without pictures only names them."""
    return "".join(chat_pieces(store, chat_id, format, with_pictures))


def chat_pieces(
    store: ChatStore, chat_id: str, format: str, with_pictures: bool = True
) -> Iterator[str]:
    """The chat is read at once. Each picture is then a piece of its own."""
    with store.database.reading() as db:
        if format == "json":
            return portable.to_json(portable.read(db, chat_id), chat_id)
        return to_markdown(catalog.read(db, chat_id), store.messages.branch(chat_id), with_pictures)


def export_pieces(
    store: ChatStore,
    format: str,
    chat_ids: Sequence[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[str]:
    """One document in pieces, a chat at a time, so that memory does not follow the history.

    Only the export of everything has drafts and personas, since chosen chats may be for others.
    """
    opening, between, closing = ("[\n", ",\n", "]\n") if format == "json" else ("", "\n---\n\n", "")
    is_everything = chat_ids is None and format == "json"
    library = Library(tuple(store.personas.all()), _draft(store, None)) if is_everything else None
    ids = [chat.id for chat in store.summaries()] if chat_ids is None else chat_ids
    yield opening
    lead = ""
    for done, chat_id in enumerate(ids, 1):
        with store.database.reading() as db:
            if not db.execute("SELECT 1 FROM chats WHERE id = ?", (chat_id,)).fetchone():
                continue  # erased since the export began
            if is_everything:
                chat = replace(portable.read(db, chat_id), draft=_draft(store, chat_id))
                pieces, library = portable.to_json(chat, chat_id, library), None
            else:
                pieces = chat_pieces(store, chat_id, format)
        yield lead
        yield from pieces
        lead = between
        if progress:
            progress(done, len(ids))
    if library:  # every entry of the list has a chat's fields
        yield from portable.to_json(PortableChat("", ()), "", library)
    yield closing


def export_to_file(
    store: ChatStore,
    path: Path,
    format: str,
    chat_ids: Sequence[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> int:
    """Returns how many chats it wrote. If it fails or is cancelled, `path` is left as it was."""
    if path.resolve().parent == store.home.root.resolve() and path.name.startswith("chats.db"):
        raise SamovarError(f"{path} belongs to the chat database. Choose another name.")
    count = len(store.summaries() if chat_ids is None else chat_ids)
    pieces = export_pieces(store, format, chat_ids, progress)
    if chat_ids is not None and count == 1:
        pieces = chat_pieces(store, chat_ids[0], format)
    with suppress(CancelledError), explained_files(path):
        with replacing(path) as new, new.open("wb") as file:
            for piece in pieces:
                if cancelled and cancelled():
                    raise CancelledError
                file.write(piece.encode())
        return count
    return 0


def file_name(title: str, format: str) -> str:
    """A name that every platform takes."""
    stem = one_line(re.sub(r'[<>:"/\\|?*]', " ", title))[:60].strip(". ") or "Chat"
    return f"{'Chat ' * bool(_WINDOWS_DEVICES.match(stem))}{stem}.{format}"


def _draft(store: ChatStore, chat_id: str | None) -> Message | None:
    return draft if (draft := store.drafts.get(chat_id)).parts else None
