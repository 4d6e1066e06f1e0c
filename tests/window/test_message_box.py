import pytest
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from samovar.ui.composer.clipboard import LONG_PASTE
from samovar.ui.composer.editor import MessageEditor

CONTROL = Qt.KeyboardModifier.ControlModifier
LONG = "x" * LONG_PASTE


def offer(text="", image=False, path=None):
    data = QMimeData()
    if text:
        data.setText(text)
    if image:
        data.setImageData(QImage(3, 2, QImage.Format.Format_RGB32))
    if path:
        data.setUrls([QUrl.fromLocalFile(path)])
    return data


@pytest.fixture
def box(qtbot):
    editor = MessageEditor()
    qtbot.addWidget(editor)
    editor.given = []
    editor.files_given.connect(lambda paths: editor.given.append(paths[0].name))
    editor.picture_given.connect(lambda image: editor.given.append(image.width()))
    editor.long_text_given.connect(editor.given.append)
    return editor


@pytest.mark.parametrize(
    ("offered", "typed", "given"),
    [
        ({"image": True}, "", [3]),
        ({"image": True, "text": "a\tb\n1\t2"}, "a\tb\n1\t2", []),
        ({"image": True, "text": "https://example.org/tea.png"}, "", [3]),
        ({"image": True, "path": "/pictures/tea.png"}, "", ["tea.png"]),
        ({"path": "/notes"}, "", ["notes"]),
        ({"text": LONG[1:]}, LONG[1:], []),
        ({"text": LONG}, "", [LONG]),
    ],
    ids=["screenshot", "cells", "browser", "file", "folder", "text", "long text"],
)
def test_a_paste_takes_the_form_that_the_user_meant(box, offered, typed, given):
    box.insertFromMimeData(offer(**offered))
    assert (box.text(), box.given) == (typed, given)


def test_a_long_text_can_be_pasted_as_text(box, qtbot):
    QApplication.clipboard().setText(LONG)
    qtbot.keyClick(box, Qt.Key.Key_V, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    assert (box.text(), box.given) == (LONG, [])
