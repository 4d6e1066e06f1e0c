"""Importing chats from Samovar's and other programs' exports and folders."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from samovar.chats.importing import chatgpt, claude, jan, llama_cpp, lm_studio, native, open_webui
from samovar.chats.importing.assets import Assets
from samovar.chats.importing.attached import NO_READERS, Load, Readers, inline_data, with_files
from samovar.chats.importing.files import ExportFile, Member, UnreadableError
from samovar.chats.importing.foreign import as_dict
from samovar.chats.importing.merge import Merger
from samovar.chats.importing.report import ImportReport
from samovar.chats.other_apps import JAN_MESSAGES
from samovar.chats.portable import PortableChat
from samovar.chats.store import ChatStore
from samovar.errors import SamovarError
from samovar.text import one_line

_MOST_PROBLEMS_IN_A_ROW = 1000
_PROGRAMS = "Samovar, ChatGPT, Claude, Open WebUI, LM Studio, Jan or llama.cpp"


def import_file(
    store: ChatStore,
    path: Path,
    progress: Callable[[int, int], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
    on_draft: Callable[[str | None], None] | None = None,
    readers: Readers = NO_READERS,
) -> ImportReport:
    """Adds what the store lacks. What came before a failure or a cancellation stays.

    `progress` is given bytes done and bytes in all, and `on_draft` the chat of each draft that was
    added. The file's content tells its format.
    """
    report, name = ImportReport(), one_line(path.name)
    merger = Merger(store, report, on_draft)
    recognised, in_a_row, failure = False, 0, ""
    try:
        with closing(ExportFile(path)) as file, closing(Assets(file, store.home.root)) as assets:
            entries = _Entries(merger, file, assets, readers)
            for number, record in enumerate(llama_cpp.gathered(_unwrapped(file.records())), 1):
                if cancelled and cancelled():
                    report.cancelled = True
                    break
                try:
                    if not entries.add(record):
                        report.problems.append(f"entry {number}: it is not a chat")
                        in_a_row += 1
                    else:
                        recognised, in_a_row = True, 0
                except ValueError as error:
                    place = record.name if isinstance(record, Member) else f"chat {number}"
                    report.problems.append(one_line(f"{place}: {error}"[:300]))
                    recognised, in_a_row = True, in_a_row + 1
                if in_a_row == _MOST_PROBLEMS_IN_A_ROW:
                    failure = f"Gave up on {name} after {in_a_row:,} bad entries in a row."
                    break
                merger.flush_if_due()
                if progress:
                    progress(file.done, file.size)
        merger.flush()
    except UnreadableError as error:
        merger.flush()
        failure = str(error)
    except MemoryError:
        failure = f"{name} has an entry that is too large for this computer's memory."
    if report.problems and not recognised:
        raise SamovarError(f"{name} is not a chat export of {_PROGRAMS}.")
    if failure:
        raise SamovarError(f"{failure} {report.summary}" if recognised else failure)
    if report.problems and report.found_nothing and not report.cancelled:
        raise SamovarError(f"Cannot import {name}: {report.problems[0].removeprefix(f'{name}: ')}.")
    return report


@dataclass
class _Entries:
    """Tells each entry's program by its shape."""

    merger: Merger
    file: ExportFile
    assets: Assets
    readers: Readers

    def add(self, entry: Any) -> bool:
        """Whether it is in a known format. Raises ValueError if it is, and cannot be read."""
        if not isinstance(entry, Member):
            return self._add_record(as_dict(entry), None)
        try:
            if entry.path.name != JAN_MESSAGES:
                return self._add_record(as_dict(entry.record()), entry)
            self._add_unless_empty(jan.convert(entry), inline_data)
            return True
        except UnreadableError as error:
            raise ValueError(f"it{str(error).removeprefix(entry.name)}".rstrip(".")) from error

    def _add_record(self, record: dict[str, Any], source: Member | None) -> bool:
        if "samovar" in record:
            parts = native.Parts(record, self.file.pictures.take, self.readers)
            if "library" in record:
                self.merger.add_library(*native.library(record, parts))
            # With no chat to carry the library, an export has an entry that only looks like one.
            if "library" not in record or record.get("key") or record.get("messages"):
                self.merger.add(native.convert(record, parts))
        elif "mapping" in record:
            self._add(chatgpt.convert(record), self.assets.load)
        elif "group_chat" in record:
            self.merger.add(chatgpt.convert_group(as_dict(record["group_chat"])))
        elif "conv" in record:
            self._add(llama_cpp.convert(record), inline_data)
        elif "chat_messages" in record:
            self._add_unless_empty(claude.convert(record), inline_data)
        elif open_webui.is_chat(record):
            self._add_unless_empty(open_webui.convert(record), inline_data)
        elif lm_studio.is_chat(record):
            chat = lm_studio.convert(record, source)
            self._add_unless_empty(chat, lm_studio.UserFiles(source).load)
        else:
            return False
        return True

    def _add(self, chat: PortableChat, load: Load) -> None:
        self.merger.add(chat, lambda message: with_files(message, load, self.readers))

    def _add_unless_empty(self, chat: PortableChat, load: Load) -> None:
        """These programs keep chats that were opened and never used, or have been deleted."""
        if chat.messages or chat.draft:
            self._add(chat, load)


def _unwrapped(records: Iterable[Any]) -> Iterator[Any]:
    """Some of ChatGPT's files have an object around their list."""
    for record in records:
        match record:
            case {"conversations": list(chats)}:
                yield from chats
            case {"chats": list(chats), **rest} if not rest:
                yield from ({"group_chat": chat} for chat in chats)
            case _:
                yield record
