"""An Excel 95 to 2003 workbook, saved again as .xlsx so that it is read in the same way."""

import io
import re
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement

import xlrd
from xlrd.sheet import Sheet

from samovar.documents.limits import LOCKED, Refusal, check_cells, check_length
from samovar.documents.office.package import R, S, packed
from samovar.documents.sheets import cell_name

_LINKS = "{http://schemas.openxmlformats.org/package/2006/relationships}"
_SCRIPTS = {1: "superscript", 2: "subscript"}
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def as_xlsx(data: bytes) -> bytes:
    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Refusal(LOCKED) from error
        raise
    rows = (sheet.row_values(y) for sheet in book.sheets() for y in range(sheet.nrows))
    check_cells(sum(len(row) - row.count("") for row in rows))
    root = Element(S + "workbook")
    _add(root, "workbookPr", date1904=book.datemode)
    entries = _add(root, "sheets")
    parts = {
        "officeDocument": root,
        "_rels/.rels": _links("officeDocument"),
        "styles": _styles(book),
    }
    for index, sheet in enumerate(book.sheets()):
        state = "hidden" if sheet.visibility else "visible"
        entry = _add(entries, "sheet", name=sheet.name, state=state)
        entry.set(R + "id", name := f"worksheet{index}")
        parts[name] = _worksheet(book, sheet)
        parts[f"comments{index}"] = _comments(sheet)
        parts[f"_rels/{name}.rels"] = _links(f"comments{index}")
    worksheets = (f"worksheet{n}" for n in range(book.nsheets))
    parts["_rels/officeDocument.rels"] = _links("styles", *worksheets)
    return packed(parts)


def _styles(book: xlrd.Book) -> Element:
    root = Element(S + "styleSheet")
    formats, styles = _add(root, "numFmts"), _add(root, "cellXfs")
    for key, given in book.format_map.items():
        if given.format_str and given.format_str != xlrd.formatting.std_format_strings.get(key):
            _add(formats, "numFmt", numFmtId=key, formatCode=given.format_str)
    fonts = _add(root, "fonts")
    for font in book.font_list:
        _add(_add(fonts, "font"), "strike", val=font.struck_out)
    for style in book.xf_list:
        _add(styles, "xf", numFmtId=style.format_key, fontId=style.font_index)
    return root


def _worksheet(book: xlrd.Book, sheet: Sheet) -> Element:
    root = Element(S + "worksheet")
    columns, rows, merges = (_add(root, name) for name in ("cols", "sheetData", "mergeCells"))
    for x, column in sheet.colinfo_map.items():
        _add(columns, "col", min=x + 1, max=x + 1, hidden=column.hidden)
    length = 0
    for y in range(sheet.nrows):
        row = _add(rows, "row", r=y + 1, hidden=getattr(sheet.rowinfo_map.get(y), "hidden", 0))
        for x, cell in enumerate(sheet.row(y)):
            if cell.value == "":
                continue
            check_length(length := length + len(str(cell.value)))
            where = {"r": cell_name(y, x), "s": cell.xf_index}
            if cell.ctype == xlrd.XL_CELL_TEXT:
                string = _add(_add(row, "c", t="inlineStr", **where), "is")
                _add_runs(string, cell.value, book, sheet.rich_text_runlist_map.get((y, x), []))
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                _add(_add(row, "c", t="e", **where), "v", xlrd.error_text_from_code[cell.value])
            else:
                kind = "b" if cell.ctype == xlrd.XL_CELL_BOOLEAN else "n"
                _add(_add(row, "c", t=kind, **where), "v", repr(cell.value))
    for top, bottom, left, right in sheet.merged_cells:
        _add(merges, "mergeCell", ref=f"{cell_name(top, left)}:{cell_name(bottom - 1, right - 1)}")
    return root


def _add_runs(string: Element, text: str, book: xlrd.Book, runs: list[tuple[int, int]]) -> None:
    """Each run is where it starts, and its font."""
    for (start, index), (end, _) in pairwise([(0, -1), *runs, (len(text), -1)]):
        run = _add(string, "r")
        if 0 <= index < len(book.font_list):
            font, properties = book.font_list[index], _add(run, "rPr")
            _add(properties, "vertAlign", val=_SCRIPTS.get(font.escapement, "baseline"))
            _add(properties, "strike", val=font.struck_out)
        _add(run, "t", text[start:end])


def _comments(sheet: Sheet) -> Element:
    root = Element(S + "comments")
    for place, note in sorted(sheet.cell_note_map.items()):
        _add(_add(root, "comment", ref=cell_name(*place)), "t", note.text)
    return root


def _links(*parts: str) -> Element:
    """Each part is named for its kind."""
    root = Element(_LINKS + "Relationships")
    for part in parts:
        kind = f"{R.strip('{}')}/{part.rstrip('0123456789')}"
        SubElement(root, _LINKS + "Relationship", Id=part, Type=kind, Target=part)
    return root


def _add(parent: Element, tag: str, text: str = "", /, **attributes: object) -> Element:
    given = {name: _NOT_IN_XML.sub("", str(each)) for name, each in attributes.items()}
    element = SubElement(parent, S + tag, given)
    element.text = _NOT_IN_XML.sub("", text)
    return element
