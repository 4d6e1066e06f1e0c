"""The log, which users may send to others. It holds no chat text, title or token.

Only fixed words, numbers, and the names of models and devices may go to a `samovar` logger.
"""

import logging
import os
import shutil
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from samovar.paths import Home

LARGEST_BYTES = 500_000


class _WithoutMessages(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        """An exception's message can quote anything, so only its type and its stack are kept."""
        frames = traceback.extract_tb(ei[2])
        lines = [f"  {Path(f.filename).name}:{f.lineno} in {f.name}" for f in frames]
        return "\n".join([*lines, f"  {ei[0].__name__}"])

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # another handler may have left the whole text there
        return super().format(record)


class LogFile(RotatingFileHandler):
    """Samovar's loggers write to it until it is closed."""

    def __init__(self, home: Home) -> None:
        super().__init__(
            home.log, maxBytes=LARGEST_BYTES, backupCount=1, encoding="utf-8", delay=True
        )
        self.setFormatter(_WithoutMessages("%(asctime)s [%(process)d] %(message)s"))
        logging.getLogger("samovar").setLevel(logging.INFO)
        logging.getLogger("samovar").addHandler(self)

    def _open(self) -> Any:
        Path(self.baseFilename).touch(mode=0o600)
        return super()._open()

    def rotate(self, source: str, dest: str) -> None:
        """Other Samovars have it open, so Windows would refuse to rename it."""
        shutil.copy(source, dest)
        os.truncate(source, 0)

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk must not stop a chat."""

    def close(self) -> None:
        logging.getLogger("samovar").removeHandler(self)
        with suppress(OSError):
            super().close()
