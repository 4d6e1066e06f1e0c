"""Tells code from prose where a model has left out the fence.

It is code only if a line that opens a block has an indented line under it. A wrong guess is then
unlikely, and costs only the font.
"""

import re

_OPENING = re.compile(
    r"""(?:async\ )?(?:def|class)\ \w+(?:\(.*)?:
      | (?:async\ )?(?:if|elif|while|with|for|except)\b
        (?=.*(?:[(=<>\[_.]|\ in\ |\ as\ )|\ (?:not\ )?\w+:$) .*:
      | (?:try|else|except|finally):
      | (?![\\$]) (?:.*[^\\])? \{
      | (?:.*[\w=,:]\ ?)? [(\[]
    """,
    re.VERBOSE,
)
_STATEMENT = re.compile(
    r"""[})\]].* | \#include.* | //.* | @[\w.]+(?:\(.*)?
      | (?:import|package|using)\ [\w.]+(?:\ as\ \w+|(?:,\ \w+)*);? | from\ [\w.]+\ import\ .*
      | (?:(?:const|let|var)\ )?[A-Za-z_][\w.\[\]]*(?:,\ \w+)*\ [-+*/]?=\ .*
      | [A-Za-z_][\w.]*\(.*\);? | .*[()=].*;
    """,
    re.VERBOSE,
)
_LONGEST_LINE = 200


def opens_block(line: str) -> bool:
    return len(line) <= _LONGEST_LINE and _OPENING.fullmatch(line) is not None


def is_code(line: str) -> bool:
    """For an unindented line beside what is known to be code."""
    return opens_block(line) or (len(line) <= _LONGEST_LINE and bool(_STATEMENT.fullmatch(line)))
