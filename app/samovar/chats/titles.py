"""A chat's first title, which costs no model time."""

import re
from collections.abc import Sequence

from samovar.conversation.parts import Attachment
from samovar.text import one_line

UNTITLED = "New chat"
_LONGEST = 60
_MARKUP = re.compile(r"^\s*(?:```.*|~~~.*|(?:#{1,6}|[>*-])\s+)")


def first_line_title(text: str, attachments: Sequence[Attachment] = ()) -> str:
    lines = [*text.lstrip()[:2000].splitlines(), *(a.name for a in attachments)]
    titles = (one_line(_MARKUP.sub("", line)) for line in lines)
    title = next(filter(None, titles), UNTITLED)
    if len(title) <= _LONGEST:
        return title
    space = title.rfind(" ", _LONGEST // 2, _LONGEST)
    return title[: space if space > 0 else _LONGEST - 1].rstrip(" ,;:") + "…"
