"""Reads a file as the child would, but in this process."""

import os
from pathlib import Path

from samovar.documents.extraction import answer_to
from samovar.documents.limits import Refusal
from samovar.documents.wire import Answer, Request


def answer_for(path: Path) -> Answer:
    answer = answer_to(Request(path.name, os.fsencode(path)))
    if answer.refusal:
        raise Refusal(answer.refusal)
    return answer


def text_of(path: Path) -> str:
    document = answer_for(path).document
    assert document
    return document.text


def places_of(path: Path) -> list[tuple[int, str, str]]:
    """The page or slide of each, its heading, and its first line."""
    document = answer_for(path).document
    assert document
    return [
        (place.page or place.slide, place.heading, document.text[place.start :].partition("\n")[0])
        for place in document.places
    ]
