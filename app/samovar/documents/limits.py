"""How much is read, and the refusal of a file that cannot be."""

from collections.abc import Iterator
from contextlib import contextmanager

MOST_CHARACTERS = 16_000_000  # about four million tokens
LARGEST_TEXT_FILE = 16 << 20
LARGEST_DOCUMENT = 100 << 20  # also what a packed file's markup may unpack to
MOST_PAGES = 5_000
MOST_TAGS = 5_000_000
MOST_CELLS = 400_000  # anydoc needs 2 KB for each
MOST_MEMORY = 1536 << 20
LARGEST_PICTURE = 50 << 20
MOST_PIXELS = 120_000_000
KEPT_PIXELS, KEPT_SIDE = 25_000_000, 16_384  # a larger picture is scaled down
MOST_SCANNED_PAGES = 20
MOST_FILES = 5_000  # to be read, in a folder
MOST_ENTRIES = 50_000  # to be looked at
LARGEST_FOLDER = 1024 << 20

BINARY = "is a binary file"
NO_TEXT = "has no text in it"
LOCKED = "needs a password. Save a copy without one"


class Refusal(Exception):
    """The end of a sentence that begins with the file's name."""


def check_length(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise Refusal(f"has more text than the limit of {MOST_CHARACTERS:,} characters")


def check_tags(tags: int) -> None:
    if tags > MOST_TAGS:
        raise Refusal(f"has more markup than the limit of {MOST_TAGS:,} tags")


def check_cells(cells: int) -> None:
    if cells > MOST_CELLS:
        raise Refusal(f"has more filled cells than the limit of {MOST_CELLS:,}. Save it as CSV")


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(f"is {size / 2**20:,.1f} MB, and the limit is {limit >> 20} MB")


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """A broken file can raise anything from inside a parser."""
    try:
        yield
    except (Refusal, MemoryError):
        raise
    except Exception as error:
        raise Refusal(f"is damaged or is not {kind}") from error
