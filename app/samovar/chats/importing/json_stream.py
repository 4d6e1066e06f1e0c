"""The records in a stream of JSON, one at a time, so that memory follows the largest.

Python's own decoder does the parsing. Streaming parsers such as ijson give up the whole file for a
NaN or half a surrogate pair, which exports do hold, and take gigabytes for a few nested brackets.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, Protocol

LARGEST_RECORD = 256_000_000  # characters
_WINDOW = 1 << 20
_LONGEST_BLANK = 32_000_000
_MOST_VALUES = 20_000_000  # in one record, where a list or an object weighs as much as ten
_LONGEST_WORD = 16  # such as -Infinity, or the escapes of a surrogate pair
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")

_DECODER = json.JSONDecoder(strict=False)
_DECODER_OF_ANY_NUMBER = json.JSONDecoder(
    strict=False, parse_int=lambda digits: int(digits) if len(digits) < 100 else float(digits)
)


class Readable(Protocol):
    def read(self, length: int, /) -> str: ...


class BadJsonError(Exception):
    """Its text is a sentence that lacks only the file's name."""


def records(source: Readable) -> Iterator[Any]:
    """Each value at the top of the text, or the entries of one that is a list."""
    text = _Window(source)
    if not text.peek():
        raise BadJsonError("is empty.")
    is_first = True
    while text.peek():
        if not text.take("["):
            yield text.value()
        elif not text.take("]"):
            yield text.value()
            while not text.take("]"):
                if not text.take(","):
                    raise text.broken()
                if text.peek() != "]":
                    yield text.value()
        elif not is_first:
            yield []  # so that an endless run of them is seen, and refused
        is_first = False


class _Window:
    """The part of the text that has been read and not yet used."""

    def __init__(self, source: Readable) -> None:
        self._source = source
        self._text = ""
        self._at = 0
        self._line = self._column = 1  # of the window's start

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        for _ in range(_LONGEST_BLANK // _WINDOW + 2):
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read(_WINDOW):
                return self._text[self._at : self._at + 1]
        raise BadJsonError("is not a chat export: it has megabytes of blank space.")

    def take(self, mark: str) -> bool:
        is_next = self.peek() == mark
        self._at += is_next
        return is_next

    def value(self) -> Any:
        is_object = self.peek() == "{"
        decoder = _DECODER
        while True:
            try:
                value, self._at = decoder.raw_decode(self._text, self._at)
                return value
            except RecursionError as error:
                raise BadJsonError("is not a chat export: it is nested too deeply.") from error
            except json.JSONDecodeError as error:
                fault = error.pos - self._at
                may_go_on = error.msg.startswith("Unterminated")
                may_go_on |= error.pos >= len(self._text) - _LONGEST_WORD
            except ValueError:  # an integer of thousands of digits, which is slower to allow for
                decoder = _DECODER_OF_ANY_NUMBER
                continue
            if not (may_go_on and self._widen(is_object)):
                raise self.broken(fault)

    def broken(self, ahead: int = 0) -> BadJsonError:
        line, column = self._place(self._at + ahead)
        return BadJsonError(f"is cut short or is not JSON, at line {line}, column {column}.")

    def _widen(self, is_object: bool) -> bool:
        held = len(self._text) - self._at
        if held > _WINDOW and not is_object:
            raise BadJsonError("is not a chat export: it holds something else.")
        if held >= LARGEST_RECORD:
            raise BadJsonError(f"has an entry over the limit of {LARGEST_RECORD:,} characters.")
        if not self._read(min(max(held, _WINDOW), LARGEST_RECORD - held)):
            return False
        # Once decoded, a run of tiny values takes forty times the room of its text.
        count = self._text.count
        if held > _WINDOW and count(",") + 10 * (count("[") + count("{")) > _MOST_VALUES:
            raise BadJsonError("has an entry with more values than a chat can have.")
        return True

    def _read(self, length: int) -> bool:
        if more := self._source.read(length):
            self._line, self._column = self._place(self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _place(self, position: int) -> tuple[int, int]:
        if breaks := self._text.count("\n", 0, position):
            return self._line + breaks, position - self._text.rindex("\n", 0, position)
        return self._line, self._column + position
