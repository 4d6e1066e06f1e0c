"""Joins the open chat's parts, and decides what Send does and how a failure is told."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from samovar.chats.database import DamagedDatabaseError
from samovar.conversation.excerpts import Approach
from samovar.conversation.messages import question
from samovar.conversation.parts import Attachment
from samovar.errors import ModelError, NeedsReadingError
from samovar.inference.events import ModelReady, Notice
from samovar.paths import Home
from samovar.runtime.events import CallPending, Event, Failed, TurnAdvanced, TurnBegan, TurnEnded
from samovar.ui.background import Background
from samovar.ui.bridge import Bridge
from samovar.ui.chat.activity import Activity
from samovar.ui.chat.documents import Documents
from samovar.ui.chat.drafts import Drafts
from samovar.ui.chat.exchanges import Exchanges
from samovar.ui.chat.leaving import Leaving
from samovar.ui.chat.model_choice import ModelChoice
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.outbox import Outbox
from samovar.ui.chat.page import ChatPage
from samovar.ui.chat.personas import Personas
from samovar.ui.chat.read_ahead import ReadAhead
from samovar.ui.chat.reading_all import ReadAllChoice
from samovar.ui.chat.sight import Sight
from samovar.ui.chat.temporary import TemporaryChat
from samovar.ui.chat.turns import LiveTurn, Turns
from samovar.ui.tools.choice import ToolChoice

_TOPIC = "turn"
_REFUSAL_TOPIC = "refusal"
_DRAFT_TOPIC = "draft"
_WAITING_TOPIC = "waiting call"


class ChatController(QObject):
    def __init__(
        self,
        home: Home,
        bridge: Bridge,
        background: Background,
        turns: Turns,
        conversation: OpenChat,
        page: ChatPage,
    ) -> None:
        super().__init__(page)
        self._home = home
        self._bridge = bridge
        self._conversation = conversation
        self._turns = turns
        self._page = page
        composer = page.composer
        self.drafts = Drafts(bridge, turns, conversation, composer.editor)
        self.outbox = Outbox(turns, conversation, self.drafts)
        self.documents = Documents(bridge, background, conversation, self.drafts, composer.chips)
        self.read_all = ReadAllChoice(conversation, self.documents, page, self.send)
        self.exchanges = Exchanges(bridge, conversation, page.notices)
        self.temporary = TemporaryChat(bridge, conversation, self.drafts, page.header)
        self.read_ahead = ReadAhead(bridge, conversation, self.drafts)
        self._leaving = Leaving(conversation, self.read_ahead, page.notices)
        self.activity = Activity(
            conversation, turns, self.read_ahead, composer, page.status, page.header
        )
        self.models = ModelChoice(home, background, conversation, page.notices, page, bridge)
        self.sight = Sight(conversation, self.drafts, self.models, page)
        self.tools = ToolChoice(home, bridge, conversation, self.activity, composer)
        self.personas = Personas(bridge, conversation, composer, self.tools)

        composer.send_requested.connect(self.send)
        composer.stop_requested.connect(conversation.stop)
        composer.attach.clicked.connect(self.documents.browse)
        composer.attach_folder.clicked.connect(self.documents.browse_folder)
        composer.editor.files_given.connect(self.take_files)
        self.documents.take_from(composer.editor)
        composer.editor.edit_last_requested.connect(self._edit_latest)
        page.transcript.attach_with(partial(Documents, bridge, background, conversation))
        page.transcript.edit_left.connect(self._keep_as_draft)
        page.transcript.requests.fork.connect(self.exchanges.fork)
        page.transcript.requests.delete.connect(self.exchanges.delete)
        page.header.settings.clicked.connect(self.open_settings)
        page.welcome.suggested.connect(self._send_suggestion)
        page.welcome.picker_requested.connect(self.models.open_picker)
        self.models.reconsidered.connect(self.read_ahead.restart)
        self.models.reconsidered.connect(self.documents.weigh_again)
        self.models.searched.connect(self._show_welcome)
        for signal in (self.models.searched, self.models.reconsidered, self.models.awaited_changed):
            signal.connect(self._end_wait_for_model)
        page.waiting.taken_back.connect(self.outbox.take_back)
        for signal in (self.outbox.changed, conversation.opened):
            signal.connect(self._show_waiting)
        self.read_ahead.reported.connect(self._follow_read_ahead)
        turns.started.connect(self._dismiss_read)
        turns.reported.connect(self._follow_turn)
        conversation.opened.connect(self._dismiss_notices)
        conversation.opened.connect(self._point_to_waiting_call)
        conversation.changed.connect(self._show_welcome)
        for signal in (conversation.changed, self.drafts.changed, self.documents.changed):
            signal.connect(self._show_send_button)

    @property
    def can_send(self) -> bool:
        return bool(self.drafts.outgoing.parts) and not self.documents.being_read

    def send(self, approach: Approach | None = None) -> None:
        if not self.can_send or not self.sight.allows_sending():
            return
        if self._conversation.setup.model or self._expects_model:
            self.outbox.send(self.drafts.take(), approach or self.read_all.approach)
        else:
            self.models.ask_for_one()

    def take_files(self, paths: Sequence[Path]) -> None:
        from samovar.ui.picker import is_model_file

        if models := [path for path in paths if is_model_file(path)]:
            self.models.open_file(models[0])
        self.documents.attach(path for path in paths if path not in models)

    def edit_last_question(self) -> None:
        questions = [m for m in self._conversation.branch if m.is_question]
        if questions and not self._conversation.turn:
            self._page.transcript.edit_message(questions[-1].id)

    def open_settings(self) -> None:
        from samovar.ui.dialogs.chat_settings import ChatSettingsDialog

        setup, thinking = self._conversation.setup, self._page.composer.thinking.isChecked()
        dialog = ChatSettingsDialog(setup, self._page.window(), self.activity.efforts)
        dialog.look_up_numbers(self._home, thinking)
        dialog.accepted.connect(lambda: self._conversation.change_setup(**dialog.changes()))
        dialog.open()

    @property
    def _expects_model(self) -> bool:
        return self.models.is_searching or self.models.is_awaited

    def _end_wait_for_model(self) -> None:
        if self.models.default or not self._expects_model:
            waited = bool(self.outbox.waiting)
            self.outbox.end_wait_for_model(self.models.default)
            if waited and not self._conversation.setup.model:
                self.models.ask_for_one()

    def _show_waiting(self) -> None:
        reason = "Goes next" if self._conversation.turn else "Waits for the model"
        self._page.waiting.show_messages(self.outbox.waiting, reason)

    def _edit_latest(self) -> None:
        if waiting := self.outbox.waiting:
            self.outbox.take_back(len(waiting) - 1)
        else:
            self.edit_last_question()

    def _keep_as_draft(self, text: str, attachments: Sequence[Attachment]) -> None:
        # When another chat opens, the page hears of it before the drafts move on.
        self.drafts.put_back(self.drafts.key, question(text, attachments))

    def _send_suggestion(self, text: str) -> None:
        if not self._conversation.turn:
            self.outbox.send(question(text))
            self._page.composer.setFocus()

    def _show_send_button(self) -> None:
        busy = self._conversation.turn is not None
        self._page.composer.show_state(busy=busy, can_send=self.can_send)

    def _show_welcome(self) -> None:
        if self._conversation.branch:
            return
        if self._conversation.setup.model:
            self._page.welcome.show_suggestions(self._conversation.is_temporary)
        elif not self.models.is_searching and not self.models.default:
            self._page.welcome.show_offer()

    def _dismiss_read(self, turn: LiveTurn) -> None:
        if turn.request.options.from_composer:  # one that had waited shows nothing of the user
            self._page.notices.dismiss_read()

    def _dismiss_notices(self) -> None:
        self._page.notices.dismiss_passing()

    def _follow_read_ahead(self, event: Event) -> None:
        if isinstance(event, Failed):
            self._tell(event, _TOPIC, user_is_waiting=False)
        elif isinstance(event, ModelReady):  # each reading begins with this
            self._page.notices.dismiss(_DRAFT_TOPIC)
        elif isinstance(event, Notice):
            self._page.notices.dismiss(_REFUSAL_TOPIC)  # of this text, with older numbers
            self._page.notices.tell(event.text, _DRAFT_TOPIC)

    def _point_to_waiting_call(self) -> None:
        self._page.notices.dismiss(_WAITING_TOPIC)
        for turn in self._turns.live:
            if (
                turn.pending
                and turn.pending.ticket
                and turn.chat_id not in (None, self._conversation.id)
            ):
                show = partial(self._conversation.open, str(turn.chat_id))
                text = "In another chat, a tool call waits for your answer."
                self._page.notices.tell(text, _WAITING_TOPIC, [("Show", show)])

    def _follow_turn(self, turn: LiveTurn, event: Event) -> None:
        if isinstance(event, CallPending | TurnAdvanced | TurnEnded):
            self._point_to_waiting_call()
        is_on_show = turn.chat_id == self._conversation.id
        if isinstance(event, TurnBegan):
            self.read_all.withdraw_offer()
        elif isinstance(event, Notice) and is_on_show:
            self._page.notices.tell(event.text)
        elif (
            is_on_show and isinstance(event, Failed) and isinstance(event.error, NeedsReadingError)
        ):
            self.read_all.offer(turn, event.error)
        elif isinstance(event, Failed) and is_on_show:
            by_engine = event.returned and bool(turn.branch)
            self._tell(event, _REFUSAL_TOPIC if by_engine else _TOPIC, user_is_waiting=True)
        elif isinstance(event, Failed | Notice):
            chat_id, conversation = turn.chat_id, self._conversation
            show = partial(conversation.open, chat_id) if chat_id else conversation.open_new
            text = f"In another chat: {event.error if isinstance(event, Failed) else event.text}"
            error = isinstance(event, Failed)
            self._page.notices.tell(text, offers=[("Show", show)], error=error, lasting=False)

    def _tell(self, failure: Failed, topic: str, *, user_is_waiting: bool) -> None:
        if isinstance(failure.error, ModelError):
            self.models.complain(failure.error, user_is_waiting=user_is_waiting)
        elif isinstance(failure.error, DamagedDatabaseError):
            self._bridge.failed.emit(failure.error)
        else:
            self._page.notices.tell(str(failure.error), topic, error=True)
