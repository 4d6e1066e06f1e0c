import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from samovar.chats.store import ChatStore
from support.hub import serve_hub
from support.tiny_models import write_tiny_model
from window.driving import add_chat, install_model


def stored_draft(app, chat_id):
    read = []
    app.window.bridge.query(lambda store: store.drafts.get(chat_id).text, read.append)
    app.until(lambda: read)
    return read[0]


def test_messages_go_in_order_though_the_user_has_left_their_chat(launch, home, model):
    add_chat(home, "Other", "Hi", "Hello", model=model)
    app = launch()
    for text in ("One", "Two", "Three"):
        app.submit(text)
    assert app.page.waiting.shown == ["Two", "Three"] and not app.editor.text()
    app.until(lambda: app.conversation.id)
    chat_id = app.conversation.id
    app.window.new_chat()
    app.type("Unsent")
    assert not app.page.waiting.isVisible()
    app.rest()

    assert app.editor.text() == "Unsent" and not app.shown
    app.conversation.open(chat_id)
    app.rest()
    assert app.texts[::2] == ["One", "Two", "Three"] and all(app.texts[1::2])
    assert app.shown[-1].stats.reused_tokens >= app.shown[-3].stats.prompt_tokens
    assert not app.editor.text() and not stored_draft(app, chat_id)


@pytest.mark.parametrize("ending", ["stop", "failure", "quit"])
def test_what_waits_returns_to_the_box_when_the_reply_is_broken_off(launch, model, ending):
    app = launch()
    app.start_endless_reply()
    for text in ("Two", "Three", "Four"):
        app.submit(text)
    app.click(app.page.waiting.findChildren(QPushButton)[-1])
    assert (app.page.waiting.shown, app.editor.text()) == (["Two", "Three"], "Four")
    app.submit("Five")
    app.press(Qt.Key.Key_Up)
    assert app.editor.text() == "FourFive"
    assert stored_draft(app, app.conversation.id) == "Two\n\nThree\n\nFourFive"  # for a crash

    if ending == "stop":
        app.press(Qt.Key.Key_Escape)
    elif ending == "failure":
        app.kill_engine()
    else:
        app = launch(rest=False)
    app.until(lambda: app.editor.text() == "Two\n\nThree\n\nFourFive")
    assert len(app.texts) == 2 and not app.page.waiting.shown


def test_a_refused_message_returns_in_front_of_those_that_waited_for_it(launch, home):
    install_model(home, context=256)
    app = launch()
    for text in ("x" * 2000, "Two", "Three"):
        app.submit(text)
    app.rest()
    assert app.editor.text() == f"{'x' * 2000}\n\nTwo\n\nThree" and not app.listed
    app.window.close()
    with ChatStore(home) as store:
        assert store.drafts.get(None).text == app.editor.text()


def test_a_message_sent_in_the_first_instant_waits_for_the_model(launch, model):
    app = launch(rest=False)
    app.submit("Quick")
    assert app.page.waiting.shown == ["Quick"]
    app.until(lambda: len(app.shown) == 2 and not app.conversation.turn)
    assert app.texts[0] == "Quick" and not app.editor.text()


@pytest.mark.parametrize("arrives", [True, False])
def test_messages_wait_for_the_first_download(launch, home, tmp_path, monkeypatch, arrives):
    add_chat(home, "Imported", "Hi", "Hello")
    weights = write_tiny_model(tmp_path / "published.gguf").read_bytes()
    with serve_hub() as hub:
        hub.add("HuggingFaceTB/SmolLM2-360M-Instruct", {"SmolLM2-360M-Instruct-Q8_0.gguf": weights})
        hub.pause_after, hub.corrupts = 1000, not arrives
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        app = launch()
        app.click(app.page.welcome.offer.download)
        app.submit("One")
        app.submit("Two")
        assert app.page.waiting.shown == ["One", "Two"] and app.page.welcome.isVisible()
        app.open("Imported")
        app.submit("Three")
        hub.go_on.set()
        app.until(lambda: not app.window.chat.models.is_awaited)
    app.rest()
    if arrives:
        assert app.texts[2] == "Three"
        app.open("One")
        assert app.texts[::2] == ["One", "Two"]
    else:
        assert app.editor.text() == "Three" and "needs a model" in app.notices
        app.window.new_chat()
        assert app.editor.text() == "One\n\nTwo"
