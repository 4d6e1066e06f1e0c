from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

from samovar.conversation.setup import Sampling
from samovar.ui.dialogs.chat_settings import ChatSettingsDialog, stops_as_text, stops_from_text
from samovar.ui.dialogs.personas import PersonasDialog
from samovar.ui.dialogs.settings import SettingsDialog
from support.tiny_models import CHATML
from window.driving import add_chat, install_model


def test_a_persona_is_made_chosen_and_read_only_once(app):
    system = "You are a careful editor. " * 10
    app.choose("Personas…")
    dialog = app.dialog(PersonasDialog)
    dialog.name.setText("R&D")
    dialog.system.setPlainText(system)
    dialog.accept()
    app.rest()

    def begin_with_persona():
        app.window.new_chat()
        app.window.chat.personas.menu.aboutToShow.emit()
        app.choose("RD")

    begin_with_persona()
    app.ask("First")
    assert app.conversation.chat.setup.system == system
    assert app.composer.persona.text().strip() == "R&&D"

    app.window.new_chat()
    assert app.conversation.setup.system == ""
    app.ask("With none")
    begin_with_persona()
    assert app.ask("Second").stats.reused_tokens > len(system)


def test_removing_a_persona_keeps_the_others(launch):
    app = launch()
    app.choose("Personas…")
    dialog = app.dialog(PersonasDialog)
    for name in "ABC":
        dialog.name.setText(name)
        dialog.system.setPlainText(f"Be {name}")
        dialog.add.click()
    dialog.list.setCurrentRow(1)
    dialog.remove.click()
    assert dialog.name.text() == "C"
    dialog.accept()
    personas = launch().window.chat.personas.all
    assert [(each.name, each.system) for each in personas] == [("A", "Be A"), ("C", "Be C")]


def test_new_chats_begin_with_the_default_persona(launch, home):
    add_chat(home, "Earlier", "Hi", "Hello")
    app = launch()
    app.choose("Personas…")
    dialog = app.dialog(PersonasDialog)
    dialog.system.setPlainText("Be brief.")
    dialog.is_default.click()
    dialog.accept()
    app.rest()
    assert app.conversation.setup.system == "Be brief."
    app.open("Earlier")
    assert not app.conversation.setup.system
    app.window.new_chat()
    assert app.conversation.setup.system == "Be brief."
    app.window.chat.personas.choose(None)
    app.window.catch_up()
    app.rest()
    assert not app.conversation.setup.system

    app = launch()
    assert app.conversation.setup.persona_id == app.window.chat.personas.default.id
    app.choose("Personas…")
    app.dialog(PersonasDialog).remove.click()
    app.dialog(PersonasDialog).accept()
    app.rest()
    assert not app.conversation.setup.system and not launch().conversation.setup.system


def test_escape_and_closing_ask_before_they_drop_typed_text(launch):
    def answer(text):
        next(each for each in app.dialog(QMessageBox).buttons() if text in each.text()).click()

    app = launch()
    for kind, action in ((ChatSettingsDialog, "Chat Settings…"), (PersonasDialog, "Personas…")):
        app.choose(action)
        app.qtbot.keyClick(dialog := app.dialog(kind), Qt.Key.Key_Escape)
        assert not dialog.isVisible()

        app.choose(action)
        dialog = app.dialog(kind)
        dialog.system.insertPlainText("Be brief.")
        app.qtbot.keyClick(dialog.system, Qt.Key.Key_Escape)
        answer("Go on editing")
        dialog.close()
        answer("Save" if kind is ChatSettingsDialog else "Discard")
        assert not dialog.isVisible()
    app.rest()
    assert app.conversation.setup.system == "Be brief." and not app.window.chat.personas.all


def test_a_logout_saves_what_was_typed_into_an_open_dialog(launch):
    app = launch()
    app.choose("Personas…")
    app.dialog(PersonasDialog).system.insertPlainText("Be brief.")
    assert [each.system for each in launch().window.chat.personas.all] == ["Be brief."]


def test_empty_sampling_fields_show_the_models_own_numbers(launch, home):
    install_model(home, metadata={"general.sampling.temp": 0.35})
    app = launch()
    app.choose("Chat Settings…")
    dialog = app.dialog(ChatSettingsDialog)
    app.until(lambda: dialog.fields["temperature"].placeholderText() == "0.35")
    assert dialog.changes()["sampling"] == Sampling()


