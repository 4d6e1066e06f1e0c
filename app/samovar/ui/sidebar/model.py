"""Chats in the order that the sidebar shows them: pinned, in folders, then by date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from operator import attrgetter
from typing import NamedTuple

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt, Signal

from samovar.chats.records import Chat, is_temporary
from samovar.chats.store import ChatSummary
from samovar.text import counted
from samovar.ui.widgets import shortened, tooltip

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class Heading(NamedTuple):
    title: str


class Folder(NamedTuple):
    title: str
    size: int
    expanded: bool


Row = ChatSummary | Heading | Folder
PINNED, FOLDERS = Heading("Pinned"), Heading("Folders")


def named(chats: Sequence[ChatSummary]) -> str:
    return f"“{shortened(chats[0].title)}”" if len(chats) == 1 else counted(len(chats), "chat")


def arrange(chats: Iterable[ChatSummary], expanded: set[str], today: date) -> list[Row]:
    pinned: list[Row] = []
    loose = []
    folders = defaultdict(list)
    for chat in sorted(chats, key=attrgetter("updated"), reverse=True):
        is_filed = chat.folder and not chat.archived  # the archive is one plain list
        if is_filed:
            folders[chat.folder].append(chat)
        if chat.pinned:
            pinned.append(chat)
        elif not is_filed:
            loose.append(chat)

    rows: list[Row] = [PINNED, *pinned] if pinned else []
    if folders:
        rows.append(FOLDERS)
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
    selection_changed = Signal()
    archive_changed = Signal()  # how many chats it has, or whether it is on show

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.open_id: str | None = None
        self.busy_ids: set[str] = set()
        self.selected: frozenset[str] = frozenset()  # always among the rows
        self.next_folder = ""  # where the new chat will go
        self.shows_archive = False  # in place of the other chats
        self.archived_count = 0
        self._chats: dict[str, ChatSummary] = {}
        self._expanded: set[str] = set()
        # An event about a chat can still be on its way when the user deletes it.
        self._removed: set[str] = set()

    def chat(self, chat_id: str | None) -> ChatSummary | None:
        return self._chats.get(chat_id or "")

    def chats(self, chat_ids: Iterable[str]) -> list[ChatSummary]:
        """Those that are still there, the latest first."""
        return sorted(filter(None, map(self.chat, chat_ids)), key=lambda chat: -chat.updated)

    def acted_on(self, chat_id: str) -> list[str]:
        """By a menu or a drag that starts at this chat."""
        return list(self.selected) if chat_id in self.selected else [chat_id]

    def folders(self) -> list[str]:
        return sorted({chat.folder for chat in self._chats.values()} - {""}, key=str.casefold)

    def position_of(self, chat_id: str | None, near: int = 0) -> int:
        chat = self.chat(chat_id)
        if not chat or chat not in self.rows:
            return -1
        first = self.rows.index(chat)
        second = self.rows.index(chat, first + 1) if self.rows.count(chat) > 1 else first
        return min(first, second, key=lambda position: abs(position - near))

    def section_at(self, position: int) -> Folder | Heading | None:
        """The folder or heading that a row is under. Past the rows, at -1, is no folder."""
        if position < 0:
            dated = (r for r in reversed(self.rows) if type(r) is Heading)
            return next((each for each in dated if each not in (PINNED, FOLDERS)), Heading(""))
        above = (self.rows[each] for each in range(position, -1, -1))
        section = next(row for row in above if not isinstance(row, ChatSummary))
        return None if section == FOLDERS else section

    def position_like(self, row: Row) -> int:
        """Where the same chat or folder is now, or -1."""
        if isinstance(row, ChatSummary):
            return self.position_of(row.id)
        same = (n for n, r in enumerate(self.rows) if type(r) is Folder and r.title == row.title)
        return next(same, -1)

    def is_nested(self, position: int) -> bool:
        """A pinned chat in a folder has two rows, and only the later one is in the folder."""
        chat = self.rows[position]
        in_folder = isinstance(chat, ChatSummary) and bool(chat.folder) and not chat.archived
        return in_folder and position > self.rows.index(FOLDERS)

    def neighbour(self, chat_id: str | None, step: int) -> str | None:
        """The chat that is listed `step` (1 or -1) from this one."""
        ids = list(dict.fromkeys(row.id for row in self.rows if type(row) is ChatSummary))
        position = ids.index(chat_id) + step if chat_id in ids else 0
        return ids[position] if 0 <= position < len(ids) else None

    def set_chats(self, chats: Iterable[ChatSummary]) -> None:
        self._chats = {chat.id: chat for chat in chats if chat.id not in self._removed}
        self._arrange()

    def put(self, *chats: Chat) -> None:
        summaries = map(
            attrgetter(*ChatSummary._fields), (c for c in chats if not is_temporary(c.id))
        )
        changed = {
            summary.id: summary
            for summary in map(ChatSummary._make, summaries)
            if summary.id not in self._removed and self._chats.get(summary.id) != summary
        }
        if changed:
            self._chats |= changed
            self._arrange()

    def remove(self, *chat_ids: str) -> None:
        self._removed.update(chat_ids)
        for chat_id in chat_ids:
            self._chats.pop(chat_id, None)
        self._arrange()

    def readmit(self, *chats: Chat) -> None:
        self._removed -= {chat.id for chat in chats}
        self.put(*chats)

    def select(self, chat_ids: Iterable[str]) -> None:
        if (selected := frozenset(chat_ids)) != self.selected:
            self.selected = selected
            self._repaint()
            self.selection_changed.emit()

    def show_archive(self, shown: bool) -> None:
        if shown != self.shows_archive:
            self.shows_archive = shown
            self._arrange()
            self.archive_changed.emit()

    def set_next_folder(self, folder: str) -> None:
        self.next_folder = folder
        self._repaint()

    def expand(self, folder: str, expanded: bool = True) -> None:
        if expanded != (folder in self._expanded):
            self._expanded ^= {folder}
            self._arrange()

    def mark(self, open_id: str | None, busy_ids: set[str]) -> None:
        if (open_id, busy_ids) != (self.open_id, self.busy_ids):
            self.open_id, self.busy_ids = open_id, busy_ids
            self._repaint()

    def _repaint(self) -> None:
        if self.rows:
            self.dataChanged.emit(self.index(0), self.index(len(self.rows) - 1))

    def _arrange(self) -> None:
        archived = [chat for chat in self._chats.values() if chat.archived]
        self.shows_archive &= bool(archived)
        others = (chat for chat in self._chats.values() if not chat.archived)
        rows = arrange(archived if self.shows_archive else others, self._expanded, date.today())
        if rows != self.rows or not rows:
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()
        if self.selected:  # nothing is done to a chat that cannot be seen
            self.select(self.selected & {row.id for row in rows if type(row) is ChatSummary})
        if len(archived) != self.archived_count:
            self.archived_count = len(archived)
            self.archive_changed.emit()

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
        if role == Qt.ItemDataRole.AccessibleDescriptionRole and isinstance(row, ChatSummary):
            return "Selected" if row.id in self.selected else None
        return None
