"""The quick menu under the model's name."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from samovar.paths import Home
from samovar.text import format_size, one_line
from samovar.ui.background import Background
from samovar.ui.icons import icon
from samovar.ui.widgets import shortened, without_mnemonic

_MOST = 10


class MenuEntry(NamedTuple):
    name: str
    path: str
    facts: str


class ModelMenu(QMenu):
    """It shows what it last found at once, and looks again each time that it opens."""

    chosen = Signal(str)  # a model's path
    picker_requested = Signal()
    more_requested = Signal()

    def __init__(self, home: Home, background: Background, parent: QWidget) -> None:
        super().__init__(parent)
        self._home = home
        self._background = background
        self._entries: list[MenuEntry] | None = None
        self._current = ""

    def prepare(self, current: str) -> None:
        self._current = current
        self._fill()
        look = partial(_usable_models, self._home, current)
        self._background.run(look, self._found, lambda _: self._found([]))

    def _found(self, entries: list[MenuEntry]) -> None:
        if entries != self._entries:
            self._entries = entries
            if self.isVisible():
                self._fill()
                rightmost = self.screen().availableGeometry().right() - self.width()
                self.move(min(self.x(), rightmost), self.y())

    def _fill(self) -> None:
        self.clear()
        for name, path, facts in self._entries or ():
            text = without_mnemonic(shortened(one_line(name), 48))
            action = self.addAction(f"{text}\t{facts}", partial(self.chosen.emit, path))
            if path == self._current:  # a box beside each would look like a choice of several
                action.setIcon(icon("check", "accent"))
                action.setCheckable(True)
                action.setChecked(True)
        if not self._entries:
            nothing = "Looking for models…" if self._entries is None else "No model yet"
            self.addAction(nothing).setEnabled(False)
        self.addSeparator()
        self.addAction("All models…", self.picker_requested.emit)
        self.addAction("Get more…", self.more_requested.emit)


def _usable_models(home: Home, current: str) -> list[MenuEntry]:
    """By name. Of too many, those last used and then the newest."""
    from samovar.models.library.listing import list_models
    from samovar.models.library.preferences import load_preferences

    used = [current, *load_preferences(home).recent]
    # Ollama lists one file under each of its tags.
    models = {str(each.path): each for each in reversed([*list_models(home)]) if not each.problem}

    def rank(path: str) -> tuple[int, float]:
        return [*used, path].index(path), -models[path].path.stat().st_mtime

    entries = []
    for path in sorted(models, key=rank)[:_MOST]:
        model = models[path]
        facts = format_size(model.size) + (" · sees" if model.projector else "")
        entries.append(MenuEntry(model.name, path, facts))
    return sorted(entries, key=lambda each: each.name.casefold())
