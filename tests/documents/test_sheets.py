import zipfile

import openpyxl
import pytest
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font

from samovar.documents.limits import Refusal
from samovar.documents.office import dates
from support.documents import write_zip
from support.reading import places_of, text_of

DAY = 45366.5731  # 15 March 2024, 13:45:16
SHOWN = [
    (0.1 + 0.2, "General", "0.3"),
    (0.155, "0.0%", "15.5%"),
    (-1234.5, '"$"#,##0.00_);("$"#,##0.00)', "($1,234.50)"),
    (1234.5, r"#,##0.00\ [$€-407]", "1,234.50 €"),
    (1234.5, "£#,##0", "£1,235"),
    (2.5, "0.0 kg", "2.5 kg"),
    (2500000, '0.0,,"M"', "2.5M"),
    (1234, "0.00E+00", "1.23E+03"),
    (501, "00000", "00501"),
    (DAY, "dd/mm/yyyy", "15/03/2024"),
    (DAY, "[$-409]dddd, mmmm d, yyyy;@", "Friday, March 15, 2024"),
    (DAY, "mmm-yy", "Mar-24"),
    (DAY, "h:mm AM/PM", "1:45 PM"),
    (DAY, "mm:ss.0", "45:15.8"),
    (DAY, 'yyyy"年"m"月"d"日" hh:mm:ss', "2024年3月15日 13:45:16"),
    (DAY, "[$-F800]dddd, mmmm dd, yyyy", "2024-03-15"),
    (DAY, '[$-411]ggge"年"m"月"d"日"', "2024-03-15"),
    (1.5, "[h]:mm", "36:00"),
    (-0.25, "[h]:mm", "-6:00"),
    (1e9, "dd/mm/yyyy", "1000000000"),
    ("soon", "dd/mm/yyyy", "soon"),
    (True, "General", "TRUE"),
]
PARTS = """## Parts

| Wide |  | a\\|b<br>c |
| Tall | 10^6 | ~~5~~ |
| (as above) | 2 | ~~gone~~ |

[Left out: 1 hidden row and 1 hidden column]"""
HIDDEN = "\n\n[Left out: 1 hidden sheet]"


def saved(book, path):
    book.save(path)
    return path


def test_cells_say_what_they_show(tmp_path):
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    sheet = old.add_sheet("Sheet")
    for row, (value, code, _) in enumerate(SHOWN):
        new.active.cell(row + 2, 3, value).number_format = code
        sheet.write(row, 0, value, xlwt.easyxf(num_format_str=code))
    for path in (saved(new, tmp_path / "a.xlsx"), saved(old, tmp_path / "a.xls")):
        assert text_of(path).splitlines()[2:] == [f"| {text} |" for _, _, text in SHOWN]


def test_days_count_from_the_workbooks_own_start(tmp_path):
    book = openpyxl.Workbook()
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    book.active.cell(1, 1, 1).number_format = "mm-dd-yy"  # which stands for the computer's own
    assert text_of(saved(book, tmp_path / "a.xlsx")) == "## Sheet\n\n| 1904-01-02 |"
    assert [dates.shown(n, dates.ISO, False) for n in (59, 61)] == ["1900-02-28", "1900-03-01"]


def test_the_parts_of_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["secret"])
    sheet, other = book.create_sheet("Parts"), book.create_sheet("Other")
    power = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    rows = [["Wide", None, "secret", "a|b\nc"], ["Tall", power, None, 5], [None, 2, None, "gone"]]
    for row in (*rows, ["secret"]):
        sheet.append(row)
    sheet["D2"].font = sheet["D3"].font = Font(strike=True)
    sheet.merge_cells("A1:B1")
    sheet.merge_cells("A2:A3")
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["C"].hidden = True
    other["AB2"].comment = Comment("Why?", "Ada")
    book.active, book.worksheets[0].sheet_state = 1, "hidden"
    path = saved(book, tmp_path / "a.xlsx")
    assert text_of(path) == f"{PARTS}\n\n## Other\n\n[Comment on AB2: Why?]{HIDDEN}"
    assert places_of(path) == [(0, "Parts", "## Parts"), (0, "Other", "## Other")]


def test_only_some_of_a_cell_is_struck(tmp_path):
    book = openpyxl.Workbook()
    plain, struck = TextBlock(InlineFont(b=True), " 120 "), TextBlock(InlineFont(strike=True), "9")
    book.active.cell(1, 1, CellRichText("100", plain, struck)).font = Font(strike=True)
    assert text_of(saved(book, tmp_path / "a.xlsx")).endswith("| ~~100~~ 120 ~~9~~ |")


def test_the_parts_of_an_old_workbook(tmp_path):
    book, struck = xlwt.Workbook(), xlwt.easyxf("font: struck_out on")
    hidden, sheet = book.add_sheet("Secret"), book.add_sheet("Parts")
    hidden.write(0, 0, "secret")
    sheet.write_merge(0, 0, 0, 1, "Wide")
    sheet.write_merge(1, 2, 0, 0, "Tall")
    sheet.write_rich_text(1, 1, ["10", ("6", xlwt.easyfont("escapement superscript"))])
    cells = [(0, 2, "secret"), (0, 3, "a|b\nc"), (2, 1, 2), (3, 0, "secret")]
    for cell in (*cells, (1, 3, 5, struck), (2, 3, "gone", struck)):
        sheet.write(*cell)
    hidden.visibility = sheet.row(3).hidden = sheet.col(2).hidden = 1
    assert text_of(saved(book, tmp_path / "a.xls")) == PARTS + HIDDEN


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        (b"<v>3</v>", "3"),
        *((v, "[Formula with no saved result: =1+2]") for v in (b"", b"<v>0</v>")),
    ],
)
def test_a_formula_gives_its_saved_result(tmp_path, result, shown):
    book = openpyxl.Workbook()  # it asks for a calculation when it is opened
    book.active["A1"] = "=1+2"
    with zipfile.ZipFile(saved(book, tmp_path / "a.xlsx")) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = "xl/worksheets/sheet1.xml"
    before, _, after = parts[name].partition(b"</f>")
    parts[name] = before + b"</f>" + result + after[after.index(b"</c>") :]
    assert text_of(write_zip(tmp_path / "b.xlsx", parts)) == f"## Sheet\n\n| {shown} |"
    del parts[name]
    with pytest.raises(Refusal, match="is damaged"):
        text_of(write_zip(tmp_path / "b.xlsx", parts))


def test_only_filled_cells_count_towards_the_limit(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append([1, None, 2])
    book.active["B1"].font = Font(bold=True)
    monkeypatch.setattr("samovar.documents.limits.MOST_CELLS", 2)
    assert text_of(saved(book, tmp_path / "a.xlsx")).endswith("| 1 | 2 |")
    book.create_sheet().append([3])
    with pytest.raises(Refusal, match="more filled cells than the limit of 2"):
        text_of(saved(book, tmp_path / "a.xlsx"))
