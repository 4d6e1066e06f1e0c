"""How a reply broke off, and the offer to go on from the end of a chat."""

from PySide6.QtWidgets import QWidget

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Role
from samovar.conversation.replies import Finish
from samovar.ui.theme import styled
from samovar.ui.transcript.controls import Action, Caption, row_height
from samovar.ui.transcript.shared import Requests

_CAUSES = {
    Finish.STOPPED: "Stopped",
    Finish.LENGTH: "Reached the length limit",
    Finish.INTERRUPTED: "Interrupted",
}


def cause_of_ending(message: StoredMessage) -> str:
    return _CAUSES.get(message.finish, "") if message.role is Role.ASSISTANT else ""


class Ending(QWidget):
    def __init__(self, parent: QWidget, requests: Requests, role: Role) -> None:
        super().__init__(parent)
        self._cause = Caption(self)
        name = "Generate a reply" if role is Role.USER else "Continue"
        self._offer = styled(Action(self, "play", name), "chip")
        self._offer.show_text(name)
        if role is Role.USER:
            self._offer.clicked.connect(lambda: requests.regenerate.emit(None))
        else:
            self._offer.clicked.connect(requests.go_on)

    def show_state(self, cause: str, offers: bool) -> None:
        self._cause.setText(cause)
        self._offer.setVisible(offers)

    def controls(self) -> list[QWidget]:
        return [self._offer]

    def fit(self, width: int) -> int:
        span = self._cause.sizeHint().width() + 12 if self._cause.text() else 0
        self._cause.resize(span, row_height())
        self._offer.move(span, 0)
        return row_height() + 4
