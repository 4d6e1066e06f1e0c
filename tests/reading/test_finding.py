from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor

from samovar.chats.matching import Query
from samovar.conversation.parts import ToolCall, ToolResult
from samovar.ui.transcript import matches
from samovar.ui.transcript.document import Voice, blocks_of
from samovar.ui.transcript.shared import TextTools

Key = Qt.Key


def find(transcript, words):
    transcript.view.open_find()
    transcript.view.find_bar.field.setText(words)
    transcript.settle()
    return transcript.view.find_bar.count.text()


def press(transcript, key, modifier=Qt.KeyboardModifier.NoModifier):
    transcript.qtbot.keyClick(transcript.view.find_bar.field, key, modifier)
    transcript.settle()
    return transcript.view.find_bar.count.text()


def current(transcript):
    """The row and the text of the current match, which must be on screen."""
    view = transcript.view
    [(index, text, cursor)] = (
        (index, passage.text, QTextCursor(mark.cursor))
        for index, row in view.rows.items()
        for passage in row.passages()
        for mark in passage.text.extraSelections()
        if mark.format.foreground().style() is not Qt.BrushStyle.NoBrush
    )
    assert text.rect().contains(point := text.cursorRect(cursor).center())
    assert view.viewport().rect().contains(text.mapTo(view.viewport(), point))
    return index, cursor.selectedText()


def test_it_counts_the_whole_branch_and_steps_through_it(transcript, monkeypatch):
    parsed, reader_for = [], matches.reader_for
    monkeypatch.setattr(matches, "reader_for", lambda *how: parsed.append(1) or reader_for(*how))
    branch = transcript.long_chat(2000)
    for index, text in ((3, "A needle"), (900, "Needles"), (1501, "ne**edl**e or NEEDLE")):
        branch[index] = branch[index].saying(text)
    transcript.show(branch)
    assert find(transcript, "needle") == "4 of 4"
    assert (current(transcript), transcript.washed(1501)) == (
        (1501, "NEEDLE"),
        ["needle", "NEEDLE"],
    )
    assert len(parsed) < 10 and len(transcript.view.rows) < 16
    assert (press(transcript, Key.Key_Return), current(transcript)) == ("1 of 4", (3, "needle"))
    assert (press(transcript, Key.Key_Return), current(transcript)) == ("2 of 4", (900, "Needle"))
    assert press(transcript, Key.Key_Return, Qt.KeyboardModifier.ShiftModifier) == "1 of 4"
    press(transcript, Key.Key_Escape)
    assert transcript.view.find_bar.isHidden() and transcript.washed(3) == []


@pytest.mark.parametrize(
    ("reply", "words", "found"),
    [
        ("🦩 Café, שָׁלוֹם", "cafe", ["Café"]),
        ("- שָׁלוֹם `x` שלום", "שלום", ["שָׁלוֹם", "שלום"]),
        ("`userName` surname", "name", ["Name"]),
        ("[link](https://e.org/tea) tea\n```tea\ntea\n```", "tea", ["tea", "tea"]),
        ("tea, green tea", "green t", ["green t"]),
        ("tea that is green", "green tea", ["green", "tea"]),
        ("teapot tea", '"tea"', ["tea"]),
        ("1. $v_{top}$ is top", "top", ["top", "\ufffc"]),
        ("caf&eacute; a.*b", "café", ["café"]),
        ("axb", "a.*b", []),
    ],
)
def test_it_matches_what_is_shown_as_the_sidebar_would(transcript, reply, words, found):
    transcript.reply(reply)
    assert find(transcript, words) == (f"1 of {len(found)}" if found else "No matches")
    assert sorted(transcript.washed(1)) == sorted(found)


def test_it_unfolds_and_scrolls_to_what_is_hidden(transcript):
    branch = transcript.chat("Filler\n" * 60 + "pin 1", "", "", "")
    table = f"|{'column|' * 14}pin|\n{'|-' * 15}|"
    branch[1] = replace(branch[1], parts=(ToolCall("a", "t", '{"q": "x"}'),)).saying("", "a pin")
    branch[2] = replace(branch[2], parts=(ToolResult("a", "t", "line\n" * 60 + "pin"),))
    branch[3] = branch[3].saying(table)
    transcript.show(branch)
    find(transcript, "pin")
    seen = []
    for _ in range(4):
        seen.append((press(transcript, Key.Key_Return), current(transcript)))
    assert sorted(seen) == [(f"{n} of 4", (row, "pin")) for n, row in enumerate((0, 1, 1, 3), 1)]


def test_the_count_follows_the_chat_without_moving_the_reader(transcript):
    view, branch = transcript.view, transcript.long_chat(40)
    transcript.show(branch, streaming=True)
    assert find(transcript, '"message 7"') == "1 of 1"
    view.scroll_by(900)
    before = transcript.on_screen()
    view.grow_reply("As message 7 says")
    transcript.settle()
    assert (view.find_bar.count.text(), transcript.on_screen()) == ("1 of 2", before)
    view.update_branch(branch[:5])
    transcript.settle()
    assert view.find_bar.count.text() == "No matches"
    transcript.show(transcript.chat("Another chat"))
    assert view.find_bar.isHidden()


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_the_quick_look_never_hides_a_match(qapp, markdown_pieces, data):
    text = "".join(data.draw(markdown_pieces))
    source = matches.Source(text, Voice.REPLY)
    for block in blocks_of(TextTools(None), source.voice, text):
        for run in block.runs:
            shown = "".join(span.text for span in run)
            assert matches.may_hold([source], Query(shown).phrases)
