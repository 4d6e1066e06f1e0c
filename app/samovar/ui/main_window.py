"""Makes the window's parts, and joins them."""

from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QMouseEvent
from PySide6.QtWidgets import QMainWindow

from samovar.chats.records import Chat
from samovar.chats.store import ChatStore, ChatSummary
from samovar.errors import SamovarError
from samovar.paths import Home
from samovar.ui.background import Background
from samovar.ui.bridge import Bridge, StartWorker
from samovar.ui.chat.controller import ChatController
from samovar.ui.chat.open_chat import Branch, OpenChat
from samovar.ui.chat.page import ChatPage
from samovar.ui.chat.turns import Turns
from samovar.ui.composer.clipboard import has_attachments
from samovar.ui.focus import TypingFocus
from samovar.ui.menus import Menus
from samovar.ui.panes import Panes
from samovar.ui.preferences import ZOOM_STEPS, WindowPreferences
from samovar.ui.sidebar.finder import Finder
from samovar.ui.sidebar.menus import RowMenus
from samovar.ui.sidebar.organizer import Organizer
from samovar.ui.sidebar.sidebar import Sidebar
from samovar.ui.sidebar.trash import Trash
from samovar.ui.theme import Scheme, Theme, scaled
from samovar.ui.transfer import ChatTransfer
from samovar.ui.upkeep import Upkeep

if TYPE_CHECKING:
    from samovar.ui.local_api.switch import ApiSwitch

_FIRST_SIZE = QSize(1160, 800)
_PAINT_MS = 30  # an import on another thread would share the GIL with the first painting
_CONVERTING = "Converting your chats for this version of Samovar. This happens only once…"

