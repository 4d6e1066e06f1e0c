"""The files of an export: one alone, or those in a folder, a ZIP, or a ZIP inside those."""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any, NamedTuple, cast

from samovar.chats.importing import json_stream
from samovar.chats.importing.lifted import LiftedPictures
from samovar.chats.other_apps import JAN_MESSAGES, JAN_THREAD, LM_STUDIO_SUFFIX
from samovar.errors import SamovarError
from samovar.text import one_line

# Chats pack to between a fifth and a twentieth of their size.
_MOST_PACKED = 200
_HARMLESS_BYTES = 32_000_000
_LARGEST_ATTACHMENT = 100 << 20
_CONVERSATIONS = re.compile(r"(conversations.*|group_chats)\.json|conversations.*\.zip", re.I)
# Safari unpacks what it downloads. The last is for Jan's own folder.
_DEPTHS = ("*/*", "*/*/*", f"*/threads/*/{JAN_MESSAGES}")


class UnreadableError(SamovarError):
    """The file cannot be read on from here."""


class Member(NamedTuple):
    """A file on disk or in an archive."""

    name: str  # for messages
    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]
    find: Callable[[PurePosixPath], "Member | None"]  # another, by a path of the same kind

    @property
    def is_one_chat(self) -> bool:
        return _is_one_chat(self.path.name)

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        with explained(self.name), self.open() as stream:
            encoding = json.detect_encoding(stream.read(4))
            stream.seek(0)
            with io.TextIOWrapper(stream, encoding, "surrogatepass", "") as text:
                yield text

    def record(self) -> Any:
        """Of a file that has one."""
        with self.text() as text:
            return next(json_stream.records(text), None)

    def read_attachment(self) -> bytes | None:
        if self.size <= _LARGEST_ATTACHMENT:
            with suppress(UnreadableError), explained(self.name), self.open() as stream:
                return stream.read(_LARGEST_ATTACHMENT)
        return None


