"""The composer's menu of personas."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QActionGroup

from samovar.chats.records import Persona
from samovar.chats.store import ChatStore
from samovar.ui.bridge import Bridge
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.composer.composer import Composer
from samovar.ui.tools.choice import ToolChoice
from samovar.ui.widgets import shortened, without_mnemonic

_DEFAULT = "default_persona"  # a preference: the id of the one that new chats begin with


def _read(store: ChatStore) -> tuple[list[Persona], str]:
    return store.personas.all(), store.preferences.get(_DEFAULT, "")


class Personas(QObject):
    def __init__(
        self, bridge: Bridge, conversation: OpenChat, composer: Composer, tools: ToolChoice
    ) -> None:
        super().__init__(conversation)
        self._bridge = bridge
        self._conversation = conversation
        self._composer = composer
        self._tools = tools
        self.all: list[Persona] = []
        self.default: Persona | None = None
        self.menu = composer.persona.menu()
        self._choices = QActionGroup(self)
        self.menu.setTitle("&Persona")
        self.menu.aboutToShow.connect(self._fill_menu)
        conversation.changed.connect(self._show)

    def reload(self) -> None:
        self._bridge.query(_read, self._loaded)

    def choose(self, persona: Persona | None) -> None:
        system, persona_id = (persona.system, persona.id) if persona else ("", None)
        # Tools that came with the last persona leave with it. Those that the user chose stay.
        tools, last = self._conversation.setup.tools, self._current()
        if persona and persona.tools:
            tools = persona.tools
        elif last and last.tools == tools:
            tools = ()
        self._conversation.change_setup(system=system, persona_id=persona_id, tools=tools)

    def manage(self) -> None:
        from samovar.ui.dialogs.personas import PersonasDialog

        dialog = PersonasDialog(self.all, self.default, self._tools.ask, self._composer.window())
        dialog.accepted.connect(lambda: self._save(dialog.personas(), dialog.default_id))
        dialog.open()

    def _save(self, wanted: list[Persona], default_id: str) -> None:
        before = self.all

        def save(store: ChatStore) -> tuple[list[Persona], str]:
            with store.transaction():
                for gone in {p.id for p in before} - {p.id for p in wanted}:
                    store.personas.delete(gone)
                for persona in (p for p in wanted if p not in before):
                    store.personas.save(persona.name, persona.system, persona.id, persona.tools)
                store.preferences.set(_DEFAULT, default_id)
            return _read(store)

        self._bridge.query(save, self._loaded)

    def _loaded(self, stored: tuple[list[Persona], str]) -> None:
        before, (self.all, default_id) = self._current(), stored
        self.default = next((persona for persona in self.all if persona.id == default_id), None)
        # A chat keeps the wording that it began with, but the new chat has not begun.
        setup = self._conversation.setup
        if not self._conversation.chat and setup.persona_id and before != self._current():
            if before and before.tools == setup.tools:
                self._conversation.change_setup(tools=())
            self.choose(self._current())
        usual = self.default or Persona("", "", "")
        self._conversation.begin_chats_with(
            system=usual.system, persona_id=usual.id or None, tools=usual.tools
        )
        self._show()

    def _current(self) -> Persona | None:
        return next((p for p in self.all if p.id == self._conversation.setup.persona_id), None)

    def _show(self) -> None:
        custom = "Custom" if self._conversation.setup.system else ""
        self._composer.show_persona(persona.name if (persona := self._current()) else custom)

    def _fill_menu(self) -> None:
        self.menu.clear()
        current, system = self._current(), self._conversation.setup.system
        for persona in (None, *self.all):
            name = without_mnemonic(shortened(persona.name)) if persona else "No persona"
            name += " (default)" if persona and persona == self.default else ""
            action = self.menu.addAction(name, partial(self.choose, persona))
            action.setActionGroup(self._choices)
            action.setCheckable(True)
            action.setChecked(persona == current if persona else not current and not system)
        self.menu.addSeparator()
        self.menu.addAction("Manage Personas…", self.manage)
