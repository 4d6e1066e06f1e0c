import json
from pathlib import Path

import pytest
from hypothesis import strategies as st

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Role
from samovar.conversation.parts import parts_of
from samovar.ui.markdown.inline import InlineParser
from samovar.ui.markdown.reader import BlockReader, references_in
from samovar.ui.markdown.scanner import Scanner
from samovar.ui.theme import Scheme, Theme
from samovar.ui.transcript import TranscriptView

PIECES = [
    *("\n", "\n", "\n", "\n\n", "\r\n", " ", "  ", "   ", "\t", "tea", "two words", "🦩", "هل"),
    *("- ", "1. ", "2) ", "> ", "# ", "---", "- [x] ", "```", "```py\n", "```md\n", "~~~", "`"),
    *("*", "**", "_", "~~", "$", "$$", "\\[", "\\]", "\\", "[a](http://b.c)", "<b>", "&amp;"),
    *("|", "\n|a|b|\n|-|-|\n", "|1|`2`|\n", "x = 1", "\u2029", "\ufdd0", "\x02"),
    *("\n```py\nif x:\n\n", "\n```\n", "|1|$x$|\n", "\n$y$ ", "\nif x:\n  y\n", "\n# | b\n"),
]


@pytest.fixture(scope="session")
def markdown_pieces():
    """A strategy for a text, as the pieces that it streams in."""
    texts = st.lists(st.sampled_from(PIECES), min_size=5, max_size=40).map("".join)

    def cut(text, points):
        points = sorted(point % (len(text) + 1) for point in points)
        return [text[a:b] for a, b in zip([0, *points], [*points, len(text)], strict=True)]

    return st.builds(cut, texts, st.lists(st.integers(0, 300), min_size=2, max_size=25))


@pytest.fixture(scope="session")
def new_reader():
    inline = InlineParser()
    return lambda references=None: BlockReader(Scanner(inline.resolving(references)))


@pytest.fixture(scope="session")
def parse(new_reader):
    def parse(text, ended=False):
        reader = new_reader(references_in(text) if ended else None)
        reader.feed(text)
        return reader.blocks

    return parse


@pytest.fixture(scope="session")
def model_replies():
    corpus = json.loads(Path(__file__).with_name("smollm2_replies.json").read_text("utf-8"))
    return [each["reply"] for each in corpus["replies"]]


@pytest.fixture
def theme(qapp):
    theme = Theme(qapp, Scheme.LIGHT)
    yield theme
    theme.set_scheme(Scheme.LIGHT)
    theme.deleteLater()


class Transcript:
    """A view in a window, and short ways to fill it and look at it."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.view = TranscriptView()
        qtbot.addWidget(self.view)
        self.view.resize(800, 600)
        with qtbot.waitActive(self.view):
            self.view.show()
            self.view.activateWindow()

    @staticmethod
    def chat(*texts):
        roles = (Role.USER, Role.ASSISTANT)
        return [
            StoredMessage(roles[i % 2], parts_of(text), id=i + 1, parent_id=i or None)
            for i, text in enumerate(texts)
        ]

    def long_chat(self, length):
        return self.chat(*(f"Message {i}.\n\n" + "More. " * (i % 7 * 12) for i in range(length)))

    def show(self, branch, **options):
        self.view.show_branch(branch, **options)
        self.settle()

    def reply(self, text):
        self.show(self.chat("Question", text))
        return self.text(1)

    def settle(self):
        self.qtbot.wait(1)
        self.qtbot.waitUntil(lambda: self.view.settled, timeout=60_000)

    def text(self, index):
        return self.view.rows[index].body.text

    def control(self, index, name):
        controls = self.view.rows[index].controls()
        return next((each for each in controls if each.accessibleName() == name), None)

    def point_at(self, index, words):
        """In the viewport, just before the first of these words."""
        text = self.text(index)
        cursor = text.document().find(words)
        cursor.setPosition(cursor.selectionStart())
        return text.mapTo(self.view.viewport(), text.cursorRect(cursor).center())

    def washed(self, index):
        return [mark.cursor.selectedText() for mark in self.text(index).extraSelections()]

    def on_screen(self):
        area = self.view.viewport().rect()
        rows = sorted(self.view.rows.items())
        return {index: row.y() for index, row in rows if row.geometry().intersects(area)}


@pytest.fixture
def transcript(qtbot, theme):
    return Transcript(qtbot)
