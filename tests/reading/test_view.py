import subprocess
import sys
from dataclasses import replace

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QAbstractButton, QLabel, QLineEdit, QVBoxLayout, QWidget

from samovar.conversation.messages import Cut
from samovar.conversation.parts import Document
from samovar.conversation.replies import Finish, ReplyStats
from samovar.ui.theme import Scheme

Key = Qt.Key


def labels(row):
    return [
        label.text() for label in row.findChildren(QLabel) if label.isVisible() and label.text()
    ]


def recorded(signal):
    calls = []
    signal.connect(lambda *arguments: calls.append(arguments))
    return calls


def test_an_empty_view_loads_no_parser():
    script = (
        "import sys; from PySide6.QtWidgets import QApplication\n"
        "from samovar.ui.transcript import TranscriptView\n"
        "app = QApplication([]); view = TranscriptView(); view.show(); view.show_branch([])\n"
        "print({'markdown', 'pygments', 'ziamath', 'samovar.ui.transcript.row'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "set()"


def test_a_long_chat_opens_at_its_end_with_few_widgets(transcript):
    transcript.show(transcript.long_chat(2000))
    assert max(transcript.on_screen()) == 1999
    assert len(transcript.view.rows) < 12
    transcript.view.verticalScrollBar().setValue(0)
    assert min(transcript.on_screen()) == 0
    assert len(transcript.view.rows) < 12


def test_scrolling_moves_by_exactly_its_distance_over_unmeasured_rows(transcript):
    transcript.show(transcript.long_chat(200))
    for distance in [-90] * 30 + [130] * 10:
        before = transcript.on_screen()
        transcript.view.scroll_by(distance)
        after = transcript.on_screen()
        assert {after[index] - before[index] for index in before.keys() & after} == {-distance}


def test_streaming_leaves_scroll_and_selection_alone(transcript):
    view, branch = transcript.view, transcript.long_chat(500)
    transcript.show(branch, streaming=True)
    view.scroll_by(-900)
    before = transcript.on_screen()
    text = transcript.text(min(before) + 1)
    text.setTextCursor(text.document().find("Message"))
    for lines in (10, 200):
        view.grow_reply("```c\n" + "int x;\n" * lines)
        transcript.settle()
    view.update_branch(view.branch)
    transcript.settle()
    assert transcript.on_screen() == before
    assert text.textCursor().selectedText() == "Message"
    view.scroll_to_end()
    transcript.settle()
    assert transcript.text(499).toPlainText().count("int x;") == 200


def test_a_selection_in_the_growing_paragraph_stays(transcript):
    transcript.show(transcript.chat("Question", "Some chosen words"), streaming=True)
    text = transcript.text(1)
    text.setTextCursor(text.document().find("chosen"))
    transcript.view.grow_reply("Some chosen words, and more")
    transcript.settle()
    assert text.toPlainText().endswith("more")
    assert text.textCursor().selectedText() == "chosen"


def test_the_view_follows_a_reply_from_the_end(transcript):
    view = transcript.view
    transcript.show(transcript.chat("Question", ""), streaming=True)
    view.grow_reply("Line\n\n" * 100)
    transcript.settle()
    assert view.rows[1].y() < 0 < view.rows[1].geometry().bottom() <= view.viewport().height()


def test_reasoning_is_folded_until_asked_for(transcript):
    transcript.show(transcript.chat("Question", ""), streaming=True)
    transcript.view.grow_reply("", "First **this**")
    transcript.settle()
    assert transcript.control(1, "Reasoning") is None
    transcript.control(1, "Show reasoning").click()
    transcript.view.grow_reply("Answer", "First **this**, then that")
    transcript.settle()
    assert transcript.control(1, "Reasoning").toPlainText() == "First this, then that"
    assert transcript.text(1).toPlainText() == "Answer"
    transcript.control(1, "Hide reasoning").click()
    assert transcript.control(1, "Reasoning") is None


def test_unfolding_reasoning_does_not_stop_the_view_following(transcript):
    view = transcript.view
    transcript.show(transcript.chat("Question", ""), streaming=True)
    view.grow_reply("", "Hmm")
    transcript.settle()
    transcript.control(1, "Show reasoning").click()
    transcript.settle()
    view.grow_reply("Line\n\n" * 100, "Hmm")
    transcript.settle()
    assert view.rows[1].geometry().bottom() <= view.viewport().height()


def test_a_replys_actions(transcript, qapp):
    view = transcript.view
    question, reply = transcript.chat("Question", "**Half** an ans")
    stats = ReplyStats("<b>Model", "CPU", 4096, 20, 101, 15, 90, 2000, 112)
    transcript.show([question, replace(reply, finish=Finish.STOPPED, versions=(7, 2), stats=stats)])
    assert set(labels(view.rows[1])) == {"2 / 2", "Stopped"}
    assert not any("<b>" in part.toolTip() for part in view.findChildren(QWidget))
    signals = (view.requests.regenerate, view.requests.go_on, view.requests.version)
    calls = [recorded(signal) for signal in signals]
    for name in ("Copy", "Regenerate", "Continue", "Previous version"):
        transcript.control(1, name).click()
    assert calls == [[(2,)], [()], [(7,)]]
    assert qapp.clipboard().text() == "**Half** an ans"
    assert transcript.control(1, "Next version") is None
    view.set_busy(True)
    offered = [control.accessibleName() for control in view.rows[1].controls()]
    assert offered == ["Reply", "Copy", "More", "Details of the reply"]


def test_statistics_are_a_mark_and_a_change_of_model_is_named(transcript):
    view, branch = transcript.view, transcript.chat(*"abcdefgh")
    for index, model, reused in ((1, "Small", 30), (5, "Small", 4096), (7, "Large", 0)):
        stats = ReplyStats(model, "CPU", reused, 20, 101, 15, 90, 2000, 112)
        branch[index] = replace(branch[index], stats=stats)
    view.resize(800, 1000)
    transcript.show(branch)
    assert [labels(view.rows[index]) for index in (1, 3, 5, 7)] == [[], [], [], ["Large"]]
    marks = [transcript.control(index, "Details of the reply") for index in (1, 5, 7)]
    assert [mark.text().strip() for mark in marks] == ["", "Resumed 4,096 tokens", ""]
    marks[1].click()
    assert "Wrote 101 tokens in 2.0 s, 50.0 tokens/s" in labels(view.rows[5])[0]
    marks[1].click()
    assert labels(view.rows[5]) == []


def test_any_message_offers_a_fork_and_a_deletion(transcript, qapp):
    view, branch = transcript.view, transcript.chat("One", "Two")
    transcript.show(branch)
    forks, deletions = recorded(view.requests.fork), recorded(view.requests.delete)

    def choose(index, text):
        transcript.text(index).setFocus()
        transcript.control(index, "More").click()
        menu = qapp.activePopupWidget()
        next(each for each in menu.actions() if text in each.text()).trigger()
        menu.close()

    choose(0, "Fork")
    choose(1, "Delete")
    view.set_busy(True)
    choose(0, "Delete")
    assert (forks, deletions) == ([(branch[0],)], [(branch[1],)])


def test_each_chat_opens_where_it_was_left(transcript):
    view, one = transcript.view, transcript.long_chat(200)
    other = [replace(m, id=m.id + 500) for m in transcript.chat("Hi", "A **line**\n\n" * 600)]
    places = []
    for branch in (one, other):
        transcript.show(branch)
        view.scroll_by(-700)
        places.append(transcript.on_screen())
    transcript.show([])
    for branch, place in zip((one, other), places, strict=True):
        transcript.show(branch)
        assert transcript.on_screen() == place
    view.scroll_to_end()
    transcript.show(one)
    transcript.show([*other, replace(one[0], id=900)])
    assert max(transcript.on_screen()) == 2


def test_a_deletion_further_up_moves_nothing(transcript):
    view, branch = transcript.view, transcript.long_chat(60)
    transcript.show(branch)
    view.scroll_by(-700)
    before = transcript.on_screen()
    view.update_branch(branch[:10] + branch[12:])
    transcript.settle()
    assert transcript.on_screen() == {index - 2: y for index, y in before.items()}


def test_an_unanswered_question_offers_a_reply(transcript):
    transcript.show(transcript.chat("One", "Two", "Three"))
    calls = recorded(transcript.view.requests.regenerate)
    assert transcript.control(0, "Generate a reply") is None
    transcript.control(2, "Generate a reply").click()
    assert calls == [(None,)]


def test_stepping_to_a_version_keeps_the_place_and_the_focus(transcript):
    view, branch = transcript.view, transcript.long_chat(40)
    branch[21] = replace(branch[21], versions=(22, 90, 91))
    transcript.show(branch)
    view.reveal(22)
    transcript.control(21, "Next version").setFocus()
    top = view.rows[21].y()
    later = [replace(message, id=message.id + 100) for message in branch[22:]]
    view.update_branch([*branch[:21], replace(branch[21].saying("Other"), id=90), *later])
    assert view.rows[21].y() == top
    assert transcript.text(21).toPlainText() == "Other"
    assert transcript.control(21, "Next version").hasFocus()


def test_editing_in_place(transcript, qtbot):
    view, branch = transcript.view, transcript.chat("Tea\u00a0?", "Yes")
    transcript.show(branch)
    calls = recorded(view.requests.edited)
    view.edit_message(1)
    qtbot.keyClicks(view.focusWidget(), " No")
    qtbot.keyClick(view.focusWidget(), Key.Key_Escape)
    assert calls == []
    assert transcript.text(0).hasFocus()

    view.edit_message(1)
    field = view.focusWidget()
    qtbot.keyClick(field, Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    qtbot.keyClicks(field, "Green")
    view.set_busy(True)
    qtbot.keyClick(field, Key.Key_Return)
    assert calls == []
    view.set_busy(False)
    qtbot.keyClick(field, Key.Key_Return)
    assert calls == [(branch[0], "Tea\u00a0?\nGreen")]


def test_an_open_editor_survives_scrolling_and_zooming(transcript, qtbot):
    view = transcript.view
    transcript.show(transcript.long_chat(200))
    view.edit_message(3)
    field = view.focusWidget()
    qtbot.keyClicks(field, "precious")
    view.scroll_to_end()
    view.set_zoom(1.3)
    transcript.settle()
    view.reveal(3)
    assert field.isVisible()
    assert field.toPlainText().endswith("precious")


def test_the_cut_is_shown(transcript):
    view, branch = transcript.view, transcript.chat(*"abcdef")
    branch[2] = replace(branch[2], parts=(Document("<b>a&b.txt", "words"), *branch[2].parts))
    branch[5] = replace(branch[5], cut=Cut(first=4, first_document=2))
    view.resize(800, 1000)
    transcript.show(branch)
    forgotten = [bool(transcript.text(i).accessibleDescription()) for i in range(6)]
    assert forgotten == [True, True, False, False, False, False]
    assert labels(view.rows[4]) == [
        "The model no longer sees the messages above, except those with files"
    ]
    dimmed = transcript.text(1).grab().toImage()
    view.set_cut(Cut())
    assert labels(view.rows[4]) == []
    assert transcript.text(1).grab().toImage() != dimmed


def test_reveal_finds_words_deep_in_a_message(transcript):
    view, branch = transcript.view, transcript.long_chat(300)
    branch[100] = branch[100].saying("Filler\n" * 900 + "the Needle\n" + "Filler\n" * 900)
    branch[151] = branch[151].saying(branch[151].text, "a hidden thought")
    transcript.show(branch)
    view.reveal(101, '"needle"')
    transcript.settle()
    text = transcript.text(100)
    (mark,) = text.extraSelections()
    place = text.mapTo(view.viewport(), text.cursorRect(QTextCursor(mark.cursor)).center())
    assert view.viewport().rect().contains(place)
    view.reveal(152, "hidden")
    transcript.settle()
    assert len(transcript.control(151, "Reasoning").extraSelections()) == 1


def test_the_keyboard_reaches_everything_and_gets_out_again(transcript, qtbot, qapp):
    view, window = transcript.view, QWidget()
    qtbot.addWidget(window)
    transcript.window = window  # it owns the view now, and must outlive this test
    layout = QVBoxLayout(window)
    for widget in (QLineEdit(accessibleName="Before"), view, QLineEdit(accessibleName="After")):
        layout.addWidget(widget)
    window.resize(800, 600)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    branch = transcript.long_chat(100)
    transcript.show([*branch[:-1], branch[-1].saying("```\nx\n```")])

    def press(key, times=1):
        names = []
        for _ in range(times):
            qtbot.keyClick(qapp.focusWidget(), key)
            names.append(qapp.focusWidget().accessibleName())
        return names

    order = ["Reply", "Copy code", "Copy", "Edit", "Regenerate", "More", "After"]
    assert press(Key.Key_Tab, 7) == order
    assert press(Key.Key_Backtab, 2) == ["Reply", "Before"]
    press(Key.Key_Tab)
    for index in range(98, 80, -1):
        for _ in range(3):
            if not transcript.view.rows.get(index) or not transcript.text(index).hasFocus():
                press(Key.Key_Up)
        assert transcript.text(index).hasFocus()
        assert index in transcript.on_screen()
    assert press(Key.Key_Home) == ["Your message"]
    assert min(transcript.on_screen()) == 0
    assert press(Key.Key_Tab, 2) == ["Copy", "Edit"]
    assert press(Key.Key_Return) == ["Edit the message"]
    assert all(b.accessibleName() or b.text() for b in view.findChildren(QAbstractButton))


def test_nothing_leaves_a_narrow_column(transcript):
    view, branch = transcript.view, transcript.chat("x" * 300, "```\n" + "y" * 300)
    files = tuple(Document(f"{'long ' * 30}{number}.pdf", "") for number in range(3))
    view.resize(340, 1200)
    transcript.show([replace(branch[0], parts=(*files, *branch[0].parts)), branch[1]])
    for row in view.rows.values():
        for part in filter(QWidget.isVisible, row.findChildren(QWidget)):
            assert 0 <= part.mapTo(view, QPoint()).x() <= view.width() - part.width()


def test_a_document_unfolds_to_its_text(transcript):
    files = (Document("a.txt", "**First**"), Document("b.txt", "<i>Second"))
    transcript.show([replace(transcript.chat("")[0], parts=files)])
    for file in files:
        transcript.control(0, f"Attached: {file.name}").click()
        assert transcript.control(0, "Text of the document").toPlainText() == file.text
    transcript.control(0, "Attached: b.txt").click()
    assert transcript.control(0, "Text of the document") is None


def test_a_change_of_theme_keeps_the_place_in_a_long_reply(transcript, theme):
    transcript.reply("Some **words** here.\n\n" * 300)
    transcript.view.scroll_by(-1000)
    before = transcript.on_screen()
    theme.set_scheme(Scheme.DARK)
    transcript.settle()
    assert transcript.on_screen() == before
