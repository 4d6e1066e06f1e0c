"""Writes blocks into a QTextDocument. Only what has changed is ever written again."""

from bisect import bisect_right
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextOption,
)

from samovar.ui.markdown.blocks import Block, BlockKind, Mark, Nest
from samovar.ui.transcript.formulas import Formulas
from samovar.ui.transcript.spans import Extents, SpanWriter, inert
from samovar.ui.transcript.style import TextStyle
from samovar.ui.transcript.tables import Tables

_INDENT_EMS = {Nest.QUOTE: 1.1, Nest.ITEM: 1.75}
_MINIMUM_HEIGHT = QTextBlockFormat.LineHeightTypes.MinimumHeight.value


@dataclass
class Fence:
    start: int  # its blocks are [start, end)
    end: int
    language: str


class Writer:
    def __init__(
        self, document: QTextDocument, style: TextStyle, formulas: Formulas, muted: bool
    ) -> None:
        self.blocks: list[Block] = []
        self.extents: list[list[Extents]] = []  # for each block, and each of its runs
        self.fences: list[Fence] = []
        self._document = document
        self._style = style
        self._spans = SpanWriter(document, style, formulas, muted)
        self.tables = Tables(style, self._spans)
        # A QTextBlock stays valid while the text before it changes; a position does not.
        self._places: list[QTextBlock] = []
        self._code_formats: dict[tuple[Nest, ...], QTextBlockFormat] = {}

    def place(self, index: int) -> QTextBlock:
        return self._places[index]

    def index_at(self, position: int) -> int:
        return max(0, bisect_right(self._places, position, key=QTextBlock.position) - 1)

    def indent(self, nesting: tuple[Nest, ...]) -> int:
        return round(sum(_INDENT_EMS[nest] for nest in nesting) * self._style.em)

    def replace_tail(self, kept: int, blocks: list[Block]) -> None:
        """Make the document show `blocks`, of which it already has the first `kept`."""
        cursor = QTextCursor(self._document)
        cursor.beginEditBlock()
        if kept < len(self.blocks):
            self._truncate(cursor, kept)
        for block in blocks[kept:]:
            cursor.movePosition(QTextCursor.MoveOperation.End)
            if block.kind is BlockKind.ROW:
                self._append_row(cursor, block)
            else:
                self._append(cursor, block)
            self.blocks.append(block)
        self.tables.arrange()
        cursor.endEditBlock()

    def rewrite(self, index: int) -> None:
        """Write one block's text again, now that its formulas are drawn."""
        block = self.blocks[index]
        cursor = QTextCursor(self._places[index])
        cursor.beginEditBlock()
        if block.kind is BlockKind.ROW:
            self.extents[index] = self.tables.fill_row(block, index)
            self.tables.arrange()
        else:
            cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, cursor.MoveMode.KeepAnchor)
            cursor.removeSelectedText()
            self.extents[index] = self._write_text(cursor, block, index)
        cursor.endEditBlock()

    def _truncate(self, cursor: QTextCursor, kept: int) -> None:
        start = 0
        self.tables.truncate(kept)
        if kept and self.blocks[kept - 1].kind is BlockKind.ROW:
            start = self.tables.all[-1].frames[-1].lastPosition() + 1
        elif kept:
            start = self._places[kept - 1].position() + self._places[kept - 1].length() - 1
        cursor.setPosition(start)
        empty = cursor.block().length() == 1
        shape, letters = cursor.blockFormat(), cursor.blockCharFormat()
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        spare = not kept or self.blocks[kept - 1].kind is BlockKind.ROW
        # When Qt joins an empty block to the next, it is the next that lives on.
        if spare or empty:
            cursor.setBlockFormat(QTextBlockFormat() if spare else shape)
            cursor.setBlockCharFormat(QTextCharFormat() if spare else letters)
            cursor.block().layout().clearFormats()
        if not spare:
            self._places[kept - 1] = cursor.block()
        del self.blocks[kept:], self._places[kept:], self.extents[kept:]
        while self.fences and self.fences[-1].start >= kept:
            self.fences.pop()
        if self.fences:
            self.fences[-1].end = min(self.fences[-1].end, kept)

    def _append(self, cursor: QTextCursor, block: Block) -> None:
        index = len(self.blocks)
        if block.kind is BlockKind.CODE:
            if block.opens:
                self.fences.append(Fence(index, index, block.language))
            self.fences[-1].end += 1
            shape, letters = self._code_shape(block), self._style.code_format
        else:
            shape, letters = self._prose_shape(block), self._style.characters(Mark.NONE)
        # A document has an empty block to begin with, and another after each table.
        if self.blocks and self.blocks[-1].kind is not BlockKind.ROW:
            cursor.insertBlock(shape, letters)
        else:
            cursor.setBlockFormat(shape)
            cursor.setBlockCharFormat(letters)
        self._places.append(cursor.block())
        self.extents.append(self._write_text(cursor, block, index))

    def _append_row(self, cursor: QTextCursor, block: Block) -> None:
        index, margins = len(self.blocks), (self._gap(block), self.indent(block.nesting))
        self._places.append(self.tables.append_row(cursor, block, index, *margins))
        self.extents.append(self.tables.fill_row(block, index))

    def _gap(self, block: Block) -> float:
        if not self.blocks:
            return 0
        before = self.blocks[-1]
        ems = 0.75
        if not block.opens:
            ems = 0
        elif block.kind is BlockKind.HEADING:
            ems = 1.2
        elif before.kind is BlockKind.CODE:
            ems = 1
        elif before.kind is BlockKind.HEADING or (
            block.marker and before.kind is BlockKind.PARAGRAPH
        ):
            ems = 0.3
        padding = self._style.code_padding if before.kind is BlockKind.CODE and block.opens else 0
        return round(ems * self._style.em) + padding

    def _code_shape(self, block: Block) -> QTextBlockFormat:
        style = self._style
        if block.nesting not in self._code_formats:
            self._code_formats[block.nesting] = shape = QTextBlockFormat()
            shape.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
            # What wraps hangs under its line, so that it is not taken for the next one.
            shape.setLeftMargin(self.indent(block.nesting) + style.code_padding + style.tab_width)
            shape.setTextIndent(-style.tab_width)
            shape.setRightMargin(style.code_padding)
            shape.setLineHeight(style.code_line_height, _MINIMUM_HEIGHT)
        shape = self._code_formats[block.nesting]
        if block.opens:
            shape = QTextBlockFormat(shape)
            shape.setTopMargin(self._gap(block) + style.code_header)
        return shape

    def _prose_shape(self, block: Block) -> QTextBlockFormat:
        shape = self._spans.directed(block.spans)
        shape.setTopMargin(self._gap(block))
        indent = self.indent(block.nesting)
        backwards = shape.layoutDirection() is Qt.LayoutDirection.RightToLeft
        if backwards:
            shape.setRightMargin(indent)
        else:
            shape.setLeftMargin(indent)
        if block.marker:
            hang = self.indent((Nest.ITEM,))
            shape.setTextIndent(-hang)
            tab = QTextOption.TabType.RightTab if backwards else QTextOption.TabType.LeftTab
            shape.setTabPositions([QTextOption.Tab(hang * n, tab) for n in (1, 1.4, 2, 4)])
        if block.kind is BlockKind.FORMULA:
            shape.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        return shape

    def _write_text(self, cursor: QTextCursor, block: Block, index: int) -> list[Extents]:
        if block.kind is BlockKind.CODE:
            cursor.insertText(inert(block.text), self._style.code_format)
            return [[(0, cursor.positionInBlock())]]
        if block.marker:
            bullet = len(block.marker) == 1
            marker, look = (f" {block.marker}", Mark.BOLD) if bullet else (block.marker, Mark.NONE)
            cursor.insertText(marker + "\t", self._style.characters(look, muted=True))
        quoted = Nest.QUOTE in block.nesting
        return [self._spans.write(cursor, block.spans, index, block.level, quoted)]
