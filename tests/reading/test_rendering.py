import socket
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QObject, QPoint, Qt, QUrl, Slot
from PySide6.QtGui import QColor, QDesktopServices, QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QTextBrowser

from samovar.ui.theme import DARK, LIGHT, Scheme
from samovar.ui.transcript.document import MessageDocument, Voice
from samovar.ui.transcript.shared import TextTools
from samovar.ui.transcript.typesetter import Job, Typesetter


def blocks_of(document):
    block = document.begin()
    while block.isValid():
        yield block
        block = block.next()


def pictures(text):
    runs = [run for block in blocks_of(text.document()) for run in block.textFormats()]
    return [run.format.toImageFormat() for run in runs if run.format.isImageFormat()]


def colours(document):
    return [
        [(run.start, run.length, run.format.foreground().color().name()) for run in runs]
        for runs in (block.layout().formats() for block in blocks_of(document))
    ]


def appearance(document):
    document.setTextWidth(500)
    document.fit(500)
    layout = document.documentLayout()
    places = [layout.blockBoundingRect(block) for block in blocks_of(document) if block.text()]
    return document.toRawText(), places, document.size(), colours(document), document.writer.fences


def point_at(text, words):
    cursor = text.document().find(words)
    cursor.setPosition(cursor.selectionStart() + 1)
    return text.cursorRect(cursor).center()


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_streaming_in_any_pieces_ends_as_rendering_whole(transcript, markdown_pieces, data):
    pieces = data.draw(markdown_pieces)
    if not hasattr(transcript, "tools"):
        transcript.tools = TextTools(transcript.view)
    tools = transcript.tools
    streamed, whole = (MessageDocument(transcript.view, tools, Voice.REPLY, 1) for _ in range(2))
    streamed.setTextWidth(500)
    streamed.fit(500)
    for count in range(len(pieces)):
        streamed.extend_to("".join(pieces[:count]), growing=True)
    for document in (streamed, whole):
        document.extend_to("".join(pieces), growing=False)
    transcript.qtbot.waitUntil(
        lambda: streamed.caught_up and whole.caught_up and not tools.typesetter.busy, timeout=30_000
    )
    assert appearance(streamed) == appearance(whole)


def test_real_replies_stream_to_the_same_pixels(transcript, model_replies):
    table = "\n\n| a | b |\n|---|---|\n| $x^2$ | `y` |\n| 3 | 4 |\n\nThe end, $z$."
    reply = "\n\n".join(model_replies[:3]) + "\n```" * ("".join(model_replies[:3]).count("```") % 2)
    reply += table
    whole = transcript.reply(reply).grab().toImage()
    view = transcript.view
    transcript.show(transcript.chat("Question", ""), streaming=True)
    for end in range(0, len(reply), 7):
        view.grow_reply(reply[:end])
        view.update_branch(view.branch, streaming=True)  # at once, not at the next frame
    view.update_branch(transcript.chat("Question", reply))
    transcript.settle()
    transcript.text(1).copy_buttons()
    streamed = transcript.text(1).grab().toImage()
    text = transcript.reply(reply)
    text.copy_buttons()
    assert streamed.size() == whole.size()
    assert streamed == text.grab().toImage()


def test_html_is_shown_as_typed(transcript):
    typed = "<waves> use vector<int> <b>now</b> <!-- really --> <h1>"
    transcript.show(transcript.chat(f"**{typed}** &amp;\n  # x", typed))
    assert transcript.text(0).toPlainText() == f"**{typed}** &amp;\n  # x"
    assert transcript.text(1).toPlainText() == typed


