"""A document of numbered facts, no two of which share their rare word."""

from samovar.conversation.parts import Document, Place

PAGE = 10  # facts


def crate(number):
    return "".join("bcdfgklmnp"[int(digit)] + "a" for digit in f"{number:04}"[::-1]) + str(number)


def fact(number):
    return f"The crate {crate(number)} was left at the harbour, and holds {number * 7} kettles.\n\n"


def inventory(facts, name="inventory.pdf"):
    text, places = "", []
    for first in range(0, facts, PAGE):
        places.append(Place(len(text), page=len(places) + 1))
        text += "".join(map(fact, range(first, min(facts, first + PAGE))))
    return Document(name, text, tuple(places))
