from typing import Any


def print_table(rows: list[Any]) -> None:
    rows = [[*map(printable, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def printable(text: str) -> str:
    """Names come from other people's files, and must not steer the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)
