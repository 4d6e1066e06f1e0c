"""The menus of the sidebar's rows, and the buttons for several chats."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtWidgets import QMenu, QWidget

from samovar.chats.store import ChatSummary
from samovar.text import counted
from samovar.ui.notices import Notices
from samovar.ui.sidebar.model import Folder
from samovar.ui.sidebar.organizer import Organizer
from samovar.ui.sidebar.sidebar import Sidebar
from samovar.ui.sidebar.trash import Trash
from samovar.ui.transfer import ChatTransfer


def _add(menu: QMenu, text: str, run: Callable[..., object], *arguments: object) -> None:
    menu.addAction(text).triggered.connect(lambda: run(*arguments))


class RowMenus(QObject):
    def __init__(
        self,
        sidebar: Sidebar,
        organizer: Organizer,
        trash: Trash,
        transfer: ChatTransfer,
        notices: Notices,
    ) -> None:
        super().__init__(sidebar)
        self._sidebar = sidebar
        self._model = model = sidebar.model
        self._organizer = organizer
        self._trash = trash
        self._transfer = transfer
        sidebar.chats.menu_requested.connect(self._pop_up)
        organizer.rearranged.connect(
            lambda told, undo: notices.tell(told, "rearranged", [("Undo", undo)], lasting=False)
        )
        bar = sidebar.selection
        for signal in (bar.delete.clicked, sidebar.chats.selection_delete_requested):
            signal.connect(lambda: trash.delete(*model.selected))
        bar.archive.clicked.connect(lambda: organizer.toggle_archive(*model.selected))
        bar.move_to.clicked.connect(lambda: self._offer(bar.move_to, organizer.fill_folder_menu))
        bar.export.clicked.connect(lambda: self._offer(bar.export, self._fill_formats))

    def fill(self, menu: QMenu, chat: ChatSummary) -> None:
        """With all that can be done to one chat."""
        menu.clear()
        _add(menu, "Re&name…", self._organizer.ask_title, chat.id)
        _add(menu, "Unp&in" if chat.pinned else "P&in", self._organizer.toggle_pin, chat.id)
        self._organizer.fill_folder_menu(menu.addMenu("Move to &Folder"), chat.id)
        menu.addSeparator()
        _add(menu, "&Copy as Markdown", self._transfer.copy_as_markdown, chat.id)
        self._add_export_and_removal(menu, [chat], "")

    def _pop_up(self, row: ChatSummary | Folder, place: QPoint) -> None:
        menu = self._new_menu()
        if isinstance(row, Folder):
            self._fill_for_folder(menu, row.title)
        elif len(chat_ids := self._model.acted_on(row.id)) > 1:
            self._organizer.fill_folder_menu(menu.addMenu("Move to &Folder"), *chat_ids)
            named = f" {counted(len(chat_ids), 'Chat')}"
            self._add_export_and_removal(menu, self._model.chats(chat_ids), named)
        else:
            self.fill(menu, row)
            if row.id not in self._model.selected:
                menu.addSeparator()
                _add(menu, "&Select", self._sidebar.chats.toggle, row.id)
        menu.popup(place)

    def _fill_for_folder(self, menu: QMenu, folder: str) -> None:
        _add(menu, "&New Chat in This Folder", self._sidebar.chats.new_chat_requested.emit, folder)
        _add(menu, "&Select Its Chats", self._select_folder, folder)
        menu.addSeparator()
        _add(menu, "&Rename Folder…", self._organizer.ask_folder_name, folder)
        _add(menu, "&Ungroup Its Chats", self._organizer.rename_folder, folder, "")

    def _select_folder(self, folder: str) -> None:
        self._model.expand(folder)
        chats = (row for row in self._model.rows if isinstance(row, ChatSummary))
        self._model.select(chat.id for chat in chats if chat.folder == folder)
        self._sidebar.chats.setFocus()

    def _add_export_and_removal(self, menu: QMenu, chats: list[ChatSummary], named: str) -> None:
        chat_ids = [chat.id for chat in chats]
        self._fill_formats(menu.addMenu("&Export"), *chat_ids)
        menu.addSeparator()
        archive = "Un&archive" if chats[0].archived else "&Archive"
        _add(menu, archive + named, self._organizer.toggle_archive, *chat_ids)
        _add(menu, f"&Delete{named}", self._trash.delete, *chat_ids)

    def _fill_formats(self, menu: QMenu, *chat_ids: str) -> None:
        export = partial(self._export, chat_ids)
        _add(menu, "As &Markdown…", export, "md")
        _add(menu, "As &JSON, with Every Branch…", export, "json")

    def _export(self, chat_ids: tuple[str, ...], format: str) -> None:
        if chats := self._model.chats(chat_ids):  # with none, it would be of every chat
            self._transfer.browse_export(format, *chats)

    def _offer(self, button: QWidget, fill: Callable[..., None]) -> None:
        fill(menu := self._new_menu(), *self._model.selected)
        menu.popup(button.mapToGlobal(QPoint(0, -menu.sizeHint().height())))

    def _new_menu(self) -> QMenu:
        menu = QMenu(self._sidebar.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return menu
