"""The daily backup of the chats, and the offer of it when the database is damaged."""

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from samovar.chats.database import DamagedDatabaseError
from samovar.chats.store import ChatStore
from samovar.errors import SamovarError
from samovar.paths import Home
from samovar.ui.background import Background
from samovar.ui.bridge import Bridge
from samovar.ui.damaged_files import ask_about_damaged_files
from samovar.ui.notices import Notices

if TYPE_CHECKING:
    from samovar.chats.backup import Restored

_FIRST_BACKUP_MS = 5_000
_BACKUP_EVERY_MS = 60 * 60 * 1000
_TOPIC = "database"


class Upkeep(QObject):
    """Every failure that nothing else handles comes here, since any of them may be damage."""

    restored = Signal()

    def __init__(
        self, home: Home, bridge: Bridge, background: Background, notices: Notices, window: QWidget
    ) -> None:
        super().__init__(window)
        self._home = home
        self._bridge = bridge
        self._background = background
        self._notices = notices
        self._window = window
        self.timer = QTimer(self)
        self.timer.timeout.connect(self.back_up)
        self.timer.start(_FIRST_BACKUP_MS)
        bridge.failed.connect(self._fail)
        background.failed.connect(self._fail)

    def back_up(self) -> None:
        if self.timer.interval() == _FIRST_BACKUP_MS:  # quitting may have erased a chat
            ask_about_damaged_files(self._bridge, self._notices)
        self.timer.start(_BACKUP_EVERY_MS)
        self._background.run_with_store(_back_up_if_due)

    def restore(self) -> None:
        from samovar.chats.backup import restore

        def finish(outcome: "Restored | SamovarError") -> None:
            self._bridge.open()
            self._window.setEnabled(True)
            if isinstance(outcome, SamovarError):
                self._notices.tell(str(outcome), _TOPIC, [("Try again", self.restore)], error=True)
            else:
                self._notices.tell(outcome.summary, _TOPIC, lasting=True)
                self.restored.emit()

        self._window.setEnabled(False)
        self._bridge.close()
        self._notices.tell("Restoring your chats…", _TOPIC, lasting=True)
        self._background.run(lambda: restore(self._home), finish, finish)

    def _fail(self, error: SamovarError) -> None:
        if not isinstance(error, DamagedDatabaseError):
            self._notices.fail(error)
            return
        from samovar.chats.backup import backup_time

        text = "The file that holds your chats is damaged. Samovar can keep all that is readable"
        if (when := backup_time(self._home)) is not None:
            made = time.strftime("%d %b %Y, %H:%M", time.localtime(when))
            text += f", and take the rest from the backup of {made}"
        self._notices.tell(f"{text}.", _TOPIC, [("Restore", self.restore)], error=True)


def _back_up_if_due(store: ChatStore) -> bool:
    from samovar.chats.backup import back_up_if_due

    return back_up_if_due(store)
