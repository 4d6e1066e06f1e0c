"""One model's settings."""

from functools import partial

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QSpinBox, QTabWidget, QWidget

from samovar.errors import SamovarError
from samovar.models.gguf.header import TEMPLATE
from samovar.models.gguf.templates import FORMATS, template_source
from samovar.models.library.local_model import LocalModel
from samovar.models.settings.values import CONTEXTS, OVERRIDE, THREADS, save_values, saved_values
from samovar.paths import Home
from samovar.ui.picker.metadata_table import MetadataTable
from samovar.ui.picker.parts import (
    DIALOG,
    SavingDialog,
    choices,
    lay_out,
    paragraph,
    say,
    settings_form,
)
from samovar.ui.picker.projector_field import ProjectorField
from samovar.ui.picker.speed_page import SpeedPage
from samovar.ui.widgets import button, row, size_dialog

_KV_TYPES = {
    "": "F16: the most exact",
    "q8_0": "Q8_0: about half the memory",
    "q4_0": "Q4_0: under a third, and replies suffer",
}
_CUSTOM = "custom"


class ModelSettingsDialog(SavingDialog):
    def __init__(self, home: Home, model: LocalModel, parent: QWidget | None = None) -> None:
        super().__init__(home, "Model settings", parent)
        self._model = model

        self.context = _automatic_number(min(model.context or CONTEXTS[-1], CONTEXTS[-1]), 1024)
        self.context.setSuffix(" tokens")
        self.threads = _automatic_number(THREADS[-1], 1)
        self.kv_type = choices(_KV_TYPES)
        formats = {name: each.label for name, each in FORMATS.items()}
        self.format = choices({"": self._default_template()[0], **formats, _CUSTOM: "Your own"})
        self.format.setMaxVisibleItems(14)
        self.template = QPlainTextEdit()
        self.template.setAccessibleName("The template's source")
        self.template.setTabChangesFocus(True)
        self.template.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.projector = ProjectorField(home, model)
        self.speed = SpeedPage(home, model)
        self.metadata = MetadataTable(model.name, model.header)
        self.error = paragraph("danger")
        self.save.setEnabled(False)
        self.defaults = button("Restore defaults", "quiet", "undo")

        self.tabs = QTabWidget()
        self.tabs.addTab(self._general_page(), "General")
        self.tabs.addTab(self.speed, "Speed")
        self.tabs.addTab(self.metadata, "Metadata")
        name = paragraph("heading")
        actions = row(self.defaults, None, self._cancel, self.save)
        layout = lay_out(self, name, self.tabs, self.error, actions, margins=DIALOG, spacing=10)
        layout.setStretch(1, 1)
        say(name, model.name)
        size_dialog(self, 720, 590)

        self.format.currentIndexChanged.connect(self._show_template)
        self.template.modificationChanged.connect(self._template_edited)
        self.tabs.currentChanged.connect(self._tab_opened)
        self.defaults.clicked.connect(lambda: self._show_values({}))
        self.save.clicked.connect(self._save)
        self._background.failed.connect(self._refused)
        self._background.run(partial(saved_values, home, model), self._show_values)

    def _general_page(self) -> QWidget:
        page = QWidget()
        trained = f"Trained for {self._model.context or 0:,}. Memory grows with the chat."
        form = settings_form(
            page,
            ("Context limit", self.context, trained),
            ("KV cache", self.kv_type, "After a change, each chat is reread once."),
            ("Threads", self.threads, "Automatic is one for each fast core."),
            ("Projector", self.projector, "The mmproj file with which it sees pictures."),
            ("Chat template", self.format, "Edit the text to make your own."),
        )
        form.addRow("", self.template)
        return page

    def _tab_opened(self) -> None:
        if self.tabs.currentWidget() is self.speed:
            self.speed.look_around()

    def _default_template(self) -> tuple[str, str]:
        """What it is called, and its source."""
        header = self._model.header
        if own := header.get(TEMPLATE, str):
            return "The file's own", own
        if name := header.chat_format:
            return f"Recognized as {name}", template_source(name)
        return "None", ""

    def _show_values(self, values: dict[str, str]) -> None:
        for field, key in ((self.context, "context"), (self.threads, "threads")):
            text = values.get(key, "").strip()
            field.setValue(min(int(text), field.maximum()) if text.isdecimal() else 0)
        self.kv_type.setCurrentIndex(max(0, self.kv_type.findData(values.get("kv_type", ""))))
        template = values.get("template", "")
        custom = template not in ("", *FORMATS)
        self.format.setCurrentIndex(self.format.findData(_CUSTOM if custom else template))
        self._show_template()
        if custom:
            self.template.setPlainText(template)
        self.projector.show_value(values.get("projector", ""))
        self.speed.show_values(values)
        overrides = {key: text for key, text in values.items() if key.startswith(OVERRIDE)}
        self.metadata.show_overrides({k.removeprefix(OVERRIDE): v for k, v in overrides.items()})
        self.save.setEnabled(True)

    def _show_template(self) -> None:
        name = self.format.currentData()
        if name != _CUSTOM:
            self.template.blockSignals(True)
            self.template.setPlainText(
                template_source(name) if name else self._default_template()[1]
            )
            self.template.document().setModified(False)
            self.template.blockSignals(False)

    def _template_edited(self, modified: bool) -> None:
        if modified:
            self.format.setCurrentIndex(self.format.findData(_CUSTOM))

    def _save(self) -> None:
        name = self.format.currentData()
        values = {
            "context": str(self.context.value() or ""),
            "threads": str(self.threads.value() or ""),
            "kv_type": self.kv_type.currentData(),
            "template": self.template.toPlainText() if name == _CUSTOM else name,
            "projector": self.projector.currentData(),
            **self.speed.values(),
            **{OVERRIDE + key: text for key, text in self.metadata.overrides.items()},
        }
        self.save.setEnabled(False)
        self._accept_after(partial(save_values, self._home, self._model, values))

    def _refused(self, error: SamovarError) -> None:
        say(self.error, error)
        self.save.setEnabled(True)


def _automatic_number(maximum: int, step: int) -> QSpinBox:
    field = QSpinBox()
    field.setRange(0, maximum)
    field.setSingleStep(step)
    field.setSpecialValueText("Automatic")
    return field
