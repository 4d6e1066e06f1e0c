"""Whether a model's title is about the chat. Small models invent a subject when there is none."""

import re
from collections.abc import Sequence

from samovar.chats.terms import terms
from samovar.conversation.messages import Message
from samovar.conversation.parts import Document

_MOST_READ = 20_000  # characters of each text
_STEM = 5
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|s|e)$")
# Words that name no subject: grammar, greetings, and what titles are padded with.
_EMPTY = """
    a about an and are as at be by can do does for from has have how i in into is it its me my of
    on or our s t that the their this to vs was we what when where which who why will with you your
    hello hey hi thanks
    basics explained exploring guide introduction overview tips understanding
"""
_EMPTY_WORDS = frozenset(_EMPTY.split())


def _subjects(*texts: str) -> set[str]:
    words = {word for text in texts for word in terms(text[:_MOST_READ]).split()}
    return {_ENDING.sub("", word)[:_STEM] for word in words - _EMPTY_WORDS if word[0].isalnum()}


def is_apt(title: str, messages: Sequence[Message]) -> bool:
    """It names something that the user brought up, and half of its words were said by someone."""
    questions = [message for message in messages if message.is_question]
    attachments = [each for message in questions for each in message.attachments]
    asked = _subjects(
        *(message.text for message in questions),
        *(
            f"{each.name} {each.text[:_MOST_READ]}"
            for each in attachments
            if isinstance(each, Document)
        ),
    )
    said = asked | _subjects(*(message.text for message in messages))
    if not all(isinstance(each, Document) for each in attachments):
        asked = said  # only the reply puts a picture into words
    named = _subjects(title)
    return bool(named & asked) and 2 * len(named & said) >= len(named)
