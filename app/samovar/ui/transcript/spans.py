"""Writes the styled text of one paragraph or cell, and measures it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
)

from samovar.ui.markdown.blocks import Mark, StyledText, is_right_to_left
from samovar.ui.transcript.formulas import Formulas
from samovar.ui.transcript.style import TextStyle

Extents = list[tuple[int, int]]  # where each span starts and ends in its QTextBlock

_LINE_DISTANCE = QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value
# To Qt these end a block or a frame, or stand for an object.
_INERT = str.maketrans(
    dict.fromkeys("\n\r\u2029", "\u2028") | dict.fromkeys("\0\ufdd0\ufdd1\ufffc", "\ufffd")
)
# A line can break at a space, and beside any Chinese, Japanese or Korean character.
_PIECES = r"(?s)(?P<word>[^ \n\u2e80-\ud7ff]+)|."  # slow to compile, so not at launch


class Widths(NamedTuple):
    word: float  # of the longest
    line: float  # with no wrapping


def inert(text: str) -> str:
    return text.translate(_INERT)


class SpanWriter:
    def __init__(
        self, document: QTextDocument, style: TextStyle, formulas: Formulas, muted: bool
    ) -> None:
        self._document = document
        self._style = style
        self._formulas = formulas
        self._muted = muted

    def directed(self, spans: Sequence[StyledText]) -> QTextBlockFormat:
        shape = QTextBlockFormat()
        direction = Qt.LayoutDirection
        backwards = is_right_to_left(spans)
        shape.setLayoutDirection(direction.RightToLeft if backwards else direction.LeftToRight)
        shape.setLineHeight(self._style.leading, _LINE_DISTANCE)
        return shape

    def write(
        self,
        cursor: QTextCursor,
        spans: Sequence[StyledText],
        index: int,
        level: int,
        muted: bool = False,
    ) -> Extents:
        backwards = cursor.blockFormat().layoutDirection() is Qt.LayoutDirection.RightToLeft
        extents: Extents = []
        pills = []
        for span in spans:
            start, isolated = cursor.positionInBlock(), 0
            if span.marks & Mark.MATH and (pictures := self._formulas.pictures(span, index)):
                for picture in pictures:
                    cursor.insertText("\ufffc", picture)
            else:
                text, before = span.as_typed, cursor.position() - 1
                code = span.marks & (Mark.CODE | Mark.MATH)
                if code and backwards:
                    text, isolated = f"\u2066{text}\u2069", 1  # left to right
                letters = self._style.characters(span.marks, level, muted or self._muted)
                cursor.insertText(inert(text), self._linked(letters, span.link))
                if code:
                    pills += [before, cursor.position()]
            extents.append((start + isolated, cursor.positionInBlock() - isolated))
        for position in pills:
            self._widen_space(position)
        return extents

    def measure(self, spans: Sequence[StyledText], index: int, level: int) -> Widths:
        word = line = longest_word = longest_line = 0.0
        for span in spans:
            if span.marks & Mark.MATH and (pictures := self._formulas.pictures(span, index)):
                pieces = [(picture.width(), len(pictures) == 1, False) for picture in pictures]
            else:
                width_of = QFontMetricsF(self._style.characters(span.marks, level).font())
                pieces = [
                    (width_of.horizontalAdvance(piece[0]), bool(piece["word"]), piece[0] == "\n")
                    for piece in re.finditer(_PIECES, span.as_typed)
                ]
                line += self._style.em / 2 if span.marks & Mark.CODE else 0
            for width, is_in_word, ends_line in pieces:
                word = word + width if is_in_word else 0
                line = 0 if ends_line else line + width
                longest_word, longest_line = max(longest_word, word, width), max(longest_line, line)
        return Widths(longest_word, longest_line)

    def _linked(self, letters: QTextCharFormat, link: str) -> QTextCharFormat:
        if link:
            letters = QTextCharFormat(letters)
            letters.setAnchor(True)
            letters.setAnchorHref(link)
            letters.setForeground(QColor(self._style.colors.accent))
            letters.setFontUnderline(True)
        return letters

    def _widen_space(self, position: int) -> None:
        """The pill behind inline code reaches into the spaces beside it."""
        if self._document.characterAt(position) == " ":
            space = QTextCursor(self._document)
            space.setPosition(position)
            space.setPosition(position + 1, QTextCursor.MoveMode.KeepAnchor)
            wider = QTextCharFormat()
            wider.setFontLetterSpacingType(QFont.SpacingType.PercentageSpacing)
            wider.setFontLetterSpacing(170)
            space.mergeCharFormat(wider)
