"""The type, spacing and colours of message text, for one theme and one zoom."""

from enum import IntEnum, auto
from functools import cached_property

from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontInfo,
    QFontMetricsF,
    QTextCharFormat,
    QTextFormat,
)

from samovar.ui.markdown.blocks import Mark
from samovar.ui.markdown.typeset import Ink
from samovar.ui.theme import DARK, Colors

INLINE_CODE = QTextFormat.Property.UserProperty  # marks the text that gets a pill behind it
SMALL_PRINT = -1  # in place of a heading's level, for tables of many columns
_HEADING_SCALES = {1: 1.45, 2: 1.25, 3: 1.1, SMALL_PRINT: 0.88}
_CODE_SCALE = 0.88
# On light, and on dark.
_INKS: dict[Ink, tuple[str, str]] = {
    "keyword": ("#a3411c", "#ee9a68"),
    "string": ("#35702f", "#a3cc8c"),
    "number": ("#8a3d9c", "#d3a5e6"),
    "comment": ("#726b61", "#918a80"),
    "function": ("#1f5fa8", "#8ab8ee"),
    "type": ("#0d6e73", "#76c9c4"),
    "removed": ("#b62f2a", "#f18c84"),
}
_MATCH = ("#fae596", "#5a4c17")


class Wash(IntEnum):
    """Why a stretch of text has a colour behind it. A later one covers an earlier."""

    SELECTED = auto()
    MATCH = auto()
    CURRENT_MATCH = auto()


class TextStyle:
    def __init__(self, colors: Colors, interface_font: QFont, zoom: float) -> None:
        self.colors = colors
        self.em = max(15, QFontInfo(interface_font).pixelSize() * 1.1) * zoom
        self.font = QFont(interface_font)
        self.font.setPixelSize(round(self.em))
        self.small_font = QFont(interface_font)
        self.small_font.setPixelSize(round(self.em * 0.8))
        self.line_height = round(self.em * 1.6)
        self.leading = max(0, round(self.line_height - QFontMetricsF(self.font).height()) - 1)
        self.code_line_height = round(self.em * 1.36)
        self.code_header = max(32, round(self.em * 2.2))
        self.code_padding = round(self.em * 0.9)
        self._formats: dict[tuple[Mark, int, bool], QTextCharFormat] = {}

    @cached_property
    def code_font(self) -> QFont:
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        # Windows names Courier New as its fixed font.
        if font.family().startswith("Courier"):
            font.setFamilies(["Cascadia Mono", "Consolas", font.family()])
        font.setPixelSize(round(self.em * _CODE_SCALE))
        return font

    @cached_property
    def tab_width(self) -> float:
        return QFontMetricsF(self.code_font).horizontalAdvance("    ")

    @cached_property
    def code_format(self) -> QTextCharFormat:
        plain = QTextCharFormat()
        plain.setFont(self.code_font)
        plain.setForeground(QColor(self.colors.text))
        return plain

    @cached_property
    def inks(self) -> dict[Ink, QTextCharFormat]:
        formats = {ink: QTextCharFormat() for ink in _INKS}
        for ink, each in formats.items():
            each.setForeground(QColor(_INKS[ink][self.colors is DARK]))
        return formats

    @cached_property
    def washes(self) -> dict[Wash, QTextCharFormat]:
        formats = {wash: QTextCharFormat() for wash in Wash}
        formats[Wash.MATCH].setBackground(QColor(_MATCH[self.colors is DARK]))
        formats[Wash.CURRENT_MATCH].setBackground(QColor(self.colors.accent))
        formats[Wash.CURRENT_MATCH].setForeground(QColor(self.colors.on_accent))
        formats[Wash.SELECTED].setBackground(QColor(self.colors.selection))
        return formats

    def characters(self, marks: Mark, heading: int = 0, muted: bool = False) -> QTextCharFormat:
        key = (marks, heading, muted)
        if key not in self._formats:
            self._formats[key] = made = QTextCharFormat()
            code = bool(marks & (Mark.CODE | Mark.MATH))
            font = QFont(self.code_font if code else self.font)
            font.setPixelSize(round(font.pixelSize() * _HEADING_SCALES.get(heading, 1)))
            if marks & Mark.BOLD or heading > 0:
                font.setWeight(QFont.Weight.DemiBold)
            font.setItalic(bool(marks & Mark.ITALIC))
            font.setStrikeOut(bool(marks & Mark.STRUCK))
            made.setFont(font)
            made.setForeground(QColor(self.colors.muted if muted else self.colors.text))
            if code:
                made.setProperty(INLINE_CODE, True)
        return self._formats[key]
