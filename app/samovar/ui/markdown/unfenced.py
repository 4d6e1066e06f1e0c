"""Tells code from prose where a model has left out the fence.

It is code only if a line that opens a block has an indented line under it. A wrong guess is then
unlikely, and costs only the font.
"""

import re

# Few replies need these, so they are compiled on first use.
_OPENING = r"""(?x)
        (?:async\ )?(?:def|class)\ \w+(?:\(.*)?:
      | (?:async\ )?(?:if|elif|while|with|for|except)\b
        (?=.*(?:[(=<>\[_.]|\ in\ |\ as\ )|\ (?:not\ )?\w+:$) .*:
      | (?:try|else|except|finally):
      | (?![\\$]) (?:.*[^\\])? \{
      | (?:.*[\w=,:]\ ?)? [(\[]
    """
_STATEMENT = r"""(?x)
        [})\]].* | \#include.* | //.* | @[\w.]+(?:\(.*)?
      | (?:import|package|using)\ [\w.]+(?:\ as\ \w+|(?:,\ \w+)*);? | from\ [\w.]+\ import\ .*
      | (?:(?:const|let|var)\ )?[A-Za-z_][\w.\[\]]*(?:,\ \w+)*\ [-+*/]?=\ .*
      | [A-Za-z_][\w.]*\(.*\);? | .*[()=].*;
    """
_LONGEST_LINE = 200


def opens_block(line: str) -> bool:
    return len(line) <= _LONGEST_LINE and re.fullmatch(_OPENING, line) is not None


def is_code(line: str) -> bool:
    """For an unindented line beside what is known to be code."""
    return opens_block(line) or (
        len(line) <= _LONGEST_LINE and bool(re.fullmatch(_STATEMENT, line))
    )
