"""Long documents in a conversation: which they are, and what stands in their place."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from enum import Flag, auto

from samovar.conversation.messages import Message
from samovar.conversation.parts import Document, Excerpts, Part, Source
from samovar.text import counted, one_line

DocumentKey = tuple[str, int]  # its name and length, which is how a reply refers to it


class Approach(Flag):
    """How a turn takes documents."""

    QUICK = 0  # whole if they fit and that is quick, or else the best passages
    PATIENT = auto()  # whole if they fit, however long that takes
    PASSAGES = auto()  # these do even for a request that is about the whole
    ALL = auto()  # every section, in place of passages


def key_of(document: Document) -> DocumentKey:
    return document.name, len(document.text)


def excerpts_of(message: Message) -> Excerpts | None:
    return next(iter(message.all(Excerpts)), None)


def with_excerpts(reply: Message, excerpts: Excerpts | None) -> tuple[Part, ...]:
    """Its parts, with these in place of any that it had."""
    others = (part for part in reply.parts if not isinstance(part, Excerpts))
    return (excerpts, *others) if excerpts else tuple(others)


def excerpted(branch: Iterable[Message]) -> set[DocumentKey]:
    """A document that one reply had excerpts of is not given whole later in its branch."""
    coverage = (each for m in branch for excerpts in m.all(Excerpts) for each in excerpts.coverage)
    return {(each.document, each.length) for each in coverage}


def as_given(branch: Sequence[Message], long: Collection[DocumentKey]) -> tuple[Message, ...]:
    """Without the long documents, and with each turn's excerpts before its question."""
    given: list[Message] = []
    asked = None  # the latest question, and its position
    for message in branch:
        parts = tuple(
            part
            for part in message.parts
            if not isinstance(part, Excerpts)
            and not (isinstance(part, Document) and key_of(part) in long)
        )
        given.append(message if len(parts) == len(message.parts) else replace(message, parts=parts))
        if message.is_question:
            asked = given[-1], len(given) - 1
        elif asked and (excerpts := excerpts_of(message)) and not excerpts.is_unfinished:
            question, position = asked
            given[position] = question.saying(f"{wording(excerpts)}\n\n{question.text}".rstrip())
    return tuple(given)


def wording(excerpts: Excerpts) -> str:
    names = names_in(excerpts)
    if excerpts.sections:
        return f"I have read all of {names}, and noted this:\n\n<notes>\n{excerpts.text}\n</notes>"
    if not excerpts.sources:
        return f"(A search of {names}, which you cannot see, found nothing for this message.)"
    several = len(excerpts.coverage) > 1
    passages = "\n\n".join(quoted(source, several) for source in excerpts.sources)
    return (
        f"<passages>\n{passages}\n</passages>\n\nA search found these passages in {names}."
        " They are only a small part of it. Say so if they do not hold what you need."
    )


def quoted(source: Source, with_name: bool) -> str:
    return f"[{place_of(source, with_name)}]\n{source.quote}"


def place_of(source: Source, with_name: bool) -> str:
    return ", ".join(filter(None, (with_name * one_line(source.document), source.place)))


def names_in(excerpts: Excerpts) -> str:
    return listed([each.document for each in excerpts.coverage])


def listed(names: Sequence[str]) -> str:
    return " and ".join(map(one_line, names)) if len(names) < 3 else counted(len(names), "file")


def how_much(excerpts: Excerpts) -> str:
    """What the user is told of how much a reply saw."""
    names, sections = names_in(excerpts), counted(excerpts.sections, "section")
    share = 100.0 * sum(c.seen for c in excerpts.coverage)
    share /= max(1, sum(c.length for c in excerpts.coverage))
    percent = f"{share:.0f}%" if share >= 2 or not share else f"{max(share, 0.1):.1f}%"
    if excerpts.is_unfinished:
        return f"Has read {percent} of {names}"
    if excerpts.sections:
        return f"Read all of {names}, in {sections}"
    if not excerpts.sources:
        return f"Saw none of {names}: the search found nothing"
    return f"Saw {percent} of {names}, in {counted(len(excerpts.sources), 'passage')}"