def test_no_image_is_requested_or_read(transcript, tmp_path):
    red = QImage(60, 60, QImage.Format.Format_RGB32)
    red.fill(QColor("#ff0000"))
    red.save(str(path := tmp_path / "red.png"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        web = f"http://127.0.0.1:{server.getsockname()[1]}/a.png"
        sources = (web, path, path.as_uri())
        text = transcript.reply("\n\n".join(f'![a]({s}) <img src="{s}">' for s in sources))
        shot = transcript.view.grab().toImage()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not pictures(text)
    points = [(x, y) for x in range(0, shot.width(), 9) for y in range(0, shot.height(), 9)]
    assert all(shot.pixelColor(x, y).name() != "#ff0000" for x, y in points)


def test_a_link_opens_on_a_click_or_by_keyboard(transcript, qtbot):
    class Desktop(QObject):
        @Slot(QUrl)
        def open(self, url):
            opened.append(url.toString())

    opened, desktop = [], Desktop()
    for scheme in ("https", "file"):
        QDesktopServices.setUrlHandler(scheme, desktop, "open")
    try:
        text = transcript.reply("[web page](https://example.org/a) or [local file](file:///notes)")
        qtbot.mouseMove(text.viewport(), point_at(text, "web"))
        assert opened == []
        for words in ("local", "web"):
            qtbot.mouseClick(text.viewport(), Qt.MouseButton.LeftButton, pos=point_at(text, words))
        assert opened == ["https://example.org/a"]
        text = transcript.reply("See [this](https://example.org/b)")
        text.setFocus()
        qtbot.keyClick(text, Qt.Key.Key_Tab)
        qtbot.keyClick(text, Qt.Key.Key_Return)
        assert opened[1:] == ["https://example.org/b"]
    finally:
        for scheme in ("https", "file"):
            QDesktopServices.unsetUrlHandler(scheme)


def test_each_paragraph_has_its_own_direction(transcript):
    text = transcript.reply("هل يعمل Qt هنا؟\n\nYes\n\n```\n# هل يعمل\n```")
    arabic, english, code = blocks_of(text.document())
    assert arabic.textDirection() is Qt.LayoutDirection.RightToLeft
    assert english.textDirection() is code.textDirection() is Qt.LayoutDirection.LeftToRight
    assert text.cursorRect(QTextCursor(arabic)).x() > text.width() - 10
    assert text.cursorRect(QTextCursor(code)).x() < 30


def test_copy_gives_a_fence_whole(transcript, qapp):
    inner = "# Title\n```sh\n\tls  \n```\n\u00a0end"
    text = transcript.reply(f"```markdown\n{inner}\n```\n1. Run:\n   ```\n   sort <in\n")
    copied = []
    for button in text.copy_buttons():
        button.click()
        copied.append(qapp.clipboard().text())
    assert copied == [inner, "sort <in"]


def test_a_selection_copies_as_readable_text(transcript, qapp):
    text = transcript.reply("Area $r^2$ **now**\n\n1. one\n2. two\n\n|a|b|\n|-|-|\n|1|2|\n\nEnd")
    QTextBrowser.selectAll(text)
    text.copy()
    assert qapp.clipboard().text() == "Area $r^2$ now\n\n1. one\n2. two\n\na\tb\n1\t2\n\nEnd"


@pytest.mark.parametrize(
    ("typed", "code", "shown"),
    [
        (
            "Why?\n\n```py\nif x:\n\n  y\n```\n\n**Now**",
            ["if x:\n\n  y"],
            "Why?\nif x:\n\n  y\n**Now**",
        ),
        ("```\na\nb```\n````\n```\nopen", ["a\nb", "```\nopen"], "a\nb\n```\nopen"),
        ("```a b```\n\n``` is a fence\n```", [], "```a b```\n\n``` is a fence\n```"),
    ],
)
def test_a_questions_fences_are_code(transcript, qapp, typed, code, shown):
    transcript.show(transcript.chat(typed))
    copied = []
    for button in transcript.text(0).copy_buttons():
        button.click()
        copied.append(qapp.clipboard().text())
    assert (copied, transcript.text(0).toPlainText()) == (code, shown)


@pytest.mark.skipif(sys.platform == "win32", reason="without a screen, Qt has no usual font there")
def test_text_sits_in_the_middle_of_a_bubble(transcript):
    transcript.show(transcript.chat("HIH"))
    shot = transcript.view.rows[0].grab().toImage()

    def rows_with(test):
        columns = range(shot.width() - 70, shot.width())
        return [
            y for y in range(shot.height()) if any(test(shot.pixelColor(x, y)) for x in columns)
        ]

    bubble = rows_with(lambda color: color.name() == LIGHT.bubble)
    ink = rows_with(lambda color: color.lightness() < 90)
    assert abs((ink[0] - bubble[0]) - (bubble[-1] - ink[-1])) <= 2


@pytest.mark.parametrize("columns", [3, 12])
def test_a_table_breaks_no_word_and_scrolls_if_it_must(transcript, columns):
    row = "|" + "**inter**national tea `and` cake|" * columns + "\n"
    text = transcript.reply(f"Above\n\n{row}{'|-' * columns}|\n{row * 30}\nBelow")
    for block in blocks_of(text.document()):
        starts = [block.layout().lineAt(n).textStart() for n in range(1, block.lineCount())]
        assert all(block.text()[start - 1] == " " for start in starts)
    end = text.document().find(
        "cake", text.document().characterCount() - 1, QTextDocument.FindFlag.FindBackward
    )
    bar, below = transcript.control(1, "Scroll the table"), point_at(text, "Below")
    assert (bar is not None) == (text.cursorRect(end).x() > text.width()) == (columns == 12)
    if bar:
        assert text.cursorRect(end).bottom() < bar.y() < below.y() - bar.height()
        bar.setValue(bar.maximum())
        assert 0 < text.cursorRect(end).x() < text.width()
        assert point_at(text, "Below") == below
        transcript.view.scroll_by(-300)
        assert not bar.visibleRegion().isEmpty()


def test_code_is_coloured_by_its_language(transcript):
    text = transcript.reply('```python\n"🦩" if x else 1\n```\n```nonesuch\nif x\n```')
    python, unknown = colours(text.document())
    assert [run[:2] for run in python if run[0] >= 4] == [(5, 2), (10, 4), (15, 1)]
    assert unknown == []


def test_code_is_coloured_while_it_streams(transcript):
    transcript.show(transcript.chat("Question", ""), streaming=True)
    transcript.view.grow_reply("```python\nimport os\nimport sy")
    transcript.qtbot.waitUntil(
        lambda: bool(colours(transcript.text(1).document())[0]), timeout=30_000
    )


def test_formulas_are_drawn_and_broken_ones_stay_as_written(transcript):
    text = transcript.reply("$x$ costs $3, $\\frac{a$ is broken\n$$\\frac{a+b+c}{d}$$")
    assert text.document().toRawText() == "\ufffc costs $3, $\\frac{a$ is broken\u2029\ufffc"
    document = text.document()
    small, large = (
        document.resource(document.ResourceType.ImageResource, QUrl(picture.name()))
        for picture in pictures(text)
    )
    assert 4 < small.width() < large.width()
    assert any(large.pixelColor(large.width() // 2, y).alpha() for y in range(large.height()))


def test_words_in_formulas_are_drawn(transcript):
    words = ["速度", "a < b", r"R\&D", r"50\% of \{x\}", "if $x$ is", "שלום", ""]
    formulas = [f"$$v_1 \\text{{{each}}}$$" for each in words] + ["$$v_1 面积$$", "$$v_1 5% + 2$$"]
    text = transcript.reply("\n".join(formulas))
    assert text.toPlainText() == "\n".join("\ufffc" * len(formulas))
    document = text.document()
    images = [
        document.resource(document.ResourceType.ImageResource, QUrl(picture.name()))
        for picture in pictures(text)
    ]
    bare = images.pop(words.index("")).width()
    for image in images:
        beyond = [(x, y) for x in range(bare + 8, image.width()) for y in range(image.height())]
        assert any(image.pixelColor(x, y).alpha() for x, y in beyond)


def test_references_are_resolved_when_the_reply_ends(transcript):
    reply = "See [this][a].\n\n[a]: https://example.org/a"
    transcript.show(transcript.chat("Question", reply), streaming=True)
    text = transcript.text(1)
    assert text.toPlainText().startswith("See [this][a].")
    transcript.view.update_branch(transcript.view.branch)
    transcript.settle()
    assert text.toPlainText() == "See this."
    assert text.anchorAt(point_at(text, "this")) == "https://example.org/a"


def test_the_typesetter_outlives_its_process(transcript, qtbot):
    typesetter, results = Typesetter(transcript.view), []
    typesetter.request(Job("colour", "c", "int a;"), transcript.view, results.append)
    typesetter.request(Job("colour", "c", "int b;"), transcript.view, results.append)
    typesetter._process.kill()
    qtbot.waitUntil(lambda: len(results) == 2, timeout=30_000)
    assert results[0] is None
    assert results[1]["lines"][0] == [[0, 3, "type"]]


def test_text_follows_the_theme_and_the_zoom(transcript, theme):
    text = transcript.reply("Some words")
    height = text.height()
    theme.set_scheme(Scheme.DARK)
    transcript.view.set_zoom(2)
    transcript.settle()
    assert text.document().begin().textFormats()[0].format.foreground().color().name() == DARK.text
    assert transcript.view.grab().toImage().pixelColor(QPoint(2, 300)).name() == DARK.window
    assert text.height() > 1.6 * height


@pytest.mark.parametrize(
    "unit",
    [
        "word ",
        "x",
        "[",
        "`",
        "> ",
        "- a\n",
        "```\n",
        "|a|b|\n|-|-|\n",
        "|a" * 900 + "\n" + "|-" * 900 + "\n",
    ],
    ids=lambda unit: repr(unit[:8]),
)
def test_a_megabyte_message_opens_with_its_beginning(transcript, unit):
    huge = unit * (1_000_000 // len(unit))
    transcript.show(transcript.chat(huge, huge))
    assert transcript.text(1).document().characterCount() < 50_000
    assert transcript.control(1, "Show more")
    assert transcript.control(1, "Copy")


def test_show_more_reaches_the_end_of_a_huge_fence(transcript, qapp):
    code = "\n".join(f"line_{number} = {number}" for number in range(3000))
    text = transcript.reply(f"```python\n{code}\n```")
    text.copy_buttons()[0].click()
    assert qapp.clipboard().text() == code
    while more := transcript.control(1, "Show more"):
        more.click()
        transcript.settle()
    assert text.toPlainText() == code
    assert colours(text.document())[-1]


def test_a_wide_formula_wraps_or_shrinks_to_the_column(transcript, qapp):
    chain = " = ".join(f"\\frac{{a + {n}}}{{b = c}} + x" for n in range(12))
    text = transcript.reply(f"$${chain}$$\n\n$$\\sqrt{{{'a+' * 14}b}}$$")
    wide = pictures(text)[-1].width()
    transcript.view.resize(400, 600)
    transcript.settle()
    assert text.document().begin().layout().lineCount() > 2
    assert pictures(text)[-1].width() <= text.width() < wide
    QTextBrowser.selectAll(text)
    text.copy()
    assert qapp.clipboard().text().startswith(f"$${chain}$$\n")
    transcript.view.resize(800, 600)
    transcript.settle()
    assert pictures(text)[-1].width() == wide
