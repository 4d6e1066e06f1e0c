"""What a message is parsed into. No HTML is ever shown, so text cannot become markup."""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum, IntFlag, auto
from typing import NamedTuple

# Parsing and laying out one block take more than linear time, so a longer one is split.
LONGEST_BLOCK = 4000
BULLET = "•"

_OPENABLE = re.compile(r"https?://[^\s/]|mailto:\S", re.IGNORECASE | re.ASCII)


class Mark(IntFlag):
    NONE = 0
    BOLD = auto()
    ITALIC = auto()
    STRUCK = auto()
    CODE = auto()
    MATH = auto()  # the text is LaTeX
    DISPLAY = auto()  # with MATH: on a line of its own


class StyledText(NamedTuple):
    text: str
    marks: Mark = Mark.NONE
    link: str = ""

    @property
    def as_typed(self) -> str:
        """Its text, with a formula's dollar signs."""
        dollars = "$$" if self.marks & Mark.DISPLAY else "$" if self.marks & Mark.MATH else ""
        return dollars + self.text + dollars


class BlockKind(Enum):
    PARAGRAPH = auto()
    HEADING = auto()
    FORMULA = auto()
    RULE = auto()
    CODE = auto()  # one line of it
    ROW = auto()  # of a table


class Nest(Enum):
    QUOTE = auto()
    ITEM = auto()


class Cell(NamedTuple):
    spans: tuple[StyledText, ...]
    align: str  # left, center, right, or empty


class Block(NamedTuple):
    kind: BlockKind
    spans: tuple[StyledText, ...] = ()
    nesting: tuple[Nest, ...] = ()  # outermost first
    marker: str = ""  # of the list item that this block begins
    opens: bool = True  # False for the later lines of code, rows of a table or lines of plain text
    joined: bool = False  # it goes on with a line that was too long for one block
    level: int = 0  # of a heading
    language: str = ""
    cells: tuple[Cell, ...] = ()

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def runs(self) -> list[tuple[StyledText, ...]]:
        """The spans of each cell or, outside a table, all of them as one."""
        return [cell.spans for cell in self.cells] or [self.spans]


def may_open(link: str) -> bool:
    return _OPENABLE.match(link) is not None


def is_right_to_left(spans: Iterable[StyledText]) -> bool:
    """The first letter decides, as in Unicode's algorithm, but code and formulas have no say."""
    for span in spans:
        if not span.marks & (Mark.CODE | Mark.MATH):
            for character in span.text:
                direction = unicodedata.bidirectional(character)
                if direction in ("L", "R", "AL"):
                    return direction != "L"
    return False


def code_of(lines: Iterable[Block]) -> str:
    return "".join(line.text if line.opens or line.joined else "\n" + line.text for line in lines)
