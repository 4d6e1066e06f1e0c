"""Tells code from prose where a model has left out the fence.

Only an indented line can begin it: one under a line that opens a block, or a statement. A wrong
guess is then unlikely, and costs only the font.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from samovar.ui.markdown.lines import FENCE, ITEM, indent_of

# Few replies need these, so they are compiled on first use.
_OPENING = r"""(?x)
    (?:async\ )?(?:def|class)\ \w+(?:\(.*)?:
  | (?:async\ )?(?:if|elif|while|with|for|except)\b
    (?=.*(?:[(=<>\[_.]|\ in\ |\ as\ )|\ (?:not\ )?\w+:$) .*:
  | (?:try|else|except|finally):
  | (?![\\$]) (?:.*[^\\])? \{
  | (?:.*(?:\w|[=,:]\ ?))? [(\[]
  | <[a-z]\w*(?:\ [^<>]*)?>
"""
_STATEMENT = r"""(?x)
    [})\]].* | \#include.* | //.* | @[\w.]+(?:\(.*)? | </\w+> | end | fi | done
  | (?:import|package|using)\ [\w.]+(?:\ as\ \w+|(?:,\ \w+)*);? | from\ [\w.]+\ import\ .*
  | (?:(?:const|let|var)\ )?[A-Za-z_][\w.\[\]]*(?:,\ \w+)*\ [-+*/]?=\ .*
  | (?:[a-z]\w*\ ){0,3}[A-Za-z_][\w.]*\(.*\);? | .*[()=].*;
"""
_LONGEST_LINE = 200


def is_code(line: str) -> bool:
    """For a line beside what is known to be code."""
    return _matches(_OPENING, line) or _matches(_STATEMENT, line)


def lines_of_code_above(prose: Sequence[str], line: str) -> int | None:
    """How many of a paragraph's last lines are code with this next one. None if it is prose."""
    indent, text, above = indent_of(line), line.strip(), prose[-1]
    if indent < 2 or ITEM.match(text) or FENCE.match(text):
        return None
    if not _matches(_OPENING, above):
        has_markup = any(mark in text for mark in ("$", "\\", "**", "`"))
        if indent < 4 or has_markup or not _matches(_STATEMENT, text):
            return None
        if not above[0].islower() or above.endswith((":", ".")):  # a sentence leads in to it
            return 0
    return 1 + len(list(takewhile(is_code, reversed(prose[:-1]))))


def _matches(pattern: str, line: str) -> bool:
    return len(line) <= _LONGEST_LINE and re.fullmatch(pattern, line.strip()) is not None
