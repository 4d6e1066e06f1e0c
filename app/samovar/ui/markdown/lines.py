"""What one line of Markdown looks like, whatever is around it."""

import re

QUOTE = re.compile(r" {0,3}> ?")
ITEM = re.compile(r"(?P<sign>[-*+•]|(?P<number>[0-9]{1,9})[.)])(?P<gap> {1,4}(?! )|[ \t]|$)")
FENCE = re.compile(r"(`{3,}+(?!.*`)|~{3,}+)\s*(\S*)")
HEADING = re.compile(r"(#{1,6})(?:[ \t]+|$)")
RULE = re.compile(r"([-*_])(?:[ \t]*\1){2,}")
UNDERLINE = re.compile(r"={3,}|-{3,}")
DASHES = re.compile(r"(?=.*-)(?=.*\|)[-|: ]+")
ROW = re.compile(r"(?:[-*+#]|[0-9]+[.)]) +\|")  # whose first cell looks like a marker
MATH_OPENING = re.compile(r"\$\$|\\\[|\\begin\{")
MATH_CLOSING = {"$$": "$$", "\\[": "\\]", "\\begin{": "\\end{"}


def indent_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def dedent(line: str, columns: int) -> str:
    """Remove indentation, and keep the tabs beyond it: a Makefile needs them."""
    column = position = 0
    while column < columns and line[position : position + 1] in (" ", "\t"):
        column += 1 if line[position] == " " else 4 - column % 4
        position += 1
    return " " * max(0, column - columns) + line[position:]
