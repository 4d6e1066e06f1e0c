import docx
import pytest

from samovar.documents.limits import Refusal
from samovar.documents.numerals import numeral
from support.documents import paragraph, run, setting, write_word
from support.reading import places_of, text_of

UP, DOWN = setting("vertAlign", "superscript"), setting("vertAlign", "subscript")


def word_text(folder, body, **parts):
    return text_of(write_word(folder / "a.docx", body, **parts))


def math(structure, settings="", **parts):
    inside = "".join(f"<m:{n}><m:r><m:t>{text}</m:t></m:r></m:{n}>" for n, text in parts.items())
    head = f"<m:{structure}Pr>{settings}</m:{structure}Pr>"
    return f"<m:oMath><m:{structure}>{head}{inside}</m:{structure}></m:oMath>"


def field(instruction, result=None, form=""):
    def step(kind, inside=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{inside}</w:fldChar></w:r>'

    start = step("begin", f"<w:ffData>{form}</w:ffData>")
    shown = "" if result is None else step("separate") + run(result)
    return f"{start}<w:r><w:instrText>{instruction}</w:instrText></w:r>{shown}{step('end')}"


def box(text):
    return f"<w:pict><w:txbxContent>{paragraph(text)}</w:txbxContent></w:pict>"


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (["Add ", math("f", num=1, den=2), " cup"], r"Add $\frac{1}{2}$ cup"),
        ([math("sSup", e="a+b", sup=2)], "${a+b}^{2}$"),
        ([math("rad", deg=3, e="x")], r"$\sqrt[3]{x}$"),
        ([math("nary", '<m:chr m:val="∑"/>', sub="i", sup="n", e="x")], r"$\sum_{i}^{n} x$"),
        ([math("d", '<m:begChr m:val="["/>', e="0,1")], "$[0,1)$"),
        (["10", run("6", UP), " cells"], "10^6 cells"),
        (["10", run("-", UP), run("12 ", UP), "m"], "10^-12 m"),
        (["H", run("2", DOWN), "O, log", run("2", DOWN), "8"], "H_2O, log_{2}8"),
        (["x", run("n+1", UP), " on the 1", run("st", UP)], "x^{n+1} on the 1st"),
        (["5 ", '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "g"], "5 μg"),
        (["5 ", run("m", '<w:rFonts w:ascii="Symbol"/>'), "g"], "5 μg"),
        ([run("\uf0fc", '<w:rFonts w:ascii="Wingdings"/>')], "✓"),
        (["a", run("secret", "<w:vanish/>"), run("b", setting("vanish", 0))], "ab"),
        ([run("90", "<w:strike/>"), "80"], "~~90~~80"),
        (["Pay ", f"<w:del>{run('900')}</w:del><w:ins>{run('950')}</w:ins>"], "Pay 950"),
        ([f"<w:moveFrom>{run('a')}</w:moveFrom><w:moveTo>{run('b')}</w:moveTo>"], "b"),
        ([f"<w:sdt><w:sdtPr/><w:sdtContent>{run('Robin')}</w:sdtContent></w:sdt>"], "Robin"),
        (
            [f'<w:hyperlink r:id="site" w:anchor="b">{run("he")}{run("re")}</w:hyperlink>'],
            "[here](https://example.org/a#b)",
        ),
        ([field('HYPERLINK "https://example.org"', "here")], "[here](https://example.org)"),
        (["Clause ", field(r"REF _Ref1 \r", "4.2"), field('XE "rent"')], "Clause 4.2"),
        ([f'<w:fldSimple w:instr="DATE">{run("1 May")}</w:fldSimple>'], "1 May"),
        ([field("FORMCHECKBOX", form="<w:checkBox><w:checked/></w:checkBox>"), " Yes"], "☒ Yes"),
        ([field(r'SYMBOL 109 \f "Symbol"'), field(r"EQ \f(1,2)")], r"μ$\frac{1}{2}$"),
        (
            [
                "Be",
                f'<w:r><AlternateContent><Choice Requires="wps">{box("Aside")}</Choice>'
                f"<Fallback>{box('Aside')}</Fallback></AlternateContent></w:r>",
                "fore",
            ],
            "Before\n\nAside",
        ),
        (['<w:r><w:drawing><docPr descr="A cat"/><blip/></w:drawing></w:r>'], "[Image: A cat]"),
    ],
)
def test_a_paragraph_says_what_word_shows(tmp_path, parts, text, strict):
    assert word_text(tmp_path, paragraph(*parts), strict=strict) == text


def level(number, format, label, start=1, more=""):
    rules = setting("start", start) + setting("numFmt", format) + setting("lvlText", label)
    return f'<w:lvl w:ilvl="{number}">{rules}{more}</w:lvl>'


def numbering(*levels, overrides=""):
    """Two lists of one definition. The second has the overrides."""
    use = setting("abstractNumId", 0)
    return f"""<w:abstractNum w:abstractNumId="0">{"".join(levels)}</w:abstractNum>
        <w:num w:numId="1">{use}</w:num><w:num w:numId="2">{use}{overrides}</w:num>"""


def item(depth, list_id=1, more="", text="x"):
    place = setting("ilvl", depth) + setting("numId", list_id)
    return paragraph(text, format=f"<w:numPr>{place}</w:numPr>{more}")


def labels(folder, items, rules, **parts):
    text = word_text(folder, "".join(items), numbering=rules, **parts)
    return [line.removesuffix("x").strip() for line in text.split("\n\n")]


CLAUSES = (level(0, "decimal", "%1.", 4), level(1, "decimal", "%1.%2"))


def test_clauses_have_the_labels_that_word_shows(tmp_path):
    rules = numbering(*CLAUSES, level(2, "lowerLetter", "(%3)"), level(3, "bullet", "o"))
    shown = labels(tmp_path, map(item, (0, 1, 2, 2, 3, 1, 2, 0, 2, 1)), rules)
    assert shown == ["4.", "4.1", "(a)", "(b)", "-", "4.2", "(a)", "5.", "(a)", "5.2"]


def test_a_second_list_goes_on_unless_it_restarts(tmp_path):
    items = [item(0), item(0), item(0, 2), item(0, 2)]
    assert labels(tmp_path, items, numbering(*CLAUSES)) == ["4.", "5.", "6.", "7."]
    restart = setting("startOverride", 1) + level(0, "upperRoman", "%1)")
    rules = numbering(*CLAUSES, overrides=f'<w:lvlOverride w:ilvl="0">{restart}</w:lvlOverride>')
    assert labels(tmp_path, items, rules) == ["4.", "5.", "I)", "II)"]


def test_legal_numbers_and_a_level_that_never_restarts(tmp_path):
    legal = level(1, "decimalZero", "%1.%2", more="<w:isLgl/>" + setting("lvlRestart", 0))
    rules = numbering(level(0, "upperRoman", "Article %1"), legal)
    shown = labels(tmp_path, map(item, (0, 1, 0, 1)), rules)
    assert shown == ["Article I", "1.01", "Article II", "2.02"]


def test_styles_number_their_paragraphs_and_hide_their_text(tmp_path):
    styles = f"""<w:style w:styleId="A">{setting("name", "heading 2")}
            <w:pPr><w:numPr>{setting("numId", 1)}</w:numPr></w:pPr></w:style>
        <w:style w:styleId="B">{setting("basedOn", "A")}</w:style>
        <w:style w:styleId="Note"><w:rPr><w:vanish/></w:rPr></w:style>"""
    styled = setting("pStyle", "B")
    hidden = paragraph("x", run("hidden", setting("rStyle", "Note")), format=styled)
    items = [paragraph("x", format=styled), item(0, 0, styled), hidden]
    assert labels(tmp_path, items, numbering(*CLAUSES), styles=styles) == ["## 4.", "##", "## 5."]


def test_a_deleted_clause_is_not_counted(tmp_path):
    gone = item(0, more="<w:rPr><w:del/></w:rPr>", text=f"<w:del>{run('old')}</w:del>")
    assert labels(tmp_path, [item(0), gone, item(0)], numbering(*CLAUSES)) == ["4.", "5."]


@pytest.mark.parametrize(
    ("count", "format", "text"),
    [
        (28, "upperLetter", "BB"),
        (1994, "lowerRoman", "mcmxciv"),
        (112, "ordinal", "112th"),
        (42, "cardinalText", "Forty-two"),
        (20, "ordinalText", "Twentieth"),
        (21, "chineseCounting", "二十一"),
        (10**9, "upperRoman", "1000000000"),
    ],
)
def test_numerals(count, format, text):
    assert numeral(count, format) == text


def table(*rows):
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def cell(content, format=""):
    content = content if content.startswith("<") else paragraph(content)
    return f"<w:tc><w:tcPr>{format}</w:tcPr>{content}</w:tc>"


def test_each_cell_stays_in_its_column(tmp_path):
    body = table(
        cell("Item") + cell("Count") + cell("Cost"),
        cell("Tea", setting("vMerge", "restart")) + cell("a|b") + cell(paragraph("1") * 2),
        cell("", "<w:vMerge/>") + cell(table(cell("x") + cell("y"))) + cell("3"),
        "<w:trPr><w:del/></w:trPr>" + cell("Gone"),
        f"<w:trPr>{setting('gridBefore', 2)}</w:trPr><w:sdt>{cell('4')}</w:sdt>",
        cell("Total", setting("gridSpan", 2)) + cell("9"),
    )
    assert word_text(tmp_path, body).splitlines() == [
        "| Item | Count | Cost |",
        r"| Tea | a\|b | 1<br>1 |",
        r"| (as above) | \| x \| y \| | 3 |",
        "|  |  | 4 |",
        "| Total |  | 9 |",
    ]


def test_headers_footers_notes_and_comments(tmp_path):
    def reference(kind, key):
        return f'<w:r><w:{kind}Reference w:id="{key}"/></w:r>'

    def note(kind, key, text):
        return f'<w:{kind} w:id="{key}" w:author="Robin">{paragraph(text)}</w:{kind}>'

    body = paragraph(
        '<w:commentRangeStart w:id="0"/>',
        "Rent",
        '<w:commentRangeEnd w:id="0"/>' + reference("comment", 0),
        f"<w:del>{reference('footnote', 2)}</w:del>",
        reference("footnote", 7) + reference("endnote", 7),
    )
    margins = '<w:headerReference r:id="header"/><w:footerReference r:id="footer"/>'
    text = word_text(
        tmp_path,
        body + f"<w:sectPr>{margins}</w:sectPr>" * 2,
        header=paragraph("Draft"),
        footer=paragraph("Page ", field("PAGE", "3")),
        footnotes=note("footnote", 2, "Old") + note("footnote", 7, "Monthly"),
        endnotes=note("endnote", 7, "Net"),
        comments=note("comment", 0, "Too high"),
    )
    assert text.split("\n\n") == [
        "[Header: Draft]",
        "Rent[^c1][^1][^e1]",
        "[Footer: Page #]",
        "[^1]: Monthly",
        "[^e1]: Net",
        "[^c1]: Comment by Robin on “Rent”: Too high",
    ]


def test_a_chart_gives_its_figures(tmp_path):
    point = '<c:{0}><c:pt idx="0"><c:v>{1}</c:v></c:pt></c:{0}>'.format
    series = f"<c:ser>{point('tx', 'Sales')}{point('cat', 'May')}{point('val', 12)}</c:ser>"
    body = paragraph('<w:r><w:drawing><c:chart r:id="chart"/></w:drawing></w:r>')
    assert word_text(tmp_path, body, chart=series) == "[Chart: Sales: May = 12]"


def test_a_file_made_from_words_own_template(tmp_path):
    document = docx.Document()
    document.add_heading("Lease", 1)
    cells = document.add_table(1, 3).rows[0].cells
    cells[0].text, cells[2].text = "Rent", "€900"
    for style in ("List Bullet", "List Number", "List Number"):
        document.add_paragraph("Keys", style)
    document.save(tmp_path / "misnamed.doc")
    blocks = text_of(tmp_path / "misnamed.doc").split("\n\n")
    assert blocks == ["# Lease", "| Rent |  | €900 |", "- Keys", "1. Keys", "2. Keys"]


@pytest.mark.parametrize(
    ("piece", "times", "cause"),
    [
        (" ", 101 << 20, "unpacks to more than the limit"),
        ("<w:p/>", 5_000_001, "limit of 5,000,000 tags"),
        (paragraph("a" * 4000), 4001, "limit of 16,000,000 characters"),
        (paragraph("<w:r><w:drawing><blip/></w:drawing></w:r>"), 2, "only pictures"),
    ],
    ids=["bytes", "tags", "text", "pictures"],
)
def test_refusals(tmp_path, piece, times, cause):
    with pytest.raises(Refusal, match=cause):
        text_of(write_word(tmp_path / "a.docx", piece * times))


def test_places_are_headings_in_the_final_text(tmp_path):
    heading = paragraph("Rent", format=setting("outlineLvl", 1))
    path = write_word(tmp_path / "a.docx", paragraph("# cafe\u0301") + heading + paragraph("Due"))
    assert places_of(path) == [(0, "Rent", "## Rent")]
