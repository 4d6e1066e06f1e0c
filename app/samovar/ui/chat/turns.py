"""The turns that are running or waiting, in any chat."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Cut
from samovar.inference.events import ContextUse, ReadingAll, ReplyGrew, ViewCut
from samovar.runtime.events import (
    CallPending,
    Done,
    Event,
    Failed,
    TurnAdvanced,
    TurnBegan,
    TurnEnded,
)
from samovar.runtime.requests import Stop, Turn
from samovar.ui.bridge import Bridge


@dataclass(eq=False)
class LiveTurn:
    """All that is needed to show a turn when the user comes back to its chat."""

    request: Turn
    chat_id: str | None  # None until a new chat exists, and again if a refusal removes it
    request_id: int = -1
    model: str = ""
    branch: tuple[StoredMessage, ...] = ()  # empty until it has begun
    reply: ReplyGrew | None = None
    cut: Cut | None = None
    use: ContextUse | None = None
    pending: CallPending | None = None
    reading: ReadingAll | None = None
    is_stopped: bool = False  # by the user, though it may have ended by itself first


class Turns(QObject):
    reported = Signal(object, object)  # LiveTurn, Event
    started = Signal(object)  # LiveTurn
    changed = Signal()  # which turns are live, or which chats they are in
    chat_removed = Signal(str)  # by the refusal of its only message

    def __init__(self, bridge: Bridge) -> None:
        super().__init__(bridge)
        self._bridge = bridge
        self.live: list[LiveTurn] = []

    def start(self, request: Turn) -> LiveTurn:
        turn = LiveTurn(request, request.chat if isinstance(request.chat, str) else None)
        turn.request_id = self._bridge.submit(request, partial(self._follow, turn))
        self.live.append(turn)
        self.started.emit(turn)
        self.changed.emit()
        return turn

    def stop(self, turn: LiveTurn | None) -> None:
        if turn:
            turn.is_stopped = True
            self._bridge.submit(Stop(turn.request_id))

    def before(self, turn: LiveTurn) -> list[LiveTurn]:
        return self.live[: self.live.index(turn)]

    def of(self, chat_id: str) -> LiveTurn | None:
        return next((turn for turn in self.live if turn.chat_id == chat_id), None)

    def _follow(self, turn: LiveTurn, event: Event) -> None:
        match event:
            case ReplyGrew():
                turn.reply = event
            case ContextUse():
                turn.use, turn.reading = event, None
            case ReadingAll():
                turn.reading = event
            case ViewCut(cut):
                turn.cut = cut
            case TurnBegan(chat, branch):
                turn.chat_id, turn.model, turn.branch = chat.id, chat.setup.model, branch
                self.changed.emit()
            case TurnAdvanced(_, branch):
                turn.branch, turn.reply, turn.pending = branch, None, None
            case CallPending():
                turn.pending = event
            case TurnEnded(None) if turn.chat_id:
                self.chat_removed.emit(turn.chat_id)
                turn.chat_id = None
        if isinstance(event, TurnEnded | Done | Failed) and turn in self.live:
            self.live.remove(turn)
            self.changed.emit()
        self.reported.emit(turn, event)
