"""Reads the files that the user attaches, and shows their size in tokens."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from samovar.chats.records import Attachment
from samovar.errors import SamovarError
from samovar.runtime.requests import CountTokens
from samovar.ui.background import Background
from samovar.ui.bridge import Bridge
from samovar.ui.chat.conversation import Conversation
from samovar.ui.chat.drafts import Drafts
from samovar.ui.composer.chips import AttachmentChips
from samovar.ui.formats import counted


class Documents(QObject):
    changed = Signal()  # whether the open chat waits for a file

    def __init__(
        self,
        bridge: Bridge,
        background: Background,
        conversation: Conversation,
        drafts: Drafts,
        chips: AttachmentChips,
    ) -> None:
        super().__init__(conversation)
        self._bridge = bridge
        self._background = background
        self._conversation = conversation
        self._drafts = drafts
        self._chips = chips
        self._reading: list[tuple[str | None, Path]] = []  # with the key of its draft
        self._tokens: dict[tuple[str, Attachment], int | None] = {}  # by model; None if unknown
        self._folder = Path.home()
        chips.remove_requested.connect(drafts.detach)
        drafts.changed.connect(self._show)
        conversation.changed.connect(self._show)

    @property
    def being_read(self) -> list[Path]:
        return [path for key, path in self._reading if key == self._drafts.key]

    def browse(self) -> None:
        dialog = QFileDialog(self._chips.window(), "Attach Documents", str(self._folder))
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self._attach_chosen)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def attach(self, paths: Iterable[Path]) -> None:
        was_idle = not self._reading
        self._reading += [(self._drafts.key, path) for path in paths]
        if was_idle:
            self._read_next()
        self._show()
        self.changed.emit()

    def _attach_chosen(self, names: list[str]) -> None:
        self._folder = Path(names[0]).parent
        self.attach(map(Path, names))

    def _read_next(self) -> None:
        """One at a time, which keeps their order."""
        if self._reading:
            self._background.run(partial(_read, self._reading[0][1]), self._finish, self._finish)

    def _finish(self, outcome: Attachment | SamovarError) -> None:
        key, _ = self._reading.pop(0)
        if isinstance(outcome, Attachment):
            self._drafts.attach(key, outcome)
        else:
            self._background.failed.emit(outcome)
        self._read_next()
        self._show()
        self.changed.emit()

    def _show(self) -> None:
        model, attachments = self._conversation.setup.model, self._drafts.current.attachments
        known = self._tokens
        self._tokens = {(model, a): known.get((model, a)) for a in attachments}
        for entry in self._tokens.keys() - known.keys():
            if model:
                request = CountTokens(self._conversation.ref, entry[1].text)
                # A model that fails here fails the reading ahead too, which says so.
                self._bridge.call(request, partial(self._counted, entry), lambda _: None)
        chips = [(a.name, _size(a, self._tokens[model, a])) for a in attachments]
        chips += [(path.name, "Opening…") for path in self.being_read]
        self._chips.show_chips(chips, removable=len(attachments))

    def _counted(self, entry: tuple[str, Attachment], tokens: int | None) -> None:
        if entry in self._tokens:
            self._tokens[entry] = tokens
            self._show()


def _size(document: Attachment, tokens: int | None) -> str:
    return counted(len(document.text), "character") if tokens is None else counted(tokens, "token")


def _read(path: Path) -> Attachment:
    from samovar.chats.documents import read_document

    return read_document(path)
