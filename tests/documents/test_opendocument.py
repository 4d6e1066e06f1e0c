import pytest

from samovar.documents.limits import Refusal
from samovar.documents.opendocument import names
from support.documents import write_zip
from support.reading import places_of, text_of

SPACES = {
    **{key: getattr(names, key.upper()) for key in ("office", "text", "style", "draw", "svg")},
    **{"t": names.TABLE, "p": names.PRESENTATION, "form": names.FORM, "dc": "{dc}"},
}
STYLES = """
    <style:style style:name="up" style:family="text">
        <style:text-properties style:text-position="super 58%"/></style:style>
    <style:style style:name="power" style:family="text" style:parent-style-name="up"/>
    <style:style style:name="sign" style:family="text">
        <style:text-properties style:font-name="Symbol"/></style:style>
    <style:style style:name="off" style:family="text">
        <style:x text:display="none" t:display="false" p:visibility="hidden"/></style:style>
    <text:list-style style:name="law">
        <text:list-level-style-number text:level="1" style:num-format="1" text:start-value="4"/>
        <text:list-level-style-number text:level="2" style:num-format="1" text:display-levels="2"/>
    </text:list-style>"""
NOTE = "<office:annotation><dc:creator>Ada</dc:creator><text:p>Why?</text:p></office:annotation>"


def write(folder, kind, body, margins="", **parts):
    spaces = " ".join(f'xmlns:{key}="{name.strip("{}")}"' for key, name in SPACES.items())
    parts["content.xml"] = f"""<office:document-content {spaces}>
        <office:automatic-styles>{STYLES}</office:automatic-styles>
        <office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"""
    parts["styles.xml"] = f"""<office:document-styles {spaces}>
        <style:master-page>{margins}</style:master-page></office:document-styles>"""
    return write_zip(folder / "a.odt", parts)


def p(*parts):
    return f"<text:p>{''.join(parts)}</text:p>"


def span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


def listed(*items, options=""):
    inside = "".join(f"<text:list-item>{item}</text:list-item>" for item in items)
    return f"<text:list {options}>{inside}</text:list>"


def frame(kind, content):
    return f'<draw:frame p:class="{kind}"><draw:text-box>{content}</draw:text-box></draw:frame>'


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (p("10", span("power", "6"), " ", span("sign", "m"), "g", span("off", "x")), "10^6 μg"),
        (p("Rent", NOTE), "Rent[^1]\n\n[^1]: Comment by Ada: Why?"),
        (p("A") + f'<text:section text:display="none">{p("x")}</text:section>', "A"),
        (f"<text:tracked-changes>{p('x')}</text:tracked-changes>" + p("A"), "A"),
        (f"<draw:custom-shape>{p('Box')}</draw:custom-shape>" + p("A"), "Box\n\nA"),
        (
            p("A ", "<draw:frame><draw:image/><svg:title>Pot</svg:title></draw:frame>"),
            "A [Image: Pot]",
        ),
        (
            '<office:forms><form:form><form:checkbox form:id="c" form:label="Member" '
            'form:current-state="checked"/></form:form></office:forms>'
            + p('<draw:control draw:control="c"/>'),
            "☒ Member",
        ),
    ],
)
def test_text_says_what_it_shows(tmp_path, body, text):
    assert text_of(write(tmp_path, "text", body)) == text


def test_a_list_goes_on_where_it_left_off(tmp_path):
    law = 'text:style-name="law" text:continue-numbering="true"'
    body = listed("<text:h>Rent</text:h>" + listed(p("a")), options=law) + p("Prose")
    body += listed(listed(p("b")), "<text:h>Term</text:h>", options=law)
    path = write(tmp_path, "text", body, f"<style:header>{p('Draft')}</style:header>")
    lines = [line.strip() for line in text_of(path).split("\n\n")]
    assert lines == ["[Header: Draft]", "# 4 Rent", "4.1 a", "Prose", "4.2 b", "# 5 Term"]
    assert [heading for _, heading, _ in places_of(path)] == ["4 Rent", "5 Term"]


def test_a_spreadsheet(tmp_path):
    def cell(content, options=""):
        return f"<t:table-cell {options}>{content}</t:table-cell>"

    hidden, thrice = 't:visibility="collapse"', 't:number-columns-repeated="3"'
    body = f"""<t:table t:name="Secret" t:style-name="off">
        <t:table-row>{cell(p("x"))}</t:table-row></t:table><t:table t:name="Costs">
        <t:table-column/><t:table-column {hidden}/>
        <t:table-row>{cell(p("1,50 €"), thrice)}{cell(NOTE, 't:formula="of:=1+2"')}</t:table-row>
        <t:table-row {hidden}>{cell(p("x"))}</t:table-row>
        <t:table-row t:number-rows-repeated="1048000">{cell("", thrice)}</t:table-row></t:table>"""
    assert text_of(write(tmp_path, "spreadsheet", body)).split("\n\n") == [
        "## Costs",
        "| 1,50 € | 1,50 € | [Formula with no saved result: =1+2] |",
        "[Left out: 1 hidden row and 1 hidden column]",
        "[Comment on D1: Why?]",
        "[Left out: 1 hidden sheet]",
    ]


def test_a_presentation(tmp_path):
    notes = f"<p:notes>{frame('notes', p('Slowly'))}{frame('page-number', p('1'))}</p:notes>"
    body = f"""<draw:page>{frame("outline", p("Body"))}{frame("title", p("Tea"))}{notes}</draw:page>
        <draw:page draw:style-name="off">{NOTE}</draw:page>"""
    path = write(tmp_path, "presentation", body)
    assert text_of(path).split("\n\n") == [
        *("## Slide 1: Tea", "Body", "[Speaker notes: Slowly]"),
        *("## Slide 2 (hidden)", "[Comment by Ada: Why?]"),
    ]
    assert [place[:2] for place in places_of(path)] == [(1, "Tea"), (2, "")]


def test_a_password(tmp_path):
    manifest = {"META-INF/manifest.xml": "<manifest:encryption-data/>"}
    with pytest.raises(Refusal, match="needs a password"):
        text_of(write(tmp_path, "text", p("A"), **manifest))
