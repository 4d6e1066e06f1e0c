"""MathML as LaTeX."""

from selectolax.lexbor import LexborNode

_FORMS = {
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": "{}_{{{}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
}
_LISTS = {  # the start, what is between, and the end
    "msqrt": (r"\sqrt{", "", "}"),
    "mfenced": ("(", ",", ")"),
    "mtable": (r"\begin{matrix}", r" \\ ", r"\end{matrix}"),
    "mtr": ("", " & ", ""),
}


def latex(math: LexborNode) -> str:
    source = math.css_first('annotation[encoding="application/x-tex"]')
    return source.text().strip() if source else _latex(math)


def _latex(node: LexborNode) -> str:
    tag = (node.tag or "").rpartition(":")[2]
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    parts = [_latex(each) for each in node.iter() if each.is_element_node]
    if not parts:
        return node.text().strip()
    if (form := _FORMS.get(tag)) and len(parts) == form.replace("{{", "").count("{"):
        return form.format(*parts)
    start, between, end = _LISTS.get(tag, ("", "", ""))
    return start + between.join(parts) + end
