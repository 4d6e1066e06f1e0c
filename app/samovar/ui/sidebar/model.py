"""Chats in the order that the sidebar shows them: pinned, in folders, then by date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from operator import attrgetter
from typing import NamedTuple

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt

from samovar.chats.records import Chat
from samovar.chats.store import ChatSummary
from samovar.ui.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class Heading(NamedTuple):
    title: str


class Folder(NamedTuple):
    title: str
    size: int
    expanded: bool


Row = ChatSummary | Heading | Folder


def arrange(chats: Iterable[ChatSummary], expanded: set[str], today: date) -> list[Row]:
    pinned: list[Row] = []
    loose = []
    folders = defaultdict(list)
    for chat in sorted(chats, key=attrgetter("updated"), reverse=True):
        if chat.folder:
            folders[chat.folder].append(chat)
        if chat.pinned:
            pinned.append(chat)
        elif not chat.folder:
            loose.append(chat)

    rows: list[Row] = [Heading("Pinned"), *pinned] if pinned else []
    if folders:
        rows.append(Heading("Folders"))
    for name in sorted(folders, key=str.casefold):
        rows.append(Folder(name, len(folders[name]), name in expanded))
        if name in expanded:
            rows += folders[name]

    periods = _periods(today)
    start = float("inf")
    for chat in loose:
        if chat.updated < start:
            title, start = next(period for period in periods if period[1] <= chat.updated)
            rows.append(Heading(title))
        rows.append(chat)
    return rows


def _periods(today: date) -> Iterator[tuple[str, float]]:
    """Each period's name and start, latest first."""

    def midnight(day: date) -> float:
        return datetime.combine(day, time()).timestamp()

    recent = {"Today": 0, "Yesterday": 1, "Previous 7 days": 7, "Previous 30 days": 30}
    for title, days in recent.items():
        yield title, midnight(today - timedelta(days))
    month = today.replace(day=1)
    for _ in range(120):
        yield f"{month:%B %Y}", midnight(month)
        month = (month - timedelta(1)).replace(day=1)
    yield "Older", float("-inf")


class ChatListModel(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.open_id: str | None = None
        self.busy_ids: set[str] = set()
        self._chats: dict[str, ChatSummary] = {}
        self._expanded: set[str] = set()
        # An event about a chat can still be on its way when the user deletes it.
        self._removed: set[str] = set()

    def chat(self, chat_id: str | None) -> ChatSummary | None:
        return self._chats.get(chat_id or "")

    def folders(self) -> list[str]:
        return [row.title for row in self.rows if type(row) is Folder]

    def position_of(self, chat_id: str | None) -> int:
        chat = self.chat(chat_id)
        return self.rows.index(chat) if chat and chat in self.rows else -1

    def position_like(self, row: Row) -> int:
        """Where the same chat or folder is now, or -1."""
        if isinstance(row, ChatSummary):
            return self.position_of(row.id)
        same = (n for n, r in enumerate(self.rows) if type(r) is Folder and r.title == row.title)
        return next(same, -1)

    def is_nested(self, position: int) -> bool:
        """A pinned chat in a folder has two rows, and only the later one is in the folder."""
        chat = self.rows[position]
        in_folder = isinstance(chat, ChatSummary) and bool(chat.folder)
        return in_folder and position > self.rows.index(Heading("Folders"))

    def neighbour(self, chat_id: str | None, step: int) -> str | None:
        """The chat that is listed `step` (1 or -1) from this one."""
        ids = list(dict.fromkeys(row.id for row in self.rows if type(row) is ChatSummary))
        position = ids.index(chat_id) + step if chat_id in ids else 0
        return ids[position] if 0 <= position < len(ids) else None

    def set_chats(self, chats: Iterable[ChatSummary]) -> None:
        self._chats = {chat.id: chat for chat in chats if chat.id not in self._removed}
        self._arrange()

    def put(self, chat: Chat) -> None:
        summary = ChatSummary(chat.id, chat.title, chat.updated, chat.pinned, chat.folder)
        if chat.id not in self._removed and self._chats.get(chat.id) != summary:
            self._chats[chat.id] = summary
            self._arrange()

    def remove(self, chat_id: str) -> None:
        self._removed.add(chat_id)
        self._chats.pop(chat_id, None)
        self._arrange()

    def readmit(self, chat_id: str) -> None:
        self._removed.discard(chat_id)

    def expand(self, folder: str, expanded: bool = True) -> None:
        if expanded != (folder in self._expanded):
            self._expanded ^= {folder}
            self._arrange()

    def mark(self, open_id: str | None, busy_ids: set[str]) -> None:
        if (open_id, busy_ids) != (self.open_id, self.busy_ids):
            self.open_id, self.busy_ids = open_id, busy_ids
            if self.rows:
                self.dataChanged.emit(self.index(0), self.index(len(self.rows) - 1))

    def _arrange(self) -> None:
        rows = arrange(self._chats.values(), self._expanded, date.today())
        if rows != self.rows or not rows:
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid() or isinstance(self.rows[index.row()], Heading):
            return Qt.ItemFlag.NoItemFlags
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return row.title
        if role == Qt.ItemDataRole.ToolTipRole and isinstance(row, ChatSummary):
            return tooltip(row.title)
        if role == Qt.ItemDataRole.AccessibleDescriptionRole and isinstance(row, Folder):
            return f"Folder, {'expanded' if row.expanded else 'collapsed'}"
        return None
