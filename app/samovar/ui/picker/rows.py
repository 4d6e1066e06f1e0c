"""A list of models: two lines for each, and a word at the right."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from samovar.ui.picker.abilities import Ability
from samovar.ui.theme import colors

T = TypeVar("T")
_Index = QModelIndex | QPersistentModelIndex


class Row(NamedTuple):
    key: str  # the selection stays with it while the list changes
    title: str
    detail: str
    tag: str = ""
    tone: str = "muted"  # the tag's colour in the theme
    dimmed: bool = False
    abilities: Sequence[Ability] = ()


class RowList(QListWidget, Generic[T]):
    picked = Signal()  # the selection is on another row, or on none

    def __init__(self, name: str, describe: Callable[[T], Row]) -> None:
        super().__init__()
        self.values: list[T] = []
        self.rows: list[Row] = []
        self.empty_text = ""
        self._describe = describe
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_ModelRowPainter(self, lambda: self.rows))
        self.currentRowChanged.connect(self.picked)

    def selected(self) -> T | None:
        return self.values[self.currentRow()] if self.currentRow() >= 0 else None

    def show_values(self, values: Sequence[T], select: str | None = None) -> None:
        before = self.rows[self.currentRow()].key if self.currentRow() >= 0 else None
        self.values = list(values)
        self.rows = [*map(self._describe, values)]
        keys = [row.key for row in self.rows]
        current = next((keys.index(key) for key in (select, before) if key in keys), 0)
        after = keys[current] if keys else None
        # Items are reused, so that the scroll position stays.
        self.blockSignals(True)
        while self.count() > len(keys):
            self.takeItem(self.count() - 1)
        self.addItems([""] * (len(keys) - self.count()))
        for index, row in enumerate(self.rows):
            # Screen readers and type-ahead use this text.
            can = ", ".join(each.words for each in row.abilities)
            self.item(index).setText(", ".join(filter(None, (row.title, row.detail, row.tag, can))))
            self.item(index).setToolTip(can)
        if current != self.currentRow():
            self.setCurrentRow(current)
        self.blockSignals(False)
        self.viewport().update()
        if after != before:
            self.picked.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(colors().muted))
                area = self.viewport().rect().adjusted(32, 0, -32, 0)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(area, flags, self.empty_text)


class _ModelRowPainter(QStyledItemDelegate):
    def __init__(self, view: QListWidget, rows: Callable[[], list[Row]]) -> None:
        super().__init__(view)
        self._rows = rows

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(100, 2 * option.fontMetrics.height() + 22)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        row, theme = self._rows()[index.row()], colors()
        view = option.widget
        view.style().drawPrimitive(
            QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, view
        )
        strong, small = QFont(option.font), QFont(option.font)
        strong.setWeight(QFont.Weight.Normal if row.dimmed else QFont.Weight.DemiBold)
        small.setPointSizeF(small.pointSizeF() * 0.9)
        area = option.rect.adjusted(12, 9, -12, -9)
        tag_width = QFontMetrics(small).horizontalAdvance(row.tag) + 14 if row.tag else 0
        align, elide = Qt.AlignmentFlag, Qt.TextElideMode
        painter.save()
        side = QFontMetrics(small).height()
        marks = QRect(area.right() - side + 1, area.bottom() - side + 1, side, side)
        for ability in reversed(row.abilities):
            ability.paint(painter, marks)
            marks.translate(-side - 5, 0)
        for text, font, color, place, width, cut in (
            (row.title, strong, theme.muted if row.dimmed else theme.text, align.AlignTop,
             area.width() - tag_width, elide.ElideMiddle),
            (row.detail, small, theme.muted, align.AlignBottom,
             marks.right() - area.left(), elide.ElideRight),
            (row.tag, small, getattr(theme, row.tone), align.AlignTop | align.AlignRight,
             area.width(), elide.ElideNone),
        ):  # fmt: skip
            painter.setFont(font)
            painter.setPen(QColor(color))
            shown = QFontMetrics(font).elidedText(text, cut, width)
            painter.drawText(area, place | Qt.TextFlag.TextSingleLine, shown)
        painter.restore()
