"""The text of a .docx, with its tracked changes accepted.

python-docx leaves out insertions, content controls, text boxes, equations and footnotes, and a
model that is asked about a contract needs them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, parse
from zipfile import ZipFile

# `Fallback` repeats a text box for old readers; `pPr` has tab stops that are not tabs.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTE_MARKS = {"footnoteReference": "", "endnoteReference": "e"}


def blocks(package: ZipFile) -> Iterator[str]:
    relations = _part(package, "_rels/.rels")
    [main] = (
        r.get("Target", "") for r in relations if r.get("Type", "").endswith("/officeDocument")
    )
    document = _part(package, main.lstrip("/"))
    if _name(document) != "document":
        raise ValueError("This is another kind of Office file.")
    names = package.namelist()
    has_lists = "word/numbering.xml" in names
    reader = _Reader(_part(package, "word/numbering.xml") if has_lists else Element(""))
    yield from reader.blocks(document)
    for name, prefix in (("word/footnotes.xml", ""), ("word/endnotes.xml", "e")):
        for note in _part(package, name) if name in names else ():
            if text := " ".join(reader.blocks(note)).strip():
                yield f"[^{prefix}{_attribute(note, 'id')}]: {text}"


class _Reader:
    def __init__(self, numbering: Element) -> None:
        formats = {
            _attribute(kind, "abstractNumId"): [
                (_value(level, "{*}numFmt"), int(_value(level, "{*}start") or 1))
                for level in kind.findall("{*}lvl")
            ]
            for kind in numbering.findall("{*}abstractNum")
        }
        self._formats = {
            _attribute(list_, "numId"): formats.get(_value(list_, "{*}abstractNumId"), [])
            for list_ in numbering.findall("{*}num")
        }
        self._counts: Counter[tuple[str, int]] = Counter()

    def blocks(self, parent: Element) -> Iterator[str]:
        for element in parent:
            name = _name(element)
            if name == "p":
                if text := "".join(self._inline(element)).strip():
                    yield self._marker(element) + text
            elif name == "tbl":
                yield "\n".join(self.blocks(element))
            elif name == "tr":
                yield f"| {' | '.join(self.blocks(element))} |"
            elif name == "tc":
                yield " ".join(self.blocks(element)).replace("\n", " ")
            elif name not in _UNSEEN:
                yield from self.blocks(element)

    def _inline(self, parent: Element) -> Iterator[str]:
        for element in parent:
            name = _name(element)
            if name == "t":
                yield element.text or ""
            elif name in _CHARACTERS:
                yield _CHARACTERS[name]
            elif name in _NOTE_MARKS:
                yield f"[^{_NOTE_MARKS[name]}{_attribute(element, 'id')}]"
            elif name == "txbxContent":
                yield "\n" + "\n".join(self.blocks(element)) + "\n"
            elif name not in _UNSEEN:
                yield from self._inline(element)

    def _marker(self, paragraph: Element) -> str:
        style = _value(paragraph, "{*}pPr/{*}pStyle")
        if heading := re.fullmatch(r"Heading([1-6])", style):
            return "#" * int(heading[1]) + " "
        list_id = _value(paragraph, "{*}pPr/{*}numPr/{*}numId")
        level = int(_value(paragraph, "{*}pPr/{*}numPr/{*}ilvl") or 0)
        formats = self._formats.get(list_id, [])
        if not 0 <= level < len(formats):
            return "- " * style.startswith(("ListBullet", "ListNumber"))
        self._counts[list_id, level] += 1
        for deeper in range(level + 1, len(formats)):
            self._counts[list_id, deeper] = 0
        format, start = formats[level]
        label = f"{start + self._counts[list_id, level] - 1}." if format == "decimal" else "-"
        return f"{'   ' * level}{label} "


def _part(package: ZipFile, name: str) -> Element:
    with package.open(name) as file:
        return parse(file).getroot()


def _name(element: Element) -> str:
    """Without its namespace, which differs between Word's usual and strict formats."""
    return element.tag.rpartition("}")[2]


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _value(parent: Element, path: str) -> str:
    element = parent.find(path)
    return "" if element is None else _attribute(element, "val")
