"""Takes the pictures out of Samovar's JSON as it is read, and leaves a number for each.

They then do not count towards the limit on a chat's JSON, which a few dozen photos would pass.
"""

import re
from itertools import count
from typing import IO

from samovar.chats.importing.attached import from_base64
from samovar.chats.importing.json_stream import BadJsonError

MOST_BYTES = 3_000_000_000
_LONGEST_LINE = 128_000_000
_VALUE_START = '"base64": "'
_VALUE = re.compile(_VALUE_START + '([A-Za-z0-9+/=]*+)"')


class LiftedPictures:
    def __init__(self) -> None:
        self._held: dict[int, str] = {}
        self._numbers = count()
        self._room = MOST_BYTES * 4 // 3

    def take(self, value: object) -> bytes | None:
        """The bytes for what the JSON has now: a number, or base 64 that was left in place."""
        if type(value) is int:
            value = self._held.pop(value, "")
            self._room += len(value)
        return from_base64(value) if isinstance(value, str) else None

    def read(self, source: IO[str], length: int) -> str:
        text = source.read(length)
        # An export has each on a line of its own, which is read to its end.
        if _VALUE_START in text[text.rfind("\n") + 1 :]:
            text += source.readline(_LONGEST_LINE)
        return _VALUE.sub(self._lift, text)

    def _lift(self, found: re.Match[str]) -> str:
        self._room -= len(found[1])
        if self._room < 0:
            raise BadJsonError(f"has a chat with over {MOST_BYTES:,} bytes of pictures.")
        self._held[number := next(self._numbers)] = found[1]
        return f'"base64": {number}'
