"""Holds the block scanner to markdown-it-py."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from samovar.ui.markdown.blocks import BlockKind, Mark, StyledText

MARKS = {"strong": Mark.BOLD, "em": Mark.ITALIC, "s": Mark.STRUCK}


def letters(spans):
    return [(each, span.marks) for span in spans for each in span.text if not each.isspace()]


def outline(blocks):
    """(nesting, item marker, kind, content) for each leaf."""
    leaves = []
    for block in blocks:
        where = ([nest.name for nest in block.nesting], block.marker)
        if block.kind is BlockKind.CODE and not block.opens:
            leaves[-1] = (*leaves[-1][:3], leaves[-1][3] + "\n" + block.text)
        elif block.kind is BlockKind.CODE:
            leaves.append((*where, f"code {block.language}", block.text))
        elif block.kind is BlockKind.ROW:
            leaves.append((*where, "row", [(letters(c.spans), c.align) for c in block.cells]))
        else:
            leaves.append((*where, f"{block.kind.name} {block.level}", letters(block.spans)))
    return leaves


def commonmark_letters(inline):
    spans, marks = [], Mark.NONE
    for token in inline.children:
        if token.tag in MARKS:
            marks ^= MARKS[token.tag]
        elif token.type in ("text", "code_inline"):
            spans.append(StyledText(token.content, marks | Mark.CODE if token.tag else marks))
    return letters(spans)


def commonmark_outline(text):
    tokens = (
        MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).parse(text)
    )
    leaves, nesting, numbers, marker = [], [], [], ""

    def add(kind, content):
        nonlocal marker
        leaves.append((list(nesting), marker, kind, content))
        marker = ""

    for before, token in zip([None, *tokens], tokens, strict=False):
        if marker and token.type not in ("paragraph_open", "heading_open", "inline"):
            add("PARAGRAPH 0", [])
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                numbers.append(token.attrs.get("start", 1) if token.tag == "ol" else None)
            case "bullet_list_close" | "ordered_list_close":
                numbers.pop()
            case "list_item_open":
                nesting.append("ITEM")
                marker = "•" if numbers[-1] is None else f"{numbers[-1]}."
                numbers[-1] = numbers[-1] and numbers[-1] + 1
            case "blockquote_open":
                nesting.append("QUOTE")
            case "list_item_close" | "blockquote_close":
                nesting.pop()
            case "fence" | "code_block":
                add(f"code {token.info.strip().lower()}", token.content.removesuffix("\n"))
            case "hr":
                add("RULE 0", [])
            case "tr_open":
                add("row", [])
            case "inline" if before.tag in ("th", "td"):
                align = before.attrs.get("style", "").removeprefix("text-align:")
                leaves[-1][3].append((commonmark_letters(token), align))
            case "inline":
                kind = "PARAGRAPH 0" if before.tag == "p" else f"HEADING {before.tag[1]}"
                add(kind, commonmark_letters(token))
    return leaves


@pytest.mark.parametrize(
    "text",
    [
        "Pack:\n1. tent\n2. stove",
        "- tent\n  - pegs",
        "Prices:\n| a | b |\n|:--|--:|\n| 1 | **2** |\n| 3 |",
        "a | b\n--- | ---\n`x` | y \\| z",
        "| one |\n|---|\n| 1 |",
        "```python\nprint(1)\n\n  x = `",
        "1. Run:\n   ```\n   sort <in\n   ```\n2. Done",
        "<waves> use vector<int>",
        "<div>\n*hi*\n</div>",
        "1. a\n1. b\n1. c",
        "3. c\n4. d\n\n   more\n\nafter",
        "It was in\n1984. What a year",
        "- a\n\n  b\n- c\nlazy\n\n* * *\nTitle\n===",
        "> quote\nlazy\n> - item\n>   ```\n>   code\n>   ```\n>\n> > deeper",
        "-\n- - a\n- ```\n  x\n  ```",
        "## Head ##\n#hashtag\n### C#\n",
        "text\n\n    indented\n\n    code\n\nafter",
        "````\n```\ninner\n```\n````",
        "~~~make\nall:\n\tcc a.c\n~~~",
        "- a\n\t- b\n\t\t- c",
        "***both*** **bold *and* more** ~~gone~~ snake_case_name 2 * 3 * 4",
        "\\*not\\* \\_em\\_ &amp; &copy; `&amp; <b>` ``a ` b``",
        "[**bold** link](https://example.org/a_b_c) <https://example.org>",
        "One\\\ntwo \\\\\nthree `\\`\nfour\\",
        "# | Item\n--|--\n1 | tea",
        "# a | b\ntext\n\n- a\n\n  # | Item\n  --|--\n  1 | tea",
        "1. a\n1. b\n2. c",
        "text\n    # not a heading\n    ***",
        "a\r\n\r\n- b\r\n```\r\nc\r\n```\r\n",
    ],
)
def test_structure_is_commonmarks(parse, text):
    assert outline(parse(text)) == commonmark_outline(text)


def test_structure_of_real_replies_is_commonmarks(parse, model_replies):
    kinds = set()
    for reply in model_replies:
        reply = reply.replace("$", "").replace("\\", "")  # CommonMark has no formulas
        assert outline(parse(reply)) == commonmark_outline(reply), reply
        kinds |= {(block.kind, bool(block.nesting)) for block in parse(reply)}
    assert {(BlockKind.CODE, False), (BlockKind.PARAGRAPH, True)} <= kinds


def indented(marker, body):
    first, *rest = body.split("\n")
    later = "> " if marker == "> " else " " * len(marker)
    return "\n".join([marker + first, *(later + line for line in rest)])


LEAVES = st.sampled_from(
    ["words", "two\nlines", "# Head", "___", "```c\n- x\n\n  y\n```", "|a|b|\n|-|-|\n|1|2|"]
)
DOCUMENTS = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds(indented, st.sampled_from(["- ", "1. ", "> ", "*   "]), inner)
        | st.lists(inner, min_size=2, max_size=3).map("\n\n".join)
    ),
    max_leaves=8,
)


@given(DOCUMENTS)
def test_any_nesting_is_commonmarks(parse, text):
    assert outline(parse(text)) == commonmark_outline(text)


WORDS = st.lists(
    st.sampled_from(
        [
            *(
                "tea",
                "Brew it",
                "**Note:**",
                "*gently*",
                "`pot()`",
                "~~old~~",
                "snake_case",
                "2 * 3",
            ),
            *("C#", "1.5", "a-b", "(see 2.)", "x > y", "R&D", "茶", "[site](https://e.org/a_b)"),
        ]
    ),
    min_size=1,
    max_size=3,
).map(" ".join)
CODE_LINES = ["x = 1", "", "    return x", "# note", "- y", "> z", "|a|b|", "1. w", "---", "**k**"]


@st.composite
def tables(draw):
    columns, edge = draw(st.integers(2, 4)), draw(st.sampled_from(["", "|"]))
    cells = st.lists(WORDS, min_size=columns, max_size=columns)
    dashes = st.lists(
        st.sampled_from(["--", "---", ":--", "--:", ":-:"]), min_size=columns, max_size=columns
    )
    heading = [draw(st.sampled_from(["#", "No.", "**Name**"])), *draw(cells)[1:]]
    rows = [heading, draw(dashes), *draw(st.lists(cells, max_size=2))]
    gap = draw(st.sampled_from([" ", ""]))
    return "\n".join(f"{edge}{gap}{f'{gap}|{gap}'.join(row)}{gap}{edge}".strip() for row in rows)


@st.composite
def fences(draw):
    fence, language = (
        draw(st.sampled_from(["```", "````", "~~~"])),
        draw(st.sampled_from(["", "py"])),
    )
    lines = draw(st.lists(st.sampled_from(CODE_LINES), min_size=1, max_size=4))
    return "\n".join([fence + language, *lines, fence])


@st.composite
def lists(draw, depth):
    style = draw(st.sampled_from(["- ", "* ", "+ ", "-   ", "{}. ", "{}) ", "{}.  ", "1. "]))
    items = []
    for number in range(1, draw(st.integers(2, 4))):
        more = [draw(replies(depth + 1))] if depth < 2 and draw(st.booleans()) else []
        body = draw(st.sampled_from(["\n", "\n\n"])).join([draw(WORDS), *more])
        items.append(indented(style.format(number), body))
    return draw(st.sampled_from(["\n", "\n\n"])).join(items)


@st.composite
def replies(draw, depth=0):
    """Blocks as models write them, often with no blank line between."""
    kinds = {
        "paragraph": st.lists(WORDS, min_size=1, max_size=2).flatmap(
            lambda lines: st.sampled_from(["\n", "  \n", "\\\n"]).map(lambda end: end.join(lines))
        ),
        "heading": st.tuples(st.sampled_from(["# ", "## ", "### 1. "]), WORDS).map("".join),
        "rule": st.sampled_from(["---", "***", "___"]),
        "fence": fences(),
        "table": tables(),
        "list": lists(depth),
        "quote": (WORDS | fences() | lists(2)).map(lambda body: indented("> ", body)),
    }
    chosen = draw(st.lists(st.sampled_from(list(kinds)), min_size=1, max_size=2 if depth else 5))
    text, listed = "", False
    for before, kind in zip([None, *chosen], chosen, strict=False):
        if kind == "list" and listed:  # one list after another is renumbered, which we do not do
            text += "\n\n___"
        # What would be taken into a table, a list or a quote gets a blank line, as it needs one.
        runs_on = before in ("table", "list", "quote") and kind in ("paragraph", "table", before)
        gap = "\n\n" if runs_on else draw(st.sampled_from(["\n", "\n\n"]))
        text += gap * bool(text) + draw(kinds[kind])
        listed = kind == "list" or (listed and kind != "rule")
    return text


@settings(max_examples=150, phases=[Phase.generate])  # shrinking these takes minutes
@given(replies())
def test_what_models_write_is_commonmarks(parse, text):
    assert outline(parse(text)) == commonmark_outline(text)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1. a\n  - b\n2. c", "1. a\n   - b\n2. c"),
        ("1. a\n  ```\n  b\n  ```", "1. a\n   ```\n   b\n   ```"),
        (
            "1. a\n   ```\nif b:\n    c\n   ```\n2. d",
            "1. a\n   ```\n   if b:\n       c\n   ```\n2. d",
        ),
        ("1. a\n  1. b\n  2. c\n2. d", "1. a\n   1. b\n   2. c\n2. d"),
        ("10. a\n\n  more\n  |b|\n  |-|\n11. c", "10. a\n\n    more\n    |b|\n    |-|\n11. c"),
        ("n | a\n--|--\n1. | b\n- | c", "|n|a|\n|-|-|\n|1.|b|\n|-|c|"),
        ("**Then**\n3. c", "**Then**\n\n3. c"),
        ("• a\n• b", "- a\n- b"),
        ("Steps:\n    - a\n    - b", "Steps:\n- a\n- b"),
        (
            "```markdown\n# A\n```sh\nls\n```\nB\n```\nC",
            "````markdown\n# A\n```sh\nls\n```\nB\n````\nC",
        ),
        ("|a|b|\n|-|-|\n|1|2|\nAfter", "|a|b|\n|-|-|\n|1|2|\n\nAfter"),
    ],
)
def test_models_habits_are_read_as_they_were_meant(parse, written, meant):
    assert outline(parse(written)) == commonmark_outline(meant)
