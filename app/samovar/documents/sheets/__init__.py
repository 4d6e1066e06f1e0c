"""A workbook's sheets, each as a table of what its cells show."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from samovar.documents.content import Heading
from samovar.documents.limits import NO_TEXT, Refusal
from samovar.documents.office.converted import Converted
from samovar.text import counted


@dataclass
class Sheet:
    """What anydoc leaves unsaid. It is given each sheet with its index for a name."""

    name: str
    is_hidden: bool = False
    hidden_rows: int = 0  # only those with something in them
    hidden_columns: int = 0
    remarks: list[str] = field(default_factory=list)


def blocks(workbook: Converted, sheets: list[Sheet]) -> Iterator[str]:
    tables: dict[int, list[str]] = {}
    index = next((n for n, sheet in enumerate(sheets) if not sheet.is_hidden), 0)
    for block in workbook.blocks(workbook.parts):
        if isinstance(block, Heading):  # a single sheet has none
            index = int(block.words)
        else:
            tables.setdefault(index, []).append(block)
    if not tables and not any(sheet.remarks for sheet in sheets):
        raise Refusal(NO_TEXT)
    for index, sheet in enumerate(sheets):
        hidden = _left_out(row=sheet.hidden_rows, column=sheet.hidden_columns)
        if content := [*tables.get(index, ()), *hidden, *sheet.remarks]:
            yield Heading.of(2, sheet.name)
            yield from content
    yield from _left_out(sheet=sum(sheet.is_hidden for sheet in sheets))


def cell_name(row: int, column: int) -> str:
    """Both count from 0."""
    letters, column = "", column + 1
    while column:
        column, place = divmod(column - 1, 26)
        letters = chr(ord("A") + place) + letters
    return f"{letters}{row + 1}"


def uncalculated(formula: str) -> str:
    return f"[Formula with no saved result{formula and ': =' + formula}]"


def _left_out(**counts: int) -> list[str]:
    kinds = [counted(count, f"hidden {kind}") for kind, count in counts.items() if count]
    return [f"[Left out: {' and '.join(kinds)}]"] if kinds else []
