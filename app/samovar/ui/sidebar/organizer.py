"""Keeps the list of chats true, and renames, pins, files and archives them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu

from samovar.chats.records import Chat
from samovar.chats.store import ChatStore, ChatSummary
from samovar.runtime.events import Event, TurnBegan, TurnEnded
from samovar.ui.bridge import Bridge
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.turns import LiveTurn, Turns
from samovar.ui.sidebar.model import named
from samovar.ui.sidebar.sidebar import Sidebar
from samovar.ui.widgets import ask_text, shortened, without_mnemonic

_Change = Callable[[ChatStore, str], None]  # of the chat with that id


class Organizer(QObject):
    rearranged = Signal(str, object)  # what to tell the user, and the way to undo it

    def __init__(
        self, bridge: Bridge, turns: Turns, conversation: OpenChat, sidebar: Sidebar
    ) -> None:
        super().__init__(sidebar)
        self._bridge = bridge
        self._turns = turns
        self._conversation = conversation
        self._sidebar = sidebar
        self._model = sidebar.model
        self._to_file: dict[LiveTurn, str] = {}  # first turns of new chats, and their folders
        sidebar.chats.dragging.moved.connect(self.move)
        sidebar.chats.dragging.pinned.connect(self._pin)
        sidebar.chats.open_requested.connect(conversation.open)
        sidebar.chats.rename_requested.connect(self.ask_title)
        bridge.retitled.connect(self._model.put)
        turns.reported.connect(self._follow_turn)
        turns.changed.connect(self._mark)
        turns.chat_removed.connect(self._model.remove)
        conversation.changed.connect(self._mark)
        conversation.changed.connect(self._note_first_turn)
        conversation.opened.connect(lambda: self._model.set_next_folder(""))
        conversation.opened.connect(self._reveal_open_chat)

    def reload(self) -> None:
        self._bridge.query(ChatStore.summaries, self._model.set_chats)

    def step(self, step: int) -> None:
        if chat_id := self._model.neighbour(self._conversation.id, step):
            self._conversation.open(chat_id)

    def ask_title(self, chat_id: str) -> None:
        if chat := self._model.chat(chat_id):
            rename = partial(self.rename, chat_id)
            ask_text(self._sidebar.window(), "Rename Chat", "Title", chat.title, rename)

    def rename(self, chat_id: str, title: str) -> None:
        self._change([chat_id], lambda store, id: store.rename(id, title))

    def toggle_pin(self, chat_id: str) -> None:
        self._change([chat_id], lambda store, id: store.set_pinned(id, not store.chat(id).pinned))

    def toggle_archive(self, *chat_ids: str) -> None:
        if chats := self._model.chats(chat_ids):
            archived = not chats[0].archived
            told = f"{'Archived' if archived else 'Unarchived'} {named(chats)}."
            self._rearrange(chats, lambda store, id: store.set_archived(id, archived), told)

    def move(self, chat_ids: Iterable[str], folder: str) -> None:
        if chats := self._model.chats(chat_ids):
            self._model.expand(folder)
            place = f"to “{shortened(folder)}”" if folder else "out of its folder"
            place = "out of their folders" if len(chats) > 1 and not folder else place
            told = f"Moved {named(chats)} {place}."
            self._rearrange(chats, lambda store, id: store.set_folder(id, folder), told)

    def start_in(self, folder: str = "") -> None:
        """Opens the new chat, which goes into this folder once it has a message."""
        self._conversation.open_new()
        self._model.select(())
        self._model.show_archive(False)
        self._model.set_next_folder(folder)

    def ask_folder_name(self, folder: str) -> None:
        rename = partial(self.rename_folder, folder)
        ask_text(self._sidebar.window(), "Rename Folder", "Name", folder, rename)

    def rename_folder(self, old: str, new: str) -> None:
        """With no new name, its chats go back among the rest."""
        self._model.expand(new)
        if self._model.next_folder == old:
            self._model.set_next_folder(new)
        self._bridge.query(lambda store: store.rename_folder(old, new))
        self.reload()
        self._conversation.refresh()

    def fill_folder_menu(self, menu: QMenu, *chat_ids: str) -> None:
        menu.clear()
        if not (folders := {chat.folder for chat in self._model.chats(chat_ids)}):
            return
        move = partial(self.move, chat_ids)
        for folder in self._model.folders():
            action = menu.addAction(without_mnemonic(shortened(folder)), partial(move, folder))
            action.setCheckable(True)
            action.setChecked(folders == {folder})
        menu.addSeparator()
        ask = partial(ask_text, self._sidebar.window(), "New Folder", "Name", "", move)
        menu.addAction("New Folder…", ask)
        if any(folders):
            menu.addAction("No Folder", partial(move, ""))

    def _pin(self, chat_ids: list[str]) -> None:
        if chats := self._model.chats(chat_ids):
            told = f"Pinned {named(chats)}."
            self._rearrange(chats, lambda store, id: store.set_pinned(id, True), told)

    def _rearrange(self, chats: list[ChatSummary], change: _Change, told: str) -> None:
        before = {chat.id: chat for chat in chats}

        def put_back(store: ChatStore, chat_id: str) -> None:
            store.set_folder(chat_id, before[chat_id].folder)
            store.set_archived(chat_id, before[chat_id].archived)
            store.set_pinned(chat_id, before[chat_id].pinned)

        self._model.select(self._model.selected - before.keys())
        undo = partial(self._change, before, put_back)
        self._change(before, change, partial(self.rearranged.emit, told, undo))

    def _change(
        self, chat_ids: Iterable[str], change: _Change, then: Callable[[], None] = lambda: None
    ) -> None:
        def show(chats: list[Chat]) -> None:
            self._model.put(*chats)
            for chat in chats:
                self._conversation.retitle(chat)
            then()

        self._bridge.query(lambda store: store.change_each(chat_ids, partial(change, store)), show)

    def _note_first_turn(self) -> None:
        turn = self._conversation.turn
        if turn and not self._conversation.chat and self._model.next_folder:
            self._to_file[turn] = self._model.next_folder

    def _follow_turn(self, turn: LiveTurn, event: Event) -> None:
        if not isinstance(event, TurnBegan | TurnEnded) or not (chat := event.chat):
            return
        if folder := self._to_file.pop(turn, ""):
            chat = replace(chat, folder=folder)
            self._model.expand(folder)
            self._change([chat.id], lambda store, id: store.set_folder(id, folder))
        self._model.put(chat)
        if isinstance(event, TurnBegan) and chat.id == self._conversation.id:
            self._reveal_open_chat()

    def _mark(self) -> None:
        busy = {turn.chat_id for turn in self._turns.live if turn.chat_id}
        self._model.mark(self._conversation.id, busy)

    def _reveal_open_chat(self) -> None:
        if chat := self._model.chat(self._conversation.id):
            self._model.show_archive(self._model.shows_archive and chat.archived)
            if chat.folder and not chat.pinned:
                self._model.expand(chat.folder)
            self._sidebar.chats.go_to(chat.id)
