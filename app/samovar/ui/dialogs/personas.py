"""Adding, changing and removing personas."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from uuid import uuid4

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QListWidget, QWidget

from samovar.chats.records import Persona
from samovar.text import counted
from samovar.ui.dialogs.base import Dialog, text_area
from samovar.ui.theme import scaled
from samovar.ui.tools.choice import Tools
from samovar.ui.widgets import beside_icon, button, column, label, row, size_dialog

ChooseTools = Callable[[QWidget, Tools, Callable[[Tools], object]], None]

_UNNAMED = "Unnamed persona"


class PersonasDialog(Dialog):
    """Nothing changes until Save."""

    def __init__(
        self,
        personas: Sequence[Persona],
        default: Persona | None,
        choose_tools: ChooseTools,
        parent: QWidget,
    ) -> None:
        super().__init__("Personas", parent)
        self.default_id = default.id if default else ""
        self._before = list(personas), self.default_id
        self._personas = list(personas)
        self.list = QListWidget()
        self.list.setAccessibleName("Personas")
        self.list.setFixedWidth(scaled(190))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.addItems([persona.name for persona in personas])
        self.add = button("Add", icon_name="plus")
        self.remove = button("Remove")
        self.name = QLineEdit()
        self.name.setAccessibleName("Name")
        self.name.setPlaceholderText("Name, such as Editor")
        self.system = text_area(
            "System prompt", "System prompt, such as: You tighten my writing, and keep its meaning."
        )

        self.tools = button("Tools…", icon_name="tools")
        self.is_default = QCheckBox("Use for new chats")

        left = column(self.list, row(self.add, self.remove), spacing=8)
        sides = row(
            left,
            column(self.name, self.system, row(self.tools, None, self.is_default), spacing=8),
            spacing=14,
        )
        explanation = (
            "A persona is a named system prompt, with any tools. The model reads it once, and "
            "every new chat with it starts from there. Chats that have begun keep their wording."
        )
        self.add_buttons(label(explanation, "muted", wrap=True), 6, (sides, 1), saves=True)
        size_dialog(self, 660, 440)

        self.list.currentRowChanged.connect(self._show)
        self.add.clicked.connect(self._add)
        self.remove.clicked.connect(self._remove)
        self.is_default.clicked.connect(self._set_default)
        self.name.textChanged.connect(self._edited)
        self.system.textChanged.connect(self._edited)
        self.tools.clicked.connect(
            lambda: choose_tools(
                self, self._personas[self.list.currentRow()].tools, self._set_tools
            )
        )
        if personas:
            self.list.setCurrentRow(0)
        else:
            self._add()

    def personas(self) -> list[Persona]:
        filled = (p for p in self._personas if p.name.strip() or p.system.strip() or p.tools)
        return [replace(p, name=p.name.strip() or _UNNAMED) for p in filled]

    def has_changes(self) -> bool:
        return (self.personas(), self.default_id) != self._before

    def _add(self) -> None:
        self._personas.append(Persona(uuid4().hex, "", ""))
        self.list.addItem(_UNNAMED)
        self.list.setCurrentRow(len(self._personas) - 1)
        self.name.setFocus()

    def _remove(self) -> None:
        position = self.list.currentRow()
        self.list.takeItem(position)
        del self._personas[position]
        self._show(self.list.currentRow())

    def _show(self, position: int) -> None:
        persona = self._personas[position] if position >= 0 else Persona("", "", "")
        with QSignalBlocker(self.name), QSignalBlocker(self.system):
            self.name.setText(persona.name)
            self.system.setPlainText(persona.system)
        chosen = counted(len(persona.tools), "tool") if persona.tools else "Tools"
        self.tools.setText(beside_icon(f"{chosen}…"))
        self.is_default.setChecked(position >= 0 and persona.id == self.default_id)
        for each in (self.name, self.system, self.tools, self.is_default, self.remove):
            each.setEnabled(position >= 0)

    def _set_default(self, is_default: bool) -> None:
        self.default_id = self._personas[self.list.currentRow()].id if is_default else ""

    def _set_tools(self, tools: Tools) -> None:
        position = self.list.currentRow()
        self._personas[position] = replace(self._personas[position], tools=tools)
        self._show(position)

    def _edited(self) -> None:
        position, name = self.list.currentRow(), self.name.text()
        edited = replace(self._personas[position], name=name, system=self.system.toPlainText())
        self._personas[position] = edited
        self.list.item(position).setText(name.strip() or _UNNAMED)
