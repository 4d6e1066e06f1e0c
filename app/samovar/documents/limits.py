"""How much is read, and the refusal of a file that cannot be."""

MOST_CHARACTERS = 4_000_000  # about a million tokens
LARGEST_TEXT_FILE = 16 << 20
LARGEST_DOCUMENT = 100 << 20  # also what a Word file's markup may unpack to
MOST_PAGES = 5_000
MOST_TAGS = 5_000_000
MOST_MEMORY = 1536 << 20
LARGEST_PICTURE = 50 << 20
MOST_PIXELS = 120_000_000
KEPT_PIXELS, KEPT_SIDE = 25_000_000, 16_384  # a larger picture is scaled down
MOST_SCANNED_PAGES = 20


class Refusal(Exception):
    """The end of a sentence that begins with the file's name."""


def check_length(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise Refusal(f"has more text than the limit of {MOST_CHARACTERS:,} characters")


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(f"is {size / 2**20:,.1f} MB, and the limit is {limit >> 20} MB")
