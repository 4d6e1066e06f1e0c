"""One chat's system prompt, sampling and stop strings."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from samovar.chats.records import ChatSetup, Sampling
from samovar.ui.dialogs.base import Dialog, text_area
from samovar.ui.widgets import label

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


class _Field(NamedTuple):
    name: str  # in Sampling
    title: str
    kind: type[int] | type[float]
    least: float
    most: float
    blank: str = "Model’s own"

    def parse(self, text: str) -> float | None:
        """Raises ValueError with a sentence for the user."""
        if not (text := text.strip()):
            return None
        try:
            value = self.kind(text.replace(",", ".") if self.kind is float else text)
            if self.least <= value <= self.most:
                return value
        except ValueError:
            pass
        number = "a whole number" if self.kind is int else "a number"
        raise ValueError(f"{self.title} must be {number} from {self.least} to {self.most}.")


_FIELDS = (
    _Field("temperature", "Temperature", float, 0, 5),
    _Field("top_k", "Top-k", int, 0, 100_000),
    _Field("top_p", "Top-p", float, 0, 1),
    _Field("min_p", "Min-p", float, 0, 1),
    _Field("repeat_penalty", "Repeat penalty", float, 0.5, 3),
    _Field("seed", "Seed", int, 0, 2**31 - 1, "Random"),
    _Field("max_tokens", "Longest reply", int, 1, 1_000_000, "No token limit"),
)


def stops_as_text(stops: tuple[str, ...]) -> str:
    return "\n".join(stop.translate(str.maketrans(_ESCAPES)) for stop in stops)


def stops_from_text(text: str) -> tuple[str, ...]:
    meant = {written: character for character, written in _ESCAPES.items()}
    lines = filter(None, text.split("\n"))
    return tuple(re.sub(r"\\[\\nrt]", lambda found: meant[found[0]], line) for line in lines)


class ChatSettingsDialog(Dialog):
    def __init__(self, setup: ChatSetup, parent: QWidget) -> None:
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
        for position, field in enumerate(_FIELDS):
            value = getattr(setup.sampling, field.name)
            edit = self.fields[field.name] = QLineEdit("" if value is None else str(value))
            edit.setPlaceholderText(field.blank)
            edit.setAccessibleName(field.title)
            line, column = divmod(position, 2)
            grid.addWidget(label(field.title), line, 3 * column)
            grid.addWidget(edit, line, 3 * column + 1)

        self.body.addWidget(label("System prompt", "section"))
        self.body.addWidget(self.system, 1)
        self.body.addSpacing(8)
        self.body.addWidget(label("Sampling", "section"))
        self.body.addLayout(grid)
        self.body.addSpacing(8)
        self.body.addWidget(label("Stop strings", "section"))
        self.body.addWidget(self.stops)
        self.body.addWidget(self.problem)
        self.add_buttons(saves=True)
        self.resize(520, 560)

    def changes(self) -> dict[str, Any]:
        """Fields of ChatSetup. Text that was not touched is left exactly as it was."""
        changed: dict[str, Any] = {"sampling": self._sampling()}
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
