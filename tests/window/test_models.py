from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog

from chats.test_import_apps import install_lm_studio
from models.projectors import write_projector
from samovar.models.hub.first_model import FIRST_REPO
from samovar.ui.picker import ModelPicker
from samovar.ui.picker.opening import QuestionDialog
from support.hub import serve_hub
from support.systems import needs_any_name
from support.tiny_models import write_tiny_model
from window.driving import add_chat, install_model


def test_two_clicks_lead_from_an_empty_app_to_a_reply(launch, home, tmp_path, monkeypatch):
    weights = write_tiny_model(tmp_path / "published.gguf").read_bytes()
    with serve_hub() as hub:
        hub.add("HuggingFaceTB/SmolLM2-360M-Instruct", {"SmolLM2-360M-Instruct-Q8_0.gguf": weights})
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        app = launch()
        assert not hub.requests

        app.click(app.page.welcome.offer.download)
        app.until(lambda: app.page.welcome.suggestions)
    app.limit_replies(4)
    app.click(app.page.welcome.suggestions.cards[0])
    app.rest()
    assert "samovar" in app.texts[0] and app.shown[1].stats.generated_tokens


def test_sending_with_no_model_keeps_the_text_and_offers_the_picker(launch):
    app = launch()
    app.submit("Hello")
    assert app.editor.text() == "Hello"
    app.take_offer("Choose a model…")
    app.dialog(ModelPicker).reject()


@needs_any_name
def test_a_model_opens_from_a_file_dialog(launch, tmp_path):
    path = write_tiny_model(tmp_path / "<b>R&D.gguf")
    app = launch()
    app.choose("Open Model File…")
    dialog = app.dialog(QFileDialog)
    dialog.fileSelected.emit(str(path))
    dialog.reject()
    app.until(lambda: app.conversation.setup.model == str(path))
    assert app.page.header.model.text().strip() == "<b>R&&D"


def test_a_chat_whose_model_has_gone_opens_and_offers_another(launch, home, model):
    add_chat(home, "Old", "Hi", "Hello", model=str(Path(model).with_name("gone.gguf")))
    app = launch()
    app.open("Old")
    app.submit("Are you there?")
    app.rest()
    assert app.texts == ["Hi", "Hello"] and app.editor.text() == "Are you there?"
    assert "gone.gguf" in app.notices

    app.take_offer("Use babbler")
    assert app.ask("").stats.model == "babbler"
    assert not app.notices
    assert launch().model_name == "babbler"


def test_an_imported_chat_gets_the_default_model(launch, home, model):
    add_chat(home, "Imported", "Hi", "Hello")
    app = launch()
    app.open("Imported")
    assert app.ask("More").stats.model == "babbler"


def test_a_file_that_needs_repair_asks_before_the_first_reply(launch, home):
    path = install_model(home, metadata={"tokenizer.ggml.pre": None})
    add_chat(home, "Old file", "Hi", "Hello", model=path)
    app = launch()
    app.open("Old file")
    app.submit("Question")
    dialog = app.dialog(QuestionDialog)
    assert app.editor.text() == "Question"

    for answer in dialog.answers.values():
        answer.setCurrentIndex(0)
    dialog.save.click()
    app.until(lambda: not app.notices)
    assert app.ask("").stats.generated_tokens == 8


def test_an_unknown_model_on_the_command_line_is_named(launch):
    assert "no-such-model" in launch("no-such-model").notices


def test_a_download_that_ends_later_does_not_take_a_chat_from_its_model(
    launch, home, tmp_path, monkeypatch
):
    with serve_hub() as hub:
        weights = write_tiny_model(tmp_path / "published.gguf").read_bytes()
        hub.add(FIRST_REPO, {"Late-Q8_0.gguf": weights})
        hub.pause_after = 1000
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        app = launch()
        app.click(app.page.welcome.offer.download)
        assert app.window.chat.models.is_awaited
        app.window.chat.models.choose(own := install_model(home))
        assert not app.window.chat.models.is_awaited
        hub.go_on.set()
        app.until(lambda: "Late-Q8_0 is ready" in app.notices)
    assert app.conversation.setup.model == own


def test_the_quick_menu_changes_the_model_and_leads_to_the_picker(launch, home, model):
    other = install_model(home, "R&D")
    write_projector(home.models / "mmproj-R&D.gguf")
    (home.models / "broken.gguf").touch()
    app = launch("babbler")
    app.until(lambda: app.conversation.setup.model == model)
    menu = app.page.header.model.menu()
    menu.popup(app.window.pos())
    app.until(lambda: len(menu.actions()) == 5)
    present, seeing, _, everything, more = menu.actions()
    assert present.isChecked() and seeing.text() == "R&&D\t936 kB · sees"
    menu.close()
    seeing.trigger()
    app.until(lambda: app.conversation.setup.model == other)

    for action, tab in ((more, "Get more"), (everything, "On this computer")):
        action.trigger()
        picker = app.dialog(ModelPicker)
        assert picker.tabs.tabText(picker.tabs.currentIndex()) == tab
        picker.reject()


def test_a_model_that_cannot_see_leads_to_one_that_can(app, home):
    models = app.window.chat.models
    assert not models.sees()
    models.offer_one_that_sees()
    assert "babbler cannot see pictures" in app.notices
    app.rest()
    next(iter(app.page.notices.banners["sight"].buttons.values())).click()
    picker = app.dialog(ModelPicker)
    app.until(picker.more.list.selected)
    assert picker.more.isVisible() and picker.more.list.selected().suggestion.model.projector
    picker.reject()

    install_model(home, "owl")
    write_projector(home.models / "mmproj-owl.gguf")
    models.offer_one_that_sees()
    app.take_offer("Use owl")
    assert models.sees() and "cannot see" not in app.notices


@pytest.mark.parametrize("answer", ["accept", "decline"])
def test_other_apps_chats_are_offered_until_there_is_an_answer(launch, model, answer):
    install_lm_studio(Path.home() / ".lmstudio")
    app = launch()
    app.until(lambda: app.page.welcome.imports and app.page.welcome.imports.isVisible())
    assert "1 chat from LM Studio" in app.page.welcome.imports.text.text()
    app.click(getattr(app.page.welcome.imports, answer))
    app.rest()
    again = launch()
    assert not again.page.welcome.imports and ("Tea" in again.listed) == (answer == "accept")
