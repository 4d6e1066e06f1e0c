"""The choice of a model's projector, in its settings."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFileDialog

from samovar.models.library.local_model import LocalModel
from samovar.models.library.projectors import NO_PROJECTOR, find_projector
from samovar.paths import Home
from samovar.ui.background import background_for


class ProjectorField(QComboBox):
    """The current item's data is the setting's value."""

    def __init__(self, home: Home, model: LocalModel) -> None:
        super().__init__()
        self._folder = str(model.path.parent)
        self._value = ""
        self.addItem("Automatic", "")
        self.addItem("None", NO_PROJECTOR)
        self.addItem("Choose a file…")
        self.activated.connect(self._activated)
        background_for(home, self).run(partial(find_projector, home, model), self._show_found)

    def show_value(self, value: str) -> None:
        self._value = value
        if self.findData(value) < 0:
            self.insertItem(self.count() - 1, Path(value).name, value)
        self.setCurrentIndex(self.findData(value))

    def _show_found(self, path: Path | None) -> None:
        self.setItemText(0, f"Automatic: {path.name if path else 'none was found'}")

    def _activated(self) -> None:
        if (value := self.currentData()) is not None:
            self._value = value
            return
        self.show_value(self._value)
        kinds = "GGUF files (*.gguf);;All files (*)"
        dialog = QFileDialog(self, "Choose a projector", self._folder, kinds)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(self.show_value)
        dialog.open()
