"""What can be done to the selected chats, below the list while there are any."""

from PySide6.QtWidgets import QFrame

from samovar.ui.icons import icon_button
from samovar.ui.sidebar.model import ChatListModel
from samovar.ui.theme import styled
from samovar.ui.widgets import ElidedLabel, row


class SelectionBar(QFrame):
    def __init__(self, model: ChatListModel) -> None:
        super().__init__()
        styled(self, "card")
        self._model = model
        self.count = ElidedLabel()
        self.move_to = icon_button("folder", "Move to a folder")
        self.archive = icon_button("archive", "Archive")
        self.export = icon_button("download", "Export")
        self.delete = icon_button("trash", "Delete")
        self.cancel = icon_button("close", "Cancel the selection")
        buttons = (self.move_to, self.archive, self.export, self.delete, self.cancel)
        self.setLayout(row((self.count, 1), *buttons, spacing=0, margins=(10, 3, 3, 3)))
        self.cancel.clicked.connect(lambda: model.select(()))
        model.selection_changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        self.count.setText(f"{len(self._model.selected):,} selected")
        archive = "Unarchive" if self._model.shows_archive else "Archive"
        self.archive.setToolTip(archive)
        self.archive.setAccessibleName(archive)
        self.setVisible(bool(self._model.selected))
