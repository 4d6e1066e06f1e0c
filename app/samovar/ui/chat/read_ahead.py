"""Has the model read the open chat, and the unsent text, while the user is busy with them."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from samovar.conversation.parts import Attachment
from samovar.errors import ModelError
from samovar.inference.events import ModelReady
from samovar.runtime.events import Event, Failed, TurnBegan, TurnEnded
from samovar.runtime.requests import Prepare, Stop
from samovar.ui.bridge import Bridge
from samovar.ui.chat.drafts import Drafts
from samovar.ui.chat.open_chat import OpenChat

PAUSE_MS = 500


class ReadAhead(QObject):
    reported = Signal(object)  # an Event of the open chat's latest Prepare

    def __init__(self, bridge: Bridge, conversation: OpenChat, drafts: Drafts) -> None:
        super().__init__(conversation)
        self._bridge = bridge
        self._conversation = conversation
        self._drafts = drafts
        self._latest: Prepare | None = None
        # A model that will not load is not tried again at every pause.
        self._failed = False
        self._request_id = 0
        self._stopped: tuple[Attachment, ...] | None = None  # the draft's, when the user said so
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._prepare)
        conversation.opened.connect(self.restart)
        conversation.prompt_changed.connect(self.restart)
        conversation.reported.connect(self._follow_turn)
        drafts.changed.connect(self._wait_for_a_pause)

    @property
    def is_due(self) -> bool:
        return self._timer.isActive()

    def restart(self) -> None:
        self._latest = None
        self._failed = False
        self._stopped = None
        self._timer.start(0)

    def stop(self) -> None:
        """Until something else is attached, or a message is sent."""
        self._stopped = self._drafts.current.attachments
        self._bridge.submit(Stop(self._request_id))

    def _wait_for_a_pause(self) -> None:
        if not (self.is_due and self._timer.interval() == 0) and not self._conversation.turn:
            self._timer.start(PAUSE_MS)

    def _follow_turn(self, event: Event) -> None:
        if isinstance(event, TurnBegan):
            self._timer.stop()
            self._stopped = None
        elif isinstance(event, Failed):
            self._failed = isinstance(event.error, ModelError)
        elif isinstance(event, ModelReady):
            self._failed = False
        elif isinstance(event, TurnEnded):
            # Settling does what a Prepare with no draft would.
            self._latest = Prepare(self._conversation.ref)
            if self._drafts.outgoing.parts:
                self._wait_for_a_pause()

    def _prepare(self) -> None:
        conversation, draft = self._conversation, self._drafts.outgoing
        if conversation.turn or not conversation.setup.model or self._failed:
            return
        if draft.attachments == self._stopped:
            return
        request = Prepare(conversation.ref, draft.text, draft.attachments)
        if request != self._latest:
            self._latest = request
            self._request_id = self._bridge.submit(request, partial(self._follow, request))

    def _follow(self, request: Prepare, event: Event) -> None:
        if request is self._latest:
            self._failed |= isinstance(event, Failed)
            self.reported.emit(event)
