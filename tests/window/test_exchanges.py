import sqlite3
from contextlib import closing

from PySide6.QtCore import Qt

from samovar.state.index import INDEX_FILE
from window.driving import files_with

LONG = "Something to remember. " * 12


def saved_tokens(home):
    with closing(sqlite3.connect(home.state / INDEX_FILE)) as index:
        return index.execute("SELECT total(length(tokens)) / 4 FROM segments").fetchone()[0]


def test_a_fork_reads_nothing_again_even_once_the_original_is_erased(launch, model):
    app = launch()
    first = app.ask(LONG)
    app.ask("A second question")
    original = app.conversation.id
    app.page.transcript.requests.fork.emit(first)
    app.rest()
    assert app.conversation.id != original and app.texts == [LONG.strip(), first.text]
    app.window.trash.delete(original)

    app = launch(rest=False)
    app.until(lambda: "Resumed" in app.page.status.text())
    stats = app.ask("Why?").stats
    assert stats.reused_tokens >= first.stats.prompt_tokens + first.stats.generated_tokens - 1
    assert stats.evaluated_tokens < 30 and len(app.sidebar.model.chats([original])) == 0


def test_a_deleted_exchange_leaves_the_text_and_the_state_and_can_be_undone(app, home):
    app.ask("First")
    before = saved_tokens(home)
    app.ask("A secret. " * 30)
    both = app.texts
    for undo in (True, False):
        app.page.transcript.requests.delete.emit(app.shown[3])
        app.rest()
        assert app.texts == both[:2]
        assert saved_tokens(home) == before and not files_with(home, "A secret.")
        if undo:
            app.press(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
            app.rest()
            assert app.texts == both
    app.ask("Next")
    assert not app.notices and not app.action("Undo Delete").isEnabled()
