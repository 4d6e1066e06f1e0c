"""Which chat is open, and all that can be done to it. There are no widgets here."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from samovar.chats.records import Chat, ChatSetup, StoredMessage, is_temporary
from samovar.chats.store import ChatStore
from samovar.conversation.excerpts import Approach
from samovar.conversation.messages import Role
from samovar.conversation.parts import Attachment
from samovar.inference.events import ContextUse, ModelReady, Resumed
from samovar.runtime.events import Event, TurnAdvanced, TurnBegan, TurnEnded
from samovar.runtime.requests import ChatRef, Continue, Decide, Regenerate, RunOptions, Send, Turn
from samovar.tools.records import Consent
from samovar.ui.bridge import Bridge
from samovar.ui.chat.turns import LiveTurn, Turns

Branch = tuple[StoredMessage, ...]


class OpenChat(QObject):
    opened = Signal()  # another chat is on show
    changed = Signal()  # its id, title or set-up, or whether it is busy
    branch_changed = Signal()
    prompt_changed = Signal()  # outside a turn, so the model has something new to read
    reported = Signal(object)  # an Event of this chat's turn
    revealed = Signal(object, str)  # a message's id, and the words that were searched for

    def __init__(self, bridge: Bridge, turns: Turns) -> None:
        super().__init__(bridge)
        self._bridge = bridge
        self._turns = turns
        self.chat: Chat | None = None  # None is the new chat, which has no message yet
        self.setup = ChatSetup()
        self.branch: Branch = ()
        self._latest_turn: LiveTurn | None = None
        self._new_setup = self._usual_setup = ChatSetup()
        self._latest_opening = 0
        turns.reported.connect(self._follow)
        bridge.retitled.connect(self.retitle)

    @property
    def id(self) -> str | None:
        return self.chat.id if self.chat else None

    @property
    def is_temporary(self) -> bool:
        return is_temporary(self.id)

    @property
    def new_setup(self) -> ChatSetup:
        return self._new_setup

    @property
    def ref(self) -> ChatRef:
        return self.chat.id if self.chat else self.setup

    @property
    def turn(self) -> LiveTurn | None:
        """The turn that is running or waiting in this chat."""
        return self._latest_turn if self._latest_turn in self._turns.live else None

    # Opening

    def open_new(self) -> None:
        self._latest_opening += 1
        if self.chat or self.turn:
            self._show(None, self._new_setup, ())

    def open(self, chat_id: str, message_id: int | None = None, words: str = "") -> None:
        """With `message_id`, on a branch that has that message."""
        show = self.expect(message_id, words)
        may_switch_branch = message_id is not None and not self._turns.of(chat_id)

        def read(store: ChatStore) -> tuple[Chat, Branch]:
            if message_id is not None and may_switch_branch:
                branch = store.messages.show(message_id)
            else:
                branch = store.messages.branch(chat_id)
            return store.chat(chat_id), branch

        self._bridge.query(read, lambda found: show(*found), chat=chat_id)

    def expect(
        self, message_id: int | None = None, words: str = ""
    ) -> Callable[[Chat, Branch], None]:
        """Gives the way to show a chat that is being read. A later opening makes it do nothing."""
        self._latest_opening += 1
        opening = self._latest_opening

        def show(chat: Chat, branch: Branch) -> None:
            if opening == self._latest_opening:
                is_streaming_here = chat.id == self.id and self.turn
                if not is_streaming_here and (chat, branch) != (self.chat, self.branch):
                    self._show(chat, chat.setup, branch)
                if message_id is not None:
                    self.revealed.emit(message_id, words)

        return show

    def refresh(self) -> None:
        """Catch up with what another process, or an import, did to this chat."""
        if not self.chat or self.turn:
            return
        known = self.chat

        def read(store: ChatStore) -> tuple[Chat, Branch] | None:
            if known.id not in store.chat_ids():
                return None
            chat = store.chat(known.id)
            return chat, () if chat == known else store.messages.branch(known.id)

        def show(found: tuple[Chat, Branch] | None) -> None:
            if self.chat is known and not self.turn:
                if not found:
                    self.open_new()
                elif found[0] != known:
                    self._adopt(*found)
                    self.prompt_changed.emit()

        self._bridge.query(read, show, chat=known.id)

    def _show(self, chat: Chat | None, setup: ChatSetup, branch: Branch) -> None:
        self.chat, self.setup = chat, setup
        self._latest_turn = turn = self._turns.of(chat.id) if chat else None
        self.branch = turn.branch if turn and turn.branch else branch
        self.opened.emit()
        self.changed.emit()

    # Turns

    def send(
        self, text: str, attachments: tuple[Attachment, ...], approach: Approach = Approach.QUICK
    ) -> None:
        self._start(Send(self.ref, text, attachments, options=RunOptions(approach=approach)))

    def edit(self, message: StoredMessage, text: str) -> None:
        """Either kind of message gets a new version; a question is also answered again."""
        if message.role is Role.USER:
            self._start(Send(self.ref, text, message.attachments, replaces=message.id))
        else:
            self._switch_branch(
                lambda s: s.messages.show(s.messages.edit_reply(message.id, text).id)
            )

    def regenerate(self, reply_id: int | None = None, approach: Approach = Approach.QUICK) -> None:
        if self.chat and not self.turn:
            self._start(Regenerate(self.chat.id, reply_id, RunOptions(approach=approach)))

    def continue_reply(self) -> None:
        if self.chat and not self.turn:
            self._start(Continue(self.chat.id))

    def stop(self) -> None:
        self._turns.stop(self.turn)

    def decide(self, ticket: int, consent: Consent) -> None:
        self._bridge.submit(Decide(ticket, consent))

    def watch(self, turn: LiveTurn) -> None:
        """It has just been started in this chat."""
        # A second turn is refused by the worker, and must not take the first one's place.
        self._latest_turn = self.turn or turn
        if not self.chat:
            self._new_setup = self._usual_setup
        self.changed.emit()

    def _start(self, request: Turn) -> None:
        self.watch(self._turns.start(request))

    def _follow(self, turn: LiveTurn, event: Event) -> None:
        if turn is not self._latest_turn:
            if isinstance(event, TurnEnded) and event.chat and event.chat.id == self.id:
                self.refresh()
            return
        if isinstance(event, TurnAdvanced):  # the set-up may have changed since it was read
            self.branch = event.branch
            self.branch_changed.emit()
        elif isinstance(event, TurnBegan | TurnEnded):
            self._adopt(event.chat, event.branch)
        is_about_model = isinstance(event, ModelReady | ContextUse | Resumed)
        if not is_about_model or turn.model == self.setup.model:  # it may have changed since
            self.reported.emit(event)
        if not self.turn:
            self.changed.emit()

    def _adopt(self, chat: Chat | None, branch: Branch) -> None:
        self.chat, self.branch = chat, branch
        self.setup = chat.setup if chat else replace(self.setup, date="")
        self.changed.emit()
        self.branch_changed.emit()

    # Other changes

    def show_version(self, message_id: int) -> None:
        if not self.turn:
            self._switch_branch(lambda store: store.messages.show(message_id))

    def reread(self) -> None:
        """Its messages have changed outside a turn."""
        if chat_id := self.id:
            self._switch_branch(lambda store: store.messages.branch(chat_id))

    def change_setup(self, **changes: Any) -> None:
        """Takes fields of ChatSetup. They apply from the next turn on."""
        if (setup := replace(self.setup, **changes)) == self.setup:
            return
        self.setup = setup
        if self.chat:
            chat_id = self.chat.id
            self.chat = replace(self.chat, setup=setup)
            # From the stored set-up, in which the worker may just have pinned the date.
            self._bridge.query(
                lambda s: s.set_setup(chat_id, replace(s.chat(chat_id).setup, **changes)),
                chat=chat_id,
            )
        elif not self.turn:
            self._new_setup = replace(setup, model="")
        self.changed.emit()
        self.prompt_changed.emit()

    def begin_chats_with(self, **usual: Any) -> None:
        """Takes fields of ChatSetup. The new chat gets them too, unless it was given its own."""
        before, self._usual_setup = self._usual_setup, ChatSetup(**usual)
        if all(getattr(self._new_setup, name) == getattr(before, name) for name in usual):
            self._new_setup = replace(self._new_setup, **usual)
            if not self.chat and not self.turn:
                self.change_setup(**usual)

    def retitle(self, chat: Chat) -> None:
        if self.chat and chat.id == self.chat.id:
            self.chat = replace(
                self.chat,
                title=chat.title,
                pinned=chat.pinned,
                folder=chat.folder,
                archived=chat.archived,
            )
            self.changed.emit()

    def _switch_branch(self, switch: Callable[[ChatStore], Branch]) -> None:
        if not (chat_id := self.id):
            return

        def show(found: tuple[Branch, Chat]) -> None:
            if self.id == chat_id and not self.turn:
                self._adopt(found[1], found[0])
                self.prompt_changed.emit()

        self._bridge.query(lambda store: (switch(store), store.chat(chat_id)), show, chat=chat_id)
