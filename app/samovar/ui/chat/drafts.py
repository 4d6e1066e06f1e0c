"""What has been typed and attached in each chat, but not sent."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

from PySide6.QtCore import QObject, QSignalBlocker, QTimer, Signal

from samovar.chats.drafts import NO_DRAFT
from samovar.chats.records import is_temporary
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Message, question
from samovar.conversation.parts import Attachment
from samovar.errors import SamovarError
from samovar.runtime.events import Event, TurnBegan
from samovar.runtime.requests import Send
from samovar.ui.bridge import Bridge
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.turns import LiveTurn, Turns
from samovar.ui.composer.editor import MessageEditor

_SAVE_EVERY_MS = 1000


def _joined(older: Message, newer: Message) -> Message:
    """Both, with nothing lost."""
    both = replace(older, parts=tuple(dict.fromkeys(older.parts + newer.parts)))
    return both.saying("\n\n".join(filter(None, (older.text, newer.text))))


def _trimmed(draft: Message) -> Message:
    # Indentation on the first line is kept, since pasted code depends on it.
    return draft.saying(draft.text.rstrip().lstrip("\n"))


def _write(key: str | None, draft: Message, is_loading: bool, store: ChatStore) -> None:
    store.drafts.set(key, _joined(store.drafts.get(key), draft) if is_loading else draft)


class Drafts(QObject):
    """The editor holds the open chat's text. The new chat's draft has the key None."""

    changed = Signal()  # the open chat's draft

    def __init__(
        self, bridge: Bridge, turns: Turns, conversation: OpenChat, editor: MessageEditor
    ) -> None:
        super().__init__(conversation)
        self._bridge = bridge
        self._conversation = conversation
        self._editor = editor
        self._drafts: dict[str | None, Message] = {}
        self._held: dict[str | None, Sequence[Message]] = {}
        self._unsaved: set[str | None] = set()
        self._loading: set[str | None] = set()
        self.key: str | None = None
        self._save_timer = QTimer(self, singleShot=True, interval=_SAVE_EVERY_MS)
        self._save_timer.timeout.connect(self.save)
        editor.textChanged.connect(self._typed)
        conversation.opened.connect(self._open)
        conversation.changed.connect(self._follow_id)
        turns.reported.connect(self._follow_turn)
        turns.chat_removed.connect(lambda chat_id: self._move(chat_id, None))
        self._open()

    @property
    def current(self) -> Message:
        return self._of(self.key)

    @property
    def outgoing(self) -> Message:
        """What Send would send, and so what is read ahead. A blank draft has no parts."""
        return _trimmed(self.current)

    def take(self) -> Message:
        draft = self.outgoing
        self._set(self.key, NO_DRAFT)
        return draft

    def attach(self, key: str | None, attachment: Attachment) -> None:
        self._set(key, _joined(self._of(key), question("", [attachment])))

    def detach(self, position: int) -> None:
        kept = tuple(a for n, a in enumerate(self.current.attachments) if n != position)
        self._set(self.key, question(self.current.text, kept))

    def put_back(self, key: str | None, older: Message) -> None:
        if older != NO_DRAFT:
            self._editor.commit_composition()
            self._set(key, _joined(older, self._of(key)))

    def hold(self, key: str | None, waiting: Sequence[Message]) -> None:
        """Messages that are stored in front of the draft, and so open in it after a restart."""
        self._held[key] = waiting
        self._drafts.setdefault(key, NO_DRAFT)
        self._unsaved.add(key)
        self.save()

    def forget(self, key: str) -> None:
        self._drafts.pop(key, None)
        self._held.pop(key, None)

    def reload(self, key: str | None) -> None:
        """An import has stored a draft where there was none."""
        is_blank = not _trimmed(self._as_stored(key)).parts
        if key in self._drafts and key not in self._loading and is_blank:
            self._load(key)

    def save(self) -> None:
        self._save_timer.stop()
        while self._unsaved:
            if is_temporary(key := self._unsaved.pop()):
                continue
            write = partial(_write, key, self._as_stored(key), key in self._loading)
            self._bridge.query(write, failed=partial(self._fail, key))

    def _fail(self, key: str | None, error: SamovarError) -> None:
        self._unsaved.add(key)  # tried again with the next change, and at the end
        self._bridge.failed.emit(error)

    def _of(self, key: str | None) -> Message:
        return self._drafts.get(key, NO_DRAFT)

    def _as_stored(self, key: str | None) -> Message:
        return reduce(_joined, (*self._held.get(key, ()), self._of(key)))

    def _set(self, key: str | None, draft: Message) -> None:
        self._drafts[key] = draft
        self._mark_unsaved(key)
        if key == self.key:
            self._show()

    def _mark_unsaved(self, key: str | None) -> None:
        self._unsaved.add(key)
        if not self._save_timer.isActive():
            self._save_timer.start()

    def _show(self) -> None:
        if self._editor.text() != self.current.text:
            with QSignalBlocker(self._editor):
                self._editor.set_text(self.current.text)
        self.changed.emit()

    def _typed(self) -> None:
        if (text := self._editor.text()) != self.current.text:
            self._drafts[self.key] = self.current.saying(text)
            self._mark_unsaved(self.key)
            self.changed.emit()

    def _open(self) -> None:
        self._editor.commit_composition()
        self.save()
        key = self.key = self._conversation.id
        if key not in self._drafts:
            self._drafts[key] = NO_DRAFT
            if not is_temporary(key):
                self._load(key)
        self._show()
        self._editor.document().clearUndoRedoStacks()

    def _load(self, key: str | None) -> None:
        def finish(outcome: Message | SamovarError) -> None:
            self._loading.discard(key)
            if isinstance(outcome, Message):
                self.put_back(key, outcome)
            else:
                self._bridge.failed.emit(outcome)

        self._loading.add(key)
        self._bridge.query(lambda store: store.drafts.get(key), finish, finish)

    def _follow_id(self) -> None:
        """What is typed while the new chat gets its id, or loses it again, stays in the editor."""
        if self.key != self._conversation.id:
            self._move(self.key, self._conversation.id)

    def _move(self, old: str | None, new: str | None) -> None:
        self._mark_unsaved(old)
        self._drafts[new] = _joined(self._drafts.pop(old, NO_DRAFT), self._of(new))
        self._mark_unsaved(new)
        if self.key in (old, new):
            self.key = new
            self._show()

    def _follow_turn(self, turn: LiveTurn, event: Event) -> None:
        if isinstance(request := turn.request, Send) and isinstance(event, TurnBegan):
            # The worker has cleared the stored draft, though there may be newer text by now.
            self._mark_unsaved(request.chat if isinstance(request.chat, str) else None)
