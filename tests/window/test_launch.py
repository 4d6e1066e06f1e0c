"""What the window does for the desktop that starts it."""

import os
import sys

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from samovar.cli import main
from samovar.devices import advice
from samovar.ui.app import come_forward
from samovar.ui.gpu_notice import tell_of_unused_gpu
from samovar.ui.input_methods import reaching_fcitx, variables_for_fcitx
from samovar.ui.preferences import WindowPreferences


@pytest.mark.parametrize(
    ("environment", "modules"),
    [
        ({"QT_IM_MODULE": "fcitx"}, "ibus"),
        ({"QT_IM_MODULE": "fcitx5", "WAYLAND_DISPLAY": "0"}, "ibus"),
        ({"QT_IM_MODULES": "wayland;fcitx", "QT_IM_MODULE": "xim"}, "wayland;ibus"),
        ({"XMODIFIERS": "@im=fcitx"}, "ibus"),
        ({"XMODIFIERS": "@im=fcitx", "WAYLAND_DISPLAY": "0"}, None),
        ({"XMODIFIERS": "@im=fcitx", "QT_IM_MODULE": "ibus"}, None),
        ({}, None),
    ],
)
def test_fcitx_is_reached_as_ibus(environment, modules):
    assert variables_for_fcitx(environment).get("QT_IM_MODULES") == modules


def test_programs_that_the_window_opens_get_the_desktops_input_method(monkeypatch):
    monkeypatch.setenv("QT_IM_MODULES", "fcitx")
    before = dict(os.environ)
    with reaching_fcitx():
        assert os.environ["QT_IM_MODULES"] == "ibus"
    assert os.environ == before


def test_a_packaged_app_shows_why_it_cannot_start(qapp, tmp_path, monkeypatch):
    (file := tmp_path / "not a folder").touch()
    monkeypatch.setenv("SAMOVAR_HOME", str(file))
    monkeypatch.setenv("QT_QPA_PLATFORM", "a desktop")
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    shown = []

    def read_and_close():
        shown.append((box := QApplication.activeModalWidget()).text())
        box.close()

    assert main(["chats"]) == 1  # a command's error is for whoever ran it
    QTimer.singleShot(0, read_and_close)
    assert main([]) == 1
    assert len(shown) == 1 and str(file) in shown[0]


def test_a_second_launchs_token_is_there_for_qt_and_then_gone(launch, monkeypatch):
    window, seen = launch().window, []
    token = "XDG_ACTIVATION_TOKEN"
    monkeypatch.setattr(window, "activateWindow", lambda: seen.append(os.environ[token]))
    come_forward(window, "", "from the launcher")
    assert seen == ["from the launcher"] and token not in os.environ


def test_an_unused_gpu_is_told_of_until_the_user_has_had_enough(launch, home, monkeypatch):
    monkeypatch.setattr(advice, "installed_gpu", lambda: "AMD")
    monkeypatch.setattr(advice, "ask_driver", lambda: ([], "Mend it so."))
    app = launch()

    def check():
        tell_of_unused_gpu(home, app.window.background, app.page.notices, WindowPreferences(home))
        app.rest()

    check()
    assert "AMD GPU" in app.notices and "Mend it so." in app.notices
    app.take_offer("Don't show again")
    check()
    assert not app.notices
