"""Text inside Markdown that Samovar writes."""

import re
from urllib.parse import quote

from samovar.text import one_line


def escaped(text: str) -> str:
    """One line that reads as it is spelled."""
    return re.sub(r"[\\`*_\[\]<>#&$~]", r"\\\g<0>", one_line(text))


def fenced(code: str, language: str = "", shortest: int = 3) -> str:
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(shortest, longest + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def link(title: str, address: str) -> str:
    """Nothing, unless it is on the web. Without a title, it is named for its site."""
    if not (site := re.match(r"https?://([^/?#\s]+)", address)):
        return ""
    return f"[{escaped(title or site[1])}]({quote(address, '%/:=&?#~+!$,;@*', errors='replace')})"
