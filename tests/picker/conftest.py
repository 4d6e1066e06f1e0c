import threading

import pytest

from samovar.ui.picker import ModelPicker
from support.hub import isolate, serve_hub


@pytest.fixture(autouse=True)
def user(monkeypatch, tmp_path):
    yield isolate(monkeypatch, tmp_path)
    for thread in threading.enumerate():
        if thread.name == "samovar-background":
            thread.join()


@pytest.fixture(autouse=True)
def hub(user, monkeypatch):
    with serve_hub() as served:
        monkeypatch.setenv("HF_ENDPOINT", served.url)
        yield served


@pytest.fixture
def open_picker(qtbot, home):
    def open_(**options):
        picker = ModelPicker(home, **options)
        qtbot.addWidget(picker)
        with qtbot.waitSignal(picker.local.listed, timeout=20000):
            picker.show()
        return picker

    return open_


@pytest.fixture
def until(qtbot):
    def wait(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=20000)
        return condition()

    return wait


@pytest.fixture
def shown(until):
    """Waits for a dialog of that class to open over `parent`."""
    return lambda parent, kind: until(
        lambda: next((each for each in parent.findChildren(kind) if each.isVisible()), None)
    )
