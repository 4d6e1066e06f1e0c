import pytest

from samovar.documents.limits import Refusal
from support.documents import write_zip
from support.reading import places_of, text_of

TABS = "<style>.x{display:none} @media print{p{display:none}}</style><p>A<p class=x>B"


def page_text(folder, html, name="a.html"):
    (folder / name).write_bytes(html if isinstance(html, bytes) else html.encode())
    return text_of(folder / name)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<title>Tea</title><div>12</div><div>34 &amp;\n <b> 5</b>6<br>7",
            "Tea\n\n12\n\n34 & 56\n7",
        ),
        ("10<sup>6</sup> <del>90</del> <font face=Symbol>m</font>g", "10^6 ~~90~~ μg"),
        ("<style>.a{vertical-align:sub}</style>H<span class=a>2</span>O", "H_2O"),
        ("A<script>x</script><p hidden>x<p style='DISPLAY: none'>x<!-- x -->", "A"),
        (TABS, "A"),
        (TABS + "<script></script>", "A\n\nB"),
        ("<a href=https://example.org/a>A</a> <a href=b>B</a>", "[A](https://example.org/a) B"),
        ("<ol type=a start=2><li>A</li><ul><li>B</ul><li value=5>C</ol>", "b. A\n   - B\ne. C"),
        ("<pre>if a:\n    b</pre><blockquote>A<p>B", "if a:\n    b\n\n> A\n>\n> B"),
        (
            "<table><tr><td rowspan=2>A<td colspan=2>B<tr><td><td>1|2</table>",
            "| A | B |  |\n| (as above) |  | 1\\|2 |",
        ),
        ("<table><tr><td>Menu<td><table><tr><td>1<td>2</table></table>", "Menu\n\n| 1 | 2 |"),
        (
            "<input type=checkbox checked>A<input value=B><input type=password value=x>"
            "<select><option>x<option selected>C</select><img alt=Pot>",
            "☒ A B C [Image: Pot]",
        ),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac>", r"$\frac{1}{x^{2}}$"),
        ("<script>go()</script>", "<script>go()</script>"),
    ],
)
def test_a_page_says_what_it_shows(tmp_path, html, text):
    assert page_text(tmp_path, html) == text


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("iso-8859-1", "cp1252", "5 €"),
        ("Shift_JIS", "cp932", "①日本"),
        ("gb2312", "gbk", "喆"),
        ("windows-1252", "utf-8", "café"),
        ("utf-8", "utf-16", "café"),
    ],
)
def test_a_declared_encoding(tmp_path, declared, encoding, text):
    assert page_text(tmp_path, f"<meta charset='{declared}'><p>{text}".encode(encoding)) == text


def test_a_report_under_excels_name_is_a_page_and_code_is_not(tmp_path):
    html = "<table><tr><td>1<td>2</table>"
    assert [page_text(tmp_path, html, name) for name in ("a.xls", "a.vue")] == ["| 1 | 2 |", html]


def test_a_book(tmp_path):
    items = {"two": "b%20c.xhtml", "one": "a.xhtml", "gone": "gone.xhtml", "toc": "../toc.ncx"}
    manifest = "".join(f'<item id="{key}" href="{file}"/>' for key, file in items.items())
    spine = "".join(f'<itemref idref="{key}"/>' for key in ("one", "two", "gone"))
    parts = {
        "META-INF/container.xml": '<c><rootfile full-path="b/book.opf"/></c>',
        "b/book.opf": f"<package>{manifest}{spine}</package>",
        "toc.ncx": "<ncx><navPoint><navLabel><text>Water</text></navLabel>"
        '<content src="b/a.xhtml#top"/></navPoint></ncx>',
        "b/a.xhtml": '<html><head><title/><link rel="stylesheet" href="s.css"/></head>'
        "<body>10<span>6</span></body></html>",
        "b/s.css": "span { position: relative; top: -0.33em }",
        "b/b c.xhtml": "<h2>Leaves</h2><p>Green</p>",
    }
    path = write_zip(tmp_path / "a.epub", parts)
    assert (
        text_of(path) == "10^6\n\n## Leaves\n\nGreen\n\n[A part of the book is missing: gone.xhtml]"
    )
    assert places_of(path) == [(0, "Water", "10^6"), (0, "Leaves", "## Leaves")]
    parts["META-INF/encryption.xml"] = '<e><CipherReference URI="b/a.xhtml"/></e>'
    with pytest.raises(Refusal, match="is copy-protected"):
        text_of(write_zip(path, parts))
