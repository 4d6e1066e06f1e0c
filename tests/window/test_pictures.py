"""Pictures in the window, from the paste to the next launch."""

import pytest
from PySide6.QtGui import QColor, QGuiApplication, QImage

from samovar.conversation.parts import Image
from samovar.inference.events import Progress, Stage
from samovar.ui.pictures.thumbnail import Thumbnail
from samovar.ui.pictures.viewer import PictureViewer
from samovar.ui.transcript.pictures import Pictures
from support.tiny_projectors import picture, write_seeing_model
from window.driving import install_model, use_one_thread


@pytest.fixture
def seer(home):
    path, _ = write_seeing_model(home.models / "seer.gguf")
    use_one_thread(home, path)
    return str(path)


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "view.png").write_bytes(picture().data)
    return path


def visible(widget, kind):
    return [each for each in widget.findChildren(kind) if each.isVisible()]


def test_a_pasted_picture_is_read_at_once_shown_and_resumed(launch, seer, home, tmp_path):
    app = launch(seer)
    (pixels := QImage(300, 200, QImage.Format.Format_ARGB32)).fill(QColor(200, 0, 0))
    QGuiApplication.clipboard().setImage(pixels)
    heard = []
    app.window.chat.read_ahead.reported.connect(heard.append)
    app.editor.paste()
    app.rest()
    assert app.composer.chips.shown == [("Pasted picture", "300 × 200")]
    assert any(isinstance(each, Progress) and each.stage is Stage.LOOKING for each in heard)
    assert app.ask("What is it?").stats.evaluated_tokens < 30
    QGuiApplication.clipboard().clear()

    app = launch()
    assert app.ask("Sure?").stats.evaluated_tokens < 25
    [thumbnail] = visible(app.page.transcript, Thumbnail)
    app.until(lambda: not thumbnail.pixmap.isNull())
    assert thumbnail.pixmap.toImage().pixelColor(5, 5) == QColor(200, 0, 0)
    app.click(thumbnail)
    viewer = app.dialog(PictureViewer)
    app.until(lambda: viewer.canvas.full.size() == pixels.size())
    viewer.save(str(tmp_path / "saved.png"))
    assert (tmp_path / "saved.png").read_bytes() == app.shown[0].all(Image)[0].data
    viewer.reject()


def test_a_model_that_cannot_see_says_so_and_goes_on(launch, seer, home, file):
    blind = install_model(home)
    app = launch(blind)
    app.drop(file)
    app.until(lambda: "babbler cannot see pictures" in app.notices)
    app.submit("What is it?")
    assert not app.conversation.turn and app.editor.text() == "What is it?"
    app.take_offer("Use seer")
    app.ask("")
    [pictures] = visible(app.page.transcript, Pictures)
    assert not pictures.mark.isVisible() and not app.notices

    app.window.chat.models.choose(blind)
    assert pictures.mark.isVisible()
    assert app.ask("Go on").text and len(app.shown) == 4


def test_stop_ends_the_looking_until_the_message_is_sent(launch, home, file):
    path, _ = write_seeing_model(home.models / "seer.gguf", side=384)
    app = launch(str(path))
    stop, clicks = app.page.status.stop, []
    stop.clicked.connect(lambda: clicks.append(1))
    app.window.chat.read_ahead.reported.connect(lambda _: stop.isVisible() and stop.click())
    app.drop(file)
    app.until(lambda: clicks)
    app.type("What")
    app.rest()
    assert not stop.isVisible()
    assert app.ask(" is it?", tokens=1).stats.evaluated_tokens > 576
