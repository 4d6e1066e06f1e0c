"""The settings of a model that change where and how fast it runs, and never what it says."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QListWidget, QListWidgetItem, QWidget

from samovar.devices.records import CPU
from samovar.devices.survey import Survey, survey
from samovar.models.library.drafts import drafts_for
from samovar.models.library.local_model import LocalModel
from samovar.models.library.preferences import load_preferences
from samovar.models.naming import display_name
from samovar.paths import Home
from samovar.text import format_size
from samovar.ui.background import background_for
from samovar.ui.picker.devices_page import describe
from samovar.ui.picker.parts import choices, settings_form
from samovar.ui.theme import scaled

_CHOSEN = "chosen"
_NAME = Qt.ItemDataRole.UserRole


class SpeedPage(QWidget):
    def __init__(self, home: Home, model: LocalModel) -> None:
        super().__init__()
        self._home = home
        self._model = model
        self._has_looked = False
        self._background = background_for(home, self)
        self.device = choices({"": "Automatic", CPU: "The CPU alone", _CHOSEN: "These devices:"})
        self.devices = QListWidget()
        self.devices.setAccessibleName("Devices")
        self.devices.setFixedHeight(scaled(96))
        self.split = choices({"": "Automatic", "layer": "By layer", "tensor": "By tensor"})
        self.proportions = QLineEdit()
        self.proportions.setPlaceholderText("By free memory")
        self.speculation = choices({"": "Automatic", "off": "Off"})
        self.draft = choices({"": "None"})
        self.kernels = choices({"": "Samovar's, where there are any", "stock": "llama.cpp's"})
        form = settings_form(
            self,
            ("Runs on", self.device, "Automatic puts as many layers as fit on the best GPU."),
            ("Split", self.split, "How several devices share the model."),
            ("Proportions", self.proportions, "A number for each ticked device, as in 3,1."),
            ("Speculation", self.speculation, "Guesses ahead while that pays. Same replies."),
            ("Draft model", self.draft, "A smaller model with the same vocabulary."),
            ("CPU kernels", self.kernels, ""),
        )
        form.insertRow(1, "", self.devices)
        self.device.currentIndexChanged.connect(self._enable)
        self.speculation.currentIndexChanged.connect(self._enable)
        self._enable()

    def look_around(self) -> None:
        """It starts drivers and contacts servers, so it waits until the page is opened."""
        if not self._has_looked:
            self._has_looked, home = True, self._home
            self._background.run(partial(drafts_for, home, self._model), self._show_drafts)
            self._background.run(
                lambda: survey(home, load_preferences(home).servers), self._show_devices
            )

    def show_values(self, values: Mapping[str, str]) -> None:
        for key, field in self._plain_choices().items():
            field.setCurrentIndex(max(0, field.findData(values.get(key, "").strip().lower())))
        draft = values.get("draft", "")
        if self.draft.findData(draft) < 0:
            self.draft.addItem(display_name(draft), draft)
        self.draft.setCurrentIndex(self.draft.findData(draft))
        device = values.get("device", "").strip()
        where = device.upper() if device.upper() in ("", CPU) else _CHOSEN
        self.device.setCurrentIndex(self.device.findData(where))
        for item in self._items():
            item.setCheckState(Qt.CheckState.Unchecked)
        for name in device.split(",") if where == _CHOSEN else ():
            self._item(name.strip()).setCheckState(Qt.CheckState.Checked)
        self.proportions.setText(values.get("proportions", ""))

    def values(self) -> dict[str, str]:
        values = {key: field.currentData() for key, field in self._plain_choices().items()}
        values |= {"draft": self.draft.currentData(), "device": self.device.currentData()}
        if values["device"] == _CHOSEN:
            ticked = [i for i in self._items() if i.checkState() is Qt.CheckState.Checked]
            values["device"] = ",".join(item.data(_NAME) for item in ticked) or CPU
            values["proportions"] = self.proportions.text()
        return values

    def _plain_choices(self) -> dict[str, QComboBox]:
        return {"split": self.split, "speculation": self.speculation, "kernels": self.kernels}

    def _items(self) -> list[QListWidgetItem]:
        return [self.devices.item(row) for row in range(self.devices.count())]

    def _item(self, name: str) -> QListWidgetItem:
        for item in self._items():
            if item.data(_NAME).lower() == name.lower():
                return item
        item = QListWidgetItem(name, self.devices)
        item.setData(_NAME, name)
        item.setCheckState(Qt.CheckState.Unchecked)
        return item

    def _show_devices(self, found: Survey) -> None:
        for device in found.devices[1:]:
            free = "" if device.problem else f", {format_size(device.free)} free"
            self._item(device.name).setText(f"{device.name}{free}: {describe(device)}")

    def _show_drafts(self, drafts: list[LocalModel]) -> None:
        for draft in drafts:
            if self.draft.findData(str(draft.path)) < 0:
                self.draft.addItem(f"{draft.name} ({format_size(draft.size)})", str(draft.path))

    def _enable(self) -> None:
        where = self.device.currentData()
        self.devices.setEnabled(where == _CHOSEN)
        self.proportions.setEnabled(where == _CHOSEN)
        self.split.setEnabled(where != CPU)
        self.draft.setEnabled(not self.speculation.currentData())
