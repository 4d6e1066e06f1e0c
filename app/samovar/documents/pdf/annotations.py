"""What was filled in or written on a page, which a PDF keeps apart from the page's own text.

Flattening would give the values too, but all at the page's end, away from their labels.
"""

import ctypes
import re
from collections.abc import Callable
from functools import partial

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from samovar.documents.notation import comment
from samovar.documents.pdf.lines import Line, Run

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_SILENT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


def add_to(lines: list[Line], page: pdfium.PdfPage) -> None:
    entries, comments = [], []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind, box = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(annotation, box)
        if kind in _SILENT or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            pass
        elif kind == raw.FPDF_ANNOT_WIDGET:
            entries.append((box, *_field(page.formenv, annotation)))
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            entries.append((box, "", _entry(annotation, b"Contents")))
        elif text := _entry(annotation, b"Contents"):
            comments.append(comment(_entry(annotation, b"T"), text))
        raw.FPDFPage_CloseAnnot(annotation)
    for box, name, text in sorted(entries, key=lambda entry: entry[0].left):
        if text:
            bottom, top = sorted((box.bottom, box.top))
            left, right = sorted((box.left, box.right))
            _place(lines, Run(text, left, right, bottom, top - bottom, " ", is_entry=True), name)
    lines += [Line([Run(text, 0, 0, 0, 0)]) for text in comments]


def _field(form: pdfium.PdfFormEnv | None, widget: object) -> tuple[str, str]:
    """Its name, and its value as shown."""
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:  # joining PDFs can lose the form and keep its fields
        state = _entry(widget, b"AS")
        shown = ("☐" if state == "Off" else "☒") if state else _entry(widget, b"V")
        flags = ctypes.c_float()
        raw.FPDFAnnot_GetNumberValue(widget, b"Ff", flags)
        is_secret = int(flags.value) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
        return _entry(widget, b"T"), "" if is_secret else shown

    def string(getter: Callable[..., int], *more: int) -> str:
        return _string(partial(getter, form, widget, *more))

    name = string(raw.FPDFAnnot_GetFormFieldAlternateName) or _entry(widget, b"T")
    if kind in _BOXES:
        return name, "☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
    if kind in _CHOICES:
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [n for n in options if raw.FPDFAnnot_IsOptionSelected(form, widget, n)]
        if chosen:
            return name, ", ".join(string(raw.FPDFAnnot_GetOptionLabel, n) for n in chosen)
    elif (
        kind != raw.FPDF_FORMFIELD_TEXTFIELD
        or raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    ):
        return name, ""
    return name, string(raw.FPDFAnnot_GetFormFieldValue)


def _entry(annotation: object, key: bytes) -> str:
    return _string(partial(raw.FPDFAnnot_GetStringValue, annotation, key))


def _string(get: Callable[..., int]) -> str:
    size = get(None, 0)
    buffer = (raw.FPDF_WCHAR * (size // 2 + 1))()
    get(buffer, size)
    return re.sub(r"\r\n?", "\n", bytes(buffer).decode("utf-16-le", "replace")).strip("\0 \n")


def _place(lines: list[Line], entry: Run, name: str) -> None:
    """Beside the nearest words at its height, or else under the nearest above it."""
    top = entry.y + entry.size
    runs = [(n, place, run) for n, line in enumerate(lines) for place, run in enumerate(line.runs)]
    level = [each for each in runs if entry.y < each[2].y + each[2].size / 3 < top]
    before = [each for each in level if each[2].left <= entry.left]
    is_box = entry.text in ("☐", "☒")  # which stands before its label more often than after
    if any(not run.is_entry for _, _, run in level):
        n, place, run = min(
            level if is_box else before or level, key=lambda each: _distance(each[2], entry)
        )
        if run.left <= entry.left:
            place += 1
        for following in lines[n].runs[place : place + 1]:
            following.gap = following.gap or " "
        lines[n].runs.insert(place, entry)
        return
    above = [each for each in runs if each[2].y >= entry.y]
    nearest = min(above, key=lambda e: 4 * (e[2].y - top) + _distance(e[2], entry), default=None)
    if name:
        entry.text = f"{name}: {entry.text}"
    lines.insert(nearest[0] + 1 if nearest else 0, Line([entry]))


def _distance(one: Run, other: Run) -> float:
    return max(one.left - other.right, other.left - one.right, 0)
