"""Sends messages in order: one that cannot go yet waits, in its chat, until it can."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from samovar.chats.records import ChatSetup
from samovar.conversation.excerpts import Approach
from samovar.conversation.messages import Message, Role, question
from samovar.conversation.replies import Finish
from samovar.runtime.events import Event, Failed, TurnBegan, TurnEnded
from samovar.runtime.requests import RunOptions, Send
from samovar.ui.chat.drafts import Drafts
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.turns import LiveTurn, Turns


class _Outgoing(NamedTuple):
    message: Message
    approach: Approach


@dataclass(eq=False)
class _Queue:
    """Of one chat."""

    chat_id: str | None
    setup: ChatSetup
    turn: LiveTurn | None  # that it waits for; with none, it waits for a model
    waiting: list[_Outgoing] = field(default_factory=list)
    leaving: list[_Outgoing] = field(default_factory=list)  # sent, but not yet in the transcript


def _went_well(turn: LiveTurn, event: Event) -> bool:
    last = event.branch[-1] if isinstance(event, TurnEnded) and event.branch else None
    if not last or turn.is_stopped or last.id != turn.branch[-1].id:
        return False
    return last.role is Role.ASSISTANT and last.finish in (Finish.COMPLETE, Finish.LENGTH)


class Outbox(QObject):
    """After Stop or a failure, what waited goes back to the message box of its chat.

    On disk it is part of the draft all along, so a quit or a crash does the same.
    """

    changed = Signal()

    def __init__(self, turns: Turns, conversation: OpenChat, drafts: Drafts) -> None:
        super().__init__(conversation)
        self._turns = turns
        self._conversation = conversation
        self._drafts = drafts
        self._queues: list[_Queue] = []
        turns.reported.connect(self._follow)
        conversation.changed.connect(self._follow_setup)

    @property
    def waiting(self) -> list[Message]:
        """In the open chat."""
        return [each.message for each in queue.waiting] if (queue := self._open_queue) else []

    def send(self, message: Message, approach: Approach = Approach.QUICK) -> None:
        conversation, queue = self._conversation, self._open_queue
        if not queue and conversation.setup.model and not conversation.turn:
            conversation.send(message.text, message.attachments, approach)
            return
        if not queue:
            queue = _Queue(conversation.id, conversation.setup, conversation.turn)
            self._queues.append(queue)
        queue.waiting.append(_Outgoing(message, approach))
        self._store(queue)

    def take_back(self, position: int) -> None:
        if queue := self._open_queue:
            self._drafts.put_back(queue.chat_id, queue.waiting.pop(position).message)
            self._store(queue)

    def end_wait_for_model(self, path: str) -> None:
        """With no path, none has come."""
        for queue in [queue for queue in self._queues if not queue.turn]:
            if model := queue.setup.model or path:
                self._send_next(queue, replace(queue.setup, model=model))
            else:
                self._give_back(queue)

    @property
    def _open_queue(self) -> _Queue | None:
        chat_id, turn = self._conversation.id, self._conversation.turn
        # Until its first turn has begun, one new chat is told from another by that turn.
        mine = (q for q in self._queues if q.chat_id == chat_id and (chat_id or q.turn is turn))
        return next(mine, None)

    def _follow_setup(self) -> None:
        if (queue := self._open_queue) and not queue.turn:
            queue.setup = self._conversation.setup

    def _send_next(self, queue: _Queue, setup: ChatSetup | None = None) -> None:
        is_open = queue is self._open_queue
        queue.leaving = [queue.waiting.pop(0)]
        [(message, approach)] = queue.leaving
        # The worker would clear the stored draft, and with it the messages that still wait.
        options = RunOptions(
            from_composer=False, setup=setup if queue.chat_id else None, approach=approach
        )
        request = Send(queue.chat_id or setup or queue.setup, message.text, message.attachments)
        queue.turn = turn = self._turns.start(replace(request, options=options))
        if is_open:
            self._conversation.watch(turn)
        self.changed.emit()

    def _give_back(self, queue: _Queue) -> None:
        for message, _ in reversed(queue.waiting):
            self._drafts.put_back(queue.chat_id, message)
        queue.waiting, queue.leaving = [], []
        self._store(queue)

    def _store(self, queue: _Queue) -> None:
        if not queue.waiting and not queue.leaving:
            self._queues.remove(queue)
        self._hold(queue.chat_id)
        self.changed.emit()

    def _hold(self, chat_id: str | None) -> None:
        queues = (queue for queue in self._queues if queue.chat_id == chat_id)
        self._drafts.hold(
            chat_id, [m for queue in queues for m, _ in queue.leaving + queue.waiting]
        )

    def _move(self, queue: _Queue, chat_id: str | None) -> None:
        """A new chat gets its id with its first message, and loses it if that is refused."""
        before, queue.chat_id = queue.chat_id, chat_id
        if before != chat_id:
            self._hold(chat_id)
            self._hold(before)

    def _follow(self, turn: LiveTurn, event: Event) -> None:
        if queue := next((queue for queue in self._queues if queue.turn is turn), None):
            self._advance(queue, turn, event)
        if isinstance(event, Failed) and event.returned and isinstance(turn.request, Send):
            refused = question(turn.request.text, turn.request.attachments)
            self._drafts.put_back(turn.chat_id, refused)
            self._drafts.save()

    def _advance(self, queue: _Queue, turn: LiveTurn, event: Event) -> None:
        if isinstance(event, TurnBegan):
            queue.leaving = []
            self._move(queue, turn.chat_id)
            self._store(queue)
        elif turn not in self._turns.live:
            self._move(queue, turn.chat_id)
            if _went_well(turn, event):
                self._send_next(queue)
            else:
                self._give_back(queue)
