import random
from itertools import groupby

import pypdf
import pytest

from samovar.documents.limits import Refusal
from samovar.documents.pdf import lines
from support.documents import LOGO, PICTURE, saying, write_pdf
from support.reading import answer_for, places_of, text_of

LABELS = saying("Name:", y=150) + saying("Age:", y=120) + saying("Member", x=40, y=90)


def pdf_text(folder, *contents, **options):
    return text_of(write_pdf(folder / "a.pdf", *contents, **options))


def scripted(base, script, rise, rest):
    small = f"/F 8 Tf {rise} Ts ({script}) Tj /F 12 Tf 0 Ts"
    return f"BT /F 12 Tf 20 100 Td ({base}) Tj {small} ({rest}) Tj ET"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("BT /F 12 Tf 200 100 Td (34) Tj -180 0 Td (12) Tj ET", "12 34"),
        ("BT /F 12 Tf 20 100 Td [(12) -3000 (34)] TJ ET", "12 34"),
        ("BT /F 12 Tf 20 100 Td (12) Tj (34) Tj ET", "1234"),
        (scripted("10", "6", 5, " cells"), "10^6 cells"),
        (scripted("10", "-3", 7, " m"), "10^-3 m"),
        (scripted("H", "2", -3, "O"), "H_2O"),
        (scripted("S", "MALL", 0, " caps"), "SMALL caps"),
        (saying("well-") + saying("known", y=86), "well-\nknown"),
        (LABELS + saying("Robin", 70, 151) + saying("42", 70, 121), "Name: Robin\nAge: 42\nMember"),
    ],
)
def test_a_page_says_what_it_shows(tmp_path, content, text):
    assert pdf_text(tmp_path, content) == text


@pytest.mark.parametrize("form", [True, False], ids=["form", "fields alone"])
def test_values_stand_beside_their_labels(tmp_path, form):
    widget = "/Subtype/Widget/FT"
    fields = [
        f"{widget}/Tx/T(age)/V(42)/Rect[70 115 200 135]",
        f"{widget}/Tx/T(name)/V(Robin)/Rect[70 145 200 165]",
        f"{widget}/Btn/T(member)/V/Yes/AS/Yes/AP<</N<</Yes 1 0 R>>>>/Rect[20 88 32 100]",
        f"{widget}/Tx/T(town)/V(Leeds)/Rect[20 40 200 60]",
        f"{widget}/Tx/T(pin)/V(1234)/Ff 8192/Rect[20 10 200 30]",
        f"{widget}/Tx/T(hidden)/V(x)/F 2/Rect[20 10 200 30]",
    ]
    text = pdf_text(tmp_path, LABELS, annotations=fields, form=form)
    assert text == "Name: Robin\nAge: 42\n☒ Member\ntown: Leeds"


def test_a_choice_a_typed_note_and_a_comment(tmp_path):
    annotations = [
        "/Subtype/Widget/FT/Ch/Ff 131072/T(a)/Opt[[(1)(Young)][(2)(Old)]]/V(2)/Rect[70 115 99 135]",
        "/Subtype/FreeText/Contents(Robin)/Rect[70 145 200 165]",
        "/Subtype/Text/T(Ada)/Contents(Check this)/Rect[0 0 9 9]",
    ]
    text = pdf_text(tmp_path, LABELS, annotations=annotations)
    assert text == "Name: Robin\nAge: Old\nMember\n[Comment by Ada: Check this]"


def test_the_next_column_is_no_value(tmp_path):
    places = {"as follows:": (20, 100), "more": (20, 86), "The next": (100, 114)}
    places |= {"column": (100, 100), "goes on.": (100, 86)}
    page = "".join(saying(words, *place) for words, place in places.items())
    assert pdf_text(tmp_path, page).splitlines() == list(places)


