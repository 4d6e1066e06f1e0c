"""A selection as plain text: formulas as LaTeX, and tables with tabs between their cells."""

from typing import cast

from PySide6.QtGui import QTextBlock, QTextCursor

from samovar.ui.transcript.formulas import SOURCE

_PLAIN = str.maketrans({"\u2028": "\n", "\u2066": None, "\u2069": None})


def plain_text(selection: QTextCursor) -> str:
    start, end = selection.selectionStart(), selection.selectionEnd()
    if selection.hasComplexSelection():
        table = selection.currentTable()
        top, rows, left, columns = cast("tuple[int, int, int, int]", selection.selectedTableCells())
        return "\n".join(
            "\t".join(
                _text(
                    table.cellAt(row, column).firstCursorPosition().block(), 0, table.lastPosition()
                )
                for column in range(left, left + columns)
            )
            for row in range(top, top + rows)
        )
    pieces: list[str] = []
    block = selection.document().findBlock(start)
    while block.isValid() and block.position() <= end:
        cursor = QTextCursor(block)
        table = cursor.currentTable()
        if pieces:
            pieces.append("\t" if table and table.cellAt(cursor).column() else "\n")
            if block.blockFormat().topMargin() and not block.blockFormat().tabPositions():
                pieces.append("\n")
        pieces.append(_text(block, start, end))
        block = block.next()
    return "".join(pieces)


def _text(block: QTextBlock, start: int, end: int) -> str:
    pieces = []
    cursor = QTextCursor(block)
    for run in block.textFormats():
        first = max(start, block.position() + run.start)
        last = min(end, block.position() + run.start + run.length)
        if first < last and run.format.isImageFormat():
            pieces.append(run.format.stringProperty(SOURCE) * (last - first))
        elif first < last:
            cursor.setPosition(first)
            cursor.setPosition(last, QTextCursor.MoveMode.KeepAnchor)
            pieces.append(cursor.selectedText())
    return "".join(pieces).translate(_PLAIN)
