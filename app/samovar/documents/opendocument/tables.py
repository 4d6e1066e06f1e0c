"""Amends an OpenDocument spreadsheet, whose cells hold their text as it is shown."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from samovar.documents.limits import check_cells
from samovar.documents.notation import bracketed, comment
from samovar.documents.office.converted import marked, unmarked
from samovar.documents.office.package import number
from samovar.documents.opendocument.names import DRAW, OFFICE, STYLE, TABLE, TEXT
from samovar.documents.opendocument.text import Amender, paragraph, words
from samovar.documents.sheets import Sheet, cell_name, uncalculated

_COLUMNS, _ROWS = TABLE + "number-columns-repeated", TABLE + "number-rows-repeated"
_STRUCK = STYLE + "text-line-through-style"
_LAST_COLUMN = 16_384


def amend_sheets(body: Element, amender: Amender) -> list[Sheet]:
    sheets, shown, cells = [], [], 0
    for index, table in enumerate(body.findall(TABLE + "table")):
        is_hidden = amender.property(table.get(TABLE + "style-name"), TABLE + "display") == "false"
        sheets.append(Sheet(table.get(TABLE + "name", ""), is_hidden))
        if not is_hidden:
            check_cells(cells := cells + sum(map(_is_filled, table.iter(TABLE + "table-cell"))))
            table.set(TABLE + "name", str(index))
            _amend(table, sheets[-1], amender)
            shown.append(table)
    body[:] = shown
    return sheets


def _amend(table: Element, sheet: Sheet, amender: Amender) -> None:
    hidden = {
        x
        for span, column in _spans(list(table.iter(TABLE + "table-column")), _COLUMNS)
        if _is_hidden(column)
        for x in span[:_LAST_COLUMN]
    }
    emptied: set[int] = set()
    for shapes in table.findall(TABLE + "shapes"):
        _take_shapes(shapes, sheet, amender)
    for rows, row in _spans(list(table.iter(TABLE + "table-row")), _ROWS):
        sheet.hidden_rows += len(rows) * (_is_hidden(row) and any(map(_is_filled, row)))
        cells = []
        for columns, cell in _spans(list(row), _COLUMNS):
            cells.append(cell)
            if not len(cell) and not cell.get(TABLE + "formula") and not _is_filled(cell):
                continue
            for note in cell.findall(OFFICE + "annotation"):
                sheet.remarks.append(comment("", words(note), cell_name(rows[0], columns[0])))
                cell.remove(note)
            _take_shapes(cell, sheet, amender)
            if (formula := cell.get(TABLE + "formula")) and not _is_filled(cell):
                cell.append(paragraph(uncalculated(formula.partition("=")[2])))
            amender.amend(cell)
            if amender.property(cell.get(TABLE + "style-name"), _STRUCK) not in (None, "none"):
                cell[:] = [paragraph(marked(f"~~{text}~~"))] if (text := words(cell)) else []
            if cell.find(TEXT + "p") is not None:  # the rest would only take memory
                cell.attrib = {name: each for name, each in cell.items() if "}number-" in name}
            if _is_hidden(row):
                cells[-1] = _empty(cell, len(columns))
            elif hidden and not hidden.isdisjoint(columns := columns[:_LAST_COLUMN]):
                emptied |= hidden.intersection(columns) if _is_filled(cell) else set()
                cell.attrib.pop(_COLUMNS, None)
                cells[-1:] = [_empty(cell, 1) if x in hidden else cell for x in columns]
        row[:] = cells
    sheet.hidden_columns = len(emptied)


def _take_shapes(parent: Element, sheet: Sheet, amender: Amender) -> None:
    for shape in [each for each in parent if each.tag.startswith(DRAW)]:
        parent.remove(shape)
        amender.amend(shape)
        if shape.tag == TEXT + "span" and parent.tag == TABLE + "table-cell":  # a control's value
            parent.append(paragraph(shape.text or ""))
        elif text := unmarked(words(shape)):
            is_chart = text.startswith("[Chart")  # whose figures are in the cells
            titles = text.partition("|")[0].removeprefix("[Chart:").strip()
            sheet.remarks.append(bracketed("Chart", titles) if is_chart else text)


def _spans(elements: list[Element], repeats: str) -> Iterator[tuple[range, Element]]:
    start = 0
    for element in elements:
        span = range(start, start + max(number(element.get(repeats)), 1))
        yield span, element
        start = span.stop


def _empty(cell: Element, repeats: int) -> Element:
    """With its spans, so that the cells that it covers stay in their columns."""
    spans = {name: each for name, each in cell.items() if name.endswith("-spanned")}
    return Element(cell.tag, {**spans, _COLUMNS: str(repeats)})


def _is_filled(cell: Element) -> bool:
    return OFFICE + "value-type" in cell.attrib or cell.find(TEXT + "p") is not None


def _is_hidden(line: Element) -> bool:
    return line.get(TABLE + "visibility", "visible") != "visible"
