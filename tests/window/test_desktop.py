import os
import stat
import subprocess
import sys
import threading
from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QDialog,
    QLineEdit,
    QPlainTextEdit,
)

from samovar.chats.database import Database
from samovar.ui.dialogs.settings import SettingsDialog
from samovar.ui.single_instance import SingleInstance
from window.driving import add_chat

CONTROL = Qt.KeyboardModifier.ControlModifier


def test_a_second_launch_summons_the_first_and_ends(qtbot, home):
    first = SingleInstance(home)
    assert first.claim()
    with qtbot.waitSignal(first.summoned, timeout=60_000) as summons:
        second = subprocess.Popen(
            [sys.executable, "-m", "samovar", "--model", "a model"],
            env=os.environ | {"XDG_ACTIVATION_TOKEN": "a token"},
        )
    assert summons.args == ["a model", "a token"] and second.wait() == 0

    first.release()
    third = SingleInstance(home)
    assert third.claim()
    third.release()


@pytest.mark.skipif(os.name == "nt", reason="signals")
def test_a_killed_window_does_not_keep_the_next_from_opening(qtbot, launch, home):
    address = home.locks / "window.address"
    killed = subprocess.Popen([sys.executable, "-m", "samovar"])
    qtbot.waitUntil(lambda: address.exists() and bool(address.read_text()), timeout=60_000)
    killed.kill()
    killed.wait()
    following = SingleInstance(home)
    assert following.claim()
    following.release()


def test_zoom_size_and_the_sidebar_are_remembered(launch, home):
    app = launch()
    normal = app.editor.font().pointSizeF()
    app.press(Qt.Key.Key_Equal, CONTROL)
    app.press(Qt.Key.Key_B, CONTROL)
    app.window.resize(770, 555)

    app = launch()
    assert app.page.transcript.zoom == 1.1 and app.editor.font().pointSizeF() > normal
    assert (app.window.width(), app.window.height()) == (770, 555)
    assert not app.sidebar.isVisible()
    assert os.name == "nt" or stat.S_IMODE((home.root / "window.ini").stat().st_mode) == 0o600


def test_damaged_preferences_read_as_defaults(launch, home):
    (home.root / "window.ini").write_bytes(b"[General]\nzoom=9\ngeometry=\xff\nchat=a,b\n\0[")
    app = launch()
    assert app.page.transcript.zoom == 1.0 and not app.notices


def test_a_narrow_window_shows_one_pane_at_a_time(launch, home):
    add_chat(home, "Chat", "Hi")
    app = launch()
    app.window.resize(400, 600)
    app.until(lambda: not app.sidebar.isVisible())
    assert app.composer.width() > 340
    app.click(app.page.header.show_sidebar)
    assert app.sidebar.isVisible() and not app.page.isVisible()
    app.open("Chat")
    assert app.page.isVisible() and not app.sidebar.isVisible()

    app.window.resize(790, 600)
    app.until(app.sidebar.isVisible)


def test_the_keyboard_walks_the_chats(launch, home):
    for title in ("Oldest", "Middle", "Newest"):
        add_chat(home, title, title)
    app = launch()
    for key, title in [("PageDown", "Newest"), ("PageDown", "Middle"), ("PageUp", "Newest")]:
        app.press(getattr(Qt.Key, f"Key_{key}"), CONTROL)
        app.rest()
        assert app.texts == [title]

    app.press(Qt.Key.Key_L, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Return):
        app.press(key)
    app.rest()
    assert app.texts == ["Oldest"] and app.editor.hasFocus()


@pytest.mark.parametrize("dialog", ["", "Settings…", "Chat Settings…", "Personas…"])
def test_every_control_has_a_name_and_is_reached_with_tab(launch, home, dialog):
    add_chat(home, "Chat", "Hi")
    app = launch()
    app.type("so that Send is enabled")
    screen = app.window
    if dialog:
        app.choose(dialog)
        screen = app.dialog(QDialog)
        screen.activateWindow()
        app.until(screen.isActiveWindow)
    reached = set()
    for _ in range(40):
        app.press(Qt.Key.Key_Tab)
        reached.add(QApplication.focusWidget())

    kinds = (QAbstractButton, QAbstractItemView, QLineEdit, QPlainTextEdit)
    controls = [each for kind in kinds for each in screen.findChildren(kind)]
    controls = [c for c in controls if c.isVisible() and c.isEnabled()]
    # The inner parts of a field belong to it.
    controls = [c for c in controls if c.parent() not in reached]
    assert len(controls) > 2
    for control in controls:
        name = control.accessibleName() or (isinstance(control, QAbstractButton) and control.text())
        assert name and control in reached, control


def test_no_shortcut_has_two_meanings(launch):
    actions = launch().window.findChildren(QAction)
    keys = Counter(key.toString() for action in actions for key in action.shortcuts())
    assert len(keys) > 20 and max(keys.values()) == 1


def test_the_qt_thread_never_touches_the_database(launch, model, monkeypatch):
    threads = set()
    connect = Database._connect

    def noting(database):
        threads.add(threading.current_thread())
        return connect(database)

    monkeypatch.setattr(Database, "_connect", noting)
    app = launch()
    app.ask("Hello")
    app.sidebar.search.setText("hello")
    for action in ("Pin", "Copy as Markdown", "Delete", "Undo Delete"):
        app.choose(action)
        app.rest()
    app.window.close()
    assert threads and threading.main_thread() not in threads


def test_text_size_reaches_the_sidebar_and_the_dialogs(launch):
    app = launch()
    app.choose("Settings…")
    dialog = app.dialog(SettingsDialog)
    parts = (app.sidebar.chats, app.sidebar.search, app.window.menuBar(), dialog.use)
    before = [part.fontMetrics().height() for part in parts]
    dialog.zoom.setCurrentText("150%")
    assert all(p.fontMetrics().height() > 1.3 * b for p, b in zip(parts, before, strict=True))
    assert app.composer.attach.iconSize().width() == 27
    app.window.set_zoom(1.0)
    assert [part.fontMetrics().height() for part in parts] == before


def test_a_banner_fades_or_leaves_with_its_chat_unless_it_waits_for_an_answer(launch, home):
    add_chat(home, "Other", "Hi", "Hello")
    app = launch()
    notices = app.page.notices
    notices.tell("Question", offers=[("Answer", print)])
    notices.tell("Told")
    notices.tell("Failed", error=True)
    assert (
        notices.banners["Told"].life.interval() < notices.banners["Failed"].life.interval() < 60_000
    )
    notices.banners["Told"].life.start(0)
    app.until(lambda: app.notices == "Question Failed")
    app.open("Other")
    assert app.notices == "Question"
