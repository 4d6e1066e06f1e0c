from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from models.folders import write_folder
from models.projectors import write_projector
from samovar.models.hub.download import unfinished
from samovar.models.hub.first_model import FIRST_REPO
from samovar.models.resolve import resolve
from samovar.models.speed.computer import Computer
from samovar.ui.picker import FirstModelOffer, first_offer
from samovar.ui.picker.abilities import Ability
from samovar.ui.picker.settings_dialog import ModelSettingsDialog
from samovar.ui.picker.token_dialog import TokenDialog
from samovar.ui.picker.transfer import State
from support.hub import TOKEN
from support.tiny_models import write_tiny_model

REPO = "maker/Tiny-GGUF"


@pytest.fixture
def files(tmp_path):
    weights = write_tiny_model(tmp_path / "tiny.gguf").read_bytes()
    return {"Tiny-Q4_K_M.gguf": weights, "Tiny-Q8_0.gguf": weights + b"\1"}


@pytest.fixture
def search(qtbot):
    def type_in(picker, text):
        picker.more.query.setText(text)
        qtbot.keyClick(picker.more.query, Qt.Key.Key_Return)

    return type_in


@pytest.fixture
def start_download(until):
    def start(picker):
        until(picker.more.choices.count)
        picker.more.download.click()
        [row] = picker.downloads.rows.values()
        return row

    return start


def test_an_empty_picker_suggests_models_and_gets_one_in_a_click(
    qtbot, open_picker, until, hub, files
):
    picker = open_picker()
    assert picker.tabs.currentWidget() is picker.more
    best = until(picker.more.list.selected).suggestion.model
    assert not hub.requests
    weights = files["Tiny-Q8_0.gguf"]
    hub.add(best.repo, {f"m-{best.quantization}.gguf": weights, "m-IQ1_S.gguf": b"small"})

    picker.more.download.click()

    [row] = until(lambda: picker.downloads.rows).values()
    until(lambda: row.use.isVisible() and picker.local.list.rows)
    with qtbot.waitSignal(picker.chosen) as chosen:
        row.use.click()
    assert chosen.args[0].endswith(f"m-{best.quantization}.gguf")


def test_search_then_choose_a_quantization(open_picker, search, start_download, until, hub, files):
    hub.add(REPO, files)
    picker = open_picker()
    search(picker, "tiny")
    assert until(picker.more.choices.currentText) == "Q4_K_M · 935 kB · fits"
    picker.more.choices.setCurrentIndex(1)
    start_download(picker)
    assert [row.title for row in until(lambda: picker.local.list.rows)] == ["Tiny-Q8_0"]

    hub.status = 429
    search(picker, "other")
    until(lambda: "too many requests" in picker.more.list.empty_text)


def test_a_paused_download_is_there_after_a_restart(
    home, open_picker, search, start_download, until, hub, files
):
    hub.add(REPO, files)
    hub.pause_after = 300_000
    picker = open_picker()
    search(picker, f"https://huggingface.co/{REPO}/blob/main/Tiny-Q8_0.gguf")
    row = start_download(picker)
    until(hub.stored_requests)
    row.pause.click()
    hub.go_on.set()
    until(lambda: row.transfer.state is State.PAUSED)
    picker.close()

    again = open_picker()
    [row] = until(lambda: again.downloads.rows).values()
    assert row.status.text().startswith("Paused at")
    assert len(hub.stored_requests()) == 1
    row.resume.click()
    until(row.use.isVisible)
    assert "Range" in hub.stored_requests()[1]
    assert resolve(home, "Tiny-Q8_0").path == row.transfer.path


def test_cancelling_deletes_what_has_arrived(
    home, open_picker, search, start_download, until, hub, files
):
    hub.add(REPO, files)
    hub.pause_after = 300_000
    picker = open_picker()
    search(picker, REPO)
    row = start_download(picker)
    until(hub.stored_requests)
    row.cancel.click()
    hub.go_on.set()
    until(lambda: not picker.downloads.rows)
    assert (unfinished(home), list(home.models.rglob("*.gguf"))) == ([], [])


def test_a_gated_model_asks_for_a_token_and_says_how_long_it_lasts(
    open_picker, search, start_download, until, shown, hub, files
):
    hub.add(REPO, files, gated=True)
    picker = open_picker()
    search(picker, REPO)
    row = start_download(picker)
    until(row.token.isVisible)
    assert "is gated" in row.status.text()

    row.token.click()
    dialog = shown(picker, TokenDialog)
    assert "no keyring, so the token lasts only until you quit" in until(dialog.note.text)
    dialog.field.setText(TOKEN)
    dialog.save.click()
    until(row.use.isVisible)


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(first_offer, "this_computer", lambda _: Computer(int(22e9), 35e9))


def test_the_first_model_takes_one_click_and_survives_a_failure(
    qtbot, home, until, hub, tmp_path, two_cores
):
    folder = write_folder(tmp_path / "tiny")
    hub.add(FIRST_REPO, {path.name: path.read_bytes() for path in folder.iterdir()})
    offer = FirstModelOffer(home)
    qtbot.addWidget(offer)
    offer.show()
    assert not hub.requests

    hub.status = 429
    offer.download.click()
    until(lambda: "too many requests" in offer.status.text())

    hub.status = None
    with qtbot.waitSignal(offer.chosen, timeout=20000) as chosen:
        offer.download.click()
    assert resolve(home, chosen.args[0]).name == "SmolLM2-360M-Instruct-Q8_0"
    assert "could not be downloaded" in offer.refusal


def test_the_first_offer_is_the_best_here_and_the_tiny_one_is_a_click_away(
    qtbot, home, until, hub, files, two_cores
):
    offer = FirstModelOffer(home)
    qtbot.addWidget(offer)
    offer.show()
    assert until(lambda: offer.best).model.name == offer.name.text() == "Qwen3.5 2B"
    hub.add(offer.model.repo, files)
    hub.add(FIRST_REPO, files)
    for button, repo in ((offer.download, offer.model.repo), (offer.other, FIRST_REPO)):
        with qtbot.waitSignal(offer.chosen, timeout=20000) as chosen:
            button.click()
        assert Path(chosen.args[0]).parent == home.models / repo and not offer.refusal


def test_an_installed_model_is_marked_and_gets_its_projector(
    qtbot, home, open_picker, until, shown, hub, tmp_path
):
    path = write_tiny_model(home.models / "Qwen3.5-2B-Q8_0.gguf", "qwen35")
    projector = write_projector(tmp_path / "p.gguf", kind="qwen3vl_merger")
    hub.add("unsloth/Qwen3.5-2B-GGUF", {"mmproj-F16.gguf": projector.read_bytes()})
    picker = open_picker()
    until(picker.local.card.get_projector.isVisible)
    assert not hub.requests
    picker.local.card.get_projector.click()
    until(lambda: Ability.SEES in picker.local.list.rows[0].abilities)
    assert len(picker.local.list.rows) == 1

    picker.local.card.settings.click()
    settings = shown(picker, ModelSettingsDialog)
    until(settings.save.isEnabled)
    assert settings.metadata.items["general.sampling.top_p"].text(2) == "1 (0.95 thinking)"
    with qtbot.waitSignal(settings.accepted):
        settings.save.click()
    assert resolve(home, str(path)).projector

    picker.open_on_more("unsloth/Qwen3.5-2B-GGUF")
    assert until(picker.more.list.selected).row.tag == "Installed"
    with qtbot.waitSignal(picker.chosen) as chosen:
        picker.more.download.click()
    assert chosen.args == [str(path)]
