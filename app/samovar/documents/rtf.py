"""Rich Text, amended so that anydoc gives what is shown and nothing else."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from samovar.documents.content import Heading
from samovar.documents.limits import Refusal
from samovar.documents.notation import symbol_font, symbols
from samovar.documents.office.converted import SCRIPT_MARKS, Converted

_TOKEN = re.compile(
    r"(?P<text>(?:[^\\{}]+|\\'..|\\u-?\d+ ?|\\[\\{}~_]|\\e[mn]dash ?)+)"
    r"|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d+)? ?|\\.|[{}]",
    re.S,
)
_CHARACTER = re.compile(r"\\u(-?\d+) ?(?:\\'..|\?)?|\\'(..)|\\?([^\r\n])")
_FONT = re.compile(r"\\f(\d+)(?:\\[a-z]+-?\d* ?|\s|\{[^{}]*\})+([^\\{};]+)")
_SCRIPTS = {"super": "^", "up": "^", "sub": "_", "dn": "_", "nosupersub": ""}
_MARGIN = re.compile(r"(header|footer)([lrf]?)")
_SWITCHES = {"f": r"\titlepg", "l": r"\facingp"}  # Word keeps a header that is switched off
_HEADING = re.compile(r"[^;{}]*? [Hh]eading ([1-9]);")
_FORM_FIELD = re.compile(r"(?:(?!\\fldrslt).){,2000}?\\formfield(.{,20000}?)\\fldrslt", re.S)
_BULLET = re.compile(r"^[•·◦▪■⁃\uf0a7\uf0b7]\s+")
_LABELS = ("listtext", "pntext")
_NUMBERING = ("ls", "pnlvlblt", "pnlvlbody", "pndec")
_NOT_TEXT = {"fonttbl", "stylesheet", "listtable", "info", "pict", "objdata"}
_NOT_TEXT |= {"fldinst", "mmath", "bkmkstart"}


class _State(NamedTuple):
    script: str = ""
    font: str = ""  # if it is a symbol font
    hidden: bool = False
    deleted: bool = False
    is_text: bool = True
    is_used: bool = True


def blocks(data: bytes) -> Iterator[str]:
    if b"\0" in data[:8]:
        raise Refusal("is Rich Text that was saved again as UTF-16. Save it as .docx or PDF")
    amended = "".join(_amended(data.decode("latin-1"))).encode("latin-1")
    for block in Converted(amended, "rtf").all_blocks():
        if isinstance(block, Heading):
            yield block
        elif block not in ("Header:", "Footer:"):
            yield _BULLET.sub("- ", block)


def _amended(source: str) -> Iterator[str]:
    fonts: dict[str, str] = {}
    outer: list[tuple[_State, str]] = []  # for each open group: the state before it, and its end
    state, place = _State(), 0
    has_labels = any(f"\\{word}" in source for word in _LABELS)
    unused = {letter for letter, switch in _SWITCHES.items() if switch not in source}
    while token := _TOKEN.search(source, place):
        raw, word, place = token[0], token["word"], token.end()
        on = token["number"] != "0"
        if raw == "{":
            outer.append((state, ""))
        elif raw == "}":
            state, end = outer.pop()
            yield end + raw
            if not outer:
                return
            continue
        elif token["text"]:
            raw = _text(raw, state) if state.is_text else raw
        elif word == "bin":
            place, raw = place + max(int(token["number"]), 0), ""
        elif word in _NOT_TEXT:
            state = state._replace(is_text=False)
        elif word == "f" and state.is_text:
            state = state._replace(font=fonts.get(token["number"], ""))
        elif word == "f" and (font := _FONT.match(source, token.start())):
            fonts.setdefault(font[1], symbol_font(font[2].strip()))
        elif word in _SCRIPTS:
            state = state._replace(script=_SCRIPTS[word] if on else "")
        elif word in ("v", "deleted"):
            state = state._replace(hidden=on) if word == "v" else state._replace(deleted=on)
        elif word == "plain":
            state = _State(is_text=state.is_text, is_used=state.is_used)
        elif word == "footnote":
            state = _State()
        elif word == "annotation":
            state, raw = _State(), r"\footnote Comment: "
        elif word and (margin := _MARGIN.fullmatch(word)):
            state = _State(is_used=margin[2] not in unused)
            if state.is_used:
                raw, outer[-1] = f"{{}}{margin[1].capitalize()}: ", (outer[-1][0], r"\par ")
        elif word == "s" and not state.is_text and (style := _HEADING.match(source, place)):
            raw += f"\\outlinelevel{int(style[1]) - 1} "
        elif word == "field" and (field := _FORM_FIELD.match(source, place)):
            outer[-1] = (outer[-1][0], "{" + _field_value(field[1]) + "}")
        elif word in _LABELS or (word in _NUMBERING and has_labels):
            raw = "{}"  # each item's label is saved as it is shown, and anydoc would count anew
        yield raw
    raise ValueError("It ends early.")


def _text(raw: str, state: _State) -> str:
    if not raw.strip("\r\n"):
        return raw
    if state.hidden or state.deleted or not state.is_used:
        return "{}"
    # Such a sign can be the second byte of a character, which anydoc sees only in this form.
    raw = re.sub(r"\\([\\{}])", lambda sign: f"\\'{ord(sign[1]):x}", raw)
    if state.font:
        codes = (
            int(unicode) % 0x10000 if unicode else int(byte, 16) if byte else ord(plain)
            for unicode, byte, plain in _CHARACTER.findall(raw)
        )
        raw = _escaped(symbols(state.font, "".join(map(chr, codes))))
    if state.script:
        return _escaped(SCRIPT_MARKS[state.script]) + raw + _escaped(SCRIPT_MARKS[""])
    return raw


def _field_value(settings: str) -> str:
    """Of a check box or a drop-down list. A result of 25 stands for the default."""
    given = {name: int(value) for name, value in re.findall(r"\\ff([a-z]+)(\d+)", settings)}
    choice = given.get("defres", 0) if given.get("res", 25) == 25 else given["res"]
    if given.get("type") == 1:
        return _escaped("☒" if choice else "☐")
    return "".join(re.findall(r"\\ffl ([^{}]*)", settings)[choice:][:1])


def _escaped(text: str) -> str:
    halves = memoryview(text.encode("utf-16", "surrogatepass")).cast("h")[1:]
    return "{\\uc0" + "".join(f"\\u{half} " for half in halves) + "}"
