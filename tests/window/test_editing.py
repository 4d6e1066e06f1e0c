from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QImage

from samovar.conversation.parts import Document, Image


def edit_with(app, path):
    app.window.chat.edit_last_question()
    editor = app.page.transcript.rows[0].editor
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    editor.field.insertFromMimeData(data)
    return editor


def test_an_edit_adds_and_removes_attachments(app, tmp_path):
    (path := tmp_path / "new.txt").write_text("New words")
    app.limit_replies(4)
    app.conversation.send("Read", (Document("old.txt", "Old"), Document("kept.txt", "Kept")))
    app.rest()
    editor = edit_with(app, path)
    app.press(Qt.Key.Key_Return)
    assert not app.conversation.turn  # it waits for the file
    app.rest()
    app.click(next(each for each in editor.controls() if each.accessibleName() == "Remove old.txt"))
    app.press(Qt.Key.Key_Return)
    app.rest()
    assert [each.name for each in app.shown[0].attachments] == ["kept.txt", "new.txt"]
    assert len(app.shown[0].versions) == 2 and not app.window.chat.drafts.current.parts

    (path := tmp_path / "late.txt").write_text("Late words")
    pasted, pixels = QMimeData(), QImage(40, 30, QImage.Format.Format_RGB32)
    pixels.fill(Qt.GlobalColor.red)
    pasted.setImageData(pixels)
    edit_with(app, path).field.insertFromMimeData(pasted)
    app.rest()
    chat_id = app.conversation.id
    app.window.new_chat()
    app.conversation.open(chat_id)
    app.rest()
    assert {type(each) for each in app.window.chat.drafts.current.attachments} == {Document, Image}
