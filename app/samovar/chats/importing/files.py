"""The JSON records in an export, be it a list, one record, JSON Lines, or a ZIP of those."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from samovar.chats.text import one_line
from samovar.errors import SamovarError

LARGEST_JSON = 2 << 30
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_CHATGPT_FILE = re.compile(r"conversations.*\.json", re.IGNORECASE)

_Part = tuple[str, int, Callable[[], bytes]]  # name, size, and a way to read it


class UnreadableError(SamovarError):
    """The file cannot be read on from here."""


class ExportFile:
    def __init__(self, path: Path) -> None:
        self.done = 0
        self._archive: zipfile.ZipFile | None = None
        self._name = one_line(path.name)
        try:
            with _explained(self._name):
                self._parts = self._list_parts(path)
            for name, size, _ in self._parts:
                if size > LARGEST_JSON:
                    raise UnreadableError(f"{name} is over the limit of {LARGEST_JSON >> 30} GB.")
        except BaseException:
            self.close()
            raise
        self.size = sum(size for _, size, _ in self._parts)

    def close(self) -> None:
        if self._archive:
            self._archive.close()

    def records(self) -> Iterator[Any]:
        for name, size, read in self._parts:
            start = self.done
            with _explained(name):
                text = _decoded(read())
                if not text.strip():
                    raise UnreadableError(f"{name} is empty.")
                for record, position in _values(text):
                    self.done = start + size * position // len(text)
                    yield record
            self.done = start + size

    def _list_parts(self, path: Path) -> list[_Part]:
        if path.is_dir():  # Safari unpacks what it downloads
            names = _chat_files([file.name for file in path.iterdir() if file.is_file()])
            return self._some(
                [(n, (path / n).stat().st_size, (path / n).read_bytes) for n in names]
            )
        if path.exists() and not path.is_file():
            raise UnreadableError(f"{self._name} is not an ordinary file.")
        with path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
        if not is_archive:
            return [(self._name, path.stat().st_size, path.read_bytes)]
        archive = self._archive = zipfile.ZipFile(path)
        members = map(archive.getinfo, _chat_files(archive.namelist()))
        return self._some([(m.filename, m.file_size, partial(archive.read, m)) for m in members])

    def _some(self, parts: list[_Part]) -> list[_Part]:
        if not parts:
            raise UnreadableError(f"{self._name} holds no conversations.json or other chat export.")
        return [(f"{one_line(name)} in {self._name}", size, read) for name, size, read in parts]


def _chat_files(names: list[str]) -> list[str]:
    """ChatGPT's own files if there are any, since its other JSON holds no chats."""
    # Archives made on macOS have a hidden twin of each file.
    visible = sorted(name for name in names if not PurePosixPath(name).name.startswith("."))
    chatgpt = [name for name in visible if _CHATGPT_FILE.fullmatch(PurePosixPath(name).name)]
    return chatgpt or [name for name in visible if name.lower().endswith((".jsonl", ".json"))]


def _decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "surrogatepass")


def _values(text: str) -> Iterator[tuple[Any, int]]:
    """Each record and where it ends. Parsed all at once, they take many times the file's size."""
    decode = json.JSONDecoder(strict=False).raw_decode

    def after_space(position: int) -> int:
        space = _SPACE.match(text, position)
        return space.end() if space else position

    position = after_space(0)
    while position < len(text):
        if text[position] != "[":
            record, position = decode(text, position)
            yield record, position
        else:
            position = after_space(position + 1)
            while not text.startswith("]", position):
                record, position = decode(text, position)
                yield record, position
                position = after_space(position)
                if text.startswith(",", position):
                    position = after_space(position + 1)
                elif not text.startswith("]", position):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
            position += 1
        position = after_space(position)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UnreadableError(f"{name} is cut short or is not JSON, at {place}.") from error
    except UnicodeDecodeError as error:
        raise UnreadableError(f"{name} is not JSON in UTF-8 or UTF-16.") from error
    except (RecursionError, ValueError) as error:
        raise UnreadableError(f"{name} is not a chat export: its JSON is out of bounds.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UnreadableError(f"{name} is a damaged or incomplete ZIP file.") from error
    except RuntimeError as error:
        raise UnreadableError(f"{name} is encrypted or oddly packed. Unpack it first.") from error
    except OSError as error:
        raise UnreadableError(f"Cannot read {name}: {error.strerror or error}.") from error
