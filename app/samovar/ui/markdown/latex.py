"""A formula before it is drawn: where it may wrap, and the words in it."""

import re
from collections.abc import Callable

MEASURED = "\U000f0000"  # encloses the width, in ems, of the text that follows it

_SHORT = 50  # characters of LaTeX
_TOKENS = re.compile(r"\\[A-Za-z]+|\\.|.")
_OPENING = {"{", "(", "[", "\\left", "\\begin"}
_CLOSING = {"}", ")", "]", "\\right", "\\end"}
_RELATIONS = {
    "=",
    "\\approx",
    "\\equiv",
    "\\le",
    "\\leq",
    "\\ge",
    "\\geq",
    "\\Rightarrow",
    "\\implies",
}
# These act on all that is around them, or take the next token.
_INDIVISIBLE = re.compile(r"\\(?:over|choose|atop|color|not|displaystyle|bf|rm)(?![A-Za-z])")
_FOREIGN = "[^\0-\u052f\u1e00-\u25ff\u27c0-\u2aff\U0001d400-\U0001d7ff]"  # to the formula font
_WORDS = re.compile(
    r"\\(?P<command>text(?:bf|it|normal|rm|sf|tt)?|mbox) ?"
    r"\{(?P<text>(?:\\.|[^{}\\]|\{(?:\\.|[^{}\\])*+\})*+)\}"
    rf"|(?P<bare>{_FOREIGN}+(?: {_FOREIGN}+)*)|\\.|%"
)
_IN_TEXT = re.compile(
    r"""\$(?P<dollars>(?:\\.|[^$\\])++)\$ | \\\((?P<parentheses>.+?)\\\)
      | (?P<command>\\[A-Za-z]+(?:\{[^{}]*\})?)
      | \\(?P<escaped>[&%$#_{}]) | (?P<space>\\[ ,;:]|~) | (?P<brace>[{}]) | .""",
    re.VERBOSE,
)


def prepared(latex: str, ems_of: Callable[[str], float]) -> str:
    r"""With its words in a form that survives the way through MathML.

    latex2mathml copies what is in `\text` into XML as it is, and takes all after `%` for a comment.
    """

    def words(command: str, text: str) -> str:
        text = text.replace(" ", "\xa0")
        if re.search(_FOREIGN, text):
            text = f"{MEASURED}{ems_of(text):.3f}{MEASURED}{text}"
        safe = re.sub(
            rf"[<>&=|\\{{}}$]|(?!{MEASURED}){_FOREIGN}", lambda c: f"&#{ord(c[0])};", text
        )
        return f"\\{command}{{{safe}}}" if text else ""

    def replace(found: re.Match[str]) -> str:
        if found["bare"]:
            return words("text", found["bare"])
        if not found["command"]:
            return "\\%" if found[0] == "%" else found[0]
        parts = _words_and_formulas(found["text"])
        written = (
            prepared(part, ems_of) if n % 2 else words(found["command"], part)
            for n, part in enumerate(parts)
        )
        return "{" + "".join(written) + "}"

    return _WORDS.sub(replace, latex.replace(MEASURED, ""))


def _words_and_formulas(text: str) -> list[str]:
    r"""The inside of `\text`, as words and LaTeX in turn."""
    parts = [""]
    for found in _IN_TEXT.finditer(text):
        if found.lastgroup in ("dollars", "parentheses", "command"):
            parts += [found[found.lastgroup], ""]
        elif not found["brace"]:
            parts[-1] += " " if found["space"] else found["escaped"] or found[0]
    return parts


def pieces(latex: str) -> list[str]:
    """Split before relations, and in a long sum before its plus signs, outside all brackets."""
    if len(latex) <= _SHORT or _INDIVISIBLE.search(latex):
        return [latex]
    starts, depth, previous = [0], 0, ""
    for token in _TOKENS.finditer(latex):
        text, length = token[0], token.start() - starts[-1]
        depth += (text in _OPENING) - (text in _CLOSING)
        if not depth and text in ("\\\\", "&"):
            return [latex]
        wraps = length > 8 if text in _RELATIONS else text == "+" and length > _SHORT // 2
        if wraps and not depth and previous not in ("^", "_", ":", "<", ">"):
            starts.append(token.start())
        previous = text.strip() or previous
    return [latex[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
