"""The few CSS properties that change what a page says."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_DECLARATION = re.compile(
    r"(?<![-\w])(display|vertical-align|white-space|text-decoration|font-family|top)(?:-line)?\s*:([^;!]*)"
)
_TELLING = re.compile(r"\b(?:block|super|sub|pre|line-through|symbol|wingdings)\b|\.[2-6]\d*em")
_SHIFT = re.compile(r"(-?)0?\.[2-6]\d*em")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->|@(?:import|charset|namespace)[^;]*;", re.S)
_MOST_RULES = 500  # each is a pass over the page

Rule = tuple[str, dict[str, str]]  # its selectors, and its properties


class Styles:
    """Rules apply in the order in which they are written, whatever their specificity."""

    def __init__(self, page: LexborHTMLParser, linked: Iterable[Rule]) -> None:
        self._given: dict[int, dict[str, str]] = defaultdict(dict)
        own = (rule for sheet in page.css("style") for rule in rules(sheet.text()))
        # Scripts show what a style sheet hides, such as the other tabs of a page.
        may_hide = not page.css_first("script")
        wanted = (rule for rule in (*linked, *own) if may_hide or rule[1].get("display") != "none")
        for selectors, properties in islice(wanted, _MOST_RULES):
            with suppress(SelectolaxError):
                for node in page.css(selectors):
                    self._given[node.mem_id].update(properties)

    def of(self, node: LexborNode, own: str | None) -> dict[str, str]:
        given = self._given.get(node.mem_id, {})
        return given | _properties(own) if own else given


def script_of(style: dict[str, str]) -> str:
    """^ if it raises text, and _ if it lowers it."""
    if shift := _SHIFT.fullmatch(style.get("top", "")):
        return "^" if shift[1] else "_"
    return {"super": "^", "sub": "_"}.get(style.get("vertical-align", ""), "")


def rules(sheet: str) -> list[Rule]:
    """Not those under @media and the like, which are for other screens."""
    found, depth, selectors, text = [], 0, "", ""
    for token in re.split(r"([{}])", _COMMENT.sub("", sheet)):
        if token == "{":
            selectors, depth = selectors if depth else text.strip(), depth + 1
        elif token == "}":
            depth = max(depth - 1, 0)
            properties = {} if depth or selectors.startswith("@") else _properties(text)
            if "display" in properties or any(map(_TELLING.search, properties.values())):
                found.append((selectors, properties))
        text = token
    return found


def _properties(declarations: str) -> dict[str, str]:
    return {name: value.strip() for name, value in _DECLARATION.findall(declarations.lower())}
