import pytest
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor

from samovar.ui.icons import app_icon, icon
from samovar.ui.theme import DARK, ICON_FOLDER, LIGHT, Scheme, colors


def luminance(color):
    channels = QColor(color).getRgbF()[:3]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def inks(image):
    pixels = (image.pixelColor(x, y) for x in range(image.width()) for y in range(image.height()))
    return {pixel.name() for pixel in pixels if pixel.alpha() == 255}


@pytest.mark.parametrize("c", [LIGHT, DARK], ids=["light", "dark"])
def test_text_has_the_contrast_that_wcag_aa_asks(c):
    texts = (c.text, c.muted, c.accent, c.danger, c.good, c.warning)
    pairs = [(text, ground) for text in texts for ground in (c.window, c.sidebar, c.raised)]
    pairs += [(c.on_accent, c.accent), (c.accent, c.accent_tint), (c.text, c.selection)]
    for pair in pairs:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_the_theme_follows_the_system_unless_it_is_forced(theme, qapp):
    system_changed = qapp.styleHints().colorSchemeChanged
    system_changed.emit(Qt.ColorScheme.Dark)
    assert colors() is LIGHT
    theme.set_scheme(Scheme.SYSTEM)
    system_changed.emit(Qt.ColorScheme.Dark)
    assert colors() is DARK
    assert DARK.raised in qapp.styleSheet()
    system_changed.emit(Qt.ColorScheme.Light)
    assert colors() is LIGHT


def test_an_icon_takes_the_themes_colour_at_the_screens_density(theme):
    stop = icon("stop", "accent")
    assert inks(stop.pixmap(24).toImage()) == {LIGHT.accent}
    theme.set_scheme(Scheme.DARK)
    dense = stop.pixmap(QSize(24, 24), 2.0)
    assert dense.size() == QSize(48, 48)
    assert inks(dense.toImage()) == {DARK.accent}


def test_every_icon_draws_something(theme):
    drawn = [icon(path.stem) for path in ICON_FOLDER.glob("*.svg")] + [app_icon()]
    assert len(drawn) > 40
    assert all(inks(each.pixmap(32).toImage()) for each in drawn)