_FirstView = tuple[list[ChatSummary], tuple[Chat, Branch] | None]


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(
        self, home: Home, start_worker: StartWorker, theme: Theme, preferences: WindowPreferences
    ) -> None:
        super().__init__()
        theme.set_zoom(preferences.zoom)
        self._home = home
        self._theme = theme
        self._preferences = preferences
        self._was_in_background = False
        self._has_worker = False
        self.bridge = bridge = Bridge(start_worker, self)
        self.background = background = Background(home, self)
        self.turns = turns = Turns(bridge)
        self.conversation = conversation = OpenChat(bridge, turns)
        self.sidebar = sidebar = Sidebar()
        self.page = page = ChatPage(home, conversation)
        self.panes = Panes(sidebar, page, preferences)
        self.chat = ChatController(home, bridge, background, turns, conversation, page)
        self.organizer = Organizer(bridge, turns, conversation, sidebar)
        self.finder = Finder(bridge, conversation, sidebar)
        self.trash = Trash(bridge, turns, conversation, sidebar.model, page.notices)
        self.transfer = ChatTransfer(background, page.notices, self)
        self.row_menus = RowMenus(sidebar, self.organizer, self.trash, self.transfer, page.notices)
        self.upkeep = Upkeep(home, bridge, background, page.notices, self)
        self.menus = Menus(self)
        self._typing = TypingFocus(
            self,
            page.composer.editor,
            lambda w: w is sidebar.chats and bool(sidebar.model.selected),
        )
        self._join()

        self.setCentralWidget(self.panes)
        self.setWindowTitle("Samovar")
        self.setAcceptDrops(True)
        self._set_minimum_size()
        if not self.restoreGeometry(preferences.layout("geometry")):
            self.resize(_FIRST_SIZE.boundedTo(self.screen().availableSize() * 0.92))
        page.set_zoom(preferences.zoom)
        page.composer.setFocus()

    @cached_property
    def api(self) -> "ApiSwitch":
        from samovar.ui.local_api.switch import ApiSwitch

        return ApiSwitch(
            self._home, self.bridge, self.background, self._preferences, self.page.notices, self
        )

    def _join(self) -> None:
        sidebar, page = self.sidebar, self.page
        self.bridge.noticed.connect(page.notices.tell)
        self.background.converting.connect(partial(page.notices.tell, _CONVERTING, lasting=True))
        for button in (sidebar.new_chat, page.header.new_chat):
            button.clicked.connect(self.new_chat)
        sidebar.settings.clicked.connect(self.open_settings)
        sidebar.personas.clicked.connect(self.chat.personas.manage)
        self._typing.needed.connect(self.focus_composer)
        sidebar.search.left.connect(self.focus_composer)
        sidebar.chats.open_requested.connect(self.focus_composer)
        sidebar.chats.delete_requested.connect(self.trash.delete)
        sidebar.chats.new_chat_requested.connect(self.start_in)
        sidebar.model.selection_changed.connect(self._leave_list_after_selecting)
        self.chat.exchanges.chat_changed.connect(sidebar.model.put)
        self.chat.exchanges.chat_changed.connect(lambda: self.finder.search())
        sidebar.hits.chosen.connect(self.panes.show_page)
        self.trash.changed.connect(self.finder.search)
        self.transfer.imported.connect(self.catch_up)
        self.transfer.draft_imported.connect(self.chat.drafts.reload)
        self.upkeep.restored.connect(self.catch_up)
        self.upkeep.restored.connect(self.chat.read_ahead.restart)
        self.conversation.changed.connect(self._remember_open_chat)

    def start(self, model: str = "") -> None:
        """Opens a new chat with `model` or, with none, the chat that was open last.

        That chat and the list come first, since they need not wait for the runtime's import.
        """
        last = "" if model else self._preferences.text("chat")
        show_last = self.conversation.expect()

        def read(store: ChatStore) -> _FirstView:
            chats = store.summaries()
            still_there = any(chat.id == last for chat in chats)
            return chats, (store.chat(last), store.messages.branch(last)) if still_there else None

        def show(outcome: _FirstView | SamovarError) -> None:
            self.page.notices.dismiss(_CONVERTING)
            if isinstance(outcome, SamovarError):
                self.background.failed.emit(outcome)
            else:
                self.sidebar.model.set_chats(outcome[0])
                if outcome[1]:
                    show_last(*outcome[1])
            QTimer.singleShot(_PAINT_MS, self, import_runtime)

        def import_runtime() -> None:
            self.background.run(partial(import_module, "samovar.runtime.worker"), imported)

        def imported(_: object) -> None:
            self._open_bridge()
            self.chat.models.find_default()
            self.page.welcome.offer_imports(
                self.background, self._preferences, self.transfer.import_from
            )
            if self._preferences.serves_api:
                self.api.start()
            if model:
                self.chat.models.choose_by_name(model)

        self.chat.personas.reload()
        self.background.run_with_store(read, show, show)

    def _open_bridge(self) -> None:
        if not self._has_worker:
            self._has_worker = True
            self.bridge.open()

    def summon(self, model: str = "") -> None:
        """Comes forward, as a second launch asks."""
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        if model:
            self.new_chat()
            self.chat.models.choose_by_name(model)

    def catch_up(self) -> None:
        """Shows what the command line, an import or a restore has changed."""
        self.organizer.reload()
        self.chat.personas.reload()
        self.conversation.refresh()

    def new_chat(self) -> None:
        self.start_in("")

    def start_in(self, folder: str) -> None:
        self.organizer.start_in(folder)
        self.focus_composer()

    def focus_composer(self) -> None:
        self.panes.show_page()
        self.page.composer.setFocus()

    def focus_search(self) -> None:
        self.panes.show_sidebar()
        self.sidebar.search.setFocus()
        self.sidebar.search.selectAll()

    def focus_list(self) -> None:
        self.panes.show_sidebar()
        self.sidebar.focus_list()

    def set_zoom(self, zoom: float) -> None:
        self._preferences.set("zoom", str(zoom))
        self._theme.set_zoom(zoom)
        self.page.set_zoom(zoom)
        self.panes.fit_text()
        self._set_minimum_size()

    def step_zoom(self, step: int) -> None:
        position = ZOOM_STEPS.index(self._preferences.zoom) + step
        if 0 <= position < len(ZOOM_STEPS):
            self.set_zoom(ZOOM_STEPS[position])

    def set_scheme(self, scheme: Scheme) -> None:
        self._preferences.set("scheme", scheme.value)
        self._theme.set_scheme(scheme)

    def open_settings(self) -> None:
        from samovar.ui.dialogs.settings import SettingsDialog

        dialog = SettingsDialog(
            self._home, self.bridge, self.api, self._theme.scheme, self._preferences.zoom, self
        )
        dialog.zoom_chosen.connect(self.set_zoom)
        dialog.scheme_chosen.connect(self.set_scheme)
        dialog.open()

    def open_about(self) -> None:
        from samovar.ui.dialogs.about import AboutDialog

        AboutDialog(self._home, self).open()

    def _leave_list_after_selecting(self) -> None:
        if self.sidebar.chats.hasFocus() and not self.sidebar.model.selected:
            self.page.composer.setFocus()

    def _set_minimum_size(self) -> None:
        room = self.screen().availableSize() * 0.8
        self.setMinimumSize(QSize(scaled(380), scaled(440)).boundedTo(room))

    def _remember_open_chat(self) -> None:
        if not self.conversation.is_temporary:
            self._preferences.set("chat", self.conversation.id or "")

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:
            if self.isActiveWindow() and self._was_in_background:
                self.catch_up()
            self._was_in_background = not self.isActiveWindow()
        super().changeEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Only a click that nothing else wanted comes this far."""
        self.page.composer.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if has_attachments(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the source deletes them
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.page.composer.editor.insertFromMimeData(event.mimeData())
        self.focus_composer()

    def closeEvent(self, event: QCloseEvent) -> None:
        from samovar.ui.dialogs.base import save_open_dialogs

        save_open_dialogs(self)
        self._preferences.set("geometry", self.saveGeometry())
        self.page.composer.editor.commit_composition()
        self.hide()  # before the worker's last writes
        self.page.transcript.leave_edits()
        self.chat.drafts.save()
        self.trash.empty()
        self.transfer.cancel_all()
        self.upkeep.timer.stop()
        self._open_bridge()
        self.bridge.close()
        self._preferences.save()
        self.background.close(patience_s=0.3)
        event.accept()
        self.closed.emit()
