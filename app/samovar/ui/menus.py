"""The menu bar and its shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu

from samovar.chats.store import ChatSummary
from samovar.conversation.messages import Role
from samovar.conversation.replies import Finish

if TYPE_CHECKING:
    from samovar.ui.main_window import MainWindow

Key = QKeySequence.StandardKey


def _add(menu: QMenu, text: str, run: Callable[[], object], *keys: str | Key) -> QAction:
    action = menu.addAction(text)
    action.triggered.connect(lambda: run())
    sequences = [
        sequence
        for key in keys
        for sequence in (
            [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
        )
    ]
    # The same shortcut twice is ambiguous, and then Qt triggers neither.
    action.setShortcuts(list({each.toString(): each for each in sequences}.values()))
    return action


def _tell_focus(method: str) -> None:
    if run := getattr(QApplication.focusWidget(), method, None):
        run()


class Menus(QObject):
    """It only names what the window's parts can do, and enables what can be done now."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._conversation = window.conversation
        self._for_saved_chat: list[QAction] = []
        bar = window.menuBar()
        self._fill_file(bar.addMenu("&File"))
        self._fill_edit(bar.addMenu("&Edit"))
        self._fill_view(bar.addMenu("&View"))
        self._fill_chat(bar.addMenu("&Chat"))
        _add(bar.addMenu("&Help"), "&About Samovar", window.open_about)

        more = window.page.header.more.menu()
        more.aboutToShow.connect(lambda: self._with_open_chat(partial(window.row_menus.fill, more)))
        for signal in (
            window.conversation.changed,
            window.trash.changed,
            window.chat.exchanges.changed,
        ):
            signal.connect(self._enable)
        self._enable()

    def _fill_file(self, menu: QMenu) -> None:
        window = self._window
        _add(menu, "&New Chat", window.new_chat, Key.New)
        _add(menu, "&Temporary Chat", window.chat.temporary.open, "Ctrl+Shift+N")
        _add(menu, "&Attach Files…", window.chat.documents.browse, "Ctrl+Shift+A")
        _add(menu, "Attach &Folder…", window.chat.documents.browse_folder)
        menu.addSeparator()
        _add(menu, "Choose a &Model…", window.chat.models.open_picker, "Ctrl+Shift+M")
        _add(menu, "&Open Model File…", window.chat.models.browse, Key.Open)
        menu.addSeparator()
        _add(menu, "&Import Chats…", window.transfer.browse_import)
        export = window.transfer.browse_export
        this = menu.addMenu("&Export This Chat")
        self._add_formats(this, lambda format: self._with_open_chat(partial(export, format)))
        self._for_saved_chat.append(this.menuAction())
        self._add_formats(menu.addMenu("Export A&ll Chats"), export)
        menu.addSeparator()
        settings = _add(menu, "&Settings…", window.open_settings, "Ctrl+,")
        settings.setMenuRole(QAction.MenuRole.PreferencesRole)
        _add(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _fill_edit(self, menu: QMenu) -> None:
        window = self._window
        self.undo_delete = _add(menu, "&Undo Delete", self._undo_delete, Key.Undo)
        menu.addSeparator()
        for text, method, key in (
            ("Cu&t", "cut", Key.Cut),
            ("&Copy", "copy", Key.Copy),
            ("&Paste", "paste", Key.Paste),
            ("Select &All", "selectAll", Key.SelectAll),
        ):
            # Shown, but left to the widget with the focus, which knows these keys.
            action = _add(menu, text, partial(_tell_focus, method), key)
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        menu.addSeparator()
        transcript = window.page.transcript
        _add(menu, "&Find in This Chat", self._find, Key.Find)
        self._for_any_chat = [
            _add(menu, "Find &Next", transcript.find_next, Key.FindNext, "F3"),
            _add(menu, "Find Pre&vious", transcript.find_previous, Key.FindPrevious, "Shift+F3"),
        ]
        _add(menu, "&Search Chats", window.focus_search, "Ctrl+K", "Ctrl+Shift+F")
        menu.addSeparator()
        _add(menu, "P&ersonas…", window.chat.personas.manage)

    def _fill_view(self, menu: QMenu) -> None:
        window = self._window
        _add(menu, "Show or Hide &Sidebar", window.panes.toggle_sidebar, "Ctrl+B")
        _add(menu, "Go to Chat &List", window.focus_list, "Ctrl+Shift+L")
        _add(menu, "Go to &Message Box", window.focus_composer, "Ctrl+L")
        _add(menu, "&Next Chat", partial(window.organizer.step, 1), "Ctrl+PgDown", "Ctrl+Tab")
        _add(
            menu,
            "&Previous Chat",
            partial(window.organizer.step, -1),
            "Ctrl+PgUp",
            "Ctrl+Shift+Tab",
        )
        menu.addSeparator()
        _add(menu, "Zoom &In", partial(window.step_zoom, 1), Key.ZoomIn, "Ctrl+=")
        _add(menu, "Zoom &Out", partial(window.step_zoom, -1), Key.ZoomOut)
        _add(menu, "&Actual Size", partial(window.set_zoom, 1.0), "Ctrl+0")

    def _fill_chat(self, menu: QMenu) -> None:
        window, conversation = self._window, self._conversation
        self.stop = _add(menu, "&Stop", conversation.stop, "Esc")
        self.regenerate = _add(menu, "&Regenerate", conversation.regenerate, "Ctrl+R")
        self.go_on = _add(menu, "C&ontinue", conversation.continue_reply, "Ctrl+Shift+R")
        self.edit = _add(menu, "&Edit Last Message", window.chat.edit_last_question, "Ctrl+Up")
        menu.addSeparator()
        menu.addMenu(window.chat.personas.menu)
        _add(menu, "Too&ls…", window.chat.tools.for_chat, "Ctrl+Shift+T")
        settings = _add(menu, "Chat Se&ttings…", window.chat.open_settings, "Ctrl+I")
        settings.setMenuRole(QAction.MenuRole.NoRole)
        menu.addSeparator()

        def add(text: str, run: Callable[[str], object], *keys: str) -> QAction:
            action = _add(menu, text, partial(self._with_open_chat, lambda c: run(c.id)), *keys)
            self._for_saved_chat.append(action)
            return action

        add("Re&name…", window.organizer.ask_title, "F2")
        self.pin = add("P&in", window.organizer.toggle_pin, "Ctrl+D")
        folders = menu.addMenu("Move to &Folder")
        fill = partial(window.organizer.fill_folder_menu, folders)
        folders.aboutToShow.connect(lambda: self._with_open_chat(lambda chat: fill(chat.id)))
        self._for_saved_chat.append(folders.menuAction())
        add("&Copy as Markdown", window.transfer.copy_as_markdown, "Ctrl+Shift+C")
        self.archive = add("&Archive", window.organizer.toggle_archive, "Ctrl+Shift+E")
        add("&Delete", window.trash.delete)

    def _find(self) -> None:
        """With no chat on show, there are only the others to look in."""
        if self._conversation.branch and self._window.page.isVisible():
            self._window.page.transcript.open_find()
        else:
            self._window.focus_search()

    def _undo_delete(self) -> None:
        exchanges = self._window.chat.exchanges
        (exchanges if exchanges.can_undo else self._window.trash).undo()

    def _add_formats(self, menu: QMenu, export: Callable[[str], object]) -> None:
        _add(menu, "As &Markdown…", partial(export, "md"))
        _add(menu, "As &JSON, with Every Branch…", partial(export, "json"))

    def _with_open_chat(self, run: Callable[[ChatSummary], object]) -> None:
        if chat := self._window.sidebar.model.chat(self._conversation.id):
            run(chat)

    def _enable(self) -> None:
        chat, branch = self._conversation.chat, self._conversation.branch
        busy = self._conversation.turn is not None
        unfinished = any(
            last.role is Role.ASSISTANT and last.finish is not Finish.COMPLETE
            for last in branch[-1:]
        )
        self.stop.setEnabled(busy)
        self.regenerate.setEnabled(bool(branch) and not busy)
        self.edit.setEnabled(bool(branch) and not busy)
        self.go_on.setEnabled(unfinished and not busy)
        self.pin.setText("Unp&in" if chat and chat.pinned else "P&in")
        self.archive.setText("Un&archive" if chat and chat.archived else "&Archive")
        self.undo_delete.setEnabled(
            self._window.trash.can_undo or self._window.chat.exchanges.can_undo
        )
        for action in self._for_saved_chat:
            action.setEnabled(chat is not None and not self._conversation.is_temporary)
        for action in self._for_any_chat:
            action.setEnabled(chat is not None)
