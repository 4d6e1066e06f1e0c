"""A model's metadata: what the file says, and the value in force, which can be edited."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from samovar.errors import ModelError
from samovar.models.gguf.header import GgufHeader
from samovar.models.settings.overrides import format_value, key_types, parse_override, why_fixed
from samovar.models.settings.recommended import sampling_in_force, sampling_key
from samovar.models.settings.repairs import repair
from samovar.models.spec import ModelSettings
from samovar.ui.picker.parts import PAGE, lay_out, paragraph, say, search_field
from samovar.ui.theme import colors
from samovar.ui.widgets import shortened

KEY, IN_FILE, IN_FORCE = range(3)
_HINT = "Double-click a row to override it, and clear the value to undo. The file is never changed."


class MetadataTable(QWidget):
    def __init__(self, name: str, header: GgufHeader) -> None:
        super().__init__()
        self.overrides: dict[str, str] = {}
        self._header = header
        self._types = key_types(header)
        self._repairs = dict(repair(header, ModelSettings()).settings.overrides)
        self._sampling = _own_sampling(name, header)

        self.filter = search_field("Filter the keys")
        self.tree = QTreeWidget()
        self.tree.setAccessibleName("Metadata")
        self.tree.setHeaderLabels(["Key", "In the file", "In force"])
        self.tree.setRootIsDecorated(False)
        self.tree.setUniformRowHeights(True)
        self.tree.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(KEY, QHeaderView.ResizeMode.Stretch)
        self.tree.header().setDefaultSectionSize(150)
        self.note = paragraph("caption")
        lay_out(self, self.filter, self.tree, self.note, margins=PAGE)
        say(self.note, _HINT)

        self.items = {key: QTreeWidgetItem(self.tree, [key]) for key in sorted(self._types)}
        for item in self.items.values():
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setSizeHint(KEY, QSize(0, self.fontMetrics().height() + 10))
        self.show_overrides({})
        self.filter.textChanged.connect(self._filter)
        self.tree.itemActivated.connect(self._edit)
        self.tree.itemDoubleClicked.connect(self._edit)
        self.tree.itemChanged.connect(self._edited)

    def show_overrides(self, overrides: Mapping[str, str]) -> None:
        # One whose key has left the file could be neither seen nor removed, so it is dropped.
        self.overrides = {key: text for key, text in overrides.items() if key in self.items}
        for key in self.items:
            self._show(key)

    def _in_file(self, key: str) -> str:
        entry = self._header.entries.get(key)
        if not entry:
            return ""
        if entry.type == "array":
            return f"{entry.value:,} items"
        return shortened(format_value(entry.value), 200).replace("\n", " ")

    def _default(self, key: str) -> str:
        if key in self._sampling:
            return self._sampling[key]
        return format_value(self._repairs[key]) if key in self._repairs else self._in_file(key)

    def _show(self, key: str) -> None:
        item, theme = self.items[key], colors()
        changed = key in self.overrides or key in self._repairs
        color = theme.muted if why_fixed(key, self._types[key]) else theme.text
        with QSignalBlocker(self.tree):
            item.setText(IN_FILE, self._in_file(key) if key in self._header.entries else "not set")
            item.setText(IN_FORCE, self.overrides.get(key) or self._default(key))
            item.setForeground(IN_FILE, QColor(theme.muted))
            for cell in (KEY, IN_FORCE):
                item.setForeground(cell, QColor(theme.accent if changed else color))
                font = item.font(cell)
                font.setBold(changed)
                item.setFont(cell, font)

    def _edit(self, item: QTreeWidgetItem) -> None:
        key = item.text(KEY)
        if reason := why_fixed(key, self._types[key]):
            say(self.note, f"Cannot override {key}: {reason}.", "danger")
        elif self.tree.state() is not QTreeWidget.State.EditingState:
            say(self.note, f"{key} takes a {self._types[key]}.", "caption")
            self.tree.editItem(item, IN_FORCE)

    def _edited(self, item: QTreeWidgetItem) -> None:
        key, text = item.text(KEY), item.text(IN_FORCE)
        try:
            if text in ("", self._default(key)):
                self.overrides.pop(key, None)
            else:
                parse_override(self._header, key, text)
                self.overrides[key] = text
            say(self.note, _HINT, "caption")
        except ModelError as error:
            say(self.note, error, "danger")
        self._show(key)

    def _filter(self, text: str) -> None:
        for key, item in self.items.items():
            item.setHidden(text.strip().casefold() not in key.casefold())


def _own_sampling(name: str, header: GgufHeader) -> dict[str, str]:
    """By key. The maker's advice goes over the file's values, and llama.cpp's fill in the rest."""
    plain, thinking = (sampling_in_force(name, header, ModelSettings(), on) for on in (False, True))
    return {
        sampling_key(field): f"{value:g}"
        + (f" ({thinking[field]:g} thinking)" if thinking[field] != value else "")
        for field, value in plain.items()
    }
