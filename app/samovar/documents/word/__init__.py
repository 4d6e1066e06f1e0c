"""The text of a Word document, as Word shows it with all tracked changes accepted."""

from collections.abc import Iterator

from samovar.documents.content import Block, Position
from samovar.documents.limits import Refusal
from samovar.documents.office.package import Package, R, W, is_on
from samovar.documents.word.story import Shared, Story

_PICTURE = "[Image]"


def blocks(package: Package) -> Iterator[Block]:
    only_pictures = None
    for block in _document(package):
        if isinstance(block, str):
            only_pictures = only_pictures is not False and not block.replace(_PICTURE, "").strip()
        yield block
    if only_pictures:
        raise Refusal("has only pictures in it. Attach them as pictures, or save it as a PDF")


def _document(package: Package) -> Iterator[Block]:
    main = package.main
    shared = Shared(package, main)
    yield from _margins(shared, main, "header")
    yield from Story(shared, main).blocks(package.xml(main))
    yield Position()
    yield from _margins(shared, main, "footer")
    yield from _notes(shared, main)


def _margins(shared: Shared, main: str, kind: str) -> Iterator[str]:
    """Each header or footer once. Word keeps those of first and even pages when they are off."""
    package = shared.package
    settings = package.xml(package.related(main, "settings"))
    parts: dict[str, None] = {}
    sections = list(package.xml(main).iter(W + "sectPr"))
    shown = {
        "first": any(is_on(section, "titlePg") for section in sections),
        "even": is_on(settings, "evenAndOddHeaders"),
    }
    for section in sections:
        for reference in section.findall(f"{W}{kind}Reference"):
            if shown.get(reference.get(W + "type", ""), True):
                parts[package.target(main, reference.get(R + "id"))] = None
    stories = (Story(shared, part, on_every_page=True).blocks(package.xml(part)) for part in parts)
    for text in dict.fromkeys("\n".join(story) for story in stories):
        if text.replace(_PICTURE, "").strip("#-– \t\n"):
            yield f"[{kind.capitalize()}: {text}]"


def _notes(shared: Shared, main: str) -> Iterator[str]:
    """Only those that the text still refers to."""
    for kind, labels in shared.notes.items():
        if not labels:
            continue
        part = shared.package.related(main, f"{kind}s")
        notes = {note.get(W + "id"): note for note in shared.package.xml(part)}
        for key, label in list(labels.items()):
            if (note := notes.get(key)) is None:
                continue
            text = "\n".join(Story(shared, part).blocks(note))
            if kind == "comment":
                author = f" by {name}" if (name := note.get(W + "author")) else ""
                quote = f" on “{words}”" if (words := shared.quotes.get(key, "").strip()) else ""
                text = f"Comment{author}{quote}: {text}"
            yield f"{label}: {text}"
