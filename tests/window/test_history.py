import json
import shutil
import threading
from datetime import date, datetime
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox

from samovar.chats import migration
from samovar.chats.backup import backup_time, restore
from samovar.chats.store import ChatStore, ChatSummary
from samovar.conversation import messages
from samovar.ui.dialogs.settings import SettingsDialog
from samovar.ui.sidebar.model import Heading, arrange
from window.driving import add_chat, files_with


def answer(app, text):
    dialog = app.dialog(QInputDialog)
    dialog.setTextValue(text)
    dialog.accept()
    app.rest()


def test_chats_are_renamed_pinned_and_filed(launch, home):
    for title in ("One", "Two", "Three"):
        add_chat(home, title, "Hi")
    app = launch()
    app.open("One")
    app.choose("Rename…")
    answer(app, "<b>First</b>")
    app.choose("Pin")
    app.open("Two")
    app.action("Move to Folder").menu().aboutToShow.emit()
    app.choose("New Folder…")
    answer(app, "Work")
    arranged = ["Pinned", "<b>First</b>", "Folders", "Work", "Two", "Today", "Three"]
    assert app.listed == arranged

    app = launch()
    assert app.listed == arranged
    app.click_row("Work")
    assert "Two" not in app.listed


def test_a_stray_delete_is_undone(launch, home):
    add_chat(home, "Keep me", "Hi", "Hello")
    app = launch()
    app.open("Keep me")
    app.type("half a thought")
    app.choose("Go to Chat List")
    app.press(Qt.Key.Key_Delete)
    assert not app.listed and app.conversation.chat is None

    app.take_offer("Undo")
    app.rest()
    assert app.listed == ["Today", "Keep me"]
    assert (app.texts, app.editor.text()) == (["Hi", "Hello"], "half a thought")


def test_a_deleted_chat_leaves_every_file_once_undo_has_passed(app, home):
    app.ask("The password is zanzibar")
    app.window.upkeep.back_up()
    app.rest()
    app.choose("Delete")
    app.rest()
    assert files_with(home, "zanzibar")

    app.window.trash.timer.timeout.emit()
    app.rest()
    assert not files_with(home, "zanzibar") and not app.notices
    assert not app.action("Undo Delete").isEnabled()


def test_quitting_erases_a_chat_deleted_during_its_reply(app, home):
    app.start_endless_reply("The password is zanzibar")
    app.choose("Delete")
    app.window.close()
    assert not files_with(home, "zanzibar")


def test_search_jumps_to_a_message_on_another_branch(launch, home):
    add_chat(home, "Decoy", "Nothing here")
    chat = add_chat(home, "Tea", "Which tea?", 'Try "Pu-erh" 普洱茶, café style')
    with ChatStore(home) as store:
        asked, found = store.messages.branch(chat)
        store.messages.add(chat, asked.id, messages.answer("Any"))
    app = launch()
    revealed = []
    app.conversation.revealed.connect(lambda message_id, _: revealed.append(message_id))
    app.press(Qt.Key.Key_K, Qt.KeyboardModifier.ControlModifier)
    for query in ('"pu-erh"', "普洱", "cafe"):
        app.sidebar.search.setText(query)
        app.rest()
        assert [hit.message_id for hit in app.sidebar.hits.hits] == [found.id]
    app.press(Qt.Key.Key_Return)
    app.rest()
    assert app.texts[-1] == found.text and revealed == [found.id]

    app.sidebar.search.setText("* NOT (")
    app.rest()
    assert app.sidebar.empty.isVisible() and not app.notices
    app.press(Qt.Key.Key_Escape)
    assert app.sidebar.chats.isVisible() and app.editor.hasFocus()


def test_every_match_can_be_reached(launch, home, monkeypatch):
    monkeypatch.setattr("samovar.ui.sidebar.finder._PAGE", 4)
    add_chat(home, "Older", "oolong", "oolong")
    add_chat(home, "Tea", *(f"oolong {n}" for n in range(5)))
    app = launch()
    app.sidebar.search.setText("oolong")
    hits = app.sidebar.hits
    for text, count in [("2 more in this chat", 6), ("More results", 7)]:
        app.rest()
        [more] = hits.findItems(text, Qt.MatchFlag.MatchExactly)
        hits.choose(hits.row(more))
        app.rest()
        assert len(hits.hits) == count
    assert len({hit.message_id for hit in hits.hits}) == hits.count() == 7


def restore_after_damage(home):
    add_chat(home, "Secret", "zanzibar")
    with home.database.open("r+b") as file:
        file.write(b"\0")
    return restore(home).damaged_copy


def test_the_user_is_asked_about_a_damaged_file_that_holds_a_deleted_chat(launch, home):
    copy = restore_after_damage(home)
    app = launch()
    app.open("Secret")
    app.choose("Delete")
    app.window.trash.timer.timeout.emit()
    app.rest()
    assert copy.name in app.notices and files_with(home, "zanzibar")

    app = launch()
    app.window.upkeep.timer.timeout.emit()
    app.rest()
    app.take_offer("Delete the damaged file")
    app.rest()
    assert not files_with(home, "zanzibar")


