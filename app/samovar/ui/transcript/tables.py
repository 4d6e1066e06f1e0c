"""The tables of one document. One whose words do not fit side by side scrolls sideways.

Qt would break words to make it fit, so the columns' widths are worked out here. A table scrolls by
a left margin below zero, which leaves it a part of the text that can be selected and searched.
"""

from bisect import bisect_right
from math import ceil

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QTextBlock,
    QTextCursor,
    QTextFrameFormat,
    QTextLength,
    QTextTable,
    QTextTableCellFormat,
    QTextTableFormat,
)

from samovar.ui.markdown.blocks import Block, Mark
from samovar.ui.transcript.spans import Extents, SpanWriter, Widths
from samovar.ui.transcript.style import SMALL_PRINT, TextStyle

BAR_HEIGHT = 12  # of the scroll bar, for which a table leaves room
# Qt lays a table out whole for each change, so a long one goes on in another frame.
_CELLS_IN_A_FRAME = 300
_MANY_COLUMNS = 5
_LONGEST_WORD_EMS = 18  # a longer one, such as an address, is broken
_SCROLLING_COLUMN_EMS = 22  # once a table scrolls anyway, its columns need not be cramped
_ALIGNMENTS = {
    "center": Qt.AlignmentFlag.AlignHCenter,
    "right": Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignAbsolute,
}


class Table:
    def __init__(self, start: int, indent: int, columns: int) -> None:
        self.start = start  # the block of its heading
        self.indent = indent
        self.rows_in_a_frame = ceil(_CELLS_IN_A_FRAME / columns)
        self.frames: list[QTextTable] = []
        self.needs: list[list[Widths]] = []  # of each cell, with its padding
        self.widths: list[int] = []
        self.overflow = self.scrolled = 0
        self.is_arranged = False


