import pytest

from samovar.conversation.messages import answer, question
from samovar.conversation.parts import Document, Image
from samovar.runtime.titling import is_apt


@pytest.mark.parametrize(
    ("asked", "answered", "title", "apt"),
    [
        ("Hi", "Hi! How can I help you today?", "The Mysterious Treasure", False),
        ("hello there!", "I assist with machine learning.", "Machine Learning Explained", False),
        ("How are you?", "Fine.", "How Are You", False),
        ("The capital of France?", "Paris.", "France: Land of Love and Light", False),
        ("The capital of France?", "Paris.", "Paris, Capital of France", True),
        ("Test for a palindrome.", "def test(): ...", "Palindrome Checker", True),
        ("Should I rent or buy houses?", "It depends.", "A Guide to Renting a House", True),
        ("Wie koche ich Reis?", "Mit Wasser.", "Reis kochen", True),
        ("茶的历史是什么？", "很长。", "茶的历史", True),
        ("茶的历史是什么？", "很长。", "The Story of Boiling Water", False),
        ("Hi", "Hi", "...", False),
    ],
)
def test_a_title_must_be_about_what_the_user_said(asked, answered, title, apt):
    assert is_apt(title, [question(asked), answer(answered)]) is apt


def test_an_attachment_is_part_of_what_was_said():
    reply = answer("A copper kettle.")
    assert not is_apt("Copper Kettle", [question("And this?"), reply])
    for attachment in (Document("a.txt", "Kettles"), Image("a.png", b"")):
        assert is_apt("Copper Kettle", [question("And this?", [attachment]), reply])
