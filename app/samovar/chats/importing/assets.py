"""Finding the uploads and pictures of a ChatGPT export, whose file names start with their ids."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from samovar.chats.importing.files import ExportFile, Member, UnreadableError, explained

_ID = re.compile(r"file[-_](?!service)[A-Za-z0-9]+")
_ARCHIVE = re.compile(r"(conversations|files|dall).*\.zip", re.IGNORECASE)


class Assets:
    """Nothing is listed or unpacked before a chat asks for it."""

    def __init__(self, export: ExportFile, scratch: Path) -> None:
        self._export = export
        self._scratch = scratch
        self._open = ExitStack()
        self._by_id: dict[str, Member] = {}
        self._unlisted = self._members(export.everything())

    def close(self) -> None:
        self._open.close()

    def load(self, pointer: str) -> bytes | None:
        if not (wanted := _ID.search(pointer)):
            return None
        while wanted[0] not in self._by_id and (member := next(self._unlisted, None)):
            if id := _ID.match(member.path.name):
                self._by_id.setdefault(id[0], member)
        member = self._by_id.get(wanted[0])
        return member.read_attachment() if member else None

    def _members(self, members: Iterable[Member], depth: int = 0) -> Iterator[Member]:
        archives = []
        with suppress(UnreadableError):
            for member in members:
                yield member
                archives += [member] * bool(_ARCHIVE.fullmatch(member.path.name))
        for packed in archives if depth == 0 else ():
            yield from self._members(self._inside(packed), depth + 1)

    def _inside(self, packed: Member) -> Iterator[Member]:
        with explained(packed.name):
            stream = self._open.enter_context(packed.open())
            if isinstance(stream, zipfile.ZipExtFile):
                # Each step back in it would unpack it from its start. The copy has no name.
                copy = self._open.enter_context(tempfile.TemporaryFile(dir=self._scratch))  # noqa: SIM115
                self._export.spend(packed.size)
                shutil.copyfileobj(stream, copy)
                stream = copy
            yield from self._export.members_of(
                self._open.enter_context(zipfile.ZipFile(stream)), packed.name
            ).values()
