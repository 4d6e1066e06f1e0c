"""Draws a formula with ziamath. Only the typesetting process imports it."""

from typing import Any
from xml.etree.ElementTree import Element, SubElement

from ziamath.config import config
from ziamath.nodes.mnumber import Mtext
from ziamath.zmath import Latex

from samovar.ui.markdown.latex import MEASURED

_SCALE = 0.88  # of the window's own font, which looks larger than the formulas' serif face
_ASCENT, _DESCENT = 0.9, 0.22


class _Text(Mtext, tag="mtext"):
    """Leaves words that the formula font lacks to Qt, which has every font of the system."""

    def _setup(self, **options: Any) -> None:
        if self.string.startswith(MEASURED):
            ems, _, self.string = self.string[1:].partition(MEASURED)
            size = self.glyphsize * _SCALE
            self.bbox = self.bbox._replace(
                xmax=float(ems) * size, ymin=-_DESCENT * size, ymax=_ASCENT * size
            )
        else:
            super()._setup(**options)

    def draw(self, x: float, y: float, svg: Element) -> tuple[float, float]:
        if not self.nodes:
            place = {"x": x, "y": y, "font-size": self.glyphsize * _SCALE}
            text = SubElement(svg, "text", {name: f"{at:.1f}" for name, at in place.items()})
            text.set("fill", self.style.mathcolor or "currentColor")
            text.text = self.string
        return super().draw(x, y, svg)


def draw(latex: str, size: int, inline: bool) -> str:
    """An SVG whose baseline is at y = 0, and whose ink is `currentColor`."""
    config.svg2 = False  # Qt does not draw <symbol> as ziamath uses it
    config.math.color = "currentColor"
    formula = Latex(latex, size=size, inline=inline)
    letters = (letter for letter in latex if not letter.isascii() and letter != MEASURED)
    if not all(map(formula.font.glyphindex, letters)):
        raise ValueError("the formula font lacks a letter")
    return str(formula.svg())
