"""One chat's system prompt, reasoning effort, sampling and stop strings."""

import re
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QWidget

from samovar.chats.records import ChatSetup
from samovar.conversation.setup import SAMPLING_RANGES, WHOLE_SAMPLING, Sampling
from samovar.models.settings.recommended import own_sampling
from samovar.paths import Home
from samovar.ui.background import background_for
from samovar.ui.dialogs.base import Dialog, text_area
from samovar.ui.widgets import label, size_dialog

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


class _Field(NamedTuple):
    name: str  # in Sampling
    title: str
    blank: str = "Model’s own"

    def parse(self, text: str) -> float | None:
        """Raises ValueError with a sentence for the user."""
        if not (text := text.strip()):
            return None
        least, most = SAMPLING_RANGES[self.name]
        is_whole = self.name in WHOLE_SAMPLING
        try:
            value = int(text) if is_whole else float(text.replace(",", "."))
            if least <= value <= most:
                return value
        except ValueError:
            pass
        number = "a whole number" if is_whole else "a number"
        raise ValueError(f"{self.title} must be {number} from {least} to {most}.")


_FIELDS = (
    _Field("temperature", "Temperature"),
    _Field("top_k", "Top-k"),
    _Field("top_p", "Top-p"),
    _Field("min_p", "Min-p"),
    _Field("repeat_penalty", "Repeat penalty"),
    _Field("presence_penalty", "Presence penalty"),
    _Field("seed", "Seed", "Random"),
    _Field("max_tokens", "Longest reply", "No token limit"),
)


def stops_as_text(stops: tuple[str, ...]) -> str:
    return "\n".join(stop.translate(str.maketrans(_ESCAPES)) for stop in stops)


def stops_from_text(text: str) -> tuple[str, ...]:
    meant = {written: character for character, written in _ESCAPES.items()}
    lines = filter(None, text.split("\n"))
    return tuple(re.sub(r"\\[\\nrt]", lambda found: meant[found[0]], line) for line in lines)


class ChatSettingsDialog(Dialog):
    def __init__(self, setup: ChatSetup, parent: QWidget, efforts: tuple[str, ...] = ()) -> None:
        super().__init__("Chat Settings", parent)
        self._setup = setup
        self.system = text_area("System prompt", "How the model should behave", setup.system)
        self.stops = text_area(
            "Stop strings", "One to a line; \\n is a line break", stops_as_text(setup.sampling.stop)
        )
        self.stops.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 20)
        self.problem = label("", "danger", wrap=True)
        self.problem.hide()
        self.fields: dict[str, QLineEdit] = {}

        grid = QGridLayout()
        grid.setHorizontalSpacing(12)
        grid.setColumnMinimumWidth(2, 4)
        for column in (1, 4):
            grid.setColumnStretch(column, 1)
        for position, field in enumerate(_FIELDS):
            value = getattr(setup.sampling, field.name)
            edit = self.fields[field.name] = QLineEdit("" if value is None else str(value))
            edit.setPlaceholderText(field.blank)
            edit.setAccessibleName(field.title)
            line, column = divmod(position, 2)
            grid.addWidget(label(field.title), line, 3 * column)
            grid.addWidget(edit, line, 3 * column + 1)
        self.effort = QComboBox()
        self.effort.setAccessibleName("Reasoning effort")
        for effort in dict.fromkeys(("", *efforts, setup.effort)):
            self.effort.addItem(effort.replace("_", " ").capitalize() or "Model’s own", effort)
        self.effort.setCurrentIndex(self.effort.findData(setup.effort))
        if self.effort.count() > 1:
            line = grid.rowCount()
            grid.addWidget(label("Reasoning effort"), line, 0)
            grid.addWidget(self.effort, line, 1)

        self.summary = QCheckBox("Carry a summary of what leaves a full context")
        self.summary.setChecked(setup.carries_summary)

        system = (label("System prompt", "section"), (self.system, 1))
        blank = label("An empty field uses the model’s own number.", "caption", wrap=True)
        sampling = (label("Sampling", "section"), blank, grid)
        stops = (label("Stop strings", "section"), self.stops)
        self.add_buttons(
            *system, 8, *sampling, 8, *stops, 8, self.summary, self.problem, saves=True
        )
        size_dialog(self, 580, 580)

    def look_up_numbers(self, home: Home, thinking: bool) -> None:
        """Shows the model's own, which may differ while it thinks, in the empty fields."""

        def show(numbers: dict[str, float]) -> None:
            for name in numbers.keys() & self.fields.keys():
                self.fields[name].setPlaceholderText(f"{numbers[name]:g}")

        if model := self._setup.model:
            background_for(home, self).run(partial(own_sampling, home, model, thinking), show)

    def changes(self) -> dict[str, Any]:
        """Fields of ChatSetup. Text that was not touched is left exactly as it was."""
        changed: dict[str, Any] = {
            "sampling": self._sampling(),
            "effort": self.effort.currentData(),
            "carries_summary": self.summary.isChecked(),
        }
        system = self.system.toPlainText()
        if self.system.document().isModified() and system != self._setup.system:
            changed |= {"system": system, "persona_id": None}
        return changed

    def accept(self) -> None:
        try:
            self._sampling()
        except ValueError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            super().accept()

    def _sampling(self) -> Sampling:
        values: dict[str, Any] = {f.name: f.parse(self.fields[f.name].text()) for f in _FIELDS}
        if self.stops.document().isModified():
            values["stop"] = stops_from_text(self.stops.toPlainText())
        return replace(self._setup.sampling, **values)
