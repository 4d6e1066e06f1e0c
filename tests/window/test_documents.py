import psutil
from PySide6.QtWidgets import QWidget

from samovar.ui.dialogs.document import DocumentDialog
from support.documents import paragraph, write_word


def control(app, name):
    parts = app.composer.chips.widget().findChildren(QWidget)
    return next(part for part in parts if part.accessibleName() == name)


def test_a_click_on_a_chip_shows_its_text(launch, tmp_path):
    app = launch()
    app.drop(write_word(tmp_path / "a.docx", paragraph("**One**") + paragraph("&lt;b>Two")))
    app.rest()
    app.click(control(app, "Show the text of a.docx"))
    dialog = app.dialog(DocumentDialog)
    assert dialog.area.toPlainText() == "**One**\n\n<b>Two" and dialog.area.isReadOnly()
    dialog.reject()


def test_a_slow_file_holds_up_no_other_and_can_be_removed(launch, tmp_path, monkeypatch):
    monkeypatch.setattr("samovar.ui.chat.documents._PATIENCE_MS", 10)
    slow = write_word(tmp_path / "slow.docx", "<w:p/>" * 4_000_000 + paragraph("End"))
    (tmp_path / "quick.txt").write_text("tea")
    app = launch()
    app.drop(slow, tmp_path / "quick.txt")
    chips = app.composer.chips
    app.until(lambda: chips.shown == [("quick.txt", "3 characters"), ("slow.docx", "Opening…")])
    [child] = (c for c in psutil.Process().children() if "samovar.documents" in c.cmdline())
    assert not app.composer.send.isEnabled()

    control(app, "Remove slow.docx").click()
    assert app.composer.send.isEnabled()
    app.rest()
    assert chips.shown == [("quick.txt", "3 characters")]
    assert not child.is_running() and not app.notices
