"""The Tools page: each server's state, its tools and their cost, and which of them are chosen."""

import json
from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QMessageBox, QTreeWidget, QTreeWidgetItem, QWidget
from shiboken6 import isValid

from samovar.chats.records import ChatSetup
from samovar.conversation.tools import BUILT_IN, ServedTool
from samovar.errors import SamovarError
from samovar.paths import Home
from samovar.runtime.requests import CountTokens, ListTools
from samovar.text import counted, one_line
from samovar.tools.config import remove_server, server_names
from samovar.tools.permissions import Permissions
from samovar.tools.records import ServerState
from samovar.ui.background import background_for
from samovar.ui.bridge import Bridge
from samovar.ui.composer.composer import LACKS_TOOLS
from samovar.ui.dialogs.base import Dialog
from samovar.ui.icons import icon
from samovar.ui.picker.parts import message_box, paragraph, say
from samovar.ui.theme import scaled
from samovar.ui.tools.adding import AddServerDialog
from samovar.ui.widgets import button, label, row, shortened, size_dialog, tooltip

_ABOUT = (
    "Tick the tools that the model may ask for. You see each call before it runs. "
    "A set of tools is read once, and every new chat with it starts from there."
)
_NO_KEYRING = (
    "This computer has no keyring, so the values are in mcp.json, which only you can read."
)
_NAME, _STATE, _TOKENS = range(3)
_KEY = Qt.ItemDataRole.UserRole  # a server's name, and a tool's