def test_a_damaged_file_can_be_deleted_in_the_settings(launch, home):
    copy = restore_after_damage(home)
    app = launch()
    app.window.open_settings()
    app.click(app.dialog(SettingsDialog).discard)
    assert copy.exists()
    app.click(next(b for b in app.dialog(QMessageBox).buttons() if b.text() == "Delete"))
    app.rest()
    assert not copy.exists()


def test_an_export_imports_again_without_copies(launch, home, tmp_path):
    add_chat(home, "Kept", "Hi", "Hello")
    add_chat(home, "Lost", "Bye")
    file = tmp_path / "all.json"
    app = launch()
    app.window.transfer.browse_export("json")
    dialog = app.dialog(QFileDialog)
    dialog.fileSelected.emit(str(file))
    dialog.reject()
    app.rest()
    assert len(json.loads(file.read_text())) == 2 and "Exported 2 chats" in app.notices

    app.open("Lost")
    app.choose("Delete")
    app = launch()
    for _ in range(2):
        app.window.transfer.import_file(file)
        app.rest()
        assert sorted(app.listed) == ["Kept", "Lost", "Today"]

    file.write_text("{")
    app.window.transfer.import_file(file)
    app.rest()
    assert "all.json" in app.notices


def test_an_imported_draft_shows_at_once(launch, tmp_path):
    file = tmp_path / "all.json"
    file.write_text(json.dumps([{"samovar": 1, "library": {"draft": {"text": "Unsent"}}}]))
    app = launch()
    app.window.transfer.import_file(file)
    app.rest()
    assert app.editor.text() == "Unsent" and "1 draft" in app.notices


def test_a_chat_is_copied_as_markdown(launch, home):
    add_chat(home, "Tea", "Which?", "**Oolong**")
    app = launch()
    app.open("Tea")
    app.choose("Copy as Markdown")
    app.rest()
    assert "**Oolong**" in QGuiApplication.clipboard().text()


def test_a_damaged_database_is_restored_from_the_daily_backup(launch, home):
    add_chat(home, "Precious", "Hi", "Hello")
    app = launch()
    app.window.upkeep.timer.timeout.emit()
    app.rest()
    assert backup_time(home)
    app.window.close()
    home.database.write_bytes(b"not a database" * 1000)

    app = launch()
    assert "damaged" in app.notices and "backup of" in app.notices
    app.type("typed meanwhile")
    app.take_offer("Restore")
    app.rest()
    assert app.listed == ["Today", "Precious"] and "Restored 1 chat" in app.notices
    assert launch().editor.text() == "typed meanwhile"


def test_the_window_catches_up_with_the_command_line(launch, home):
    chat = add_chat(home, "Shared", "Hi")
    app = launch()
    app.open("Shared")
    with ChatStore(home) as store:
        store.messages.add(chat, app.shown[0].id, messages.answer("From elsewhere"))
    app.window.catch_up()
    app.rest()
    assert app.texts == ["Hi", "From elsewhere"]

    with ChatStore(home) as store:
        store.erase(chat)
    app.window.catch_up()
    app.rest()
    assert app.conversation.chat is None and not app.listed and not app.notices


def test_chats_fall_under_the_heading_of_their_day():
    days = ["2031-01-01", "2026-03-10", "2026-03-09", "2026-03-04", "2025-12-31", "1999-01-01"]
    chats = [ChatSummary(d, d, datetime.fromisoformat(d).timestamp(), False, "") for d in days]
    headings = [r.title for r in arrange(chats, set(), date(2026, 3, 10)) if type(r) is Heading]
    assert headings == ["Today", "Yesterday", "Previous 7 days", "December 2025", "Older"]


@given(st.lists(st.tuples(st.floats(-1e12, 1e12), st.booleans(), st.sampled_from(["", "a", "B"]))))
def test_every_chat_is_listed(details):
    chats = [ChatSummary(str(n), "", *each) for n, each in enumerate(details)]
    rows = arrange(chats, {"a", "B"}, date(2026, 3, 10))
    assert {row for row in rows if type(row) is ChatSummary} == set(chats)


def test_converting_an_older_format_is_announced_while_it_lasts(launch, home, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "chats/released/chats-2.db", home.database)
    seen, convert = threading.Event(), migration.to_format_3
    monkeypatch.setattr(migration, "to_format_3", lambda db: seen.wait(60) and convert(db))
    app = launch(rest=False)
    banners = app.page.notices.banners
    app.until(lambda: any(text.startswith("Converting") for text in banners))
    seen.set()
    app.rest()
    assert "Teas" in app.listed and not any(text.startswith("Converting") for text in banners)
