"""Edits a message where it stands, with the message box's own field, chips and reader of files."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFrame, QWidget

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Message, Role, question
from samovar.conversation.parts import Attachment
from samovar.ui.composer.chips import AttachmentChips
from samovar.ui.composer.clipboard import has_attachments
from samovar.ui.composer.editor import MessageEditor
from samovar.ui.icons import icon_button
from samovar.ui.theme import styled
from samovar.ui.transcript.controls import Caption, is_escape, keep_clicks
from samovar.ui.widgets import button, column, row

if TYPE_CHECKING:
    from collections.abc import Callable

    from samovar.ui.chat.documents import Documents

    ReadFiles = Callable[["EditedAttachments", AttachmentChips], Documents]


class EditedAttachments(QObject):
    """It is to an edit what the drafts are to the message box."""

    changed = Signal()

    def __init__(self, parent: QObject, attachments: tuple[Attachment, ...]) -> None:
        super().__init__(parent)
        self.key: str | None = None
        self.current: Message = question("", attachments)

    def attach(self, key: str | None, attachment: Attachment) -> None:
        self.current = question("", dict.fromkeys((*self.current.attachments, attachment)))
        self.changed.emit()

    def detach(self, position: int) -> None:
        kept = (each for n, each in enumerate(self.current.attachments) if n != position)
        self.current = question("", kept)
        self.changed.emit()


class Editor(QFrame):
    accepted = Signal(object, str)  # the message with its new attachments, and its new text
    cancelled = Signal()
    resized = Signal()

    def __init__(
        self, parent: QWidget, message: StoredMessage, read_files: "ReadFiles | None"
    ) -> None:
        super().__init__(parent)
        styled(self, "composer")
        self._message = message
        self._busy = self._is_abandoned = False
        self._attached = EditedAttachments(self, message.attachments)
        self.documents: Documents | None = None
        self.chips = AttachmentChips()
        self.field = MessageEditor()
        self.field.setAccessibleName("Edit the message")
        self.field.setPlaceholderText("")
        self.field.set_text(message.text)
        self._untouched = self.field.text()  # Qt has its own line ends
        self.field.textChanged.connect(self._show_state)
        self.field.submitted.connect(self._submit)
        self._attach = icon_button("attach", "Attach documents or pictures")
        hint = Caption(self)
        hint.setText("The earlier version is kept.")
        self._cancel = button("Cancel", "quiet")
        self._cancel.clicked.connect(self.cancelled)
        self._accept = button("Send" if message.role is Role.USER else "Save", "primary")
        self._accept.clicked.connect(self._submit)
        buttons = row(self._attach, 4, (hint, 1), self._cancel, self._accept)
        self._layout = column(self.chips, self.field, buttons, margins=(10, 10, 10, 10))
        self.setLayout(self._layout)
        keep_clicks(self, self.field)

        if read_files and message.role is Role.USER:
            self._take_files(read_files(self._attached, self.chips))
        else:
            self._attach.hide()
            self.field.long_text_given.connect(self.field.insertPlainText)

    def _take_files(self, documents: "Documents") -> None:
        self.documents = documents
        documents.setParent(self)
        documents.take_from(self.field)
        documents.changed.connect(self._show_state)
        self.field.files_given.connect(documents.attach)
        self.chips.remove_requested.connect(lambda: self.field.setFocus())
        self._attach.clicked.connect(documents.browse)
        self._attached.changed.connect(self._show_state)
        self._attached.changed.emit()
        self.setAcceptDrops(True)

    def abandon(self) -> Message | None:
        """Its text and the attachments that were added, if the user has put anything in."""
        self.field.commit_composition()
        self.stop_reading()
        if self._is_abandoned:
            return None
        self._is_abandoned = True
        text, before = self.field.text(), self._message
        added = [
            each for each in self._attached.current.attachments if each not in before.attachments
        ]
        return question(text, added) if added or text != self._untouched else None

    def controls(self) -> list[QWidget]:
        on_chips = self.chips.findChildren(QWidget)
        tabbed = [each for each in on_chips if each.focusPolicy() is Qt.FocusPolicy.TabFocus]
        return [*tabbed, self.field, self._attach, self._cancel, self._accept]

    def set_busy(self, busy: bool) -> None:
        self._busy = busy
        self._show_state()

    def stop_reading(self) -> None:
        if self.documents:
            self.documents.cancel_all()

    def fit(self, width: int) -> int:
        return self._layout.totalSizeHint().height()

    def _show_state(self) -> None:
        filled = bool(self.field.text().strip() or self._attached.current.attachments)
        waits = self._busy or bool(self.documents and self.documents.being_read)
        self._accept.setEnabled(filled and not waits)

    def _submit(self) -> None:
        self.field.commit_composition()
        if self._accept.isEnabled():
            message, attachments = self._message, self._attached.current.attachments
            if attachments != message.attachments:
                message = replace(message, parts=question(message.text, attachments).parts)
            self.accepted.emit(message, self.field.text())

    def event(self, event: QEvent) -> bool:
        if is_escape(event):
            event.accept()  # it is the editor's here, whatever it means to the window
            if event.type() is QEvent.Type.KeyPress:
                self.cancelled.emit()
            return True
        if event.type() is QEvent.Type.LayoutRequest:
            self.resized.emit()
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if has_attachments(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the source deletes them
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.field.insertFromMimeData(event.mimeData())
        self.field.setFocus()
