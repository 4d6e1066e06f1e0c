import pytest
from PySide6.QtCore import Qt

from samovar.chats.store import ChatStore
from samovar.tools.records import Consent
from samovar.ui.dialogs.personas import PersonasDialog
from samovar.ui.tools.adding import AddServerDialog
from samovar.ui.tools.page import ToolsDialog
from support.calling import call, dictate
from support.systems import NO_PROGRAM


@pytest.fixture
def replies(monkeypatch):
    monkeypatch.setattr("samovar.ui.transcript.calls.ARMING_MS", 0)
    return dictate(monkeypatch)


def tick_calculator(app):
    page = app.dialog(ToolsDialog)
    app.rest()
    calculator = page.tree.topLevelItem(0).child(0)
    assert calculator.checkState(0) is Qt.CheckState.Unchecked and int(calculator.text(2)) > 50
    calculator.setCheckState(0, Qt.CheckState.Checked)
    return page


def test_a_call_waits_for_the_reader_and_its_result_folds(replies, app):
    app.click(app.composer.tools)
    page = tick_calculator(app)
    assert "template has no tools" in page.lacking.text()
    app.click(page.add)
    adding = app.dialog(AddServerDialog)
    adding.snippet.setPlainText('{"mcpServers": {"absent": {"command": "/no/such/program"}}}')
    app.click(adding.save)
    app.until(lambda: (item := page.tree.topLevelItem(1)) and NO_PROGRAM in item.text(1))
    page.accept()
    assert app.composer.tools.text().strip() == "1 tool"

    replies += [call("calculator", expression="6 * 7") + "\n" + call("calculator", expression="1")]
    app.submit("Sum", tokens=None)
    app.until(lambda: (pending := app.conversation.turn.pending) and pending.ticket)
    app.window.new_chat()
    app.take_offer("Show")
    app.until(lambda: app.conversation.turn and 1 in app.page.transcript.rows)
    cards = app.page.transcript.rows[1].calls
    assert cards[0].arguments.text.toPlainText() == 'expression: "6 * 7"'
    assert not cards[1].answers[Consent.ONCE].isVisible()
    for card, consent in zip(cards, (Consent.ONCE, Consent.DENY), strict=True):
        answer = card.answers[consent]
        app.until(lambda answer=answer: answer.isVisible() and answer.isEnabled())
        assert card is cards[0] or cards[0].status.text() == "42"
        app.click(answer)
    app.rest()
    assert app.texts[-1] == "Done." and "declined" in cards[1].status.text()
    app.click(cards[0].toggle)
    assert cards[0].result.text.toPlainText() == "42"
    app.page.transcript.reveal(app.shown[2].id, "declined")
    app.until(lambda: cards[1].result)
    app.choose("Edit Last Message")
    assert app.page.transcript.rows[0].editor


def test_a_persona_carries_its_tools(replies, app):
    app.choose("Personas…")
    dialog = app.dialog(PersonasDialog)
    app.click(dialog.tools)
    tick_calculator(app).accept()
    dialog.name.setText("Clerk")
    dialog.accept()
    app.rest()
    with ChatStore(app.home) as store:
        [clerk] = store.personas.all()
    app.window.chat.personas.choose(clerk)
    assert [tool.name for tool in app.conversation.setup.tools] == ["calculator"]
    app.window.chat.personas.choose(None)
    assert not app.conversation.setup.tools
