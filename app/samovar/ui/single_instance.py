"""One window for each data folder: a second launch brings the first forward."""

import os
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QLockFile, QObject, QTimer, Signal

from samovar.errors import SamovarError
from samovar.paths import Home

if TYPE_CHECKING:
    from PySide6.QtNetwork import QLocalServer, QLocalSocket

ACTIVATION_TOKEN = "XDG_ACTIVATION_TOKEN"
_PATIENCE_S = 10.0
_ANY_PROCESS = -1
_LISTEN_AFTER_MS = 500  # out of the way of the launch; a second one keeps trying until then


class SingleInstance(QObject):
    summoned = Signal(str, str)  # the second launch's model and activation token, or ""

    def __init__(self, home: Home) -> None:
        super().__init__(QCoreApplication.instance())
        with suppress(OSError):
            home.locks.mkdir(mode=0o700, exist_ok=True)
        self._lock = QLockFile(str(home.locks / "window.lock"))
        self._lock.setStaleLockTime(0)  # stale only once its process has gone
        # The socket's name is random, since it lives in a folder that all users can write to.
        self._address = home.locks / "window.address"
        self._server: QLocalServer | None = None

    def claim(self, model: str = "") -> bool:
        """True if this is the only window. Otherwise the other has been told to come forward."""
        deadline = time.monotonic() + _PATIENCE_S
        # The holder of the lock may be just starting, or just quitting.
        while not self._lock.tryLock(0):
            if self._lock.error() != QLockFile.LockError.LockFailedError:
                return True  # a full disk must not keep the app from starting
            if self._summon(model):
                return False
            if time.monotonic() > deadline:
                raise SamovarError("Samovar is already running, but its window does not answer.")
            time.sleep(0.05)
        QTimer.singleShot(_LISTEN_AFTER_MS, self, self._listen)
        return True

    def release(self) -> None:
        if self._server:
            self._server.close()
        self._lock.unlock()

    def _published_name(self) -> str:
        return self._address.read_text("ascii", "ignore") if self._address.exists() else ""

    def _listen(self) -> None:
        from PySide6.QtNetwork import QLocalServer

        if not self._lock.isLocked():
            return
        if left_by_a_crash := self._published_name():
            QLocalServer.removeServer(left_by_a_crash)
        name = f"samovar-{os.urandom(8).hex()}"
        server = self._server = QLocalServer(self)
        server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        server.newConnection.connect(lambda: self._accept(server.nextPendingConnection()))
        server.listen(name)
        with suppress(OSError):  # on a full disk, a second launch only says that one is running
            self._address.touch(mode=0o600)
            self._address.write_text(name)

    def _summon(self, model: str) -> bool:
        from PySide6.QtNetwork import QLocalSocket

        socket = QLocalSocket()
        socket.connectToServer(self._published_name())
        if not socket.waitForConnected(500):
            return False
        if sys.platform == "win32":  # only the program that the user started may give the focus
            import ctypes

            ctypes.windll.user32.AllowSetForegroundWindow(_ANY_PROCESS)
        socket.write(os.fsencode(f"{model}\0{os.environ.get(ACTIVATION_TOKEN, '')}\0"))
        socket.waitForBytesWritten(500)
        socket.disconnectFromServer()
        return True

    def _accept(self, socket: "QLocalSocket") -> None:
        received = bytearray()

        def read() -> None:
            received.extend(socket.readAll().data())
            if received.count(0) == 2:
                self.summoned.emit(*os.fsdecode(bytes(received)).split("\0")[:2])

        socket.readyRead.connect(read)
        socket.disconnected.connect(socket.deleteLater)
