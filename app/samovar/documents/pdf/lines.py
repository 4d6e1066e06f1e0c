"""A page's lines in PDFium's order, with what PDFium drops: which text is raised or lowered."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, repeat
from operator import attrgetter
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from samovar.documents.limits import check_length
from samovar.documents.notation import (
    PRIVATE_SYMBOL,
    TICKS,
    private_symbols,
    symbol_font,
    symbols,
    with_scripts,
)
from samovar.text import storable

_LINE_END_HYPHEN = "\x02"  # PDFium's, in the place of both the hyphen and the line's end
_CONTROLS = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_LONGEST_SCRIPT = 24
_SAMPLES = 50
_LINE = re.compile(r"\S(?:.*\S)?")


@dataclass(slots=True, eq=False)
class Run:
    """Text in one font on one baseline. Places are in points, from the bottom left."""

    text: str
    left: float
    right: float
    y: float
    size: float
    gap: str = ""  # the white space before it
    mark: str = ""  # ^ if raised, _ if lowered
    is_entry: bool = False  # a field's value, whose place and size are its box's


@dataclass(eq=False)
class Line:
    runs: list[Run] = field(default_factory=list)

    @property
    def text(self) -> str:
        spans = [
            (mark, "".join([run.gap + run.text for run in runs]))
            for mark, runs in groupby(self.runs, attrgetter("mark"))
        ]
        text = with_scripts(spans).replace(_LINE_END_HYPHEN, "-\n")
        return storable(_CONTROLS.sub("", text).strip())  # PDFium gives UTF-16's halves one by one


def _plain(function: Any, result: Any, outputs: int = 0) -> Callable[..., Any]:
    """pypdfium2's own bindings make an object of each pointer and release the GIL, slowly."""
    address = ctypes.cast(function, ctypes.c_void_p).value
    assert address
    pointer = ctypes.c_void_p
    return ctypes.PYFUNCTYPE(result, pointer, ctypes.c_int, *[pointer] * outputs)(address)


_code_at = _plain(raw.FPDFText_GetUnicode, ctypes.c_uint)
_object_at = _plain(raw.FPDFText_GetTextObject, ctypes.c_void_p)
_is_unmapped = _plain(raw.FPDFText_HasUnicodeMapError, ctypes.c_int)
_font_size = _plain(raw.FPDFText_GetFontSize, ctypes.c_double)
_get_origin = _plain(raw.FPDFText_GetCharOrigin, ctypes.c_int, 2)
_get_box = _plain(raw.FPDFText_GetLooseCharBox, ctypes.c_int, 1)
_get_matrix = _plain(raw.FPDFText_GetMatrix, ctypes.c_int, 1)


