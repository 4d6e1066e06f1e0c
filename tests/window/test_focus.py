from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from window.driving import add_chat

CONTROL = Qt.KeyboardModifier.ControlModifier


def click(app, widget, place=None):
    app.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton, pos=place or QPoint(3, 3))


def test_the_focus_returns_after_an_edit(app):
    app.ask("Tea")
    for ending in (Qt.Key.Key_Escape, Qt.Key.Key_Return):
        app.press(Qt.Key.Key_Up)
        assert not app.editor.hasFocus()
        app.press(Qt.Key.Key_S)
        app.press(ending)
        app.until(app.editor.hasFocus)
    app.rest()
    assert app.texts[0] == "Teas" and app.editor.hasFocus()


def test_typing_reaches_the_box_from_wherever_no_text_is_taken(launch, home):
    add_chat(home, "Long", *["Some words\n\n" * 10] * 10)
    app = launch()
    app.open("Long")
    transcript, chats = app.page.transcript, app.sidebar.chats
    click(app, transcript.viewport())
    app.until(app.editor.hasFocus)  # with no key pressed, as an input method needs
    click(app, chats.viewport(), chats.viewport().rect().bottomLeft())
    app.until(app.editor.hasFocus)

    app.window.focus_search()
    app.press(Qt.Key.Key_S)
    assert app.sidebar.search.text() == "s"
    app.sidebar.search.clear()
    click(app, app.page.header)
    assert app.editor.hasFocus()

    QApplication.clipboard().setText("pasted")
    for widget, key, *held in (
        (chats, Qt.Key.Key_A),
        (app.composer.attach, Qt.Key.Key_B),
        (transcript, Qt.Key.Key_V, CONTROL),
    ):
        widget.setFocus()
        app.qtbot.wait(5)
        assert widget.hasFocus()  # the keyboard may go anywhere
        app.press(key, *held)
    assert app.editor.text() == "abpasted" and app.editor.hasFocus()

    bar = transcript.verticalScrollBar()
    assert bar.value() == bar.maximum() > 0
    app.press(Qt.Key.Key_PageUp)
    assert bar.value() < bar.maximum() - 200 and app.editor.hasFocus()


def test_the_box_leaves_finding_and_copying_to_the_chat(launch, home):
    add_chat(home, "Tea", "Which tea?", "Green tea.")
    app = launch()
    app.open("Tea")
    app.press(Qt.Key.Key_A, CONTROL)
    app.press(Qt.Key.Key_C, CONTROL)
    assert "Green tea." in QApplication.clipboard().text()

    app.press(Qt.Key.Key_F, CONTROL)
    app.press(Qt.Key.Key_T)
    assert QApplication.focusWidget().text().endswith("t") and not app.editor.text()
    app.press(Qt.Key.Key_Escape)
    app.until(app.editor.hasFocus)
