import os
import random
import zipfile

import docx
import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from samovar.chats import documents
from samovar.chats.documents import DocumentError, read_document
from samovar.chats.records import Attachment

FRENCH = "Le café coûte 3 € – c’est “très” cher.\nÀ demain, chère amie.\n"
PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"


def saying(text):
    return f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"


def pdf(path, *contents, **encryption):
    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for content in contents:
        page, stream = writer.add_blank_page(200, 200), DecodedStreamObject()
        stream.set_data(content.encode())
        page.replace_contents(stream)
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
    if encryption:
        writer.encrypt(algorithm="AES-128", **encryption)
    writer.write(path)
    return path


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((FRENCH, e) for e in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("It’s fine\n", "cp1252"),
        ("Привет, как дела? Это проверка.\n", "cp1251"),
        ("这是一个测试文件,关于红茶。\n", "gbk"),
        pytest.param("plain line\n" * 30_000 + "café", "utf-8", id="late accent"),
    ],
)
def test_text_from_windows_reads_as_any_other(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_text(text, encoding, newline="\r\n")
    assert read_document(tmp_path / "a.txt") == Attachment("a.txt", text)


def test_a_coloured_log_is_text(tmp_path):
    (tmp_path / "build.log").write_text("\x1b[31mfailed\x1b[0m\n")
    assert read_document(tmp_path / "build.log").text == "failed\n"


def test_pdf(tmp_path):
    path = pdf(tmp_path / "a.pdf", saying("One"), PICTURE, "", saying("Four"))
    assert read_document(path).text == "One\n\n[Page 2 has an image that was not read.]\n\nFour"


def test_a_pdf_that_opens_without_a_password_is_read(tmp_path):
    path = pdf(tmp_path / "a.pdf", saying("One"), user_password="", owner_password="x")
    assert read_document(path).text == "One"
    with pytest.raises(DocumentError, match="needs a password"):
        read_document(pdf(path, saying("One"), user_password="x"))


def test_a_scan_is_refused_even_with_a_stamp(tmp_path):
    with pytest.raises(DocumentError, match=r"scan\.pdf is a scanned PDF"):
        read_document(pdf(tmp_path / "scan.pdf", PICTURE, f"{PICTURE} {saying('Page 2')}"))


def test_word_keeps_headings_and_tables_in_order(tmp_path):
    document = docx.Document()
    document.add_heading("Lease", 1)
    cells = document.add_table(1, 3).rows[0].cells
    cells[0].text, cells[2].text = "Rent", "€900"
    document.add_paragraph("Keys", "List Bullet")
    document.save(tmp_path / "a.docx")
    assert read_document(tmp_path / "a.docx").text == "# Lease\n\n| Rent |  | €900 |\n\n- Keys"


def test_word_with_tracked_changes_numbers_and_footnotes(tmp_path):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    item = '<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>'
    parts = {
        "_rels/.rels": '<R><R Type="x/officeDocument" Target="word/document.xml"/></R>',
        "word/document.xml": f"""<w:document {space}><w:body>{item}<w:r><w:t>Pay </w:t></w:r>
            <w:del><w:r><w:delText>900</w:delText></w:r></w:del><w:ins><w:r><w:t>950</w:t></w:r>
            </w:ins><w:r><w:footnoteReference w:id="2"/></w:r></w:p><w:sdt><w:sdtContent>
            {item}<w:r><w:t>Sign</w:t></w:r></w:p></w:sdtContent></w:sdt></w:body></w:document>""",
        "word/numbering.xml": f"""<w:numbering {space}><w:abstractNum w:abstractNumId="0"><w:lvl>
            <w:start w:val="4"/><w:numFmt w:val="decimal"/></w:lvl></w:abstractNum>
            <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>""",
        "word/footnotes.xml": f"""<w:footnotes {space}><w:footnote w:id="2">
            <w:p><w:r><w:t>Monthly</w:t></w:r></w:p></w:footnote></w:footnotes>""",
    }
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as package:
        for name, xml in parts.items():
            package.writestr(name, xml)
    assert read_document(tmp_path / "a.docx").text == "4. Pay 950[^2]\n\n5. Sign\n\n[^2]: Monthly"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("noise.txt", random.Random(0).randbytes(4000), "binary file"),
        ("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40), "binary file"),
        ("old.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old or password-protected"),
        ("half.pdf", b"%PDF-1.7\n1 0 obj", "damaged"),
        ("half.docx", b"PK\3\4", "damaged"),
        ("empty.txt", b"", "no text"),
        ("long.txt", b"a" * 4_000_001, "limit of 4,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DocumentError, match=f"^{name} .*{cause}"):
        read_document(tmp_path / name)


def test_what_is_too_large_or_no_file_is_refused_unread(tmp_path):
    (tmp_path / "big.txt").touch()
    os.truncate(tmp_path / "big.txt", 100 * documents.LARGEST_TEXT_FILE)
    for name, cause in (
        ("big.txt", "limit is 16 MB"),
        ("gone", "Cannot read gone"),
        ("", "folder"),
    ):
        with pytest.raises(DocumentError, match=cause):
            read_document(tmp_path / name)
