"""Part of window.py. Starts a window, prints a line once it is usable and painted, and quits.

`empty` is a bare PySide6 window. `new` and `long` go through Samovar's own command line, and are
usable when the chats are listed, the composer is there and, for `long`, the last chat is on show.
"""

import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMainWindow


def report_when(is_usable) -> None:
    def check() -> None:
        for window in QApplication.topLevelWidgets():
            on_screen = isinstance(window, QMainWindow) and window.windowHandle().isExposed()
            if on_screen and is_usable(window):
                QApplication.sendPostedEvents()  # layout, and painting
                print("usable", flush=True)
                window.close()
                return
        QTimer.singleShot(1, check)

    QTimer.singleShot(0, check)


def empty() -> None:
    app = QApplication([])
    window = QMainWindow()
    window.resize(1160, 800)
    window.show()
    report_when(lambda _: True)
    app.exec()


def samovar(reopens: bool) -> None:
    from samovar.cli import main

    run_loop = QApplication.exec

    def watched_loop(_: QApplication) -> int:
        report_when(lambda w: w.sidebar.model.rows and (w.page.transcript.rows or not reopens))
        return run_loop()

    QApplication.exec = watched_loop
    main([])


if __name__ == "__main__":
    if sys.argv[1] == "empty":
        empty()
    else:
        samovar(reopens=sys.argv[1] == "long")
