"""What a model can do, as small marks in a list and as marks with words on a card."""

from collections.abc import Sequence
from enum import Enum

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from samovar.models.hub.catalogue import CatalogueModel
from samovar.models.library.local_model import LocalModel
from samovar.ui.icons import icon
from samovar.ui.theme import colors

_GAP = 4


class Ability(Enum):
    """Its icon, and its words."""

    SEES = ("eye", "Sees pictures")
    TOOLS = ("tools", "Calls tools")
    REASONS = ("think", "Reasons")

    @property
    def words(self) -> str:
        return self.value[1]

    def paint(self, painter: QPainter, area: QRect) -> None:
        icon(self.value[0]).paint(painter, area)


def abilities_of(model: LocalModel | CatalogueModel) -> tuple[Ability, ...]:
    has = (model.projector, model.knows_tools, model.reasons)
    return tuple(ability for ability, holds in zip(Ability, has, strict=True) if holds)


class AbilityLine(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.abilities: Sequence[Ability] = ()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.hide()

    def show_abilities(self, abilities: Sequence[Ability]) -> None:
        self.abilities = abilities
        self.setAccessibleName(", ".join(each.words for each in abilities))
        self.setVisible(bool(abilities))
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        with QPainter(self) as painter:
            painter.setFont(font)
            painter.setPen(QColor(colors().muted))
            area, side = self.rect(), painter.fontMetrics().height()
            for ability in self.abilities:
                ability.paint(painter, QRect(area.left(), 0, side, self.height()))
                area.setLeft(area.left() + side + _GAP)
                drawn = painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, ability.words)
                area.setLeft(drawn.right() + 3 * _GAP)