class Tables:
    def __init__(self, style: TextStyle, spans: SpanWriter) -> None:
        self.all: list[Table] = []
        self._style = style
        self._spans = spans
        self._room = 0
        self._top_padding = round(style.em * 0.6)

    def holding(self, index: int) -> Table | None:
        at = bisect_right(self.all, index, key=lambda table: table.start) - 1
        found = self.all[at] if at >= 0 else None
        return found if found and index < found.start + len(found.needs) else None

    def area(self, table: Table) -> QRectF:
        """What can be seen of it."""
        first, last = table.frames[0], table.frames[-1]
        bounds = first.document().documentLayout().frameBoundingRect
        # Qt's rectangle has the size of the frame with its margins, but starts at its first text.
        margins = last.format().topMargin() + last.format().bottomMargin()
        top, bottom = bounds(first).top(), bounds(last).bottom() - margins
        area = QRectF(QPointF(table.indent, top), QPointF(self._room, bottom))
        return area.translated(0, -self._top_padding)

    def append_row(
        self, cursor: QTextCursor, block: Block, index: int, gap: float, indent: int
    ) -> QTextBlock:
        """Returns the block of its first cell."""
        if block.opens:
            self.all.append(Table(index, indent, len(block.cells)))
        table = self.all[-1]
        if row := len(table.needs) % table.rows_in_a_frame:
            table.frames[-1].appendRows(1)
        else:
            table.frames.append(cursor.insertTable(1, len(block.cells), self._shape(gap)))
        table.needs.append([])
        return table.frames[-1].cellAt(row, 0).firstCursorPosition().block()

    def fill_row(self, block: Block, index: int) -> list[Extents]:
        table = self.holding(index)
        assert table
        frame, row = divmod(index - table.start, table.rows_in_a_frame)
        box = self._box(block)
        padding = 2 * box.leftPadding() + 2
        level = 0 if len(block.cells) < _MANY_COLUMNS else SMALL_PRINT
        bold = Mark.BOLD if block.opens else Mark.NONE
        extents, needs = [], []
        for column, cell in enumerate(block.cells):
            target = table.frames[frame].cellAt(row, column)
            target.setFormat(box)
            cursor = target.firstCursorPosition()
            cursor.setPosition(target.lastPosition(), QTextCursor.MoveMode.KeepAnchor)
            cursor.removeSelectedText()
            shape = self._spans.directed(cell.spans)
            if cell.align in _ALIGNMENTS:
                shape.setAlignment(_ALIGNMENTS[cell.align])
            cursor.setBlockFormat(shape)
            spans = [span._replace(marks=span.marks | bold) for span in cell.spans]
            extents.append(self._spans.write(cursor, spans, index, level))
            word, line = self._spans.measure(spans, index, level)
            if not any(span.marks & Mark.MATH for span in spans):
                word = min(word, _LONGEST_WORD_EMS * self._style.em)
            needs.append(Widths(ceil(word + padding), ceil(line + padding)))
        table.needs[index - table.start], table.is_arranged = needs, False
        return extents

    def truncate(self, kept: int) -> None:
        """Forget the rows from this block on. Whole frames go with the text that is removed."""
        while self.all and self.all[-1].start >= kept:
            self.all.pop()
        if table := self.holding(kept):
            frame, row = divmod(kept - table.start - 1, table.rows_in_a_frame)
            del table.needs[kept - table.start :], table.frames[frame + 1 :]
            if (spare := table.frames[frame].rows() - row - 1) > 0:
                table.frames[frame].removeRows(row + 1, spare)
            table.is_arranged = False

    def fit(self, width: int) -> None:
        self._room = width
        for table in self.all:
            table.is_arranged = False
        self.arrange()

    def arrange(self) -> None:
        for table in self.all:
            if self._room and not table.is_arranged:
                room = self._room - table.indent
                table.widths = _column_widths(table.needs, room, self._style.em)
                table.overflow, table.is_arranged = max(0, sum(table.widths) - room), True
                self.scroll(table, table.scrolled)

    def scroll(self, table: Table, distance: int) -> None:
        table.scrolled = max(0, min(distance, table.overflow))
        margin = round(self._style.em) + (BAR_HEIGHT if table.overflow else 0)
        widths = [QTextLength(QTextLength.Type.FixedLength, width) for width in table.widths]
        for frame in table.frames:
            shape = frame.format()
            shape.setColumnWidthConstraints(widths)
            shape.setLeftMargin(table.indent - table.scrolled)
            shape.setBottomMargin(margin if frame is table.frames[-1] else 0)
            if shape != frame.format():
                frame.setFormat(shape)

    def _shape(self, gap: float) -> QTextTableFormat:
        shape = QTextTableFormat()
        shape.setBorder(0)
        shape.setBorderCollapse(True)
        shape.setCellSpacing(0)
        shape.setTopMargin(gap)
        return shape

    def _box(self, row: Block) -> QTextTableCellFormat:
        style = self._style
        box = QTextTableCellFormat()
        box.setPadding(round(style.em * (0.7 if len(row.cells) < _MANY_COLUMNS else 0.45)))
        box.setTopPadding(self._top_padding)
        box.setBottomPadding(max(0, self._top_padding - style.leading))
        box.setBottomBorder(1)
        box.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        box.setBottomBorderBrush(QColor(style.colors.border))
        if row.opens:
            box.setBackground(QColor(style.colors.bubble))
        return box


def _column_widths(needs: list[list[Widths]], room: int, em: float) -> list[int]:
    """Each gets its longest word. The rest goes to short columns first, which then do not wrap."""
    columns = [Widths(*map(max, zip(*cells, strict=True))) for cells in zip(*needs, strict=True)]
    if sum(column.word for column in columns) > room:
        return [int(max(word, min(line, _SCROLLING_COLUMN_EMS * em))) for word, line in columns]
    widths = [int(column.word) for column in columns]
    by_want = sorted(range(len(columns)), key=lambda n: columns[n].line - columns[n].word)
    for served, n in enumerate(by_want):
        share = (room - sum(widths)) // (len(columns) - served)
        widths[n] = min(int(columns[n].line), widths[n] + share)
    spare = room - sum(widths)
    return [width + (spare + n) // len(widths) for n, width in enumerate(widths)]
