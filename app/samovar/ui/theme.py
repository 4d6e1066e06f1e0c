"""Samovar's look: warm neutrals and one copper accent, light or dark."""

from enum import StrEnum
from pathlib import Path
from string import Template
from typing import Literal, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QFont, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from samovar.paths import resource

ICON_FOLDER = resource("icons")
COLUMN_WIDTH = 740  # of the reading column, at a zoom of 1
_ZOOM, _UNZOOMED_FONT = "zoom", "unzoomedFont"  # properties of the application

Look = Literal[
    "primary",  # button: the one action that a screen is for
    "quiet",  # button: no frame until the pointer is on it
    "icon",  # tool button: a quiet square; checkable ones take the accent
    "send",  # tool button: a primary circle, 32 px across
    "float",  # tool button: a raised circle, 34 px across, that lies over other things
    "danger",  # button or label
    "title",  # label: the largest text on a screen
    "heading",  # label
    "section",  # label: small, above a group of things
    "muted",  # label
    "caption",  # label: small and muted
    "good",  # label
    "warning",  # label
    "sidebar",  # frame; the lists inside it are transparent
    "card",  # frame: raised, with a border
    "composer",  # frame: a rounder card
    "chip",  # frame or button: a small card
    "banner",  # frame: a notice, in the accent's tint
    "waiting",  # frame: a message that has not gone yet
    "error",  # frame: a banner for a failure
    "rule",  # frame: a horizontal hairline
    "page",  # scroll area: no frame, in the window's colour
    "bare",  # text field, list or scroll area: no frame and no background
]


class Scheme(StrEnum):
    SYSTEM = "system"
    LIGHT = "light"
    DARK = "dark"


class Colors(NamedTuple):
    name: str
    window: str
    sidebar: str
    raised: str  # cards, fields, menus
    sunken: str  # code, table headings
    bubble: str  # the user's messages
    hover: str
    selected: str
    border: str
    strong_border: str
    text: str
    muted: str
    outline: str  # of an empty box, which nothing else shows: 3:1 against any background
    faint: str  # only for what is disabled or decorative
    accent: str
    accent_hover: str
    accent_tint: str
    on_accent: str
    selection: str  # behind selected text
    danger: str
    danger_tint: str
    good: str
    warning: str


LIGHT = Colors(
    name="light",
    window="#fcfbf9",
    sidebar="#f4f1ec",
    raised="#ffffff",
    sunken="#f5f2ed",
    bubble="#f1ebe2",
    hover="#ece8e1",
    selected="#e6e0d6",
    border="#e6e1d9",
    strong_border="#d1cabf",
    text="#26221e",
    muted="#6b645b",
    outline="#857e73",
    faint="#aaa398",
    accent="#ad511c",
    accent_hover="#964415",
    accent_tint="#faeee3",
    on_accent="#ffffff",
    selection="#f3d3b8",
    danger="#b62f2a",
    danger_tint="#fcecea",
    good="#2d7541",
    warning="#8c6100",
)
DARK = Colors(
    name="dark",
    window="#1e1c1a",
    sidebar="#171614",
    raised="#292623",
    sunken="#161513",
    bubble="#302c28",
    hover="#302d29",
    selected="#393530",
    border="#35312d",
    strong_border="#4b4640",
    text="#ebe6df",
    muted="#a69f95",
    outline="#968f85",
    faint="#6c665e",
    accent="#e5935a",
    accent_hover="#efa672",
    accent_tint="#37281d",
    on_accent="#21140b",
    selection="#65422a",
    danger="#f18c84",
    danger_tint="#3b2321",
    good="#82c593",
    warning="#e0b85c",
)

_Widget = TypeVar("_Widget", bound=QWidget)


def styled(widget: _Widget, look: Look) -> _Widget:
    """Give a widget one of the looks above, or change the one that it has."""
    widget.setProperty("look", look)
    if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
        widget.style().unpolish(widget)
        widget.style().polish(widget)
    return widget


def colors() -> Colors:
    """The colours in force. Ask while painting, and the widget follows the theme."""
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def scaled(pixels: int) -> int:
    """A length that holds text, at the text size in force. Ask again on `QEvent.FontChange`."""
    app = QGuiApplication.instance()
    return round(pixels * ((app and app.property(_ZOOM)) or 1))


def unzoomed_font() -> QFont:
    """For what applies the zoom by itself."""
    app = QGuiApplication.instance()
    return QFont((app and app.property(_UNZOOMED_FONT)) or QGuiApplication.font())


class Theme(QObject):
    """Dresses the application, and keeps it in step with the system. Make it before any widget."""

    def __init__(self, app: QApplication, scheme: Scheme = Scheme.SYSTEM) -> None:
        super().__init__(app)
        self._app = app
        self._applied: Colors | None = None
        app.setStyle("Fusion")
        font = app.font()
        if font.pointSizeF() < 10:
            font.setPointSizeF(10)
            app.setFont(font)
        app.setProperty(_UNZOOMED_FONT, font)
        self.set_scheme(scheme)
        app.styleHints().colorSchemeChanged.connect(self._follow)

    def set_scheme(self, scheme: Scheme) -> None:
        self.scheme = scheme
        # Title bars and native dialogs follow this, on the platforms that take the hint.
        forced = {Scheme.LIGHT: Qt.ColorScheme.Light, Scheme.DARK: Qt.ColorScheme.Dark}
        hints = self._app.styleHints()
        hints.setColorScheme(forced.get(scheme, Qt.ColorScheme.Unknown))
        self._follow(hints.colorScheme())

    def set_zoom(self, zoom: float) -> None:
        """The size of all text, in every window."""
        if zoom != (self._app.property(_ZOOM) or 1):
            self._app.setProperty(_ZOOM, zoom)
            font = unzoomed_font()
            font.setPointSizeF(font.pointSizeF() * zoom)
            self._app.setFont(font)
            self._app.setStyleSheet(_style_sheet(colors(), font.pointSizeF()))

    def _follow(self, system: Qt.ColorScheme) -> None:
        dark = system is Qt.ColorScheme.Dark
        if self.scheme is not Scheme.SYSTEM:
            dark = self.scheme is Scheme.DARK
        wanted = DARK if dark else LIGHT
        if wanted is not self._applied:
            self._applied = wanted
            self._app.setPalette(_palette(wanted))
            self._app.setStyleSheet(_style_sheet(wanted, self._app.font().pointSizeF()))


def _palette(c: Colors) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(c.raised), QColor(c.window))
    for color, roles in (
        (c.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (c.text, (role.HighlightedText,)),
        (c.raised, (role.Base, role.ToolTipBase)),
        (c.sunken, (role.AlternateBase,)),
        (c.muted, (role.PlaceholderText,)),
        (c.selection, (role.Highlight,)),
        (c.accent, (role.Accent, role.Link, role.LinkVisited)),
        (c.border, (role.Mid, role.Midlight)),
        (c.strong_border, (role.Dark,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(c.faint))
    return palette


def _style_sheet(c: Colors, points: float) -> str:
    return Template(Path(__file__).with_name("theme.qss").read_text("utf-8")).substitute(
        c._asdict(),
        controls=(ICON_FOLDER / "controls").as_posix(),
        box=f"{2 * scaled(7)}px",
        half_box=f"{scaled(7) + 1}px",
        icon=f"{scaled(18)}px",
        small_icon=f"{scaled(16)}px",
        send=f"{2 * scaled(15)}px",
        half_send=f"{scaled(15) + 1}px",
        small=f"{points * 0.9:.1f}pt",
        large=f"{points * 1.15:.1f}pt",
        huge=f"{points * 1.9:.1f}pt",
    )