def lines_of(page: pdfium.PdfPage) -> list[Line] | None:
    """None if the page's fonts draw shapes without saying which letters they are."""
    with closing(page.get_textpage()) as source:
        count, handle = source.count_chars(), ctypes.cast(source.raw, ctypes.c_void_p).value or 0
        check_length(count)
        text = _characters(source, handle, count)
        sample = range(0, count, count // _SAMPLES + 1)
        if 2 * sum(map(_is_unmapped, repeat(handle), sample)) > len(sample) and _is_garbled(text):
            return None
        return _in_lines(_runs(source, handle, text))


def _characters(source: pdfium.PdfTextPage, handle: int, count: int) -> str:
    """One for each of PDFium's indices. Its call for the whole text leaves some out."""
    text: str = source.get_text_range() if count else ""
    if len(text) == count:
        return text.replace("\ufffe", _LINE_END_HYPHEN)
    return _one_by_one(handle, count)


def _one_by_one(handle: int, count: int) -> str:
    codes = map(_code_at, repeat(handle), range(count))
    return "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])


def _spans(handle: int, text: str) -> Iterator[tuple[int, int]]:
    """Where each of the page's text objects starts and ends, found by halving each line."""
    for line in _LINE.finditer(text):
        start, last = line.start(), line.end() - 1
        owner = _object_at(handle, start)
        known, ahead = start, [(last, _object_at(handle, last))]
        while ahead:
            place, other = ahead[-1]
            differs = other != owner or not owner  # the spaces that PDFium adds have no object
            if differs and place > known + 1:
                middle = (known + place) // 2
                ahead.append((middle, _object_at(handle, middle)))
                continue
            if differs:
                yield start, place
                start, owner = place, other
            known = ahead.pop()[0]
        yield start, last + 1


def _is_garbled(text: str) -> bool:
    """PDFium then gives each shape's number in the font, which in old files is its letter's."""
    shown = "".join(text.split())
    plausible = sum(map(len, re.findall(r"[A-Z]?[a-z]*[aeiou][a-z]*|\d+", shown)))
    return len(_CONTROLS.findall(shown)) > len(shown) / 10 or plausible < len(shown) / 3


def _runs(source: pdfium.PdfTextPage, handle: int, text: str) -> Iterator[Run]:
    x, y, box, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF(), raw.FS_MATRIX()
    at_x, at_y, at_box, at_matrix = map(ctypes.addressof, (x, y, box, matrix))
    written = 0
    for start, end in _spans(handle, text):
        if not (words := text[start:end].strip()):
            continue
        start = text.index(words, start)
        _get_origin(handle, start, at_x, at_y)
        _get_box(handle, start + len(words) - 1, at_box)
        _get_matrix(handle, start, at_matrix)
        size = _font_size(handle, start) * math.hypot(matrix.c, matrix.d)
        gap, written = text[written:start], start + len(words)
        if (len(words) == 1 and words <= "\xff") or PRIVATE_SYMBOL.search(words):
            words = _signs(words, symbol_font(_font_name(source, start)))
        if abs(matrix.b) > abs(matrix.a) / 10 or matrix.a < 0:  # turned, so measure along it
            turn = complex(matrix.a, -matrix.b) / math.hypot(matrix.a, matrix.b)
            origin = complex(x.value, y.value) * turn
            corners = (complex(box.left, box.bottom), complex(box.right, box.top))
            right = max((corner * turn).real for corner in corners)
            yield Run(words, origin.real, right, origin.imag, abs(size), gap)
        else:
            yield Run(words, x.value, box.right, y.value, abs(size), gap)


def _signs(text: str, font: str) -> str:
    """Outside private use, a code may be a shape's number, so only ticks and boxes are trusted."""
    if not font:
        return text
    if (sign := symbols(font, text)) in TICKS:
        return sign
    return private_symbols(font, text)


def _font_name(source: pdfium.PdfTextPage, index: int) -> str:
    name = ctypes.create_string_buffer(256)
    raw.FPDFText_GetFontInfo(source, index, name, len(name), None)
    return name.value.decode("latin-1")


def _in_lines(runs: Iterator[Run]) -> list[Line]:
    lines: list[Line] = []
    base = last = None  # the last run on the baseline, and the last of all
    for run in runs:
        if base and last:
            _relate(run, base, last)
        if not base or "\n" in run.gap:
            lines.append(Line())
            run.gap = ""
        elif last and last is base and len(lines[-1].runs) == 1 and _mark(last, run) == "^":
            last.mark = "^"  # a footnote's number, or an isotope's
            run.gap = run.gap or " " * run.text[0].isdigit()
        lines[-1].runs.append(run)
        base, last = base if run.mark else run, run
    return lines


def _relate(run: Run, base: Run, last: Run) -> None:
    """Marks `run`, and corrects the gap before it: PDFium can take a rise for a new line."""
    distance = (run.left - last.right) / (base.size or 1)
    stacked = last.mark and abs(run.left - last.left) < base.size / 4
    if stacked or -0.3 < distance < 0.6:
        run.mark = _mark(run, base)
        if run.mark or (last.mark and abs(run.y - base.y) < base.size / 10):
            run.gap = " " if distance > (0.2 if run.mark else 0.12) else ""
    if "\n" in run.gap and distance > -0.3 and abs(run.y - base.y) < base.size / 10:
        run.gap = " " * (distance > 0.12)
    if last.text.endswith(_LINE_END_HYPHEN):
        last.text, run.gap = last.text[:-1] + "-", "\n"
    elif not run.gap and not run.mark and last.text[-1].isdigit() and run.text[0].isdigit():
        apart = distance > 0.25 or run.left < last.left or abs(run.y - base.y) > base.size / 2
        run.gap = " " * apart


def _mark(run: Run, base: Run) -> str:
    if not 0.4 * base.size < run.size < 0.9 * base.size or len(run.text) > _LONGEST_SCRIPT:
        return ""
    rise = (run.y - base.y) / base.size
    return "^" if 0.2 < rise < 0.7 else "_" if -0.45 < rise < -0.07 else ""
