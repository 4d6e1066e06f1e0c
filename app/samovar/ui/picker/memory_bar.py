"""A model's memory against what is free, as a bar with a key."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from samovar.models.memory.fit import Fit
from samovar.text import format_size
from samovar.ui.theme import colors

_BAR = 8
_GAP = 8


class MemoryBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[tuple[str, int]] = []
        self._free = 1
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Memory")

    def show_fit(self, fit: Fit) -> None:
        need = fit.need
        other = need.working + need.projector
        self._parts = [("Weights", need.weights), ("KV cache", need.state), ("Other", other)]
        self._free = fit.free + sum(fit.on_devices.values())
        sizes = (f"{name} {format_size(size)}" for name, size in self._parts)
        self.setAccessibleDescription(", ".join(sizes))
        self.show()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(200, _BAR + _GAP + 2 * self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, line = colors(), self.fontMetrics().height()
        scale = self.width() / max(self._free, sum(size for _, size in self._parts), 1)
        track = QPainterPath()
        track.addRoundedRect(QRectF(0, 0, self.width(), _BAR), _BAR / 2, _BAR / 2)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font)
            painter.fillPath(track, QColor(theme.selected))
            left, column = 0.0, self.width() / 3
            for index, (name, size) in enumerate(self._parts):
                color = QColor(theme.faint if index == 2 else theme.accent)
                color.setAlphaF(0.5 if index == 1 else 1)
                piece = QPainterPath()
                piece.addRect(left, 0, size * scale, _BAR)
                painter.fillPath(track.intersected(piece), color)
                left += size * scale

                key = QRectF(index * column, _BAR + _GAP, column, line)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(color)
                painter.drawEllipse(QRectF(key.left(), key.center().y() - 4, 8, 8))
                key.setLeft(key.left() + 13)
                painter.setPen(QColor(theme.muted))
                painter.drawText(key, Qt.AlignmentFlag.AlignVCenter, name)
                painter.setPen(QColor(theme.text))
                painter.drawText(key.translated(0, line), format_size(size))
            if self._free * scale < self.width() - 1:  # where free memory ends
                painter.fillRect(QRectF(self._free * scale - 1, 0, 2, _BAR), QColor(theme.text))
