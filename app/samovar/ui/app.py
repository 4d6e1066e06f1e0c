"""Opens the window."""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from PySide6.QtCore import QEvent, QObject, QSocketNotifier, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from samovar.paths import Home
from samovar.runtime.events import Event
from samovar.ui.bridge import StartWorker, WorkerLike
from samovar.ui.icons import app_icon
from samovar.ui.input_methods import reaching_fcitx
from samovar.ui.launch_errors import explaining_aborts
from samovar.ui.main_window import MainWindow
from samovar.ui.preferences import WindowPreferences
from samovar.ui.single_instance import ACTIVATION_TOKEN, SingleInstance
from samovar.ui.theme import Theme

# Qt's thread gives up the GIL at many calls, and by default waits 5 ms each time to get it back.
_SWITCH_INTERVAL_S = 0.0005
_GPU_CHECK_MS = 3000  # out of the way of the launch


def run(home: Home, model: str | None = None) -> int:
    with reaching_fcitx(), explaining_aborts():
        app = QApplication(["samovar"])
    app.setApplicationName("Samovar")
    app.setDesktopFileName("samovar")
    if model and os.path.exists(model):  # noqa: PTH110 (Path.exists raises on too long a name)
        model = os.path.abspath(model)  # noqa: PTH100 (a window that is open has another folder)
    instance = SingleInstance(home)
    if not instance.claim(model or ""):
        return 0
    try:
        window = open_window(app, home, partial(_start_worker, home), model or "")
        instance.summoned.connect(partial(come_forward, window))
        if sys.platform == "darwin":  # it costs a Python call for every event
            app.installEventFilter(_OpenedFiles(window))
        window.closed.connect(app.exit)
        with _on_termination(window.close):
            return app.exec()
    finally:
        instance.release()


def open_window(
    app: QApplication, home: Home, start_worker: StartWorker, model: str = ""
) -> MainWindow:
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    preferences = WindowPreferences(home)
    theme = Theme(app, preferences.scheme)
    app.setWindowIcon(app_icon())
    window = MainWindow(home, start_worker, theme, preferences)
    window.start(model)
    window.show()
    QTimer.singleShot(_GPU_CHECK_MS, window, partial(_check_gpu, home, window, preferences))
    gc.freeze()  # all this lives until the end, and looking it over again would stall the window
    gc.enable()
    return window


def come_forward(window: MainWindow, model: str, activation_token: str) -> None:
    """Wayland raises a window only for a token, which launchers give out and terminals do not."""
    if activation_token:
        os.environ[ACTIVATION_TOKEN] = activation_token  # where Qt looks for it
    elif QApplication.platformName().startswith("wayland") and not (
        QApplication.activeWindow() or QApplication.activeModalWidget()
    ):
        window.hide()  # a window that appears anew is put in front
    window.summon(model)
    os.environ.pop(ACTIVATION_TOKEN, None)


def _check_gpu(home: Home, window: MainWindow, preferences: WindowPreferences) -> None:
    from samovar.ui.gpu_notice import tell_of_unused_gpu

    tell_of_unused_gpu(home, window.background, window.page.notices, preferences)


class _OpenedFiles(QObject):
    """macOS sends a file that was opened with the app as an event, not as an argument."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.summon(event.file())
        return False


def _start_worker(home: Home, on_event: Callable[[int, Event], None]) -> WorkerLike:
    from samovar.runtime.worker import Worker

    return Worker(home, on_event)


@contextmanager
def _on_termination(close: Callable[[], object]) -> Iterator[None]:
    """Ctrl+C and a logout end the app as Quit does, so that drafts are saved."""
    # Python handles a signal only when it runs, so the signal must wake Qt's loop.
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(1))
        signal.set_wakeup_fd(writer.fileno())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: QTimer.singleShot(0, close))
        try:
            yield
        finally:
            signal.set_wakeup_fd(-1)
            notifier.setEnabled(False)
