"""Number formats, written so that anydoc applies them."""

import re
from xml.etree.ElementTree import Element, SubElement

from samovar.documents.office import dates
from samovar.documents.office.package import NOTHING, OFF, S, child, number

# The formats that a file may name by number alone. Some dates are as the computer is set.
_BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 48: "##0.0E+0", 49: "@"},
    **dict.fromkeys((37, 38), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40), "#,##0.00;(#,##0.00)"),
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59), *range(71, 75), 81), dates.ISO),
    **{15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 22: f"{dates.ISO} h:mm"},
    **{18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss"},
    **{32: "h:mm", 33: "h:mm:ss", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0"},
    **dict.fromkeys((5, 6), '"$"#,##0;("$"#,##0)'),
    **dict.fromkeys((7, 8), '"$"#,##0.00;("$"#,##0.00)'),
    **{41: '#,##0;(#,##0);"-"', 42: '"$"#,##0;"$"(#,##0);"$-"'},
    **{43: '#,##0.00;(#,##0.00);"-"', 44: '"$"#,##0.00;"$"(#,##0.00);"$-"'},
}
_SYNTAX = r'"[^"]*"|\[[^]]*]|[\\_*].'
_BARE_TEXT = re.compile(rf"{_SYNTAX}|General|E[-+]|([^ -@])", re.I)
_SECTION = re.compile(rf"(?:^|;)((?:{_SYNTAX}|[^;])*)")


def amend(styles: Element) -> tuple[dict[str, str], set[str]]:
    """Gives each cell style its own format. Returns the dates' by style, and the struck styles."""
    if styles is NOTHING:
        return {}, set()
    codes = dict(_BUILT_IN)
    for given in child(styles, "numFmts", S):
        codes[number(given.get("numFmtId"))] = given.get("formatCode", "")
    fonts = {str(n) for n, font in enumerate(child(styles, "fonts", S)) if is_struck(font)}
    spelled, for_dates, struck = Element(S + "numFmts"), {}, set()
    for index, style in enumerate(cell_styles := child(styles, "cellXfs", S)):
        code = codes.get(number(style.get("numFmtId"))) or "General"
        if has_line := style.get("fontId") in fonts:
            struck.add(str(index))
        if dates.is_date(code):
            for_dates[str(index)] = _struck(code) if has_line else code
            code = "General"
        code = _BARE_TEXT.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], code)
        style.set("numFmtId", str(index))
        code = _struck(code) if has_line else code
        SubElement(spelled, S + "numFmt", numFmtId=str(index), formatCode=code)
    styles[:] = [spelled, cell_styles]
    return for_dates, struck


def is_struck(font: Element) -> bool:
    return any(line.get("val") not in OFF for line in font.findall(S + "strike"))


def _struck(code: str) -> str:
    sections = _SECTION.findall("General" if code == "@" else code)
    if "@" not in sections[-1]:
        sections.append("@")
    return ";".join(section and f'"~~"{section}"~~"' for section in sections)
