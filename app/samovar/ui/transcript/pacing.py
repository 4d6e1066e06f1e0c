"""Shows a growing reply only as often as the computer can spare."""

from collections.abc import Callable
from time import thread_time

from PySide6.QtCore import QObject, QThread, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

# The share of a core that showing a reply may take. On a small machine the engine's threads have
# every core and wait for each other, so it slows down by all of that.
_CPU_SHARE = 0.025 if QThread.idealThreadCount() <= 4 else 0.12
_FRAME_MS = (40, 200)  # the shortest and the longest wait between two frames of a reply


class Pacer(QObject):
    def __init__(self, viewport: QWidget, show_frame: Callable[[], None]) -> None:
        super().__init__(viewport)
        self.is_due = False
        self._viewport = viewport
        self._show_frame = show_frame
        self._cpu_at_frame = 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._tick)

    def ask_for_frame(self) -> None:
        self.is_due = True
        if not self._timer.isActive():
            self._tick()

    def _tick(self) -> None:
        if not self.is_due:
            return
        if QGuiApplication.mouseButtons() and self._viewport.underMouse():
            self._timer.start(_FRAME_MS[0])  # text must not move while it is being selected
            return
        self.is_due = False
        # All that this thread did since the last frame, painting included, sets the next wait.
        spent, self._cpu_at_frame = thread_time() - self._cpu_at_frame, thread_time()
        self._timer.start(max(_FRAME_MS[0], min(_FRAME_MS[1], round(1000 * spent / _CPU_SHARE))))
        self._show_frame()