class ExportFile:
    def __init__(self, path: Path) -> None:
        self.pictures = LiftedPictures()
        self._path = path
        self._name = one_line(path.name)
        self._archives = ExitStack()
        self._packed: list[Member] = []  # in the outermost archives
        self._room = _HARMLESS_BYTES  # that archives may still unpack to
        self._before = 0  # bytes in the files that have been read
        self._text: io.TextIOWrapper | None = None
        try:
            with explained(self._name):
                self._members = list(self._chat_files_at(path))
            if not self._members:
                raise UnreadableError(
                    f"{self._name} holds no conversations.json or other chat export."
                )
        except BaseException:
            self.close()
            raise
        self.size = sum(member.size for member in self._members)

    def close(self) -> None:
        if self._text:
            self._text.close()
        self._archives.close()

    @property
    def done(self) -> int:
        return self._before + (cast(IO[bytes], self._text.buffer).tell() if self._text else 0)

    def records(self) -> Iterator[Any]:
        """A file that is one chat comes as a `Member`, so that a bad one costs only itself."""
        for member in self._members:
            if member.is_one_chat:
                self._before += member.size
                yield member
                continue
            with member.text() as text:
                is_ours = '"samovar"' in text.read(100)
                text.seek(0)
                read = partial(self.pictures.read, text) if is_ours else text.read
                self._text = text
                try:
                    yield from json_stream.records(SimpleNamespace(read=read))
                finally:
                    self._text = None
            self._before += member.size

    def everything(self) -> Iterator[Member]:
        """All the files that came with the chats, those beside a lone conversations.json too."""
        yield from self._packed
        is_beside = _CONVERSATIONS.fullmatch(self._path.name) and not self._packed
        if self._path.is_dir() or is_beside:
            root = self._path.parent if self._path.is_file() else self._path
            for depth in ("*", "*/*", "*/*/*"):
                with explained(self._name):
                    yield from filter(None, map(_on_disk, root.glob(depth)))

    def spend(self, unpacked: int) -> None:
        self._room -= unpacked
        if self._room < 0:
            raise UnreadableError(
                f"{self._name} is not a chat export: it would unpack to over"
                f" {_MOST_PACKED} times its size."
            )

    def members_of(self, archive: zipfile.ZipFile, holder: str) -> dict[PurePosixPath, Member]:
        """In the archive's own order, since a step back in an inner one unpacks it anew."""

        def open_member(entry: zipfile.ZipInfo, name: str) -> IO[bytes]:
            # For the other methods, zipfile sets no bound on what one read unpacks to.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UnreadableError(f"{name} is oddly packed. Unpack it first.")
            return archive.open(entry)

        members: dict[PurePosixPath, Member] = {}
        for entry in archive.infolist():
            path = PurePosixPath(entry.filename.replace("\\", "/"))
            name = _inside(entry.filename, holder)
            opener = partial(open_member, entry, name)
            members[path] = Member(name, path, entry.file_size, opener, members.get)
        return members

    def _chat_files_at(self, path: Path) -> Iterator[Member]:
        if path.is_dir():
            patterns = [*_DEPTHS, f"conversations/**/*{LM_STUDIO_SUFFIX}"]
            patterns += [f"**/*{LM_STUDIO_SUFFIX}"] * ("conversations" in path.absolute().parts)
            below = (file for each in patterns for file in path.glob(each) if _is_known(file.name))
            files = sorted({*path.iterdir(), *below})
            names = (_inside(file.relative_to(path).as_posix(), self._name) for file in files)
            found = _chat_files([*filter(None, map(_on_disk, files, names))])
        else:
            if path.name == JAN_THREAD and path.with_name(JAN_MESSAGES).exists():
                path = path.with_name(JAN_MESSAGES)
            path.stat()
            if not (only := _on_disk(path, one_line(path.name))):
                raise UnreadableError(f"{self._name} is not an ordinary file.")
            found = [only]
        for member in found:
            self._room += _MOST_PACKED * member.size
            yield from self._chat_files_in(member) if _is_archive(member) else [member]

    def _chat_files_in(self, packed: Member, is_outermost: bool = True) -> Iterator[Member]:
        with explained(packed.name):
            stream = self._archives.enter_context(packed.open())
            archive = self._archives.enter_context(zipfile.ZipFile(stream))
        members = list(self.members_of(archive, packed.name).values())
        if is_outermost:
            self._packed += members
        for member in _chat_files(members):
            self.spend(member.size)
            if member.path.suffix.lower() != ".zip":
                yield member
            elif is_outermost:  # as from OpenAI's Privacy Portal
                yield from self._chat_files_in(member, is_outermost=False)


def _on_disk(path: Path | PurePosixPath, name: str = "") -> Member | None:
    file = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own place)
    try:
        size = file.stat().st_size
    except (OSError, ValueError):
        return None
    if not file.is_file():
        return None
    place = PurePosixPath(file.as_posix())
    return Member(name or one_line(file.name), place, size, lambda: file.open("rb"), _on_disk)


def _is_archive(member: Member) -> bool:
    if member.is_one_chat:
        return False
    with member.open() as stream:
        return stream.read(2) == b"PK"


def _inside(name: str, holder: str) -> str:
    return f"{one_line(name)} in {holder}"


def _is_one_chat(name: str) -> bool:
    return name == JAN_MESSAGES or name.endswith(LM_STUDIO_SUFFIX)


def _is_known(name: str) -> bool:
    return _is_one_chat(name) or bool(_CONVERSATIONS.fullmatch(name))


def _chat_files(members: list[Member]) -> list[Member]:
    """Those with a name that an app gives its chats, if any, since its other JSON holds none."""
    # Archives made on macOS have a hidden twin of each file.
    visible = [member for member in members if not member.path.name.startswith(".")]
    known = [member for member in visible if _is_known(member.path.name)]
    return known or [each for each in visible if each.path.suffix.lower() in (".jsonl", ".json")]


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except json_stream.BadJsonError as error:
        raise UnreadableError(f"{name} {error}") from error
    except UnicodeError as error:
        raise UnreadableError(f"{name} is not JSON in UTF-8 or UTF-16.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise UnreadableError(f"{name} is a damaged or incomplete ZIP file.") from error
    except RuntimeError as error:
        raise UnreadableError(f"{name} is encrypted or oddly packed. Unpack it first.") from error
    except OSError as error:
        raise UnreadableError(f"Cannot read {name}: {error.strerror or error}.") from error
