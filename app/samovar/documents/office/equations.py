"""Word's equations as LaTeX, which models read well. Signs stay the characters that they are."""

import re
from xml.etree.ElementTree import Element

from samovar.documents.office.package import M, W, child, is_on, local_name, value

_ACCENTS = {
    **{"\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"},
    **{"\u0305": "bar", "\u0306": "breve", "\u0307": "dot", "\u0308": "ddot", "\u030c": "check"},
    **{"\u20d7": "vec", "⏞": "overbrace", "⏟": "underbrace"},
}
_OPERATORS = {"∑": r"\sum", "∏": r"\prod", "∫": r"\int", "∬": r"\iint", "∮": r"\oint"}
_ALPHABETS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_ESCAPES = str.maketrans({c: "\\" + c for c in "{}"})


def latex(element: Element) -> str:
    name = local_name(element)
    if name.endswith("Pr") or name in ("del", "moveFrom"):
        return ""
    settings = child(element, name + "Pr", M)

    def part(name: str) -> str:
        return latex(child(element, name, M))

    def setting(name: str, default: str = "") -> str:
        return value(settings, name, default, M)

    def each(name: str, parent: Element = element) -> list[str]:
        return [latex(found) for found in parent.findall(M + name)]

    def scripts() -> str:
        pairs = (("_", part("sub")), ("^", part("sup")))
        return "".join(f"{mark}{{{text}}}" for mark, text in pairs if text)

    if child(settings, "ctrlPr", M).find(W + "del") is not None:
        return "".join(map(latex, element))  # what is left of a structure that was deleted
    match name:
        case "t":
            return element.text or ""  # which can be LaTeX already
        case "r":
            text = "".join(map(latex, element))
            command = "text" if is_on(settings, "nor", M) else _ALPHABETS.get(setting("scr"))
            return rf"\{command}{{{text}}}" if command and text else text
        case "f" if setting("type") == "noBar":
            return rf"{{{part('num')} \atop {part('den')}}}"
        case "f":
            return rf"\frac{{{part('num')}}}{{{part('den')}}}"
        case "sSub" | "sSup" | "sSubSup":
            return _grouped(part("e")) + scripts()
        case "sPre":
            return "{}" + scripts() + part("e")
        case "rad":
            degree = "" if is_on(settings, "degHide", M) else part("deg")
            return rf"\sqrt{f'[{degree}]' if degree else ''}{{{part('e')}}}"
        case "nary":
            sign = setting("chr", "∫")
            return f"{_OPERATORS.get(sign, sign)}{scripts()} {part('e')}"
        case "d":
            left, right = setting("begChr", "("), setting("endChr", ")")
            inside = setting("sepChr", "|").join(each("e"))
            return left.translate(_ESCAPES) + inside + right.translate(_ESCAPES)
        case "func":
            return f" {part('fName')} {_grouped(part('e'))}"
        case "limLow" | "limUpp":
            return f"{part('e')}{'_' if name == 'limLow' else '^'}{{{part('lim')}}}"
        case "acc" | "groupChr":
            sign = setting("chr", "\u0302" if name == "acc" else "⏟")
            place = "over" if name == "acc" or setting("pos") == "top" else "under"
            return rf"\{_ACCENTS.get(sign, f'{place}set{{{sign}}}')}{{{part('e')}}}"
        case "bar":
            return rf"\{'over' if setting('pos') == 'top' else 'under'}line{{{part('e')}}}"
        case "m":
            rows = (" & ".join(each("e", row)) for row in element.findall(M + "mr"))
            return r"\begin{matrix}" + r" \\ ".join(rows) + r"\end{matrix}"
        case "eqArr":
            return r"\begin{aligned}" + r" \\ ".join(each("e")) + r"\end{aligned}"
        case "phant" if setting("show") in ("0", "off", "false"):
            return ""
    return "".join(map(latex, element))


def _grouped(text: str) -> str:
    return text if re.fullmatch(r".|\w+|\([^()]*\)", text) else f"{{{text}}}"
