"""Reads a file in a child process, since a parser can crash, or take minutes over one page."""

import subprocess
import threading
from pathlib import Path

from samovar.children import CREATION_FLAGS, cause_of_death, command_for
from samovar.conversation.parts import Attachment, Document
from samovar.errors import SamovarError
from samovar.text import one_line


class DocumentError(SamovarError):
    """A file cannot be read. The message names it."""


class DocumentReading:
    """One thread waits in `result`, and any other may `cancel`."""

    def __init__(self, path: Path | str) -> None:
        self._path = Path(path)
        self.name = one_line(self._path.name or str(path))
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._cancelled = False

    def result(self) -> tuple[Attachment, ...]:
        with self._start() as child:
            assert child.stdout
            try:
                answer = child.stdout.read()
                child.wait()
            finally:
                child.kill()
        self._check_wanted()
        if child.returncode:
            cause = cause_of_death(child.returncode, "")
            raise DocumentError(f"{self.name} is damaged or needs too much memory: {cause}.")
        if not answer.startswith(b"+"):
            raise DocumentError(f"{self.name} {answer[1:].decode()}.")
        return (Document(self.name, answer[1:].decode()),)

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._child:
                self._child.kill()

    def _check_wanted(self) -> None:
        if self._cancelled:
            raise DocumentError(f"{self.name} was not read.")

    def _start(self) -> subprocess.Popen[bytes]:
        with self._lock:
            self._check_wanted()
            try:
                self._child = subprocess.Popen(
                    [*command_for("samovar.documents"), str(self._path)],
                    stdin=subprocess.PIPE,  # the child ends when this closes
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    creationflags=CREATION_FLAGS,
                )
            except OSError as error:
                raise DocumentError(f"{self.name} cannot be read: {error.strerror}.") from error
            return self._child


def read_attachments(path: Path | str) -> tuple[Attachment, ...]:
    return DocumentReading(path).result()
