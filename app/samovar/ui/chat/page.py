"""The widgets of the open chat, kept in step with OpenChat."""

from PySide6.QtWidgets import QAbstractSlider, QFrame, QStackedWidget, QWidget

from samovar.inference.events import ReplyGrew, ViewCut
from samovar.models.naming import display_name
from samovar.paths import Home
from samovar.runtime.events import CallPending, Event, TurnBegan
from samovar.runtime.requests import Send
from samovar.ui.chat.header import ChatHeader
from samovar.ui.chat.open_chat import OpenChat
from samovar.ui.chat.welcome import Welcome
from samovar.ui.composer.composer import Composer
from samovar.ui.composer.status import StatusLine
from samovar.ui.composer.waiting import WaitingMessages
from samovar.ui.notices import Notices
from samovar.ui.theme import styled
from samovar.ui.transcript import TranscriptView
from samovar.ui.widgets import CentredColumn, column


class ChatPage(QWidget):
    def __init__(self, home: Home, conversation: OpenChat) -> None:
        super().__init__()
        self._conversation = conversation
        self.header = ChatHeader()
        self.welcome = Welcome(home)
        self.transcript = TranscriptView()
        self.notices = Notices()
        self.waiting = WaitingMessages()
        self.composer = Composer()
        self.status = StatusLine()

        self._rule = styled(QFrame(), "rule")
        self._rule.hide()
        self._middle = QStackedWidget()
        self._middle.addWidget(self.welcome)
        self._middle.addWidget(self.transcript)
        self._foot = CentredColumn(
            self.notices, self.waiting, self.composer, self.status, top=4, bottom=5
        )
        self.setLayout(column(self.header, self._rule, (self._middle, 1), self._foot, spacing=0))

        conversation.opened.connect(self._open)
        conversation.changed.connect(self._show_state)
        conversation.branch_changed.connect(self._update_branch)
        conversation.reported.connect(self._follow)
        conversation.revealed.connect(self.transcript.reveal)
        self.transcript.requests.edited.connect(conversation.edit)
        self.transcript.requests.regenerate.connect(conversation.regenerate)
        self.transcript.requests.go_on.connect(conversation.continue_reply)
        self.transcript.requests.version.connect(conversation.show_version)
        self.transcript.requests.decided.connect(conversation.decide)
        self.composer.editor.copy_requested.connect(self.transcript.copy)
        self.composer.editor.select_all_requested.connect(self.transcript.selectAll)
        self.composer.editor.paged.connect(self._turn_page)
        self._show_state()

    def set_zoom(self, zoom: float) -> None:
        self.transcript.set_zoom(zoom)
        self.composer.editor.set_zoom(zoom)
        self._foot.set_zoom(zoom)

    @property
    def _is_streaming(self) -> bool:
        turn = self._conversation.turn
        return bool(turn and turn.branch)

    def _turn_page(self, upwards: bool) -> None:
        steps = QAbstractSlider.SliderAction
        shown = self.transcript if self._conversation.branch else self.welcome
        shown.verticalScrollBar().triggerAction(
            steps.SliderPageStepSub if upwards else steps.SliderPageStepAdd
        )

    def _open(self) -> None:
        self._choose_middle()
        self.transcript.show_branch(self._conversation.branch, streaming=self._is_streaming)
        if turn := self._conversation.turn:
            if turn.reply:
                self.transcript.grow_reply(turn.reply.text, turn.reply.reasoning)
            if turn.cut:
                self.transcript.set_cut(turn.cut)
            if turn.pending:
                self.transcript.set_pending(turn.pending)

    def _update_branch(self) -> None:
        self._choose_middle()
        self.transcript.update_branch(self._conversation.branch, streaming=self._is_streaming)

    def _choose_middle(self) -> None:
        self._rule.setVisible(bool(self._conversation.branch))
        self._middle.setCurrentWidget(
            self.transcript if self._conversation.branch else self.welcome
        )

    def _show_state(self) -> None:
        chat, model = self._conversation.chat, self._conversation.setup.model
        self.header.title.setText(chat.title if chat else "New chat")
        self.header.show_model(display_name(model) if model else "", model)
        self.header.more.setEnabled(chat is not None)
        self.transcript.set_busy(self._conversation.turn is not None)

    def _follow(self, event: Event) -> None:
        turn = self._conversation.turn
        match event:
            case ReplyGrew(text, reasoning):
                self.transcript.grow_reply(text, reasoning)
            case ViewCut(cut):
                self.transcript.set_cut(cut)
            case CallPending():
                self.transcript.set_pending(event)
            case TurnBegan() if turn and isinstance(turn.request, Send):
                self.transcript.scroll_to_end()
