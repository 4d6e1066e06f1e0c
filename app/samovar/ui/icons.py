"""Line icons from resources/icons, drawn in the theme's colours at the screen's own density."""

from typing import Literal

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QIcon, QIconEngine, QPainter, QPixmap, QPixmapCache
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QToolButton, QWidget

from samovar.ui.theme import ICON_FOLDER, colors, styled

Tone = Literal["text", "muted", "accent", "on_accent", "danger", "good", "warning"]


def icon(name: str, tone: Tone = "muted") -> QIcon:
    """The icon in `name`.svg. It follows the theme by itself, and reads its file when painted."""
    return QIcon(_TintedEngine(name, tone))


def app_icon() -> QIcon:
    return QIcon(str(ICON_FOLDER / "app.svg"))


def icon_button(name: str, label: str, parent: QWidget | None = None) -> QToolButton:
    """A button that shows only an icon. `label` is its tooltip and its accessible name."""
    button = styled(QToolButton(parent), "icon")
    button.setIcon(icon(name))
    button.setIconSize(QSize(18, 18))
    button.setToolTip(label)
    button.setAccessibleName(label)
    # A click leaves the focus where it was, so the focus ring is the keyboard's alone.
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def pixmap(name: str, color: str, side: int, scale: float) -> QPixmap:
    """An icon of `side` logical pixels, for a screen with `scale` device pixels to each."""
    key = f"icon {name} {color} {side} {scale}"
    drawn = QPixmap()
    if not QPixmapCache.find(key, drawn):
        drawn = QPixmap(QSize(side, side) * scale)
        drawn.fill(Qt.GlobalColor.transparent)
        source = (ICON_FOLDER / f"{name}.svg").read_bytes()
        with QPainter(drawn) as painter:
            QSvgRenderer(source.replace(b"currentColor", color.encode())).render(painter)
        drawn.setDevicePixelRatio(scale)
        QPixmapCache.insert(key, drawn)
    return drawn


class _TintedEngine(QIconEngine):
    def __init__(self, name: str, tone: Tone) -> None:
        super().__init__()
        self._name = name
        self._tone = tone

    def clone(self) -> QIconEngine:
        return _TintedEngine(self._name, self._tone)

    def scaledPixmap(
        self, size: QSize, mode: QIcon.Mode, state: QIcon.State, scale: float
    ) -> QPixmap:
        tone: str = self._tone
        if mode is QIcon.Mode.Disabled:
            tone = "faint"
        elif tone == "muted" and state is QIcon.State.On:
            tone = "accent"
        elif tone == "muted" and mode is not QIcon.Mode.Normal:
            tone = "text"
        return pixmap(self._name, getattr(colors(), tone), min(size.width(), size.height()), scale)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        return self.scaledPixmap(size, mode, state, 1.0)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        side = min(rect.width(), rect.height())
        drawn = self.scaledPixmap(rect.size(), mode, state, painter.device().devicePixelRatioF())
        margin = QPoint((rect.width() - side) // 2, (rect.height() - side) // 2)
        painter.drawPixmap(rect.topLeft() + margin, drawn)
