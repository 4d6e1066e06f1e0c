"""A message's pictures, in lines that wrap."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QWidget

from samovar.conversation.parts import Image
from samovar.ui.pictures.thumbnail import Thumbnail
from samovar.ui.theme import scaled
from samovar.ui.widgets import label

_GAP = 6
_ALONE, _AMONG_OTHERS = (320, 220), (200, 130)


class Pictures(QWidget):
    def __init__(self, parent: QWidget, pictures: Sequence[Image], at_right: bool) -> None:
        super().__init__(parent)
        self.thumbnails = [Thumbnail(picture, self) for picture in pictures]
        self._at_right = at_right
        which = "this picture" if len(pictures) == 1 else "these pictures"
        self.mark = label(f"This model cannot see {which}", "caption")
        self.mark.setParent(self)
        self.mark.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.mark.hide()

    def show_state(self, *, is_unseen: bool, is_forgotten: bool) -> None:
        self.mark.setVisible(is_unseen)
        for thumbnail in self.thumbnails:
            thumbnail.is_dimmed = is_unseen or is_forgotten
            thumbnail.update()

    def controls(self) -> list[QWidget]:
        return [*self.thumbnails]

    def fit(self, width: int) -> int:
        widest, tallest = map(scaled, _ALONE if len(self.thumbnails) == 1 else _AMONG_OTHERS)
        lines: list[list[Thumbnail]] = []
        for thumbnail in self.thumbnails:
            thumbnail.fit_within(QSize(min(widest, width), tallest))
            if not lines or _span([*lines[-1], thumbnail]) > width:
                lines.append([])
            lines[-1].append(thumbnail)
        y = 0
        for line in lines:
            right = width if self._at_right else _span(line)
            y += max(each.height() for each in line)
            for number, each in enumerate(line):
                each.move(right - _span(line[number:]), y - each.height())
            y += _GAP
        if not self.mark.isHidden():
            self.mark.setGeometry(0, y - 3, width, self.mark.sizeHint().height())
            y += self.mark.height() + 3
        return y


def _span(line: list[Thumbnail]) -> int:
    return sum(each.width() + _GAP for each in line) - _GAP
