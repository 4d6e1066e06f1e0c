"""What a message's menus offer."""

from collections.abc import Callable

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Role
from samovar.ui.icons import icon
from samovar.ui.transcript.document import blocks_of, voice_of
from samovar.ui.transcript.shared import Requests, TextTools


def copy_message(tools: TextTools, message: StoredMessage) -> None:
    """As it was written for a plain field, and as it is shown for one that takes formatting."""
    from samovar.ui.transcript.clipboard import copy_of

    blocks = blocks_of(tools, voice_of(message), message.text)
    QGuiApplication.clipboard().setMimeData(copy_of(blocks, plain=message.text))


def add_action(
    menu: QMenu, icon_name: str, text: str, run: Callable[[], object], enabled: bool = True
) -> None:
    action = menu.addAction(icon(icon_name), text) if icon_name else menu.addAction(text)
    action.triggered.connect(lambda: run())
    action.setEnabled(enabled)


def add_message_actions(
    menu: QMenu, requests: Requests, message: StoredMessage, busy: bool
) -> None:
    if message.role is Role.ASSISTANT and message.text:
        copy = QGuiApplication.clipboard().setText
        add_action(menu, "code", "Copy as &Markdown", lambda: copy(message.text))
    add_action(menu, "fork", "&Fork to a New Chat", lambda: requests.fork.emit(message), not busy)
    add_action(
        menu, "trash", "&Delete This Exchange", lambda: requests.delete.emit(message), not busy
    )
