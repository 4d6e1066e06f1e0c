from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest

from samovar.ui.markdown.export import as_html, as_plain
from samovar.ui.markdown.spots import Spot, between
from samovar.ui.theme import Scheme
from samovar.ui.transcript.positions import position_of, spot_at

LEFT, SHIFT = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier


class Mouse:
    """Works through the window, which sends a drag to the widget that was pressed."""

    def __init__(self, view):
        self.window = view.windowHandle()

    def press(self, point, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.mousePress(self.window, LEFT, modifier, point, delay=600)  # not a double click

    def move(self, point):
        QTest.mouseMove(self.window, point)

    def release(self, point):
        self.move(point)
        QTest.mouseRelease(self.window, LEFT, pos=point)


@pytest.fixture
def mouse(transcript):
    return Mouse(transcript.view)


def copied(transcript, qapp):
    qapp.clipboard().clear()
    transcript.view.copy()
    return qapp.clipboard().text()


def test_a_drag_selects_across_messages(transcript, mouse, qapp, theme):
    transcript.show(transcript.chat("Tea or coffee?", "**Tea**, always", "Why is that?"))
    mouse.press(transcript.point_at(2, "that"))
    mouse.move(transcript.point_at(2, "is"))
    mouse.release(transcript.point_at(0, "coffee"))
    theme.set_scheme(Scheme.DARK)
    transcript.settle()
    assert [transcript.washed(n) for n in range(3)] == [["coffee?"], ["Tea, always"], ["Why is "]]
    said = "You:\n\ncoffee?\n\nAssistant:\n\nTea, always\n\nYou:\n\nWhy is "
    assert copied(transcript, qapp) == said
    html = qapp.clipboard().mimeData().html()
    assert "<p><b>Tea</b>, always</p>" in html and "style" not in html

    mouse.press(point := transcript.point_at(1, "always"))
    mouse.release(point)
    assert not transcript.view.has_selection and transcript.washed(1) == []
    mouse.press(point := transcript.point_at(2, "is"), SHIFT)
    mouse.release(point)
    assert copied(transcript, qapp) == "Assistant:\n\nalways\n\nYou:\n\nWhy "


def test_a_drag_past_the_edge_scrolls_over_rows_that_come_and_go(transcript, mouse, qapp, qtbot):
    transcript.show(transcript.long_chat(30))
    mouse.press(QPoint(3, transcript.view.height() - 30))
    mouse.move(above := QPoint(3, -300))
    qtbot.waitUntil(lambda: not transcript.view.verticalScrollBar().value(), timeout=30_000)
    mouse.release(above)
    assert len(transcript.view.rows) < 12
    assert copied(transcript, qapp).count("Message") == 30


def test_select_all_takes_what_has_no_row_or_is_folded(transcript, qtbot, qapp):
    branch = transcript.long_chat(300)
    branch[298] = branch[298].saying("Line\n" * 100 + "Message")
    transcript.show(branch)
    for key in (Qt.Key.Key_A, Qt.Key.Key_C):
        qtbot.keyClick(transcript.text(299), key, Qt.KeyboardModifier.ControlModifier)
    assert qapp.clipboard().text().count("Message") == 300
    transcript.view.verticalScrollBar().setValue(0)
    assert transcript.washed(0)[0].startswith("Message 0.")
    transcript.show(transcript.chat("Another chat"))
    assert not transcript.view.has_selection


def test_the_copy_button_gives_markdown_and_html(transcript, qapp):
    transcript.reply("Some *<tea>*")
    transcript.control(1, "Copy").click()
    data = qapp.clipboard().mimeData()
    assert data.text() == "Some *<tea>*"
    assert data.html().endswith(">Some <i>&lt;tea&gt;</i>")


@pytest.mark.parametrize(
    ("text", "html"),
    [
        (
            "## A\n3. b\n   - c\n\n     d\n4. e\n> - [x] f",
            '<h2>A</h2><ol start="3"><li>b<ul><li>c<p>d</p></li></ul></li><li>e</li></ol>'
            "<blockquote><ul><li>☑ f</li></ul></blockquote>",
        ),
        (
            '[`a`](https://e.org/?x="&y) $x<1$\n  b\n```\n<i>\n\n  &\n```',
            '<p><a href="https://e.org/?x=&quot;&amp;y"><code>a</code></a> $x&lt;1$<br>'
            "&nbsp;&nbsp;b</p><pre><code>&lt;i&gt;\n\n  &amp;</code></pre>",
        ),
        (
            "|a|\n|-:|\n|1|",
            '<tr><th align="right">a</th></tr><tr><td align="right">1</td></tr></table>',
        ),
        ("שלום\n***", '<p dir="rtl">שלום</p><hr>'),
    ],
)
def test_html_has_the_structure_and_no_look(parse, text, html):
    assert as_html(parse(text)).endswith(html)


@pytest.mark.parametrize(
    ("start", "end", "plain"),
    [
        (Spot(0, 0, 1), Spot(0, 0, 3), "ne"),
        (Spot(0), Spot(1), "• one"),
        (Spot(0), Spot(2, 1, 1), "• one\n\na\tb\tc\n1\t2\t3"),
        (Spot(1, 1), Spot(2, 2), "b\tc\n2\t3"),
        (Spot(3, 0, 2), Spot(4, 0, 3), "y\n  z"),
    ],
)
def test_a_selection_is_cut_as_it_is_shown(parse, start, end, plain):
    blocks = parse("- one\n\na|b|c\n--|--|--\n1|2|3\n```\nx y\n  zz\n```")
    assert as_plain(between(blocks, start, end)) == plain


def test_spots_and_positions_name_the_same_letters(transcript):
    reply = "1. 🦩 **a** $x$ $\\frac{a$ b\n\nשלום `c` d\n\n|e|🦩 f|\n|-|-|\n||g|\n```\n🦩 h\n```"
    document = transcript.reply(reply).content
    writer, cursor = document.writer, QTextCursor(document)
    for letter in "abcdefgh":
        found = document.find(letter, cursor)
        ends = (found.selectionStart(), found.selectionEnd())
        start, end = (spot_at(writer, position) for position in ends)
        assert as_plain(between(writer.blocks, start, end)) == letter
        assert (position_of(writer, start), position_of(writer, end, closing=True)) == ends
        cursor = found
    spots = [spot_at(writer, position) for position in range(document.characterCount())]
    assert all(one <= other for one, other in pairwise(spots))
