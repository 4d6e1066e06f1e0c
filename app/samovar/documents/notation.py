"""Plain text for what a page says by position or by font."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import NamedTuple

AS_ABOVE = "(as above)"  # in a merged cell: to repeat its text would make one figure look like two
NOT_READ = "[Embedded file that was not read]"
TICKS = frozenset("☐☑☒✓✔✗✘🗴🗶🗷🗹")
PRIVATE_SYMBOL = re.compile(r"[\uf020-\uf0ff]")
_NUMBER = re.compile(r"[-+−–]?\d+")
# Raised by habit: they mean the same on the line.
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|ère|ème|e")
_SIGNS = re.compile(r"[®™©℠°ºª*†‡′″'’.,]*")
_SYMBOL_FONTS = re.compile(r"symbol(?=mt|ps|$)|webdings|wingdings(?: ?[23])?", re.I)
_PRIVATE = 0xF000  # where Windows puts the 256 characters of a symbol font


class Piece(NamedTuple):
    text: str
    script: str = ""  # ^ if raised, _ if lowered
    struck: bool = False
    link: str = ""


def written(pieces: list[Piece]) -> str:
    """Programs split text into runs at will, so neighbours that look alike are joined first."""
    if len(pieces) == 1 and not any(pieces[0][1:]):  # as in most cells
        return pieces[0].text
    texts = []
    for link, linked in groupby(pieces, lambda piece: piece.link):
        text = "".join(
            _around("~~", _with_scripts(list(group)), "~~")
            if struck
            else _with_scripts(list(group))
            for struck, group in groupby(linked, lambda piece: piece.struck)
        )
        if link and text.strip().rstrip("/") != link.removeprefix("mailto:").rstrip("/"):
            text = _around("[", text, f"]({link})")
        texts.append(text)
    return "".join(texts)


def _with_scripts(pieces: list[Piece]) -> str:
    groups = groupby(pieces, lambda piece: piece.script)
    return with_scripts([(mark, "".join(piece.text for piece in group)) for mark, group in groups])


def _around(left: str, text: str, right: str) -> str:
    core = text.strip()
    return text.replace(core, left + core + right, 1) if core else text


def table_row(cells: Iterable[str]) -> str:
    escaped = (cell.replace("|", r"\|").replace("\n", "<br>") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def list_item(label: str, blocks: Iterable[str]) -> str:
    text = "\n".join(blocks).replace("\n", "\n   ")
    return f"{label} {text}" if text else ""


def quoted(blocks: Iterable[str]) -> str:
    return "\n".join(f"> {line}".rstrip() for line in "\n\n".join(blocks).splitlines())


def bracketed(kind: str, text: str = "") -> str:
    return f"[{kind}: {text}]" if text else f"[{kind}]"


def comment(author: str, text: str, about: str = "") -> str:
    return bracketed(f"Comment{about and f' on {about}'}{author and f' by {author}'}", text)


def with_scripts(spans: list[tuple[str, str]]) -> str:
    """Each span is a mark and its text: ^ if it is raised, _ if lowered, or none."""
    if len(spans) == 1 and not spans[0][0]:
        return spans[0][1]
    sides = ["", *("" if mark else text for mark, text in spans), ""]
    return "".join(
        _script(mark, text, sides[n], sides[n + 2]) if mark else text
        for n, (mark, text) in enumerate(spans)
    )


def _script(mark: str, text: str, before: str, after: str) -> str:
    core = text.strip()
    if _SIGNS.fullmatch(core) or (
        mark == "^" and before[-1:].isdigit() and _ORDINAL.fullmatch(core)
    ):
        return text
    start, _, end = text.partition(core)
    runs_on = re.match(r"[.,]?\d" if core[-1].isdigit() else r"\w", end + after[:2])
    bare = (len(core) == 1 or _NUMBER.fullmatch(core)) and not runs_on
    return f"{start}{mark}{core if bare else '{' + core + '}'}{end}"


@cache
def symbol_font(name: str) -> str:
    """The font's plain name, if it draws other signs in the place of letters."""
    found = _SYMBOL_FONTS.match(name.rpartition("+")[2])
    return re.sub(r" ?(\d)", r" \1", found[0].capitalize()) if found else ""


def symbols(font: str, text: str) -> str:
    """What `text` looks like in a font that `symbol_font` named."""
    from mammoth.docx.dingbats import dingbats

    codes = (code - _PRIVATE if code >> 8 == _PRIVATE >> 8 else code for code in map(ord, text))
    return "".join(chr(dingbats.get((font, code), code)) for code in codes)


def private_symbols(font: str, text: str) -> str:
    """For text in which only the private characters are in that font."""
    return PRIVATE_SYMBOL.sub(lambda found: symbols(font, found[0]), text)