def test_sampling_and_stop_strings_are_kept_for_each_chat(launch, home):
    add_chat(home, "Tuned", "Hi", "Hello")
    app = launch()
    app.open("Tuned")
    app.click(app.page.header.settings)
    dialog = app.dialog(ChatSettingsDialog)
    dialog.fields["temperature"].setText("0,5")
    dialog.fields["max_tokens"].setText("99")
    dialog.stops.insertPlainText("\\n\nUser: ")
    dialog.accept()

    app = launch()
    assert app.conversation.setup.sampling == Sampling(0.5, max_tokens=99, stop=("\n", "User: "))
    app.window.new_chat()
    assert app.conversation.setup.sampling == Sampling()


@pytest.mark.parametrize("typed", ["warm", "nan", "-1", "1e9"])
def test_a_bad_temperature_is_named_and_not_saved(launch, typed):
    app = launch()
    app.choose("Chat Settings…")
    dialog = app.dialog(ChatSettingsDialog)
    dialog.fields["temperature"].setText(typed)
    dialog.accept()
    assert dialog.isVisible() and "Temperature must be" in dialog.problem.text()
    assert app.conversation.setup.sampling == Sampling()


@given(st.lists(st.text("\\nrt\n\r\t a", min_size=1)))
def test_stop_strings_survive_being_shown(stops):
    assert stops_from_text(stops_as_text(tuple(stops))) == tuple(stops)


def test_the_switches_show_only_where_the_template_has_them(launch, home, model):
    template = (
        "Today is {{ date_string }}."
        + CHATML
        + "{% if add_generation_prompt and enable_thinking is false %}<think></think>{% endif %}"
    )
    path = install_model(home, "thinker", template=template)
    add_chat(home, "Plain", "Hi", "Hello", model=model)
    add_chat(home, "Dated", "Hi", "Hello", model=path, date="2020-02-03")
    app = launch()
    app.open("Plain")
    app.rest()
    assert not app.composer.thinking.isVisible() and not app.composer.date.isVisible()

    app.open("Dated")
    app.rest()
    assert "3 Feb 2020" in app.composer.date.text() and app.composer.thinking.isChecked()
    app.click(app.composer.date)
    app.click(app.composer.thinking)
    app = launch(rest=False)
    app.until(lambda: app.conversation.chat)
    assert app.conversation.setup.date == date.today().isoformat()
    assert not app.conversation.setup.thinking


def test_settings_show_the_state_budget_and_change_it(app, home):
    app.ask("Something long enough to take room. " * 30)
    app.click(app.sidebar.settings)
    dialog = app.dialog(SettingsDialog)
    app.rest()
    assert not dialog.use.text().startswith("0 MB")

    dialog.budget.setValue(0.5)
    app.click(dialog.apply)
    app.click(dialog.clear)
    app.rest()
    assert dialog.use.text() == "0 MB of 500 MB in use"
    assert len(app.texts) == 2


def test_a_document_is_counted_read_ahead_and_sent(app, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("abcdefg " * 125, "utf-16")
    app.drop(notes)
    app.rest()
    [(name, size)] = app.composer.chips.shown
    assert name == "notes.txt" and size in ("999 tokens", "1,000 tokens")

    stats = app.ask("Why?").stats
    assert stats.reused_tokens > 990 and stats.evaluated_tokens < 40
    assert [each.name for each in app.shown[0].attachments] == ["notes.txt"]
    assert not app.composer.chips.isVisible()


def test_a_binary_file_is_refused_by_name_and_the_rest_are_kept(launch, tmp_path):
    (tmp_path / "photo.raw").write_bytes(bytes(range(256)) * 20)
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(name)
    app = launch()
    app.click(app.composer.attach)
    dialog = app.dialog(QFileDialog)
    dialog.filesSelected.emit([str(tmp_path / name) for name in ("a.txt", "photo.raw", "b.txt")])
    dialog.reject()
    app.rest()
    assert "photo.raw" in app.notices

    app.composer.chips.remove_requested.emit(0)
    assert launch().composer.chips.shown == [("b.txt", "5 characters")]
