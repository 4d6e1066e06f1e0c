import pytest
from PySide6.QtCore import QEvent

from samovar.ui.theme import Scheme, Theme
from support.hub import isolate
from window.driving import Driver, install_model


@pytest.fixture(scope="session")
def theme(qapp):
    return Theme(qapp, Scheme.LIGHT)


@pytest.fixture
def launch(qapp, qtbot, home, theme, monkeypatch, tmp_path):
    """Opens a window, and closes the one before it."""
    isolate(monkeypatch, tmp_path)
    monkeypatch.setattr("samovar.ui.chat.read_ahead.PAUSE_MS", 20)
    drivers = []

    def close():
        while drivers:
            window = drivers.pop().window
            window.close()
            window.deleteLater()
            qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def launch(model="", *, rest=True):
        close()
        drivers.append(Driver(qtbot, home, theme, model))
        if rest:
            drivers[-1].rest()
        return drivers[-1]

    yield launch
    close()
    theme.set_zoom(1.0)


@pytest.fixture
def model(home):
    return install_model(home)


@pytest.fixture
def app(launch, model):
    return launch()
