"""The text of a PDF, a page at a time, through PDFium."""

import math
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from samovar.documents.content import Block
from samovar.documents.limits import (
    KEPT_SIDE,
    LOCKED,
    MOST_PAGES,
    MOST_SCANNED_PAGES,
    NO_TEXT,
    Refusal,
    check_length,
)
from samovar.documents.pdf import annotations, outline
from samovar.documents.pdf.flattened import with_values_at_labels
from samovar.documents.pdf.lines import Line, lines_of

_WHY_LOCKED = {
    raw.FPDF_ERR_PASSWORD: LOCKED,
    raw.FPDF_ERR_SECURITY: "is encrypted for a certain reader or certificate. Save a plain copy",
}
_SCAN = "is a scanned PDF"
_NO_LETTERS = "has fonts that do not say which letters they draw. Run it through OCR first"
_STAMP_CHARACTERS = 60
_STAMP_POINTS = 14
_OBJECTS_OF_A_DRAWING = 5000  # no scan has so many
_MARGIN = 0.12  # of the page's height
_SHARE_OF_A_SCAN = 0.2  # fewer pages without text are covers and plates
_SCAN_PIXELS = 2_500_000  # 160 dots an inch on A4


def read(data: bytes, with_pictures: bool) -> tuple[list[Block], dict[int, bytes]]:
    """Its text, and the scanned pages as pictures, by number."""
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            return _read(document, with_pictures)
    except pdfium.PdfiumError as error:
        raise Refusal(_WHY_LOCKED.get(error.err_code, "is damaged or is not a PDF")) from error


def _read(
    document: pdfium.PdfDocument, with_pictures: bool
) -> tuple[list[Block], dict[int, bytes]]:
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL and len(document) == 1:
        # Its one page only asks for another reader.
        raise Refusal("is an XFA form, which only Adobe's programs open. Print it to a new PDF")
    document.init_forms()
    if len(document) > MOST_PAGES:
        raise Refusal(f"has {len(document):,} pages, and the limit is {MOST_PAGES:,}")
    texts, troubles, length = [], [], 0
    for number in range(1, len(document) + 1):
        try:
            with closing(document[number - 1]) as page:
                text, trouble = _page(page, number)
        except pdfium.PdfiumError:
            text, trouble = f"[Page {number} is damaged and was not read.]", "is damaged"
        check_length(length := length + len(text))
        texts.append(text)
        troubles.append(trouble)
    scans = [number for number, trouble in enumerate(troubles, 1) if trouble == _SCAN]
    if all(troubles):
        if not scans:
            raise Refusal(next((each for each in troubles if each != NO_TEXT), NO_TEXT))
        if not with_pictures:
            raise Refusal(f"{_SCAN}. Attach it by itself")
        scans = [number for number, text in enumerate(texts, 1) if text]  # all but blank pages
        if len(scans) > MOST_SCANNED_PAGES:
            raise Refusal(
                f"{_SCAN} of {len(scans):,} pages, and the limit is {MOST_SCANNED_PAGES}. "
                "Run it through OCR first"
            )
        return [], {number: _picture(document, number) for number in scans}
    if not (with_pictures and _SHARE_OF_A_SCAN * len(texts) <= len(scans) <= MOST_SCANNED_PAGES):
        scans = []
    for number in scans:
        texts[number - 1] = f"[Page {number} is a scan, and is attached as a picture.]"
    return list(outline.placed(document, texts)), {n: _picture(document, n) for n in scans}


def _picture(document: pdfium.PdfDocument, number: int) -> bytes:
    from samovar.documents.pictures import encoded

    with closing(document[number - 1]) as page:
        width, height = page.get_size()
        scale = min(math.sqrt(_SCAN_PIXELS / (width * height)), KEPT_SIDE / max(width, height, 1))
        return encoded(page.render(scale).to_pil(), is_photo=True)


def _page(page: pdfium.PdfPage, number: int) -> tuple[str, str]:
    """Its text, and the refusal that would be due if all pages were like it."""
    lines = lines_of(page)
    if lines is None:
        return f"[Page {number} has text in a font that could not be read.]", _NO_LETTERS
    lines = with_values_at_labels(lines)
    annotations.add_to(lines, page)
    text = "\n".join(line.text for line in lines).strip()
    if len(text) > _STAMP_CHARACTERS:
        return text, ""
    objects = raw.FPDFPage_CountObjects(page)
    covered = _share_of_pictures(page) if objects < _OBJECTS_OF_A_DRAWING else 0
    if covered > (0.5 if text else 0):
        is_scan = all(_is_stamp(line, page) for line in lines)
        text = f"{text}\n[Page {number} has an image that was not read.]".lstrip()
        return text, _SCAN if is_scan else ""
    if not text and objects > 1:  # one would be a background
        return f"[Page {number} has a drawing that was not read.]", NO_TEXT
    return text, "" if text else NO_TEXT


def _share_of_pictures(page: pdfium.PdfPage) -> float:
    objects = map(partial(raw.FPDFPage_GetObject, page.raw), range(raw.FPDFPage_CountObjects(page)))
    return _area_of_pictures(objects) / max(float(page.get_width() * page.get_height()), 1)


def _area_of_pictures(objects: Iterator[object]) -> float:
    """Through the raw calls: a drawing can have too many strokes to wrap each in an object."""
    area, matrix = 0.0, raw.FS_MATRIX()
    for each in objects:
        kind = raw.FPDFPageObj_GetType(each)
        if kind == raw.FPDF_PAGEOBJ_FORM:  # a group of objects
            places = range(raw.FPDFFormObj_CountObjects(each))
            inside = _area_of_pictures(map(partial(raw.FPDFFormObj_GetObject, each), places))
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            inside = 1.0  # a picture is a unit square, scaled
        else:
            continue
        raw.FPDFPageObj_GetMatrix(each, matrix)
        area += inside * abs(matrix.a * matrix.d - matrix.b * matrix.c)
    return area


def _is_stamp(line: Line, page: pdfium.PdfPage) -> bool:
    """A scanner's name or a page number, as opposed to a slide's title or a caption."""
    _, bottom, _, top = page.get_bbox()
    margin = (top - bottom) * _MARGIN
    return all(
        run.size <= _STAMP_POINTS and not bottom + margin < run.y < top - margin
        for run in line.runs
    )
