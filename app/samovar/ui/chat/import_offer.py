"""Offers to bring in the chats that other apps keep on this computer."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QFrame

from samovar.chats.other_apps import OtherChats
from samovar.text import counted
from samovar.ui.icons import icon_button
from samovar.ui.theme import styled
from samovar.ui.widgets import button, label, row


class ImportOffer(QFrame):
    def __init__(
        self,
        found: Sequence[OtherChats],
        import_from: Callable[..., object],
        decline: Callable[[], object],
    ) -> None:
        super().__init__()
        styled(self, "card")
        apps = " and ".join(dict.fromkeys(each.app for each in found))
        chats = counted(sum(each.count for each in found), "chat")
        self.text = label(f"Bring in your {chats} from {apps}?", wrap=True)
        self.accept = button("Import")
        self.decline = icon_button("close", "No thanks. The File menu can import them later")
        self.setLayout(row((self.text, 1), self.accept, self.decline, margins=(16, 8, 8, 8)))
        self.accept.clicked.connect(lambda: import_from(*found))
        self.decline.clicked.connect(lambda: decline())
        for each in (self.accept, self.decline):
            each.clicked.connect(self.hide)
