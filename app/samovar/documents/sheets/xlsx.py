"""An Excel workbook. anydoc formats its numbers, but would write every date one way."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from samovar.documents import sheets
from samovar.documents.limits import check_cells
from samovar.documents.notation import bracketed, comment
from samovar.documents.office import dates, drawings
from samovar.documents.office.converted import Converted, marked
from samovar.documents.office.package import (
    NOTHING,
    OFF,
    Package,
    R,
    S,
    child,
    named,
    number,
)
from samovar.documents.sheets import formats

_CELL, _VALUE, _FORMULA = S + "c", S + "v", S + "f"
_SCRIPTS = {"superscript": "^", "subscript": "_"}
_LAST_COLUMN = 16_384


def blocks(package: Package) -> Iterator[str]:
    book = _Book(package)
    found = [book.amend(n, entry) for n, entry in enumerate(named(book.root, "sheet"))]
    return sheets.blocks(Converted(package.repacked(**book.boxes), "xlsx"), found)


class _Book:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.root = package.xml(package.main)
        self.boxes: dict[str, bytes] = {}  # the parts that hold check boxes
        self._cells = 0
        self._from_1904 = _is_set(child(self.root, "workbookPr", S), "date1904")
        styles = package.xml(package.related(package.main, "styles"))
        self._date_codes, self._struck = formats.amend(styles)
        self._strings = package.xml(package.related(package.main, "sharedStrings"))
        for string in self._strings:
            _amend_string(string)

    def amend(self, index: int, entry: Element) -> sheets.Sheet:
        sheet = sheets.Sheet(entry.get("name", ""), entry.get("state", "visible") != "visible")
        entry.set("name", str(index))
        if sheet.is_hidden:
            return sheet
        part = self._package.target(self._package.main, entry.get(R + "id"))
        if (root := self._package.xml(part)) is NOTHING:
            raise ValueError("A sheet is missing.")
        root.tag = S + "worksheet"  # one that is only a chart would count as damaged
        self._cells += sum(map(bool, map(len, root.iter(_CELL))))
        check_cells(self._cells)
        self._amend_formulas(root)
        self._amend_cells(root)
        sheet.hidden_rows, sheet.hidden_columns = _hidden(root)
        sheet.remarks += [*self._comments(part), *self._drawings(part)]
        for drawing in self._package.all_related(part, "vmlDrawing"):
            self.boxes[drawing] = self._package.data(drawing)
        return sheet

    def _amend_formulas(self, root: Element) -> None:
        """Programs that write workbooks leave a formula's result out, or give 0 for every one."""
        cells = [cell for cell in root.iter(_CELL) if cell.find(_FORMULA) is not None]
        are_stand_ins = _is_set(child(self.root, "calcPr", S), "fullCalcOnLoad") and all(
            cell.findtext(_VALUE) in ("0", "", None) for cell in cells
        )
        for cell in cells:
            if are_stand_ins or not (
                cell.findtext(_VALUE) or cell.get("t") in ("str", "inlineStr")
            ):
                _set_text(cell, sheets.uncalculated(cell.findtext(_FORMULA, "")))
            cell[:] = [each for each in cell if each.tag != _FORMULA]

    def _amend_cells(self, root: Element) -> None:
        for row in root.iter(S + "row"):  # whole sheets can be formatted, and empty
            if all("r" in cell.attrib for cell in row):
                row[:] = filter(len, row)
        for cell in root.iter(_CELL):
            if (kind := cell.get("t", "n")) == "inlineStr":
                _amend_string(child(cell, "is", S))
            if kind in ("s", "inlineStr") and cell.get("s") in self._struck:
                index = number(cell.findtext(_VALUE))
                _strike_runs(cell, self._strings[index] if kind == "s" else child(cell, "is", S))
            elif kind == "n" and (code := self._date_codes.get(cell.get("s", "0"))):
                days = cell.findtext(_VALUE, "").strip()
                if text := days and dates.shown(float(days), code, self._from_1904):
                    _set_text(cell, text)

    def _comments(self, part: str) -> Iterator[str]:
        """A threaded comment is also saved as a note, with a preamble for older programs."""
        threads = list(self._package.xml(self._package.related(part, "threadedComment")))
        notes = list(named(self._package.xml(self._package.related(part, "comments")), "comment"))
        threaded = {thread.get("ref") for thread in threads}
        for each in threads + [note for note in notes if note.get("ref") not in threaded]:
            texts = named(each, "text" if each in threads else "t")
            yield comment("", "".join(t.text or "" for t in texts).strip(), each.get("ref", ""))

    def _drawings(self, part: str) -> Iterator[str]:
        """A chart's figures are in the cells."""
        drawing = self._package.related(part, "drawing")
        for anchor in self._package.xml(drawing):
            if (chart := next(named(anchor, "chart"), None)) is not None:
                root = self._package.xml(self._package.target(drawing, chart.get(R + "id")))
                yield bracketed("Chart", "; ".join(drawings.paragraphs(root)))
            elif text := drawings.describe(anchor, self._package, drawing):
                yield text


def _amend_string(string: Element) -> None:
    for run in (string, *string.findall(S + "r")):
        if (text := run.find(S + "t")) is not None and text.text:
            script = _SCRIPTS.get(child(child(run, "rPr", S), "vertAlign", S).get("val", ""), "")
            text.text = marked(text.text.replace("_x000D_", ""), script)
            if formats.is_struck(child(run, "rPr", S)):
                text.text = f"~~{text.text}~~"


def _strike_runs(cell: Element, string: Element) -> None:
    """In a struck cell, a run with a font of its own is not struck unless that says so."""
    if runs := string.findall(S + "r"):
        texts = ((run.findtext(S + "t", ""), run.find(S + "rPr") is None) for run in runs)
        _set_text(cell, "".join(f"~~{text}~~" if text and bare else text for text, bare in texts))


def _set_text(cell: Element, text: str) -> None:
    cell.attrib.pop("s", None)
    cell.set("t", "str")
    cell[:] = [shown := Element(_VALUE)]
    shown.text = text


def _hidden(root: Element) -> tuple[int, int]:
    """How many rows and columns with something in them are hidden."""
    rows = sum(_is_set(row, "hidden") and any(map(len, row)) for row in root.iter(S + "row"))
    columns = {
        sheets.cell_name(0, column - 1)[:-1]
        for span in root.iter(S + "col")
        if _is_set(span, "hidden")
        for column in range(number(span.get("min")), min(number(span.get("max")), _LAST_COLUMN) + 1)
    }
    used = (cell.get("r", "").rstrip("0123456789") for cell in root.iter(_CELL) if len(cell))
    return rows, len(columns.intersection(used)) if columns else 0


def _is_set(element: Element, attribute: str) -> bool:
    return element.get(attribute, "0") not in OFF
