from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from samovar.ui.picker import ModelPicker
from samovar.ui.picker.opening import QuestionDialog
from support.hub import serve_hub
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
