"""Blocks for the clipboard: as plain text, and as HTML with no colour, font or size of ours."""

import html
import re
from collections.abc import Iterator, Sequence

from samovar.ui.markdown.blocks import (
    BULLET,
    Block,
    BlockKind,
    Mark,
    Nest,
    StyledText,
    code_of,
    is_right_to_left,
)

_TAGS = {Mark.CODE: "code", Mark.STRUCK: "s", Mark.ITALIC: "i", Mark.BOLD: "b"}
_TABLE = '<table border="1" cellpadding="4" style="border-collapse: collapse">'
_COLLAPSING = re.compile(r"(?<=\n) +|^ {2,}|(?<= ) +")  # spaces that HTML would not show


def as_plain(blocks: Sequence[Block]) -> str:
    """Formulas are LaTeX, and tables have tabs between their cells."""
    pieces: list[str] = []
    in_list = False
    for group in _groups(blocks):
        first = group[0]
        if first.kind is BlockKind.ROW:
            rows = (map(_plain_spans, row.runs) for row in group)
            text = "\n".join("\t".join(cell.replace("\n", " ") for cell in row) for row in rows)
        else:
            text = "---" if first.kind is BlockKind.RULE else _plain_spans(_lines(group))
        if first.marker:
            text = f"{'    ' * (first.nesting.count(Nest.ITEM) - 1)}{first.marker} {text}"
        pieces += ["\n" if in_list and first.marker else "\n\n", text]
        in_list = Nest.ITEM in first.nesting
    return "".join(pieces[1:])


def as_html(blocks: Sequence[Block]) -> str:
    groups = list(_groups(blocks))
    if len(blocks) == 1 and blocks[0].kind is BlockKind.PARAGRAPH and not blocks[0].nesting:
        return _html_spans(blocks[0].spans)  # it joins the paragraph that it is pasted into
    containers = _Containers()
    leaves = [containers.enter(group[0]) + _html_leaf(group) for group in groups]
    return "".join(leaves) + containers.close_to(0)


def _groups(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """The lines of a fence, the rows of a table, or one paragraph."""
    group: list[Block] = []
    for block in blocks:
        if group and (block.opens or block.kind is not group[0].kind):
            yield group
            group = []
        group.append(block)
    if group:
        yield group


def _lines(group: list[Block]) -> list[StyledText]:
    spans = list(group[0].spans)
    for line in group[1:]:
        spans += line.spans if line.joined else (StyledText("\n"), *line.spans)
    return spans


def _plain_spans(spans: Sequence[StyledText]) -> str:
    return "".join(span.as_typed for span in spans)


def _html_spans(spans: Sequence[StyledText]) -> str:
    pieces = []
    for span in spans:
        text = html.escape(span.as_typed, quote=False)
        for mark, tag in _TAGS.items():
            if span.marks & mark:
                text = f"<{tag}>{text}</{tag}>"
        pieces.append(f'<a href="{html.escape(span.link)}">{text}</a>' if span.link else text)
    spaced = _COLLAPSING.sub(lambda run: "&nbsp;" * len(run[0]), "".join(pieces).expandtabs(4))
    return spaced.replace("\n", "<br>")


def _html_leaf(group: list[Block]) -> str:
    first = group[0]
    if first.kind is BlockKind.RULE:
        return "<hr>"
    if first.kind is BlockKind.CODE:
        code = code_of([first._replace(opens=True), *group[1:]])
        return f"<pre><code>{html.escape(code, quote=False)}</code></pre>"
    if first.kind is BlockKind.ROW:
        return f"{_TABLE}{''.join(map(_html_row, group))}</table>"
    spans = _lines(group)
    text = _html_spans(spans)
    if first.marker and first.marker != BULLET and _list_tag(first) == "ul":
        text = f"{html.escape(first.marker)} {text}"  # a task's box, or a note's number
    tag = f"h{first.level}" if first.kind is BlockKind.HEADING else "p"
    if is_right_to_left(spans):
        return f'<{tag} dir="rtl">{text}</{tag}>'
    return text if first.marker and tag == "p" else f"<{tag}>{text}</{tag}>"


def _html_row(row: Block) -> str:
    tag = "th" if row.opens else "td"
    cells = (
        f'<{tag} align="{cell.align or "left"}">{_html_spans(cell.spans)}</{tag}>'
        for cell in row.cells
    )
    return f"<tr>{''.join(cells)}</tr>"


def _list_tag(item: Block) -> str:
    return "ol" if item.marker[:-1].isdecimal() else "ul"


class _Containers:
    """The lists and quotes that are open, which a flat list of blocks only implies."""

    def __init__(self) -> None:
        self._open: list[str] = []

    def enter(self, block: Block) -> str:
        wanted = ["blockquote" if nest is Nest.QUOTE else "ul" for nest in block.nesting]
        shared = 0
        for tag, nest in zip(self._open, block.nesting, strict=False):
            if (tag == "blockquote") != (nest is Nest.QUOTE):
                break
            shared += 1
        start = ""
        if block.marker:
            wanted[-1] = _list_tag(block)
            start = f' start="{block.marker[:-1]}"' if wanted[-1] == "ol" else ""
            if shared == len(wanted) and self._open[shared - 1] == wanted[-1]:
                return self.close_to(shared) + "</li><li>"
            shared = min(shared, len(wanted) - 1)
        tags = self.close_to(shared)
        for tag in wanted[shared:]:
            self._open.append(tag)
            tags += "<blockquote>" if tag == "blockquote" else f"<{tag}{start * (tag == 'ol')}><li>"
        return tags

    def close_to(self, depth: int) -> str:
        closed, self._open = self._open[depth:], self._open[:depth]
        return "".join(f"{'</li>' * (tag != 'blockquote')}</{tag}>" for tag in reversed(closed))
