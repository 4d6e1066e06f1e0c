"""An app that was started from an icon has no terminal, so it shows why it cannot open.

Qt may be the very thing that fails, so nothing here imports it before it is needed.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

TITLE = "Samovar cannot start"
_ERROR_ICON = 0x10  # MB_ICONERROR


def is_unwatched() -> bool:
    """Whether what goes to standard error would be lost."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    is_headless = os.environ.get("QT_QPA_PLATFORM") == "offscreen"
    return getattr(sys, "frozen", False) and not on_terminal and not is_headless


def _show_with_qt(text: str) -> None:
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication, QMessageBox

    with explaining_aborts(text):
        _app = QApplication.instance() or QApplication(["samovar"])
    box = QMessageBox(QMessageBox.Icon.Critical, TITLE, text)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.exec()


def _show_without_qt(text: str) -> None:
    import ctypes
    import shutil
    import subprocess

    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, text, TITLE, _ERROR_ICON)
        return
    alert = f'on run argv\ndisplay alert "{TITLE}" message (item 1 of argv) as critical\nend run'
    for command in (
        ["osascript", "-e", alert, "--", text],
        ["zenity", "--error", "--no-markup", f"--title={TITLE}", f"--text={text}"],
        ["kdialog", f"--title={TITLE}", f"--error={text}"],
        ["notify-send", "--urgency=critical", "--", TITLE, text],
        ["xmessage", "-center", f"{TITLE}: {text}"],
    ):
        if shutil.which(command[0]) and not subprocess.run(command, check=False).returncode:
            return


def show(text: str) -> None:
    if is_unwatched():
        try:
            _show_with_qt(text)
        except ImportError:
            _show_without_qt(text)


@contextmanager
def explaining_aborts(cause: str = "") -> Iterator[None]:
    """Qt ends the process when it cannot use the display. Its first warning has the reason."""
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler

    said = [cause] if cause else []

    def hear(kind: QtMsgType, _context: object, text: str) -> None:
        print(text, file=sys.stderr, flush=True)
        said.append(text.strip())
        if kind == QtMsgType.QtFatalMsg:
            _show_without_qt("\n\n".join(said))

    if not is_unwatched():
        yield
        return
    qInstallMessageHandler(hear)
    try:
        yield
    finally:
        qInstallMessageHandler(None)
