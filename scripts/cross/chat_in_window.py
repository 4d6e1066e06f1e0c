"""Chats with MODEL in the window, quits, opens it again and goes on. Saves SCREENSHOT."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from samovar.paths import Home
from samovar.runtime.worker import Worker
from samovar.ui.app import open_window

PATIENCE_SECONDS = 600


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the window did not get there"
        QApplication.processEvents()
        time.sleep(0.05)


def ask(question: str, earlier: int, model: str, screenshot: str) -> None:
    QApplication.setDesktopSettingsAware(False)  # or Qt asks for WinRT, which Wine 8 lacks
    app, home = QApplication(["samovar"]), Home.locate()
    window = open_window(app, home, partial(Worker, home), model)
    page = window.page
    wait_until(lambda: window.conversation.setup.model and len(page.transcript.branch) == earlier)
    QTest.keyClicks(page.composer.editor, question)
    QTest.keyClick(page.composer.editor, Qt.Key.Key_Return)
    wait_until(lambda: len(page.transcript.branch) == earlier + 2 and window.bridge.is_idle)
    reply = page.transcript.branch[-1]
    assert reply.stats and reply.text, reply
    reused, evaluated = reply.stats.reused_tokens, reply.stats.evaluated_tokens
    print(f"{question}\n  {reply.text!r}\n  {reused} tokens reused, {evaluated} evaluated")
    assert not earlier or reused > evaluated, "the chat was read again"
    QTest.qWait(500)
    assert window.screen().grabWindow(window.winId()).save(screenshot)
    window.close()


if __name__ == "__main__":
    model, screenshot, *launch = sys.argv[1:]
    if launch == ["first"]:
        ask("What is a samovar? Answer in one sentence.", 0, model, screenshot)
    elif launch == ["second"]:
        ask("Name one kind of tea.", 2, "", screenshot)
    else:
        with tempfile.TemporaryDirectory(prefix="Чаты ") as folder:
            os.environ["SAMOVAR_HOME"] = folder
            for each in ("first", "second"):
                subprocess.run([sys.executable, *sys.argv, each], check=True)
        print("Saved", screenshot)
