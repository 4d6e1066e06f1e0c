"""The documents and pictures that will go with the next message."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QWidget

from samovar.conversation.parts import Document, Image
from samovar.inference.protocol import Weight
from samovar.text import counted, one_line
from samovar.ui.icons import icon, icon_button
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import ElidedLabel, column, label, row, tooltip

_MOST_LISTED = 12


class Chip(NamedTuple):
    name: str
    detail: str
    tip: str = ""
    icon: str = "file"
    picture: Image | None = None


def chip_of(document: Document, weight: Weight | None) -> Chip:
    details = [size_of(document, weight)]
    if weight and weight.is_long:
        details.append("will be searched")
    if document.left_out:
        details.append(f"{len(document.left_out):,} left out")
    tip = "\n".join([*plan_for(weight), *left_out_of(document)])
    return Chip(document.name, " · ".join(details), tip, icon_of(document))


def picture_chip(picture: Image) -> Chip:
    from samovar.ui.pictures import decoding

    size = decoding.size_of(picture)
    return Chip(picture.name, f"{size.width():,} × {size.height():,}", picture=picture)


def size_of(document: Document, weight: Weight | None) -> str:
    if not weight:
        return counted(len(document.text), "character")
    return "About " * weight.size.is_estimate + counted(weight.size.tokens, "token")


def plan_for(weight: Weight | None) -> list[str]:
    if not weight or not weight.is_long:
        return ["It is read whole."] if weight else []
    reason = "slow to read on this computer" if weight.fits else "too long for the context"
    return [f"It is {reason}, so each question gets its best passages.", weight.to_read_all]


def left_out_of(folder: Document, most: int = _MOST_LISTED) -> list[str]:
    lines = [f"Left out: {one_line(each.file)} {each.reason}" for each in folder.left_out[:most]]
    more = len(folder.left_out) - len(lines)
    return [*lines, f"and {counted(more, 'other')}"] if more else lines


def icon_of(document: Document) -> str:
    return "folder" if document.places and document.places[-1].file else "file"


class _Chip(QFrame):
    clicked = Signal()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()  # or the release would go to the card behind

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_inside = self.rect().contains(event.position().toPoint())
        if is_inside and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.clicked.emit()
        else:
            super().keyPressEvent(event)


class AttachmentChips(QScrollArea):
    remove_requested = Signal(int)  # a position
    text_requested = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        styled(self, "bare")
        self._chips: list[Chip] = []
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidgetResizable(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalScrollBar().rangeChanged.connect(self._fit)
        self.hide()

    @property
    def shown(self) -> list[tuple[str, str]]:
        return [(chip.name, chip.detail) for chip in self._chips]

    def show_chips(self, chips: Sequence[Chip], readable: int) -> None:
        """The first `readable` have a text to show."""
        if list(chips) == self._chips:
            return
        self._chips = list(chips)
        strip = QWidget()
        made = (self._chip(n, chip, n < readable) for n, chip in enumerate(chips))
        strip.setLayout(row(*made, None))
        if old := self.takeWidget():
            old.deleteLater()  # one of its buttons may be in the middle of a click
        self.setWidget(strip)
        strip.setAutoFillBackground(False)
        self._fit()
        self.setVisible(bool(chips))

    def _fit(self) -> None:
        if strip := self.widget():
            bar = self.horizontalScrollBar()
            extra = bar.sizeHint().height() if bar.maximum() else 0
            self.setFixedHeight(strip.sizeHint().height() + extra)

    def _chip(self, position: int, shown: Chip, readable: bool) -> QFrame:
        name, detail, tip, icon_name, picture = shown
        chip = styled(_Chip(), "chip")
        tips = (name, tip, "Click to see the text" if readable and not picture else "")
        chip.setToolTip(tooltip("\n".join(filter(None, tips))))
        chip.setAccessibleDescription(f"{detail}. {tip}")
        mark: QWidget = QLabel(pixmap=icon(icon_name, "accent").pixmap(20, 20))
        if picture:
            from samovar.ui.pictures.thumbnail import Thumbnail

            mark = thumbnail = Thumbnail(picture)
            thumbnail.setFixedSize(scaled(44), scaled(44))
            chip.setCursor(Qt.CursorShape.PointingHandCursor)
            chip.clicked.connect(thumbnail.open)
        elif readable:
            chip.setAccessibleName(f"Show the text of {name}")
            chip.setCursor(Qt.CursorShape.PointingHandCursor)
            chip.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            chip.clicked.connect(partial(self.text_requested.emit, position))
        title = ElidedLabel(name)
        title.setFixedWidth(min(title.sizeHint().width(), 180))
        remove = icon_button("close", "Remove")
        remove.setAccessibleName(f"Remove {name}")
        remove.clicked.connect(lambda: self.remove_requested.emit(position))
        lines = column(None, title, label(detail, "caption"), None, spacing=0)
        chip.setLayout(row(mark, lines, remove, margins=(4 if picture else 9, 4, 4, 4)))
        return chip
