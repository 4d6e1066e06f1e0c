"""The page and the bookmark that each line of a PDF is under."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import pypdfium2 as pdfium

from samovar.documents.content import Block, Position

_MOST_BOOKMARKS = 20_000


def placed(document: pdfium.PdfDocument, pages: list[str]) -> Iterator[Block]:
    """A page is split where a bookmark's title is a line of it. Others count from its top."""
    titles, heading = _titles(document), ""
    for index, text in enumerate(pages):
        lines, start = text.split("\n"), 0
        keys = [_key(line) for line in lines] if index in titles else []
        for order, title in enumerate(titles.get(index, ())):
            if (key := _key(title)) and key in keys[start:]:
                end = keys.index(key, start)
                yield from (Position(index + 1, heading=heading), "\n".join(lines[start:end]))
                start, heading = end, title
            elif not order:
                heading = title
        yield from (Position(index + 1, heading=heading), "\n".join(lines[start:]))


def _titles(document: pdfium.PdfDocument) -> dict[int | None, list[str]]:
    titles = defaultdict(list)
    for bookmark in islice(document.get_toc(), _MOST_BOOKMARKS):
        try:
            if destination := bookmark.get_dest():
                titles[destination.get_index()].append(bookmark.get_title())
        except UnicodeDecodeError:
            continue
    return titles


def _key(line: str) -> str:
    """Only one of a heading and its bookmark may have its number."""
    return re.sub(r"^[\d\W]+|\W+", "", line).casefold()
