"""Importing chats from Samovar's, ChatGPT's and llama.cpp's exports."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from samovar.chats import portable
from samovar.chats.importing import chatgpt, llama_cpp
from samovar.chats.importing.files import ExportFile, UnreadableError
from samovar.chats.importing.merge import Merger, Outcome
from samovar.chats.store import ChatStore
from samovar.chats.text import counted, one_line
from samovar.errors import SamovarError


@dataclass
class ImportReport:
    chat_ids: list[str] = field(default_factory=list)  # those that are new or have new messages
    added: int = 0
    extended: int = 0
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)  # one for each chat that could not be read
    cancelled: bool = False

    def count(self, chat_id: str, outcome: Outcome) -> None:
        self.added += outcome is Outcome.ADDED
        self.extended += outcome is Outcome.EXTENDED
        self.unchanged += outcome is Outcome.UNCHANGED
        if outcome is not Outcome.UNCHANGED:
            self.chat_ids.append(chat_id)

    @property
    def summary(self) -> str:
        parts = ["Stopped."] * self.cancelled + [f"Imported {counted(self.added, 'chat')}."]
        if self.extended:
            parts.append(f"Added new messages to {counted(self.extended, 'chat')}.")
        if self.unchanged:
            parts.append(f"Skipped {counted(self.unchanged, 'chat')} that you already have.")
        if self.problems:
            parts.append(
                f"Could not read {counted(len(self.problems), 'chat')}"
                f" ({'first, ' * (len(self.problems) > 1)}{self.problems[0]})."
            )
        return " ".join(parts)


def import_file(
    store: ChatStore,
    path: Path,
    progress: Callable[[int, int], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> ImportReport:
    """Adds what the store lacks. What came before a failure or a cancellation stays.

    `progress` is given bytes done and bytes in all. The file's content tells its format.
    """
    report = ImportReport()
    merger = Merger(store.database, report.count)
    recognised = False
    strays: list[str] = []
    with closing(ExportFile(path)) as file:
        try:
            for number, record in enumerate(llama_cpp.gathered(file.records()), 1):
                if cancelled and cancelled():
                    report.cancelled = True
                    break
                if (convert := _converter(record)) is None:
                    strays.append(f"entry {number}: it is not a chat")
                    continue
                recognised = True
                try:
                    chat = convert(record)
                except ValueError as error:
                    report.problems.append(one_line(f"chat {number}: {error}"))
                    continue
                merger.add(chat)
                if progress:
                    progress(file.done, file.size)
        except UnreadableError as error:
            merger.flush()
            raise SamovarError(f"{error} {report.summary}" if recognised else str(error)) from error
        merger.flush()
    if strays and not recognised:
        raise SamovarError(f"{path.name} is not a chat export of Samovar, ChatGPT or llama.cpp.")
    report.problems += strays
    if report.problems and not (report.chat_ids or report.unchanged or report.cancelled):
        raise SamovarError(f"Cannot import {path.name}: {report.problems[0]}.")
    return report


def _converter(record: Any) -> Callable[[dict[str, Any]], portable.PortableChat] | None:
    if not isinstance(record, dict):
        return None
    if "samovar" in record:
        return portable.from_json
    if "mapping" in record:
        return chatgpt.convert
    return llama_cpp.convert if "conv" in record else None
