"""Where chats can be imported from: the apps on this computer, a file or a folder."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from samovar.chats.other_apps import OtherChats
from samovar.text import counted
from samovar.ui.dialogs.base import Dialog
from samovar.ui.theme import scaled, styled
from samovar.ui.widgets import ElidedLabel, LayoutPart, button, column, label, row

_EXPORTS = (
    "Samovar reads the exports of ChatGPT, Claude, Open WebUI and llama.cpp, its own, and the"
    " folders of LM Studio and Jan. Importing again adds only what is new."
)


class ImportDialog(Dialog):
    found_chosen = Signal(object)  # OtherChats
    file_wanted = Signal()
    folder_wanted = Signal()

    def __init__(self, found: Sequence[OtherChats], parent: QWidget) -> None:
        super().__init__("Import Chats", parent)
        self.offers = [self._choice("Import", partial(self.found_chosen.emit, f)) for f in found]
        self.file = self._choice("Choose a File…", self.file_wanted.emit)
        self.folder = self._choice("Choose a Folder…", self.folder_wanted.emit)
        here: list[LayoutPart] = []
        if found:
            here = [label("On this computer", "section"), *map(_card, found, self.offers), 10]
        self.add_buttons(
            *here,
            label("From an export", "section"),
            label(_EXPORTS, "muted", wrap=True),
            row(self.file, self.folder, None),
            None,
            saves=False,
        )
        styled(self.offers[0] if found else self.file, "primary").setDefault(True)
        self.resize(scaled(480), scaled(210 + (30 + 62 * len(found)) * bool(found)))

    def _choice(self, text: str, then: Callable[[], object]) -> QPushButton:
        made = button(text)
        made.clicked.connect(self.accept)
        made.clicked.connect(lambda: then())
        return made


def _card(found: OtherChats, offer: QPushButton) -> QFrame:
    offer.setText("Import What’s New" if found.is_imported else "Import")
    offer.setAccessibleName(f"Import from {found.app}")
    name = label(f"{found.app}: {counted(found.count, 'chat')}")
    about = column(name, styled(ElidedLabel(str(found.folder)), "caption"), spacing=2)
    card = styled(QFrame(), "card")
    card.setLayout(row((about, 1), offer, spacing=12, margins=(14, 10, 12, 10)))
    return card
