"""A picture, small. A click opens it at full size."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QImage,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPixmap,
    QPixmapCache,
)
from PySide6.QtWidgets import QAbstractButton, QWidget

from samovar.conversation.parts import Image
from samovar.text import one_line
from samovar.ui.pictures.decoding import decoder, size_of
from samovar.ui.theme import colors
from samovar.ui.widgets import tooltip

_NARROWEST = 24


class Thumbnail(QAbstractButton):
    def __init__(self, picture: Image, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.picture = picture
        self.full_size = size_of(picture)
        self.is_dimmed = False
        self.pixmap = QPixmap()
        self._wanted = ""  # its key among Qt's pixmaps
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(f"Picture: {one_line(picture.name)}")
        self.setToolTip(tooltip(f"{one_line(picture.name)}\nClick to see it at full size"))
        self.clicked.connect(self.open)

    def fit_within(self, box: QSize) -> None:
        """It is never enlarged, but a sliver is cropped so that it can be clicked."""
        size = self.full_size if self.full_size.isValid() else box
        shrunk = size.scaled(size.boundedTo(box), Qt.AspectRatioMode.KeepAspectRatio)
        self.setFixedSize(shrunk.expandedTo(QSize(_NARROWEST, _NARROWEST)))

    def open(self) -> None:
        from samovar.ui.pictures.viewer import PictureViewer

        PictureViewer(self.picture, self.window()).open()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Only a thumbnail that is on screen is decoded."""
        covering = self.full_size.scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatioByExpanding)
        self._fetch(covering * self.devicePixelRatioF())
        frame, outline = QRectF(self.rect()).adjusted(1, 1, -1, -1), QPainterPath()
        radius = min(10, self.height() / 6)
        outline.addRoundedRect(frame, radius, radius)
        with QPainter(self) as painter:
            hints = QPainter.RenderHint
            painter.setRenderHints(hints.Antialiasing | hints.SmoothPixmapTransform)
            painter.fillPath(outline, QColor(colors().sunken))
            (place := QRectF(0, 0, covering.width(), covering.height())).moveCenter(frame.center())
            painter.setClipPath(outline)
            painter.setOpacity(0.45 if self.is_dimmed else 1)
            painter.drawPixmap(place, self.pixmap, QRectF(self.pixmap.rect()))
            painter.setClipping(False)
            painter.setOpacity(1)
            edge = colors().accent if self.hasFocus() else colors().strong_border
            painter.strokePath(outline, QPen(QColor(edge), 2 if self.hasFocus() else 1))

    def _fetch(self, size: QSize) -> None:
        key = f"picture {hash(self.picture.data)} {size.width()} {size.height()}"

        def take(pixels: QImage) -> None:
            QPixmapCache.insert(key, pixmap := QPixmap.fromImage(pixels))
            if key == self._wanted:
                self.pixmap = pixmap
                self.update()

        if key != self._wanted and not size.isEmpty():
            self._wanted = key
            if not QPixmapCache.find(key, self.pixmap):
                decoder().decode(self.picture, size, self, take)
