"""Reads the files that the user attaches, and shows what will become of them."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from PySide6.QtCore import QObject, QTimer, Signal, SignalInstance
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog
from shiboken6 import isValid

from samovar.conversation.messages import Message
from samovar.conversation.parts import Attachment, Document
from samovar.errors import SamovarError
from samovar.inference.protocol import Weight
from samovar.runtime.requests import WeighDocuments
from samovar.text import storable
from samovar.ui.background import Background
from samovar.ui.bridge import Bridge
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.composer.chips import AttachmentChips, Chip, chip_of, picture_chip
from samovar.ui.composer.editor import MessageEditor

if TYPE_CHECKING:
    from samovar.documents.reading import DocumentReading
    from samovar.ui.pictures.pasted import PastedPicture

PASTED, PASTED_PICTURE = "Pasted text", "Pasted picture"
_PATIENCE_MS = 1000
_MOST_AT_ONCE = 8


class AttachmentHolder(Protocol):
    """The drafts, or a message that is being edited."""

    key: str | None

    @property
    def changed(self) -> SignalInstance: ...

    @property
    def current(self) -> Message: ...

    def attach(self, key: str | None, attachment: Attachment) -> None: ...

    def detach(self, position: int) -> None: ...


@dataclass(eq=False)
class _File:
    draft: str | None  # its key
    reading: "DocumentReading | PastedPicture"
    is_started: bool = False


class Documents(QObject):
    changed = Signal()  # whether the open chat waits for a file
    weighed = Signal()  # `has_long` may have changed

    def __init__(
        self,
        bridge: Bridge,
        background: Background,
        conversation: OpenChat,
        drafts: AttachmentHolder,
        chips: AttachmentChips,
    ) -> None:
        super().__init__(conversation)
        self._bridge = bridge
        self._background = background
        self._conversation = conversation
        self._drafts = drafts
        self._chips = chips
        self._files: list[_File] = []  # those not yet read
        self._latest: _File | None = None  # to have been started
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self._move_on)
        self._asked: tuple[str | None, str, tuple[Document, ...]] | None = None
        self._weights: dict[Document, Weight] = {}
        self._folder = Path.home()
        chips.remove_requested.connect(self._remove)
        chips.text_requested.connect(self._show_text)
        drafts.changed.connect(self._show)
        conversation.changed.connect(self._show)

    @property
    def being_read(self) -> list[_File]:
        return [file for file in self._files if file.draft == self._drafts.key]

    @property
    def has_long(self) -> bool:
        return any(weight.is_long for weight in self._weights.values())

    def weigh_again(self) -> None:
        self._asked = None
        self._show()

    def take_from(self, editor: MessageEditor) -> None:
        editor.long_text_given.connect(self.attach_text)
        editor.picture_given.connect(self.attach_picture)

    def browse(self) -> None:
        self._browse("Attach Files", QFileDialog.FileMode.ExistingFiles)

    def browse_folder(self) -> None:
        self._browse("Attach a Folder", QFileDialog.FileMode.Directory)

    def attach_text(self, text: str) -> None:
        self._drafts.attach(self._drafts.key, Document(self._unused(PASTED), storable(text)))

    def attach_picture(self, pixels: QImage) -> None:
        from samovar.ui.pictures.pasted import PastedPicture

        pasted = PastedPicture(self._unused(PASTED_PICTURE), pixels)
        self._files.append(_File(self._drafts.key, pasted))
        self._move_on()

    def _unused(self, name: str) -> str:
        names = {attachment.name for attachment in self._drafts.current.attachments}
        names |= {file.reading.name for file in self.being_read}
        numbered = (f"{name} {number}" for number in itertools.count(2))
        return next(each for each in itertools.chain([name], numbered) if each not in names)

    def cancel_all(self) -> None:
        for file in self._files:
            file.reading.cancel()
        self._files = []

    def _browse(self, title: str, mode: QFileDialog.FileMode) -> None:
        dialog = QFileDialog(self._chips.window(), title, str(self._folder))
        dialog.setFileMode(mode)
        dialog.filesSelected.connect(self._attach_chosen)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def attach(self, paths: Iterable[Path]) -> None:
        from samovar.documents.reading import DocumentReading

        self._files += [_File(self._drafts.key, DocumentReading(path)) for path in paths]
        self._move_on()

    def _attach_chosen(self, names: list[str]) -> None:
        self._folder = Path(names[0]).parent
        self.attach(map(Path, names))

    def _remove(self, position: int) -> None:
        attached = len(self._drafts.current.attachments)
        if position < attached:
            self._drafts.detach(position)
        else:
            file = self.being_read[position - attached]
            file.reading.cancel()
            self._files.remove(file)
            self._move_on()

    def _show_text(self, position: int) -> None:
        from samovar.ui.dialogs.document import DocumentDialog

        if isinstance(document := self._drafts.current.attachments[position], Document):
            DocumentDialog(document, self._weights.get(document), self._chips.window()).open()

    def _move_on(self) -> None:
        """Files take turns, which keeps their order, but none waits for a slow one."""
        started = sum(file.is_started for file in self._files)
        must_wait = self._latest in self._files and self._patience.isActive()
        if started < min(len(self._files), _MOST_AT_ONCE) and not must_wait:
            file = self._latest = self._files[started]
            file.is_started = True
            finish = partial(self._finish, file)
            self._background.run(file.reading.result, finish, finish)
            self._patience.start()
        self._show()
        self.changed.emit()

    def _finish(self, file: _File, outcome: tuple[Attachment, ...] | SamovarError) -> None:
        if file not in self._files:
            return
        self._files.remove(file)
        if isinstance(outcome, SamovarError):
            self._background.failed.emit(outcome)
        else:
            for attachment in outcome:
                self._drafts.attach(file.draft, attachment)
        self._move_on()

    def _show(self) -> None:
        conversation, documents = self._conversation, self._drafts.current.all(Document)
        if (asked := (conversation.id, conversation.setup.model, documents)) != self._asked:
            if not documents or not self._asked or asked[:2] != self._asked[:2]:
                self._weights = {}
                self.weighed.emit()
            self._asked = asked
            if documents and conversation.setup.model:
                request = WeighDocuments(conversation.ref, documents)
                # A model that fails here fails the reading ahead too, which says so.
                self._bridge.call(request, partial(self._take_weights, asked), lambda _: None)
        attachments = self._drafts.current.attachments
        chips = [
            chip_of(a, self._weights.get(a)) if isinstance(a, Document) else picture_chip(a)
            for a in attachments
        ]
        chips += [Chip(file.reading.name, "Opening…") for file in self.being_read]
        self._chips.show_chips(chips, readable=len(attachments))

    def _take_weights(self, asked: object, weights: tuple[Weight, ...] | None) -> None:
        if isValid(self) and self._asked and asked is self._asked and weights:
            self._weights = dict(zip(self._asked[2], weights, strict=True))
            self._show()
            self.weighed.emit()
