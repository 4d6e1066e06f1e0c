"""A table as rows of text, with each cell in its own column."""

from collections.abc import Callable, Iterable, Iterator
from xml.etree.ElementTree import Element

from samovar.documents.limits import check_length
from samovar.documents.notation import AS_ABOVE, table_row
from samovar.documents.office.package import NOTHING, W, child, number, value

_MOST_COLUMNS = 256


def text(table: Element, blocks: Callable[[Element], Iterable[str]]) -> str:
    lines: list[str] = []
    above: list[str] = []
    length = 0
    for row in _all(table, W + "tr"):
        properties = child(row, "trPr")
        if child(properties, "del") is not NOTHING:
            continue
        cells = [""] * _columns(properties, "gridBefore")
        for cell in _all(row, W + "tc"):
            properties = child(cell, "tcPr")
            if child(properties, "cellDel") is not NOTHING:
                continue
            content = "\n".join(blocks(cell))
            merge = child(properties, "vMerge")
            if merge is not NOTHING and merge.get(W + "val") != "restart" and not content:
                content = AS_ABOVE if any(above[len(cells) : len(cells) + 1]) else ""
            cells += [content, *[""] * (_columns(properties, "gridSpan") - 1)]
        if any(cells):
            lines.append(table_row(cells))
            check_length(length := length + len(lines[-1]))
        above = cells
    return "\n".join(lines)


def _columns(properties: Element, name: str) -> int:
    return min(number(value(properties, name)), _MOST_COLUMNS)


def _all(parent: Element, tag: str) -> Iterator[Element]:
    """Content controls can wrap rows and cells."""
    for element in parent:
        if element.tag == tag:
            yield element
        elif not element.tag.endswith(("Pr", "}del", "}moveFrom")):
            yield from _all(element, tag)
