"""Tells the user what the model is doing in the open chat, and how full its context is."""

from datetime import date

from PySide6.QtCore import QObject

from samovar.inference.events import (
    ContextUse,
    ModelReady,
    Progress,
    ReadingAll,
    ReplyGrew,
    Resumed,
    Stage,
)
from samovar.models.naming import display_name
from samovar.runtime.events import (
    CallPending,
    Done,
    Event,
    Failed,
    TurnAdvanced,
    TurnBegan,
    TurnEnded,
)
from samovar.text import counted, duration, one_line
from samovar.ui.chat.header import ChatHeader
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.read_ahead import ReadAhead
from samovar.ui.chat.turns import Turns
from samovar.ui.composer.composer import Composer
from samovar.ui.composer.status import StatusLine
from samovar.ui.widgets import shortened


class Activity(QObject):
    def __init__(
        self,
        conversation: OpenChat,
        turns: Turns,
        read_ahead: ReadAhead,
        composer: Composer,
        status: StatusLine,
        header: ChatHeader,
    ) -> None:
        super().__init__(conversation)
        self._conversation = conversation
        self._turns = turns
        self._composer = composer
        self._status = status
        self._header = header
        self._models: dict[str, ModelReady] = {}  # by path
        self._model = ""
        self._at_rest = ""
        conversation.opened.connect(self._reset)
        conversation.changed.connect(self._show_switches)
        conversation.reported.connect(self._follow)
        read_ahead.reported.connect(self._follow)
        composer.thinking.clicked.connect(lambda on: conversation.change_setup(thinking=on))
        status.stop.clicked.connect(read_ahead.stop)
        composer.date.clicked.connect(self.refresh_date)

    def refresh_date(self) -> None:
        if self._conversation.setup.date:
            self._conversation.change_setup(date=date.today().isoformat())

    @property
    def efforts(self) -> tuple[str, ...]:
        """Of reasoning, that the open chat's model has. None are known until it is loaded."""
        model = self._models.get(self._conversation.setup.model)
        return model.efforts if model else ()

    @property
    def lacks_tools(self) -> bool:
        model = self._models.get(self._conversation.setup.model)
        return bool(model and not model.knows_tools)

    def _reset(self) -> None:
        self._at_rest = ""
        turn = self._conversation.turn
        self._composer.meter.show_use(turn.use if turn else None)
        self._show_waiting()

    def _show_waiting(self) -> None:
        turn = self._conversation.turn
        waits = turn and not turn.pending and any(not t.pending for t in self._turns.before(turn))
        if turn and turn.reading:
            self._follow(turn.reading)
        else:
            self._status.say("Waiting for the reply in another chat…" if waits else self._at_rest)

    def _show_switches(self) -> None:
        setup = self._conversation.setup
        if setup.model != self._model:
            self._model = setup.model
            self._reset()
        model = self._models.get(setup.model)
        self._header.show_device(*((model.device, model.device_details) if model else ("", "")))
        self._composer.thinking.setVisible(bool(model and model.can_think))
        self._composer.show_tools(len(setup.tools), model_lacks_them=self.lacks_tools)
        by_default = bool(model and model.thinks_by_default)
        self._composer.thinking.setChecked(by_default if setup.thinking is None else setup.thinking)
        pinned = date.fromisoformat(setup.date) if setup.date else date.today()
        self._composer.show_date(pinned if model and model.prints_date else None)

    def _follow(self, event: Event) -> None:
        conversation = self._conversation
        match event:
            case Progress(Stage.LOADING, done, total):
                name = shortened(display_name(conversation.setup.model))
                self._status.say(f"Loading {name}…", done / max(total, 1))
            case Progress(Stage.CHECKING, done, total):
                self._status.say("Checking the model's file, this once…", done / max(total, 1))
            case Progress(Stage.READING, done, total):
                verb = "Reading" if conversation.turn else "Reading ahead"
                self._status.say(f"{verb}: {done:,} of {total:,} tokens", done / max(total, 1))
            case Progress(Stage.LOOKING, done, total):
                share, is_ahead = done / max(total, 1), not conversation.turn
                self._status.say(f"Looking at pictures: {share:.0%}", share, can_stop=is_ahead)
            case Progress(Stage.SUMMARIZING, done, total):
                self._status.say("Summarizing what leaves the context…", done / max(total, 1))
            case ReadingAll():
                self._status.say(str(event), event.share)
            case ModelReady():
                self._models[conversation.setup.model] = event
                self._show_switches()
                self._status.say(self._at_rest)
            case Resumed(tokens, milliseconds) if (
                conversation.chat or conversation.setup.system or conversation.setup.tools
            ):
                self._at_rest = (
                    f"Resumed {counted(tokens, 'token')} in {duration(max(milliseconds, 1))}"
                )
                self._status.say(self._at_rest)
            case ContextUse():
                self._composer.meter.show_use(event)
            case TurnBegan():
                self._at_rest = ""
                self._show_waiting()
            case ReplyGrew(calls=[*_, call]):
                self._status.say(f"Writing a call to {shortened(one_line(call.name))}…")
            case CallPending(ticket=ticket) if ticket:
                self._status.say("A tool call waits for your answer")
            case ReplyGrew() | CallPending() | TurnAdvanced() | TurnEnded() | Done() | Failed():
                self._status.say(self._at_rest)
