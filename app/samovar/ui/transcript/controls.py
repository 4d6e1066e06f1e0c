"""The small widgets around a message.

None takes the focus by itself: the transcript moves it, so that Tab visits one message only.
"""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QToolButton, QWidget

from samovar.ui.icons import icon
from samovar.ui.theme import colors, scaled, styled
from samovar.ui.widgets import beside_icon


def row_height() -> int:
    return scaled(28)


def is_escape(event: QEvent) -> bool:
    """The key itself, or Qt's question whether it may be a shortcut."""
    kinds = (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride)
    return (
        isinstance(event, QKeyEvent) and event.type() in kinds and event.key() == Qt.Key.Key_Escape
    )


def keep_clicks(card: QWidget, field: QWidget) -> None:
    """A click anywhere on the card, its buttons too, leaves the keys to its field."""
    card.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    card.setFocusProxy(field)


class Action(QToolButton):
    def __init__(self, parent: QWidget, icon_name: str, label: str) -> None:
        super().__init__(parent)
        styled(self, "icon")
        self.setIcon(icon(icon_name))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(label)
        self.setToolTip(label)
        self._small = False
        self.take_size()

    def show_text(self, text: str, small: bool = False) -> None:
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setToolTip("")
        self.setText(beside_icon(text))
        self._small = small
        self.take_size()

    def take_size(self) -> None:
        """The one that the text size in force gives it."""
        side = scaled(13 if self._small else 16)
        self.setIconSize(QSize(side, side))
        if self._small:
            font = QGuiApplication.font()
            font.setPointSizeF(font.pointSizeF() * 0.9)
            self.setFont(font)
        width = row_height()
        if self.text():  # Qt adds spare room after the text, of which a space has gone before it
            width = self.sizeHint().width() - self.fontMetrics().horizontalAdvance(" ")
        self.resize(width, row_height())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        elif event.key() == Qt.Key.Key_Space:
            super().keyPressEvent(event)
        else:
            event.ignore()


class CopyButton(Action):
    def __init__(self, parent: QWidget, label: str, copy: Callable[[], object]) -> None:
        super().__init__(parent, "copy", label)
        self._copy = copy
        self.clicked.connect(self._copy_and_confirm)

    def _copy_and_confirm(self) -> None:
        self._copy()
        self.setIcon(icon("check", "good"))
        QTimer.singleShot(1500, self, lambda: self.setIcon(icon("copy")))


class Caption(QLabel):
    """One quiet line of plain text, which is cut short where it does not fit."""

    def __init__(self, parent: QWidget, elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight):
        super().__init__(parent)
        styled(self, "caption")
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._elide = elide

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(colors().muted))
            text = self.fontMetrics().elidedText(self.text(), self._elide, self.width())
            painter.drawText(self.rect(), self.alignment(), text)


class Divider(Caption):
    """A line across the column, with words in its middle."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)

    def fit(self, width: int) -> int:
        return row_height() + 16

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        reach = max(0, (self.width() - self.sizeHint().width()) // 2 - 12)
        with QPainter(self) as painter:
            for left in (0, self.width() - reach):
                painter.fillRect(left, self.height() // 2, reach, 1, QColor(colors().accent))


class Waiting(QWidget):
    """Three dots, for a reply that has not begun. They move slowly: the engine needs the CPU."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAccessibleName("Waiting for the reply")
        self.resize(40, row_height())
        self._lit = 0
        timer = QTimer(self, interval=450)
        timer.timeout.connect(self._advance)
        timer.start()

    def _advance(self) -> None:
        self._lit = (self._lit + 1) % 3
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for dot in range(3):
                lit = dot == self._lit
                painter.setBrush(QColor(colors().accent if lit else colors().strong_border))
                painter.drawEllipse(1 + 12 * dot, 11, 7, 7)
