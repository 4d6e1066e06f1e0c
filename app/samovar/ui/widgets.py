"""Small parts that the window shares. Text given to them is always shown as text."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QTextOption
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialogButtonBox,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from samovar.ui.icons import icon
from samovar.ui.theme import COLUMN_WIDTH, Look, scaled, styled

GUTTER = 24

# None is a stretch, a number is a gap, and a pair is a part with its share of the spare room.
LayoutPart = QWidget | QLayout | tuple[QWidget | QLayout, int] | int | None
Margins = tuple[int, int, int, int]  # left, top, right and bottom
_NO_MARGINS = (0, 0, 0, 0)
_Box = TypeVar("_Box", bound=QBoxLayout)


def label(text: str = "", look: Look | None = None, *, wrap: bool = False) -> QLabel:
    made = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setText(text)
    return styled(made, look) if look else made


def button(text: str, look: Look | None = None, icon_name: str = "") -> QPushButton:
    made = QPushButton(beside_icon(text) if icon_name else without_mnemonic(text))
    made.setAutoDefault(False)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon_name:
        made.setIcon(icon(icon_name))
    return styled(made, look) if look else made


def without_mnemonic(text: str) -> str:
    """For buttons and menus, where & marks a shortcut."""
    return text.replace("&", "&&")


def beside_icon(text: str) -> str:
    """A button's text. Style sheets have no property for the gap after its icon."""
    return f" {without_mnemonic(text)}"


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so make it HTML."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def shortened(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def row(*parts: LayoutPart, spacing: int = 6, margins: Margins = _NO_MARGINS) -> QHBoxLayout:
    return fill(QHBoxLayout(), *parts, spacing=spacing, margins=margins)


def column(*parts: LayoutPart, spacing: int = 6, margins: Margins = _NO_MARGINS) -> QVBoxLayout:
    return fill(QVBoxLayout(), *parts, spacing=spacing, margins=margins)


def fill(layout: _Box, *parts: LayoutPart, spacing: int, margins: Margins) -> _Box:
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for each in parts:
        part, stretch = each if isinstance(each, tuple) else (each, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part, stretch)
        else:
            layout.addWidget(part, stretch)
    return layout


def size_dialog(dialog: QWidget, width: int, height: int) -> None:
    """To a size that is given for ordinary text, as far as the screen has room."""
    room = dialog.screen().availableSize() * 0.92
    dialog.resize(QSize(scaled(width), scaled(height)).boundedTo(room))


def ask_text(
    parent: QWidget, title: str, prompt: str, text: str, answered: Callable[[str], object]
) -> None:
    """A blank answer counts as Cancel."""
    from samovar.ui.dialogs.unsaved import guard_typing

    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.setLabelText(prompt)
    dialog.setTextValue(text)
    dialog.textValueSelected.connect(lambda answer: answer.strip() and answered(answer.strip()))
    dialog.resize(scaled(400), dialog.sizeHint().height())
    if buttons := dialog.findChild(QDialogButtonBox):
        guard_typing(dialog, buttons.button(QDialogButtonBox.StandardButton.Ok))
    dialog.open()


def draw_elided(
    painter: QPainter,
    area: QRect,
    text: str,
    alignment: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter,
) -> None:
    """One line, whose words run in the direction of its own script."""
    option = QTextOption(alignment | Qt.AlignmentFlag.AlignAbsolute)
    option.setWrapMode(QTextOption.WrapMode.NoWrap)
    option.setTextDirection(Qt.LayoutDirection.LayoutDirectionAuto)
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area.toRectF(), shown, option)


class ElidedLabel(QLabel):
    """One line that gives way when there is no room."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(2, 0)  # glyphs have fractional widths

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(self.palette().windowText().color())
            draw_elided(painter, self.contentsRect(), self.text(), self.alignment())


class CentredColumn(QWidget):
    """Keeps its parts to the width of the reading column, centred."""

    def __init__(self, *parts: LayoutPart, top: int, bottom: int) -> None:
        super().__init__()
        self._width = COLUMN_WIDTH
        self._top, self._bottom = top, bottom
        self._body = column(*parts)
        self.setLayout(self._body)
        # The margins follow the width, so they must not hold the window open.
        self._body.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._centre()

    def set_zoom(self, zoom: float) -> None:
        self._width = round(COLUMN_WIDTH * zoom)
        self._centre()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._centre()

    def _centre(self) -> None:
        side = max(GUTTER // 2, (self.width() - self._width) // 2)
        self._body.setContentsMargins(side, self._top, side, self._bottom)
