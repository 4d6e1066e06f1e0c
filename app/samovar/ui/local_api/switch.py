"""Runs the server on the window's own worker, while the user wants it."""

from collections import deque
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal

from samovar.api.history import Served
from samovar.api.limits import DEFAULT_HOST, DEFAULT_PORT
from samovar.errors import SamovarError
from samovar.paths import Home
from samovar.ui.background import Background
from samovar.ui.bridge import Bridge
from samovar.ui.notices import Notices
from samovar.ui.preferences import WindowPreferences

if TYPE_CHECKING:
    from samovar.api.server import Server

RECENT_REQUESTS = 50
PORTS = range(1024, 65536)
_TOPIC = "api"


def _prepare(home: Home, renews_key: bool) -> str:
    """The slow part of starting. It gives the key."""
    from samovar.api.key import current_key, new_key

    import_module("samovar.api.server")
    return new_key(home) if renews_key else current_key(home)


class ApiSwitch(QObject):
    changed = Signal()
    served = Signal()
    _arrived = Signal(object)  # Served

    def __init__(
        self,
        home: Home,
        bridge: Bridge,
        background: Background,
        preferences: WindowPreferences,
        notices: Notices,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._home = home
        self._bridge = bridge
        self._background = background
        self._preferences = preferences
        self._notices = notices
        self._attempt = 0  # what an earlier one brings is no longer wanted
        self.server: Server | None = None
        self.problem = ""
        self.recent: deque[Served] = deque(maxlen=RECENT_REQUESTS)  # the newest first
        self._arrived.connect(self._note, Qt.ConnectionType.QueuedConnection)
        bridge.closing.connect(self._stop)
        bridge.opened.connect(self.start)

    @property
    def is_on(self) -> bool:
        return self._preferences.serves_api

    @property
    def port(self) -> int:
        text = self._preferences.text("api_port")
        return int(text) if text.isdecimal() and int(text) in PORTS else DEFAULT_PORT

    def turn(self, on: bool) -> None:
        self._preferences.set("api", "on" if on else "off")
        self.start()

    def set_port(self, port: int) -> None:
        if port != self.port:
            self._preferences.set("api_port", str(port))
            self.start()

    def start(self, *, renews_key: bool = False) -> None:
        """Afresh, and only if it is on."""
        self._stop()
        if self.is_on:
            prepare = partial(_prepare, self._home, renews_key)
            self._background.run(prepare, partial(self._listen, self._attempt), self._fail)

    def _listen(self, attempt: int, key: str) -> None:
        from samovar.api.server import Server

        if attempt != self._attempt or not (worker := self._bridge.worker):
            return
        try:
            self.server = Server(
                self._home, worker.submit, key, DEFAULT_HOST, self.port, self._arrived.emit
            )
        except SamovarError as error:
            self._fail(error)
        self.changed.emit()

    def _stop(self) -> None:
        self._attempt += 1
        if self.server:
            self.server.close()
        self.server, self.problem = None, ""
        self._notices.dismiss(_TOPIC)
        self.changed.emit()

    def _fail(self, error: SamovarError) -> None:
        self.problem = str(error)
        offer = [("Try again", self.start)]
        text = f"The local API is not running. {error}"
        self._notices.tell(text, _TOPIC, offer, error=True, lasting=False)
        self.changed.emit()

    def _note(self, served: Served) -> None:
        self.recent.appendleft(served)
        self.served.emit()
