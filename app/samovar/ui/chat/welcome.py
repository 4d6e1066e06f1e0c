"""What a chat shows before its first message."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QScrollArea, QWidget

from samovar.chats.store import ChatStore
from samovar.paths import Home
from samovar.ui.background import Background
from samovar.ui.icons import app_icon
from samovar.ui.preferences import WindowPreferences
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import GUTTER, button, column, label, row

if TYPE_CHECKING:
    from samovar.chats.other_apps import OtherChats
    from samovar.ui.chat.import_offer import ImportOffer
    from samovar.ui.picker import FirstModelOffer

_WIDEST = 540
_IMPORTS = "imports"  # in the window's preferences
_LEAD = (
    "Ask anything, or drop in a document. The model reads it once, "
    "and has it ready whenever you come back."
)
_TEMPORARY_LEAD = (
    "Nothing from this chat is saved: no text, and no state. It is gone when you end it or quit."
)

# An icon, a button's words, and the message. Even the smallest model can do these.
SUGGESTIONS = (
    ("info", "Explain how a samovar works", "Explain in a few sentences how a samovar works."),
    ("code", "Write a Python function", "Write a Python function that tests for a palindrome."),
    ("edit", "Draft a thank-you note", "Draft a short note to thank a neighbour for their help."),
    ("calendar", "Plan a weekend walk", "Make a short packing list for a weekend walk."),
)


class Suggestions(QWidget):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        mark = QLabel(pixmap=app_icon().pixmap(56, 56))
        title = label("What is on your mind?", "title", wrap=True)
        self.lead = lead = label(_LEAD, "muted", wrap=True)
        self.cards = []
        for icon_name, words, message in SUGGESTIONS:
            card = button(f" {words}", "chip", icon_name)
            card.setStyleSheet("text-align: left; padding: 11px 14px; border-radius: 12px")
            card.setToolTip(message)
            card.clicked.connect(lambda _, message=message: self.chosen.emit(message))
            self.cards.append(card)
        self._grid = QGridLayout()
        self._grid.setSpacing(8)
        self._arrange_cards(2)

        for each in (mark, title, lead):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._layout = column(None, mark, title, lead, 18, self._grid, None, spacing=8)
        self.setLayout(self._layout)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max(GUTTER, (self.width() - scaled(_WIDEST)) // 2)
        self._layout.setContentsMargins(side, 0, side, 8)
        needed = 2 * max(card.sizeHint().width() for card in self.cards) + GUTTER
        self._arrange_cards(2 if self.width() - 2 * side >= needed else 1)

    def _arrange_cards(self, columns: int) -> None:
        for position, card in enumerate(self.cards):
            self._grid.removeWidget(card)
            self._grid.addWidget(card, *divmod(position, columns))


class Welcome(QScrollArea):
    """With a model, suggestions. With none, the offer of a first one."""

    suggested = Signal(str)
    model_arrived = Signal(str, str)  # its path, and why it is not the one that was asked for
    download_changed = Signal()
    picker_requested = Signal()

    def __init__(self, home: Home) -> None:
        super().__init__()
        styled(self, "bare")
        self._home = home
        self.suggestions: Suggestions | None = None
        self.offer: FirstModelOffer | None = None
        self.imports: ImportOffer | None = None
        self._look_for_chats: Callable[[], None] | None = None
        self._content = column(spacing=0)
        page = QWidget()
        page.setLayout(self._content)
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_suggestions(self, is_temporary: bool = False) -> None:
        if not self.suggestions:
            self.suggestions = Suggestions()
            self.suggestions.chosen.connect(self.suggested)
        self.suggestions.lead.setText(_TEMPORARY_LEAD if is_temporary else _LEAD)
        self._show(self.suggestions)

    def show_offer(self) -> None:
        from samovar.ui.picker import FirstModelOffer

        if not self.offer:
            self.offer = offer = FirstModelOffer(self._home)
            offer.chosen.connect(lambda path: self.model_arrived.emit(path, offer.refusal))
            offer.changed.connect(self.download_changed)
            offer.browse_requested.connect(self.picker_requested)
        self._show(self.offer)

    def offer_imports(
        self,
        background: Background,
        preferences: WindowPreferences,
        import_from: Callable[..., object],
    ) -> None:
        """Other apps' chats are looked for once this page is seen, until the user says no."""

        def find(store: ChatStore) -> "list[OtherChats]":
            from samovar.chats import other_apps

            return [each for each in other_apps.find(store) if not each.is_imported]

        def show(found: "list[OtherChats]") -> None:
            if found:
                from samovar.ui.chat.import_offer import ImportOffer

                decline = partial(preferences.set, _IMPORTS, "declined")
                self.imports = ImportOffer(found, import_from, decline)
                self.imports.setMaximumWidth(scaled(_WIDEST))
                centred = (None, (self.imports, 100), None)
                self._content.addLayout(row(*centred, margins=(GUTTER, 0, GUTTER, 12)))

        if not preferences.text(_IMPORTS):
            self._look_for_chats = partial(background.run_with_store, find, show, lambda _: None)
            self._look_once_seen()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._look_once_seen()

    def _look_once_seen(self) -> None:
        if self._look_for_chats and self.isVisible():
            self._look_for_chats()
            self._look_for_chats = None

    def _show(self, content: QWidget) -> None:
        if self._content.indexOf(content) < 0:
            self._content.insertWidget(0, content, 1)
        for each in filter(None, (self.suggestions, self.offer)):
            each.setVisible(each is content)
