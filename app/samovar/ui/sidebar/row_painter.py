"""How a row of the list of chats is drawn."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFont, QHelpEvent, QPainter, QPen
from PySide6.QtWidgets import (
    QAbstractItemView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
)

from samovar.chats.store import ChatSummary
from samovar.ui.icons import icon
from samovar.ui.sidebar.model import ChatListModel, Folder, Heading, Index, Row
from samovar.ui.theme import colors, scaled
from samovar.ui.widgets import draw_elided

_INSET = 18  # from a row's left edge to its content
_RIGHT_INSET = 16


def icon_side() -> int:
    return scaled(16)


def button_at(row: QRect, place: int) -> QRect:
    """Where a row's buttons take clicks, counted from 0 at its right end."""
    width = icon_side() + 8
    left = row.right() - _RIGHT_INSET + 4 - (place + 1) * width
    return QRect(left, row.top(), width + (0 if place else _RIGHT_INSET), row.height())


def tick_box_at(row: QRect, is_nested: bool) -> QRect:
    """Where a click ticks a chat, with the room to its left."""
    return QRect(row.left(), row.top(), _INSET + (1 + is_nested) * (icon_side() + 8), row.height())


def paint_backdrop(
    painter: QPainter, option: QStyleOptionViewItem, is_open: bool, is_marked: bool = False
) -> QRect:
    """The rounded ground of a row. Returns where its content goes."""
    theme, state = colors(), option.state
    hovered = state & QStyle.StateFlag.State_MouseOver
    focused = state & QStyle.StateFlag.State_HasFocus
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor(theme.accent) if focused and not is_open else Qt.PenStyle.NoPen)
    fill = theme.selected if is_open else theme.hover if hovered else "transparent"
    painter.setBrush(QColor(theme.accent_tint if is_marked or (focused and is_open) else fill))
    painter.drawRoundedRect(option.rect.toRectF().adjusted(8.5, 1.5, -8.5, -1.5), 8, 8)
    return option.rect.adjusted(_INSET, 1, -_RIGHT_INSET, -1)


def paint_icon(painter: QPainter, area: QRect, name: str, place: int = 0) -> QRect:
    """At the right end, where `button_at` has it. Returns the room that is left."""
    side = icon_side()
    left = area.right() - side - place * (side + 8)
    icon(name).paint(painter, QRect(left, area.top(), side, area.height()))
    return area.adjusted(0, 0, left - area.right() - 6, 0)


class RowPainter(QStyledItemDelegate):
    def __init__(self, model: ChatListModel) -> None:
        super().__init__(model)
        self._model = model
        self.drop_target: Row | None = None

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row = self._model.rows[index.row()]
        hovered = bool(option.state & QStyle.StateFlag.State_MouseOver)
        painter.save()
        if row == self.drop_target:
            option.state |= QStyle.StateFlag.State_HasFocus
            area = paint_backdrop(painter, option, False, is_marked=True)
        elif isinstance(row, Folder):
            is_open = self._model.open_id is None and row.title == self._model.next_folder
            area = paint_backdrop(painter, option, is_open)
        elif isinstance(row, ChatSummary):
            is_selected = row.id in self._model.selected
            area = paint_backdrop(painter, option, row.id == self._model.open_id, is_selected)
        if isinstance(row, Heading):
            self._paint_heading(painter, option, row)
        elif isinstance(row, Folder):
            self._paint_folder(painter, area, row, hovered)
        else:
            area.adjust(self._model.is_nested(index.row()) * (icon_side() + 8), 0, 0, 0)
            self._paint_chat(painter, area, row, hovered)
        painter.restore()

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, option: QStyleOptionViewItem, index: Index
    ) -> bool:
        """A tooltip for a folder's button, and for a title that is cut short."""
        row = self._model.rows[index.row()] if index.isValid() else Heading("")
        if isinstance(row, Folder) and button_at(option.rect, 1).contains(event.pos()):
            QToolTip.showText(event.globalPos(), "New chat in this folder", view)
            return True
        if option.fontMetrics.horizontalAdvance(row.title) > option.rect.width() - scaled(60):
            return super().helpEvent(event, view, option, index)
        QToolTip.hideText()
        return True

    def _paint_heading(self, painter: QPainter, option: QStyleOptionViewItem, row: Row) -> None:
        font = QFont(option.font)
        font.setPointSizeF(font.pointSizeF() * 0.88)
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        painter.setPen(QColor(colors().muted))
        area = option.rect.adjusted(_INSET, 0, 0, -3)
        painter.drawText(area, Qt.AlignmentFlag.AlignBottom, row.title)

    def _paint_folder(self, painter: QPainter, area: QRect, folder: Folder, hovered: bool) -> None:
        side = icon_side()
        icon("folder").paint(painter, QRect(area.left(), area.top(), side, area.height()))
        room = paint_icon(painter, area, "chevron-down" if folder.expanded else "chevron-right")
        if hovered:
            room = paint_icon(painter, area, "plus", 1)
        _paint_title(painter, room.adjusted(side + 8, 0, 0, 0), folder.title)

    def _paint_chat(self, painter: QPainter, area: QRect, chat: ChatSummary, hovered: bool) -> None:
        side = icon_side()
        if hovered:
            area = paint_icon(painter, area, "more")
        elif chat.id in self._model.busy_ids:
            corner = QRect(area.right() - side, area.top(), side, area.height())
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors().accent))
            painter.drawEllipse(corner.toRectF().center(), side * 0.22, side * 0.22)
            area = area.adjusted(0, 0, -side - 6, 0)
        if self._model.selected:
            box = QRect(area.left(), area.center().y() - side // 2 + 1, side, side)
            _paint_tick_box(painter, box, chat.id in self._model.selected)
            area = area.adjusted(side + 8, 0, 0, 0)
        _paint_title(painter, area, chat.title)


def _paint_tick_box(painter: QPainter, box: QRect, is_ticked: bool) -> None:
    theme = colors()
    painter.setPen(QPen(QColor(theme.accent if is_ticked else theme.muted), 1))
    painter.setBrush(QColor(theme.accent if is_ticked else "transparent"))
    painter.drawRoundedRect(box.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
    if is_ticked:
        icon("check", "on_accent").paint(painter, box.adjusted(1, 1, -1, -1))


def _paint_title(painter: QPainter, area: QRect, title: str) -> None:
    painter.setPen(QColor(colors().text))
    draw_elided(painter, area, title)