def test_a_page_is_read_as_it_would_be_a_character_at_a_time(tmp_path, monkeypatch):
    def piece():
        size, rise = chance.choice([(3, 0), (3, 0), (2, 1), (2, -1)])
        words = chance.choice(["1", "x", "some words in one text object", "co-"])
        return f"/F {size} Tf {rise} Ts [{chance.choice([0, -900])}({words})] TJ "

    def spans(handle, text):
        owners = groupby(range(len(text)), lambda index: object_at(handle, index))
        return [((indices := list(group))[0], indices[-1] + 1) for _, group in owners]

    chance, object_at, calls = random.Random(0), lines._object_at, []
    rows = ("".join(piece() for _ in range(6)) for _ in range(30))
    page = "BT 5 190 Td " + " 0 -6 Td ".join(rows) + " ET"
    with monkeypatch.context() as patch:
        patch.setattr(lines, "_one_by_one", None)
        patch.setattr(lines, "_object_at", lambda *at: calls.append(at) or object_at(*at))
        text = pdf_text(tmp_path, page)
    assert "^" in text and len(calls) < len(text) / 2
    monkeypatch.setattr(lines, "_spans", spans)
    monkeypatch.setattr(lines, "_characters", lambda _, *page: lines._one_by_one(*page))
    assert pdf_text(tmp_path, page) == text


def test_little_text_and_a_picture_is_not_a_scan(tmp_path):
    assert pdf_text(tmp_path, LOGO + saying("Total: 9")) == "Total: 9"
    slide = pdf_text(tmp_path, PICTURE + saying("Tea", size=30))
    assert slide == "Tea\n[Page 1 has an image that was not read.]"


def test_scanned_pages_become_pictures(tmp_path):
    def read(*contents):
        answer = answer_for(write_pdf(tmp_path / "a.pdf", *contents))
        return answer.document and answer.document.text, [each.name for each in answer.pictures]

    stamped = PICTURE + saying("Page 2", y=8, size=9)
    assert read(PICTURE, "", stamped) == (None, ["a.pdf, page 1", "a.pdf, page 3"])
    text = "One\n\n[Page 2 is a scan, and is attached as a picture.]\n\nFour"
    assert read(saying("One"), PICTURE, "", saying("Four")) == (text, ["a.pdf, page 2"])
    with pytest.raises(Refusal, match="scanned PDF of 21 pages, and the limit is 20"):
        read(*[PICTURE] * 21)


def test_a_cover_is_only_marked(tmp_path):
    answer = answer_for(write_pdf(tmp_path / "a.pdf", PICTURE, *[saying("Tea")] * 5))
    assert answer.document.text.startswith("[Page 1 has an image that was not read.]\n\nTea")
    assert not answer.pictures


def test_a_drawing_is_marked_without_a_search_for_pictures(tmp_path, monkeypatch):
    stroke = "1 1 m 50 50 l S "
    text = "Plan\n\n[Page 2 has a drawing that was not read.]"
    assert pdf_text(tmp_path, stroke * 2 + saying("Plan"), stroke * 2) == text
    monkeypatch.setattr("samovar.documents.pdf._share_of_pictures", None)
    assert pdf_text(tmp_path, stroke * 5000 + saying("Plan"), stroke * 5000) == text


def test_a_font_that_does_not_name_its_letters(tmp_path):
    shapes = "".join(f"\\000\\{ord(letter) - 29:03o}" for letter in "The rent is due monthly")
    with pytest.raises(Refusal, match="which letters"):
        pdf_text(tmp_path, saying(shapes, font="Unknown"))


def test_only_a_password_to_open_it_is_in_the_way(tmp_path):
    def locked(**passwords):
        writer = pypdf.PdfWriter(clone_from=write_pdf(tmp_path / "a.pdf", saying("One")))
        writer.encrypt(algorithm="AES-128", **passwords)
        writer.write(tmp_path / "b.pdf")
        return tmp_path / "b.pdf"

    assert text_of(locked(user_password="", owner_password="x")) == "One"
    with pytest.raises(Refusal, match="needs a password"):
        text_of(locked(user_password="x"))


def test_too_many_pages(tmp_path, monkeypatch):
    monkeypatch.setattr("samovar.documents.pdf.MOST_PAGES", 2)
    with pytest.raises(Refusal, match="has 3 pages, and the limit is 2"):
        pdf_text(tmp_path, "", "", "")


def test_places_are_pages_and_bookmarks(tmp_path):
    pages = (saying("Intro") + saying("2 Rent", y=80), "", saying("More"), saying("Last"))
    writer = pypdf.PdfWriter(clone_from=write_pdf(tmp_path / "a.pdf", *pages))
    writer.add_outline_item(title="Rent", page_number=0)
    writer.add_outline_item(title="Annex", page_number=3)
    writer.write(tmp_path / "b.pdf")
    places = [(1, "", "Intro"), (1, "Rent", "2 Rent"), (3, "Rent", "More"), (4, "Annex", "Last")]
    assert places_of(tmp_path / "b.pdf") == places
