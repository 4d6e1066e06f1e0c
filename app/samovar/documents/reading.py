"""Reads files in a child process, since a parser can crash, or take minutes over one page."""

import hashlib
import os
import subprocess
import threading
from contextlib import closing, suppress
from pathlib import Path

from samovar.children import CREATION_FLAGS, cause_of_death, command_for
from samovar.conversation.parts import Attachment, Document, Image
from samovar.documents.limits import LARGEST_DOCUMENT, LARGEST_PICTURE, NO_TEXT, Refusal, check_size
from samovar.documents.signatures import NOT_A_PICTURE, picture_format
from samovar.documents.wire import Answer, Request, receive, send
from samovar.errors import SamovarError
from samovar.text import one_line

_REMEMBERED_BYTES = 64 << 20


class DocumentError(SamovarError):
    """A file cannot be read. The message names it."""


class _Child:
    """Starts when it is first asked, and again after a crash. Any thread may `stop` it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def ask(self, request: Request) -> Answer:
        """Raises Refusal."""
        process, answer = self._running(), None
        assert process.stdin and process.stdout
        try:
            with suppress(OSError):  # it died, which its status will say
                send(process.stdin, request)
            answer = receive(process.stdout, Answer)
            if not answer:
                process.wait()
        finally:
            if not answer:
                self.close()
        self.check_wanted()
        if not answer:
            cause = cause_of_death(process.returncode, "")
            raise Refusal(f"is damaged or needs too much memory: {cause}")
        if answer.refusal:
            raise Refusal(answer.refusal)
        return answer

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.kill()

    def close(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # what was not sent cannot be flushed
                process.kill()

    def check_wanted(self) -> None:
        if self._stopped:
            raise Refusal("was not read")

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is not None:
            self.close()
        with self._lock:
            self.check_wanted()
            try:
                self._process = self._process or subprocess.Popen(
                    command_for("samovar.documents"),
                    stdin=subprocess.PIPE,  # the child ends when this closes
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    creationflags=CREATION_FLAGS,
                )
            except OSError as error:
                raise Refusal(f"cannot be read: {error.strerror}") from error
            return self._process


class DocumentReading:
    """One thread waits in `result`, and any other may `cancel`.

    With `data`, those bytes are read and `path` only names them.
    """

    def __init__(self, path: Path | str, data: bytes | None = None) -> None:
        if data is None:
            self.name = one_line(os.path.basename(os.path.abspath(path)) or str(path))  # noqa: PTH100, PTH119
            self._request = Request(self.name, os.fsencode(path))
        else:
            self.name = one_line(str(path))
            self._request = Request(self.name, data=data)
        self._child = _Child()

    def result(self) -> tuple[Attachment, ...]:
        """A document or a picture. A scanned PDF gives its text, if any, and then its pages."""
        try:
            check_size(len(self._request.data), LARGEST_DOCUMENT)
            with closing(self._child):
                if self._request.path and os.path.isdir(self._request.path):  # noqa: PTH112
                    return (self._folder(Path(os.fsdecode(self._request.path))),)
                answer = self._child.ask(self._request)
        except Refusal as refusal:
            raise DocumentError(f"{self.name} {refusal}.") from refusal
        return (answer.document, *answer.pictures) if answer.document else answer.pictures

    def cancel(self) -> None:
        self._child.stop()

    def _folder(self, path: Path) -> Document:
        from samovar.documents import folders

        return folders.read(self.name, path.resolve(), self._document_at)

    def _document_at(self, path: Path) -> Document | str:
        request = Request(one_line(path.name), os.fsencode(path), with_pictures=False)
        try:
            return self._child.ask(request).document or NO_TEXT
        except Refusal as refusal:
            self._child.check_wanted()
            return str(refusal)


class PictureReader:
    """Reads many pictures in one child, and remembers the latest. Any thread may call."""

    def __init__(self) -> None:
        self._child = _Child()
        self._turn = threading.Lock()
        self._remembered: dict[bytes, bytes] = {}  # by the original's hash, the oldest first
        self._size = 0

    def read(self, name: str, data: bytes) -> Image:
        name = one_line(name)
        try:
            check_size(len(data), LARGEST_PICTURE)
            if not picture_format(data):
                raise Refusal(NOT_A_PICTURE)
            return Image(name, self._cleaned(name, data))
        except Refusal as refusal:
            raise DocumentError(f"{name} {refusal}.") from refusal

    def close(self) -> None:
        self._child.stop()
        with self._turn:
            self._child.close()
            self._remembered.clear()

    def _cleaned(self, name: str, data: bytes) -> bytes:
        key = hashlib.sha256(data).digest()
        with self._turn:
            if not (clean := self._remembered.pop(key, None)):
                clean = self._child.ask(Request(name, data=data)).pictures[0].data
                self._size += len(clean)
            while self._size > _REMEMBERED_BYTES and self._remembered:
                self._size -= len(self._remembered.pop(next(iter(self._remembered))))
            self._remembered[key] = clean
            return clean


def read_attachments(path: Path | str, data: bytes | None = None) -> tuple[Attachment, ...]:
    return DocumentReading(path, data).result()
