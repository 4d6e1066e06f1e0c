"""Several chats at once, dragging, folders, the archive and importing from other apps."""

import json
import sys

import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt
from PySide6.QtWidgets import QApplication, QFileDialog

from chats.test_import_apps import install_jan
from samovar.chats.store import ChatStore
from samovar.ui.dialogs.import_chats import ImportDialog
from samovar.ui.sidebar.dragging import CHAT_IDS
from samovar.ui.sidebar.row_painter import button_at
from window.driving import add_chat, drag_to, files_with

Held = Qt.KeyboardModifier


@pytest.fixture
def ids(home):
    ids = {title: add_chat(home, title, f"{title} secret") for title in "EDCBA"}
    with ChatStore(home) as store:
        store.set_folder(ids["E"], "Work")
    return ids


def area_of(app, title):
    chats = app.sidebar.chats
    return chats.visualRect(chats.model().index(app.listed.index(title)))


def click(app, place, held=Held.NoModifier):
    place = place if isinstance(place, QPoint) else area_of(app, place).center()
    app.qtbot.mouseClick(app.sidebar.chats.viewport(), Qt.MouseButton.LeftButton, held, place)


def selected(app):
    model = app.sidebar.model
    return "".join(sorted(chat.title for chat in model.chats(model.selected)))


def test_several_chats_are_selected_exported_and_deleted_with_one_undo(launch, home, ids, tmp_path):
    app = launch()
    app.open("A")
    click(app, "D", Held.ShiftModifier)
    click(app, "C", Held.ShiftModifier)
    assert selected(app) == "ABC"
    app.press(Qt.Key.Key_Down, Held.ShiftModifier)
    click(app, "B", Held.ControlModifier)
    assert selected(app) == "ACD" and app.sidebar.selection.count.text() == "3 selected"

    app.click(app.sidebar.selection.export)
    menu = QApplication.activePopupWidget()
    menu.actions()[1].trigger()
    menu.close()
    dialog = app.dialog(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "some.json"))
    dialog.reject()
    app.rest()
    exported = json.loads((tmp_path / "some.json").read_text())
    assert [chat["title"] for chat in exported] == ["A", "C", "D"]

    app.qtbot.keyClick(app.sidebar.chats, Qt.Key.Key_Delete)
    assert app.listed == ["Folders", "Work", "Today", "B"] and not app.sidebar.selection.isVisible()
    app.take_offer("Undo")
    app.rest()
    assert app.listed[3:] == ["A", "B", "C", "D"] and app.conversation.id == ids["A"]

    app.sidebar.chats.selectAll()
    app.click(app.sidebar.selection.delete)
    app.window.trash.timer.timeout.emit()
    app.rest()
    assert [title for title in ids if files_with(home, f"{title} secret")] == ["E"]


def test_a_drop_files_chats_and_undo_puts_each_back(launch, ids):
    app = launch()

    def drop(titles, on):
        data = QMimeData()
        data.setData(CHAT_IDS, " ".join(ids[title] for title in titles).encode())
        how = (Qt.DropAction.MoveAction, data, Qt.MouseButton.LeftButton, Held.NoModifier)
        drag_to(app.sidebar.chats.viewport(), area_of(app, on).center().toPointF(), *how)
        app.rest()
        return " ".join(app.listed)

    assert drop("AC", on="Work") == "Folders Work A C E Today B D"
    assert drop("E", on="A") == "Folders Work A C E Today B D"
    assert drop("BC", on="D") == "Folders Work A E Today B C D"
    app.take_offer("Undo")
    app.rest()
    assert " ".join(app.listed) == "Folders Work A C E Today B D"


def test_a_chat_begun_in_a_folder_is_filed_there_and_the_next_is_not(app, ids):
    app.window.catch_up()
    app.rest()
    click(app, button_at(area_of(app, "Work"), 1).center())
    app.ask("Filed")
    filed = app.conversation.chat
    click(app, button_at(area_of(app, "Work"), 1).center())
    app.choose("New Chat")
    app.ask("Loose")
    with ChatStore(app.home) as store:
        assert filed.folder == store.chat(filed.id).folder == "Work"
        assert store.chat(app.conversation.id).folder == ""


def test_an_archived_chat_is_hidden_searched_and_brought_back_by_a_question(app, ids):
    app.window.catch_up()
    app.rest()
    app.window.organizer.toggle_pin(ids["B"])
    app.rest()
    for is_undone in (True, False):
        app.window.organizer.toggle_archive(ids["A"], ids["B"])
        app.rest()
        assert app.listed == ["Folders", "Work", "Today", "C", "D"]
        if is_undone:
            app.take_offer("Undo")
            app.rest()
            assert app.listed[:2] == ["Pinned", "B"]
    app.sidebar.search.setText("B secret")
    app.rest()
    assert [hit.chat_id for hit in app.sidebar.hits.hits] == [ids["B"]]
    app.sidebar.search.clear()

    app.click(app.sidebar.archive)
    assert app.listed == ["Today", "A", "B"]
    model = app.conversation.setup.model
    app.open("B")
    app.conversation.change_setup(model=model)
    app.ask("Back again")
    assert app.listed[2:] == ["Today", "B", "C", "D"] and "(1)" in app.sidebar.archive.text()


def test_rows_follow_the_size_of_the_text(launch, ids):
    app = launch()
    app.rest()
    before = area_of(app, "A").height()
    app.window.set_zoom(2.0)
    try:
        app.until(lambda: area_of(app, "A").height() > 1.8 * before)
    finally:
        app.window.set_zoom(1.0)


@pytest.mark.skipif(sys.platform != "linux", reason="it moves Jan's folder by Linux's variable")
def test_another_apps_chats_are_imported_in_one_click(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    install_jan(tmp_path / "share/Jan/data")
    app = launch()
    app.choose("Import Chats…")
    app.qtbot.keyClick(app.dialog(ImportDialog), Qt.Key.Key_Return)
    app.until(lambda: "Jan: Imported 1 chat." in app.notices)
    app.rest()
    assert app.listed == ["Pinned", "Tea", "Folders", "Kitchen"]
