"""The process that colours code and draws formulas: a JSON job on each line in, a result out.

Pygments and ziamath take long to import, and on some input they run for minutes inside one regular
expression. A thread would hold the interpreter's lock meanwhile, and could not be stopped.
"""

import faulthandler
import json
import sys
from typing import Literal, TypedDict

PATIENCE_SECONDS = 10

Ink = Literal["keyword", "string", "number", "comment", "function", "type", "removed"]


class Colouring(TypedDict):
    lines: list[list[tuple[int, int, Ink]]]  # start and length in UTF-16 units
    restart: int  # a late line from which lexing can begin afresh


# A token takes the ink of its nearest ancestor that is here.
_INKS: dict[str, Ink] = {
    "Token.Keyword": "keyword",
    "Token.Keyword.Type": "type",
    "Token.Keyword.Constant": "number",
    "Token.Operator.Word": "keyword",
    "Token.Literal.String": "string",
    "Token.Literal.Number": "number",
    "Token.Comment": "comment",
    "Token.Comment.Preproc": "keyword",
    "Token.Comment.PreprocFile": "string",
    "Token.Name.Function": "function",
    "Token.Name.Decorator": "function",
    "Token.Name.Tag": "function",
    "Token.Name.Attribute": "type",
    "Token.Name.Builtin": "type",
    "Token.Name.Class": "type",
    "Token.Name.Exception": "type",
    "Token.Name.Constant": "number",
    "Token.Name.Variable": "number",
    "Token.Generic.Heading": "function",
    "Token.Generic.Subheading": "function",
    "Token.Generic.Prompt": "comment",
    "Token.Generic.Inserted": "string",
    "Token.Generic.Deleted": "removed",
}
_ALIASES = {"yml": "yaml", "jsonc": "json", "svg": "xml", "cmd": "batch", "h": "c"}
FORMULA_EM = 100  # the size that formulas are drawn at


def colour(language: str, code: str) -> Colouring:
    from pygments.lexers import get_lexer_by_name

    lexer = get_lexer_by_name(_ALIASES.get(language, language), stripnl=False, startinline=True)
    lines: list[list[tuple[int, int, Ink]]] = [[]]
    column = restart = 0
    inks: dict[object, Ink | None] = {}
    for token, text in lexer.get_tokens(code):
        if token not in inks:
            inks[token] = next(filter(None, (_INKS.get(str(t)) for t in token.split()[::-1])), None)
        ink = inks[token]
        for number, piece in enumerate(text.split("\n")):
            if number:
                lines.append([])
                column = 0
            length = len(piece.encode("utf-16-le", "surrogatepass")) // 2
            if ink and length:
                if ink == "keyword" and not column:
                    restart = len(lines) - 1
                lines[-1].append((column, length, ink))
            column += length
    return {"lines": lines, "restart": restart}


def draw(style: str, latex: str) -> str:
    from samovar.ui.markdown import drawing

    return drawing.draw(latex, FORMULA_EM, inline=style == "inline")


def main() -> None:
    for line in sys.stdin:
        faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True)
        task, variant, source = json.loads(line)
        try:
            result = colour(variant, source) if task == "colour" else draw(variant, source)
        except Exception:  # an unknown language, or LaTeX that is wrong: it is shown as written
            result = None
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
