"""Where a long formula may wrap."""

import re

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