class ToolsDialog(Dialog):
    """The choice waits for Save. Changes to servers and permissions take effect at once."""

    def __init__(
        self, home: Home, bridge: Bridge, chosen: Iterable[ServedTool], model: str, parent: QWidget
    ) -> None:
        super().__init__("Tools", parent)
        self._home, self._bridge, self._model = home, bridge, model
        self._background = background_for(home, self)
        self._permissions = Permissions(home)
        self._chosen = {(tool.server, tool.name): tool for tool in chosen}
        self._states: dict[str, ServerState | None] = {}  # None while it starts
        self._configured: list[str] = []
        self._costs: dict[ServedTool, int] = {}
        self._items: dict[str, QTreeWidgetItem] = {}
        self.tree = QTreeWidget()
        self.tree.setAccessibleName("Servers and their tools")
        self.tree.setHeaderLabels(["Tool", "", "Tokens"])
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.resizeSection(_NAME, scaled(230))
        header.setSectionResizeMode(_STATE, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(_TOKENS, QHeaderView.ResizeMode.ResizeToContents)
        self.lacking, self.problem = paragraph("warning"), paragraph("danger")
        self.details, self.total = paragraph("muted"), label("", "muted")
        self.details.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.add = button("Add a server…", icon_name="plus")
        self.remove, self.reload = button("Remove…"), button("Refresh")
        self.forget = button("Ask again for all")
        self.forget.setToolTip("Take back every “Always allow” and “Allow in this chat”")
        actions = row(self.add, self.remove, self.reload, None, self.forget)
        above = (label(_ABOUT, "muted", wrap=True), self.lacking, self.problem, (self.tree, 1))
        self.add_buttons(*above, self.details, actions, self.total, saves=True)
        size_dialog(self, 760, 560)

        self.tree.itemChanged.connect(self._ticked)
        self.tree.currentItemChanged.connect(self._show_details)
        self.add.clicked.connect(self._add)
        self.remove.clicked.connect(self._confirm_removal)
        self.reload.clicked.connect(self._refresh)
        self.forget.clicked.connect(self._forget)
        self._refresh()

    def show_model(self, *, lacks_tools: bool) -> None:
        say(self.lacking, LACKS_TOOLS if lacks_tools else "")

    def chosen(self) -> tuple[ServedTool, ...]:
        """As their servers now describe them. One whose server is down stays as it was."""
        return tuple(sorted(self._chosen.values()))

    def _refresh(self) -> None:
        say(self.problem, "")
        try:
            self._configured = server_names(self._home)
        except SamovarError as error:
            self._configured = [BUILT_IN]
            say(self.problem, error)
        self._states = dict.fromkeys([*self._configured, *(server for server, _ in self._chosen)])
        self.tree.clear()
        self._items = {name: QTreeWidgetItem(self.tree, [one_line(name)]) for name in self._states}
        for name in self._states:
            self._show_server(name)
            self._bridge.call(ListTools(name), self._listed)
        self._show_details()

    def _listed(self, state: ServerState) -> None:
        if not isValid(self) or state.name not in self._states:
            return
        self._states[state.name] = state
        for tool in (live.tool for live in state.tools):
            if (tool.server, tool.name) in self._chosen:
                self._chosen[tool.server, tool.name] = tool
            if self._model and tool not in self._costs:
                count = CountTokens(ChatSetup(self._model), _as_listed(tool))
                self._bridge.call(count, partial(self._counted, tool), lambda _: None)
        self._show_server(state.name)
        self._show_details()

    def _counted(self, tool: ServedTool, tokens: int) -> None:
        if isValid(self):
            self._costs[tool] = tokens
            self._show_costs()

    def _tools_of(self, server: str) -> dict[str, ServedTool]:
        state = self._states[server]
        kept = {name: tool for (of, name), tool in self._chosen.items() if of == server}
        return kept | {live.tool.name: live.tool for live in (state.tools if state else ())}

    def _show_server(self, server: str) -> None:
        state, item = self._states[server], self._items[server]
        running = {live.tool.name: live for live in (state.tools if state else ())}
        always = self._permissions.always()
        with QSignalBlocker(self.tree):
            item.takeChildren()
            item.setData(_NAME, _KEY, (server, None))
            ready = (
                f"{'Ready' if server == BUILT_IN else 'Running'}, {counted(len(running), 'tool')}"
            )
            item.setText(_STATE, state.problem or ready if state else "Starting…")
            if state and state.problem:
                item.setIcon(_STATE, icon("warning", "danger"))
            for name, tool in sorted(self._tools_of(server).items()):
                live = running.get(name)
                note = "Always allowed · " if live and live.fingerprint in always else ""
                note = "Not available · " if state and not live else note
                texts = [one_line(name), note + one_line(tool.description[:300])]
                child = QTreeWidgetItem(item, texts)
                child.setData(_NAME, _KEY, (server, name))
                child.setToolTip(_STATE, tooltip(shortened(tool.description, 2000)))
                ticks, is_chosen = Qt.CheckState, (server, name) in self._chosen
                child.setCheckState(_NAME, ticks.Checked if is_chosen else ticks.Unchecked)
            if item.childCount():
                flags = Qt.ItemFlag.ItemIsAutoTristate | Qt.ItemFlag.ItemIsUserCheckable
                item.setFlags(item.flags() | flags)
            item.setExpanded(True)
        self._show_costs()

    def _show_costs(self) -> None:
        with QSignalBlocker(self.tree):
            for server, item in self._items.items():
                tools, costs = self._tools_of(server), {}
                for child in filter(None, map(item.child, range(item.childCount()))):
                    name = child.data(_NAME, _KEY)[1]
                    if name in tools and tools[name] in self._costs:
                        costs[name] = self._costs[tools[name]]
                        child.setText(_TOKENS, f"{costs[name]:,}")
                item.setText(_TOKENS, f"{sum(costs.values()):,}" if costs else "")
        tokens = sum(self._costs.get(tool, 0) for tool in self._chosen.values())
        cost = f", about {counted(tokens, 'token')}" if tokens else ""
        self.total.setText(f"{counted(len(self._chosen), 'tool')} chosen{cost}")

    def _ticked(self, item: QTreeWidgetItem) -> None:
        server, name = item.data(_NAME, _KEY)
        if item.checkState(_NAME) is not Qt.CheckState.Checked:
            self._chosen.pop((server, name), None)
        elif tool := self._tools_of(server).get(name):
            self._chosen[server, name] = tool
        self._show_costs()

    @property
    def _current(self) -> tuple[str, str | None]:
        item = self.tree.currentItem()
        return tuple(item.data(_NAME, _KEY)) if item else (BUILT_IN, None)

    def _show_details(self) -> None:
        server, name = self._current
        state = self._states.get(server)
        tool = self._tools_of(server).get(name) if name else None
        text = tool.description if tool else state.problem if state else ""
        say(self.details, shortened(one_line(text[:2000]), 600))
        self.remove.setEnabled(server != BUILT_IN and server in self._configured)

    def _add(self) -> None:
        def added(secrets_are_safe: bool) -> None:
            self._refresh()
            if not secrets_are_safe:
                say(self.problem, _NO_KEYRING)

        dialog = AddServerDialog(self._home, self)
        dialog.added.connect(added)
        dialog.open()

    def _confirm_removal(self) -> None:
        server = self._current[0]

        def removed(_: object) -> None:
            self._chosen = {key: tool for key, tool in self._chosen.items() if key[0] != server}
            self._bridge.submit(ListTools(server))  # which ends it
            self._refresh()

        text = f"{server} leaves mcp.json, with its secrets. Chats can no longer call its tools."
        box = message_box(self, "Remove the server?", text)
        confirm = box.addButton("Remove", QMessageBox.ButtonRole.DestructiveRole)
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        remove, failed = partial(remove_server, self._home, server), partial(say, self.problem)
        confirm.clicked.connect(lambda: self._background.run(remove, removed, failed))
        box.open()

    def _forget(self) -> None:
        def forgotten(_: object) -> None:
            if isValid(self):
                self._refresh()
                say(self.details, "Every tool will ask before it runs.")

        # On the worker, which is also what grants them.
        self._bridge.query(lambda _: self._permissions.forget_all(), forgotten)


def _as_listed(tool: ServedTool) -> str:
    """As most templates write it."""
    schema = json.loads(tool.parameters)
    function = {"name": tool.name, "description": tool.description, "parameters": schema}
    return json.dumps({"type": "function", "function": function}, ensure_ascii=False)
