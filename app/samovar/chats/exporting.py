"""Chats as Markdown to read, or as JSON that imports again with every branch."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from samovar.chats import catalog, portable
from samovar.chats.database import explained_files
from samovar.chats.markup import escaped, fenced
from samovar.chats.portable import Library, PortableChat
from samovar.chats.records import StoredMessage
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Message, Role
from samovar.conversation.parts import Document, ToolCall, ToolResult
from samovar.conversation.replies import Finish
from samovar.errors import SamovarError
from samovar.files import replacing
from samovar.text import one_line

_FENCE = re.compile(r"^( {0,3})(`{3,}|~{3,})(.*)$", re.MULTILINE)
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def export_chat(store: ChatStore, chat_id: str, format: str) -> str:
    with store.database.reading() as db:
        if format == "json":
            return portable.to_json(portable.read(db, chat_id), chat_id)
        chat = catalog.read(db, chat_id)
        sections = [f"# {escaped(chat.title)}\n"]
        if chat.setup.system:
            sections.append(f"## System\n\n{_closed(chat.setup.system)}\n")
        return "\n".join([*sections, "\n".join(map(_section, store.messages.branch(chat_id)))])


def export_pieces(
    store: ChatStore, format: str, chat_ids: Sequence[str] | None = None
) -> Iterator[str]:
    """One document in pieces, a chat to each, so that memory does not follow the history.

    Only the export of everything has drafts and personas, since chosen chats may be for others.
    """
    opening, between, closing = ("[\n", ",\n", "]\n") if format == "json" else ("", "\n---\n\n", "")
    is_everything = chat_ids is None and format == "json"
    library = Library(tuple(store.personas.all()), _draft(store, None)) if is_everything else None
    yield opening
    lead = ""
    for chat_id in [chat.id for chat in store.summaries()] if chat_ids is None else chat_ids:
        with store.database.reading() as db:
            if not db.execute("SELECT 1 FROM chats WHERE id = ?", (chat_id,)).fetchone():
                continue  # erased since the export began
            if is_everything:
                chat = replace(portable.read(db, chat_id), draft=_draft(store, chat_id))
                piece, library = portable.to_json(chat, chat_id, library), None
            else:
                piece = export_chat(store, chat_id, format)
        yield lead + piece
        lead = between
    if library:  # every entry of the list has a chat's fields
        yield portable.to_json(PortableChat("", ()), "", library)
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
    ids = [chat.id for chat in store.summaries()] if chat_ids is None else chat_ids
    pieces: Iterable[str] = export_pieces(store, format, chat_ids)
    if chat_ids is not None and len(ids) == 1:
        pieces = [export_chat(store, ids[0], format)]
    with suppress(CancelledError), explained_files(path):
        with replacing(path) as new, new.open("wb") as file:
            for done, piece in enumerate(pieces):
                if cancelled and cancelled():
                    raise CancelledError
                file.write(piece.encode())
                if progress:
                    progress(min(done, len(ids)), len(ids))
        return len(ids)
    return 0


def file_name(title: str, format: str) -> str:
    """A name that every platform takes."""
    stem = one_line(re.sub(r'[<>:"/\\|?*]', " ", title))[:60].strip(". ") or "Chat"
    return f"{'Chat ' * bool(_WINDOWS_DEVICES.match(stem))}{stem}.{format}"


def _draft(store: ChatStore, chat_id: str | None) -> Message | None:
    return draft if (draft := store.drafts.get(chat_id)).parts else None


def _section(message: StoredMessage) -> str:
    blocks = ["## You" if message.role is Role.USER else "## Assistant"]
    if results := message.all(ToolResult):
        blocks = ["## Tools"]
        for result in results:
            blocks += [f"Result of {escaped(result.name)}:", fenced(result.text.rstrip())]
    for attachment in message.all(Document):
        blocks.append(f"Attached: {escaped(attachment.name)}")
        blocks.append(fenced(attachment.text.rstrip()))
    if message.reasoning:
        lines = ["**Reasoning**", "", *message.reasoning.strip().splitlines()]
        blocks.append("\n".join(f"> {line}".rstrip() for line in lines))
    if message.text:
        blocks.append(_closed(message.text))
    for call in message.all(ToolCall):
        blocks += [f"Call to {escaped(call.name)}:", fenced(call.text.strip())]
    if message.finish is not Finish.COMPLETE and not results:
        blocks.append("*(This reply is unfinished.)*")
    return "\n\n".join(blocks) + "\n"


def _closed(text: str) -> str:
    """A reply that stopped inside a code block must not turn the rest of the file into code."""
    indent = fence = ""
    for spaces, marks, rest in _FENCE.findall(text):
        if not fence and not (marks[0] == "`" and "`" in rest):
            indent, fence = spaces, marks
        elif fence and marks.startswith(fence) and not rest.strip():
            fence = ""
    return text.rstrip() + (f"\n{indent}{fence}" if fence else "")
