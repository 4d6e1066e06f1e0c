"""The sidebar's widgets."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from samovar.chats.search import Hit
from samovar.ui.chat.header import HEIGHT
from samovar.ui.icons import icon, icon_button
from samovar.ui.sidebar.chat_list import ChatList
from samovar.ui.sidebar.model import ChatListModel
from samovar.ui.sidebar.search import HitList, SearchField
from samovar.ui.sidebar.selection_bar import SelectionBar
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import beside_icon, button, column, label, row


class Sidebar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        styled(self, "sidebar")
        self._is_searching = False
        self.hide_button = icon_button("sidebar", "Hide sidebar")
        self.new_chat = icon_button("new-chat", "New chat")
        self.search = SearchField()
        self.model = ChatListModel()
        self.model.setParent(self)
        self.chats = ChatList(self.model)
        self.hits = HitList(self.model)
        self.selection = SelectionBar(self.model)
        self.archive = button("Archived", "quiet", "archive")
        self.archive.hide()
        self._archive_title = label("Archived chats", "heading")
        self._archive_title.setContentsMargins(18, 8, 8, 0)
        self._archive_title.hide()
        self.empty = label("", "muted", wrap=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        self.empty.setContentsMargins(20, 28, 20, 0)
        self.personas = button("Personas", "quiet", "persona")
        self.settings = button("Settings", "quiet", "settings")

        self._top = top = QWidget()
        brand = (label("Samovar", "heading"), None, self.hide_button, self.new_chat)
        top.setLayout(row(*brand, spacing=2, margins=(18, 0, 10, 0)))
        field = row(self.search, margins=(10, 0, 10, 4))
        self._lists = QStackedWidget()
        for each in (self.chats, self.hits, self.empty):
            self._lists.addWidget(each)
        foot = row(self.personas, None, self.settings, spacing=0, margins=(8, 4, 8, 8))
        below = column(self.selection, row(self.archive, None), spacing=4, margins=(8, 6, 8, 0))
        lists = (self._archive_title, (self._lists, 1))
        self.setLayout(column(top, field, *lists, below, foot, spacing=0))
        self._fit_text()

        self.search.stepped_down.connect(self.focus_list)
        self.search.returnPressed.connect(lambda: self.hits.choose(0))
        self.model.modelReset.connect(self._choose_list)
        self.model.archive_changed.connect(self._choose_list)
        self.archive.clicked.connect(lambda: self.model.show_archive(not self.model.shows_archive))

    def show_hits(
        self, hits: Sequence[Hit] | None, is_cut_short: bool = False, keep_place: bool = False
    ) -> None:
        """None ends the search."""
        self._is_searching = hits is not None
        if self._is_searching:
            self.model.select(())
        self.hits.show_hits(hits or (), is_cut_short, keep_place)
        self._choose_list()

    def focus_list(self) -> None:
        if self._is_searching:
            self.hits.setCurrentRow(0)
            self.hits.setFocus()
        else:
            self.chats.setFocus()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange and self.layout():
            self._fit_text()
        super().changeEvent(event)

    def _fit_text(self) -> None:
        self._top.setFixedHeight(scaled(HEIGHT))
        self.setMinimumWidth(scaled(220))

    def _choose_list(self) -> None:
        count, in_archive = self.model.archived_count, self.model.shows_archive
        self.archive.setText(
            beside_icon("Back to Chats" if in_archive else f"Archived ({count:,})")
        )
        self.archive.setIcon(icon("chevron-left" if in_archive else "archive"))
        self.archive.setVisible(bool(count) and not self._is_searching)
        self._archive_title.setVisible(in_archive and not self._is_searching)
        if self._is_searching:
            self.empty.setText("No chat has those words.")
            self._lists.setCurrentWidget(self.hits if self.hits.hits else self.empty)
        else:
            self.empty.setText("Your chats will be listed here.")
            self._lists.setCurrentWidget(self.chats if self.model.rows else self.empty)
