"""OpenDocument's namespaces."""

OFFICE, TEXT, TABLE, STYLE, DRAW, PRESENTATION, CHART, FORM, SVG = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in (
        *("office", "text", "table", "style", "drawing", "presentation", "chart"),
        *("form", "svg-compatible"),
    )
)
LINK = "{http://www.w3.org/1999/xlink}href"
ID = "{http://www.w3.org/XML/1998/namespace}id"
