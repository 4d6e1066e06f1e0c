import os

from PySide6.QtCore import Qt
from PySide6.QtGui import QInputMethodEvent
from PySide6.QtWidgets import QApplication, QLabel

from samovar.chats.store import ChatStore
from samovar.conversation.messages import Role, question
from samovar.conversation.replies import Finish
from samovar.conversation.view import cut_of
from support.talk import prose
from window.driving import add_chat, install_model


def test_enter_while_composing_commits_and_sends_nothing(launch, home):
    app = launch()
    sends = []
    app.composer.send_requested.connect(lambda: sends.append(app.editor.text()))
    QApplication.sendEvent(app.editor, QInputMethodEvent("にほん", []))
    app.press(Qt.Key.Key_Return)
    assert (app.editor.text(), sends) == ("にほん", [])

    app.press(Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    app.press(Qt.Key.Key_Return)
    assert sends == ["にほん\n"]


def test_stop_keeps_the_reply_and_continue_adds_to_it(app):
    app.start_endless_reply()
    assert app.composer.send.accessibleName() == "Stop"
    app.press(Qt.Key.Key_Escape)
    app.rest()
    stopped = app.shown[-1]
    assert stopped.finish is Finish.STOPPED and stopped.text
    assert app.composer.send.accessibleName() == "Send"

    app.limit_replies(8)
    app.choose("Continue")
    app.rest()
    assert app.shown[-1].id == stopped.id
    assert app.shown[-1].text.startswith(stopped.text) and app.shown[-1].text != stopped.text


def test_edits_and_regenerations_are_versions(app):
    first = app.ask("One")
    app.choose("Regenerate")
    app.rest()
    assert app.shown[-1].versions == (first.id, app.shown[-1].id)

    app.type("still typing")
    app.page.transcript.requests.edited.emit(app.shown[0], "Two")
    app.rest()
    assert app.texts[0] == "Two" and app.shown[1].role is Role.ASSISTANT
    assert app.editor.text() == "still typing"

    app.page.transcript.requests.edited.emit(app.shown[1], "My own answer")
    app.rest()
    assert app.texts == ["Two", "My own answer"]

    app.page.transcript.requests.version.emit(app.shown[0].versions[0])
    app.rest()
    assert app.texts == ["One", first.text]


def test_chats_can_be_switched_while_a_reply_streams(launch, home, model):
    add_chat(home, "Other", "Hi", "Hello", model=model)
    app = launch()
    app.start_endless_reply("Endless")
    streaming, so_far = app.conversation.id, app.texts[-1]

    app.open("Other")
    assert app.texts == ["Hi", "Hello"]
    assert app.sidebar.model.busy_ids == {streaming}
    app.submit("Me too")
    app.until(lambda: "Waiting" in app.page.status.text())

    app.open("Endless")
    assert app.texts[-1].startswith(so_far)
    app.until(lambda: len(app.texts[-1]) > len(so_far))
    app.click(app.composer.send)
    app.rest()
    assert app.texts[0] == "Endless" and len(app.texts) == 2
    app.open("Other")
    assert app.texts[2] == "Me too" and app.shown[3].stats.generated_tokens == 8


def test_an_engine_death_is_named_and_the_text_is_kept(app):
    app.start_endless_reply("Question")
    so_far = app.texts[-1]
    app.kill_engine()
    app.rest()
    cause = "it was killed" if os.name == "posix" else "exit status"
    assert f"The engine stopped: {cause}" in app.notices
    assert app.texts[0] == "Question" and app.texts[1].startswith(so_far)

    app.window.new_chat()
    assert app.ask("Again").stats.generated_tokens == 8
    assert not app.notices


def test_quitting_during_a_reply_keeps_it(launch, model):
    app = launch()
    app.start_endless_reply("Question")
    so_far = app.texts[-1]
    app = launch(rest=False)
    app.until(lambda: app.shown)
    assert app.texts[0] == "Question" and app.texts[1].startswith(so_far)


def test_a_refused_first_message_returns_beside_newer_typing(launch, home):
    install_model(home, context=256)
    app = launch()
    too_long = "x" * 2000
    app.submit(too_long)
    app.type("and more")
    app.rest()
    assert app.editor.text() == f"{too_long}\n\nand more"
    assert "256" in app.notices and "2,0" in app.notices
    assert app.conversation.chat is None and not app.listed

    assert launch().editor.text() == f"{too_long}\n\nand more"


def test_a_message_refused_in_another_chat_waits_there(launch, home):
    model = install_model(home, context=256)
    refusing = add_chat(home, "Small", "Hi", "Hello", model=model)
    app = launch()
    app.open("Small")
    app.submit("x" * 2000)
    app.window.new_chat()
    app.type("elsewhere")
    app.rest()
    assert app.editor.text() == "elsewhere"

    app.take_offer("Show")
    app.until(lambda: app.conversation.id == refusing)
    assert app.editor.text() == "x" * 2000 and app.texts == ["Hi", "Hello"]
    app.click(app.composer.send)
    app.rest()
    assert app.notices.count("too long") == 1

    app.editor.set_text("short")
    app.rest()
    assert not app.notices


def test_old_turns_leave_the_view_but_not_the_transcript(launch, home):
    model = install_model(home, context=512)
    add_chat(home, "Long", *["some words " * 6] * 20, model=model)
    app = launch()
    app.open("Long")
    app.ask("Still there?")
    assert len(app.shown) == 22 and cut_of(app.shown).first > 0
    assert app.composer.meter.use.tokens <= app.composer.meter.use.limit == 512


def test_what_will_leave_is_told_before_sending_and_shown_at_the_reply(launch, home, tmp_path):
    install_model(home, context=1024)
    (tmp_path / "report.txt").write_text(prose(600))
    app = launch()
    app.drop(tmp_path / "report.txt")
    app.until(lambda: app.window.chat.drafts.current.attachments)
    app.ask("Read this.")
    before = app.composer.meter.use.tokens
    app.type(paste := prose(500, seed=1))
    app.until(lambda: "report.txt, with 2 earlier messages, will leave" in app.notices)
    assert app.composer.meter.use.tokens >= before + 500
    app.editor.clear()
    app.until(lambda: not app.notices)

    app.ask(paste)
    said = [label.text() for label in app.page.transcript.rows[3].findChildren(QLabel)]
    assert "report.txt, with 2 earlier messages, left the model's view here" in said
    assert app.notices == (
        "The context is full, so report.txt, with 2 earlier messages, left the model's view."
    )


def test_stop_ends_a_turn_that_was_sent_before_the_worker_began(app):
    app.window.bridge.close()
    app.submit("Go on and on", tokens=None)
    app.press(Qt.Key.Key_Escape)
    app.window.bridge.open()
    app.rest()
    assert app.texts[0] == "Go on and on" and len("".join(app.texts)) < 1000


def test_each_chat_keeps_its_draft_across_a_restart(launch, home):
    chat = add_chat(home, "Saved", "Hi", "Hello")
    app = launch()
    app.type("for a new chat")
    app.open("Saved")
    assert app.editor.text() == ""
    app.type("no-break\u00a0space\nsecond line")

    app = launch()
    assert (app.conversation.id, app.editor.text()) == (chat, "no-break\u00a0space\nsecond line")
    app.window.new_chat()
    assert app.editor.text() == "for a new chat"


def test_typing_right_after_the_first_send_belongs_to_the_new_chat(app, home):
    app.submit("First")
    app.type("second")
    app.rest()
    assert app.editor.text() == "second"
    app.window.close()
    with ChatStore(home) as store:
        assert store.drafts.get(app.conversation.id) == question("second", ())
        assert store.drafts.get(None) == question("", ())


def test_an_edit_during_a_reply_goes_to_the_composer(app):
    app.start_endless_reply()
    running = app.conversation.turn
    app.page.transcript.requests.edited.emit(app.shown[0], "Second thoughts")
    app.until(lambda: app.editor.text() == "Second thoughts")
    assert app.conversation.turn is running


def test_an_unfinished_edit_waits_in_its_chats_draft(app, launch):
    def begin_an_edit(addition):
        app.window.chat.edit_last_question()
        app.page.transcript.rows[0].editor.field.insertPlainText(addition)

    app.ask("Tea")
    chat_id = app.conversation.id
    begin_an_edit(" or coffee")
    app.window.new_chat()
    assert app.editor.text() == ""
    app.conversation.open(chat_id)
    app.rest()
    assert app.editor.text() == "Tea or coffee"

    begin_an_edit(" with milk")
    app.window.close()
    again = launch()
    again.until(lambda: again.editor.text() == "Tea with milk\n\nTea or coffee")


def test_a_full_disk_is_named_and_the_message_is_kept(launch, home):
    def allow_pages(count):
        pragma = f"PRAGMA max_page_count = {count}"
        app.window.bridge.query(lambda store: store.database.maintain(pragma))

    install_model(home, context=512)
    app = launch()
    app.ask("Before")
    allow_pages(1)
    text = "".join(f"{number} " for number in range(5000)).strip()
    app.submit(text)
    app.rest()
    assert "disk is full" in app.notices and app.editor.text() == text
    assert len(app.texts) == 2

    allow_pages(100_000)
    app = launch(rest=False)
    app.until(lambda: app.editor.text() == text)


def test_what_is_typed_in_the_first_instant_is_kept(launch):
    launch().type("old")
    launch(rest=False).type("quick")
    assert launch().editor.text().replace("\n", "") == "oldquick"
