"""What a chat shows before its first message."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from samovar.paths import Home
from samovar.ui.icons import app_icon
from samovar.ui.theme import styled
from samovar.ui.widgets import GUTTER, button, label

_WIDEST = 540

# An icon, a button's words, and the message. Even the smallest model can do these.
SUGGESTIONS = (
    ("info", "Explain how a samovar works", "Explain in a few sentences how a samovar works."),
    ("code", "Write a Python function", "Write a Python function that tests for a palindrome."),
    ("edit", "Draft a thank-you note", "Draft a short note to thank a neighbour for their help."),
    ("calendar", "Plan a weekend walk", "Make a short packing list for a weekend walk."),
)


class Welcome(QScrollArea):
    """With a model, suggestions. With none, the offer of a first one."""

    suggested = Signal(str)
    model_chosen = Signal(str)
    picker_requested = Signal()

    def __init__(self, home: Home) -> None:
        super().__init__()
        styled(self, "bare")
        self._home = home
        self.offer: QWidget | None = None
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

        mark = QLabel()
        mark.setPixmap(app_icon().pixmap(56, 56))
        self._title = label("", "title", wrap=True)
        self._lead = label("", "muted", wrap=True)
        self.suggestions = []
        self._cards = QWidget()
        self._grid = QGridLayout(self._cards)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(8)
        for icon_name, words, message in SUGGESTIONS:
            card = button(f"  {words}", "chip", icon_name)
            card.setStyleSheet("text-align: left; padding: 11px 14px; border-radius: 12px")
            card.setToolTip(message)
            card.clicked.connect(partial(self._suggest, message))
            self.suggestions.append(card)
        self._arrange_cards(2)

        body = QWidget()
        self._layout = QVBoxLayout(body)
        self._layout.setSpacing(8)
        self._layout.addStretch(3)
        for each in (mark, self._title, self._lead):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self._layout.addWidget(each)
        self._layout.addSpacing(18)
        self._layout.addWidget(self._cards)
        self._layout.addStretch(3)
        self.setWidget(body)
        body.setAutoFillBackground(False)
        self._cards.hide()

    def show_suggestions(self) -> None:
        self._title.setText("What is on your mind?")
        self._lead.setText(
            "Ask anything, or drop in a document. The model reads it once, "
            "and has it ready whenever you come back."
        )
        self._cards.show()
        if self.offer:
            self.offer.hide()

    def show_offer(self) -> None:
        from samovar.ui.picker import FirstModelOffer

        self._title.setText("Welcome to Samovar")
        self._lead.setText("Chat with models that run on this computer. Your words stay here.")
        self._cards.hide()
        if not self.offer:
            self.offer = offer = FirstModelOffer(self._home)
            offer.chosen.connect(self.model_chosen)
            offer.browse_requested.connect(self.picker_requested)
            self._layout.insertWidget(self._layout.indexOf(self._cards), offer)
        self.offer.show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max(GUTTER, (self.width() - _WIDEST) // 2)
        self._layout.setContentsMargins(side, 0, side, 0)
        needed = 2 * max(card.sizeHint().width() for card in self.suggestions) + GUTTER
        self._arrange_cards(2 if self.width() - 2 * side >= needed else 1)
        super().resizeEvent(event)

    def _arrange_cards(self, columns: int) -> None:
        for position, card in enumerate(self.suggestions):
            self._grid.removeWidget(card)
            self._grid.addWidget(card, *divmod(position, columns))

    def _suggest(self, message: str, *_: object) -> None:
        self.suggested.emit(message)
