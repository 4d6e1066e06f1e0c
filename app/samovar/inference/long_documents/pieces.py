"""Cutting a text into pieces of a sentence or two, which are what the search ranks."""

import re
from collections.abc import Iterator

# In UTF-8 bytes, which say about as much in one script as in another.
LONGEST = 480

_SENTENCE_END = re.compile(
    r"\n[^\S\n]*\n\s*|\|\n+|[.!?][\"'”’)\]]*\s+(?![a-z\s])|[。！？；।॥؟۔።။។][”’」』）]*\s*"
)
_LESSER_ENDS = tuple(re.compile(f"(?s).+{mark}") for mark in (r"\n", r"[,;，、]\s*", r"\s"))


def piece_starts(text: str, start: int, end: int, longest: int) -> Iterator[int]:
    while start < end:
        yield start
        data = text[start : min(end, start + longest)].encode()[:longest]
        window = data.decode(errors="ignore")
        shortest = longest * len(window) // len(data) // 5
        found = _SENTENCE_END.search(window, shortest)
        if not found and start + len(window) < end:
            found = next(filter(None, (e.match(window, shortest) for e in _LESSER_ENDS)), None)
        start += found.end() if found else len(window)
