"""Adding, changing and removing personas."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QVBoxLayout, QWidget

from samovar.chats.records import Persona
from samovar.ui.dialogs.base import Dialog, text_area
from samovar.ui.widgets import button, label, row

_UNNAMED = "Unnamed persona"


class PersonasDialog(Dialog):
    """Nothing changes until Save. A new persona has an empty id."""

    def __init__(self, personas: Sequence[Persona], parent: QWidget) -> None:
        super().__init__("Personas", parent)
        self._personas = list(personas)
        self._showing = False
        self.list = QListWidget()
        self.list.setAccessibleName("Personas")
        self.list.setFixedWidth(190)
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

        left, right = QVBoxLayout(), QVBoxLayout()
        left.addWidget(self.list)
        left.addLayout(row(self.add, self.remove))
        right.addWidget(self.name)
        right.addWidget(self.system)
        for side in (left, right):
            side.setSpacing(8)
        explanation = (
            "A persona is a named system prompt. The model reads it once, and every new chat "
            "with it starts from there. Chats that have begun keep their wording."
        )
        self.body.addWidget(label(explanation, "muted", wrap=True))
        self.body.addSpacing(6)
        self.body.addLayout(row(left, right, spacing=14), 1)
        self.add_buttons(saves=True)
        self.resize(660, 440)

        self.list.currentRowChanged.connect(self._show)
        self.add.clicked.connect(self._add)
        self.remove.clicked.connect(self._remove)
        self.name.textChanged.connect(self._edited)
        self.system.textChanged.connect(self._edited)
        if personas:
            self.list.setCurrentRow(0)
        else:
            self._add()

    def personas(self) -> list[Persona]:
        filled = (p for p in self._personas if p.name.strip() or p.system.strip())
        return [replace(p, name=p.name.strip() or _UNNAMED) for p in filled]

    def _add(self) -> None:
        self._personas.append(Persona("", "", ""))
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
        self._showing = True
        self.name.setText(persona.name)
        self.system.setPlainText(persona.system)
        self._showing = False
        for each in (self.name, self.system, self.remove):
            each.setEnabled(position >= 0)

    def _edited(self) -> None:
        if not self._showing:
            position, name = self.list.currentRow(), self.name.text()
            edited = Persona(self._personas[position].id, name, self.system.toPlainText())
            self._personas[position] = edited
            self.list.item(position).setText(name.strip() or _UNNAMED)
