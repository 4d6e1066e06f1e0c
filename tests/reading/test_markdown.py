import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samovar.ui.markdown.blocks import (
    LONGEST_BLOCK,
    BlockKind,
    Mark,
    StyledText,
    code_of,
    is_right_to_left,
)
from samovar.ui.markdown.scanner import DEEPEST_NESTING


def formulas(blocks):
    spans = [span for b in blocks for part in (b, *b.cells) for span in part.spans]
    return [span.text for span in spans if span.marks & Mark.MATH]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tea is $3, cake $5. So $x^2$, \\(x\\) and $$y$$; `$HOME` `$PATH`", ["x^2", "x", "y"]),
        ("From $5-$10, US$4 or US$6, 3 $ or 4 $, $HOME/$USER, ${a}${b}, \\$x\\$", []),
        (
            "$a_1 * b_2 * c$ and the $n$th, $2x$ and $ y = 1 $",
            ["a_1 * b_2 * c", "n", "2x", "y = 1"],
        ),
        ("$$\na\n- b\n===\n$$", ["a - b ==="]),
        ("- Then\n  \\[\n  a \\\\ b\n  \\]", ["a \\\\ b"]),
        ("\\[x^2\\] but see \\[1\\]", ["x^2"]),
        ("\\begin{align}\na &= b\n\\end{align}", ["\\begin{align} a &= b \\end{align}"]),
        ("```\n$x$\n```", []),
        ("|p|q|\n|-|-|\n|$P(A|B)$|$5|", ["P(A|B)"]),
        ("|$|x|$|q|\n|-|-|\n| $|y|$ | $\\|z\\|$ |\n|$a\\|b$|", ["|x|", "|y|", "\\|z\\|", "a|b"]),
        ("$$\\text{Cost} = \\$15$$ $\\$3 + x$", ["\\text{Cost} = \\$15", "\\$3 + x"]),
        ("$$\\text{if $x$ is} y$$", ["\\text{if $x$ is} y"]),
        ("CO$_2$, 10$^{-3}$, 2$\\times$3", ["_2", "^{-3}", "\\times"]),
        ("H$_2$O, 5$\\mu$m, 20$^\\circ$C, 3$x^2$y, 1$<$2", ["_2", "\\mu", "^\\circ", "x^2", "<"]),
        ("$_GET[a].$_POST, $my_var$other, $^ and $@, $env:A\\Bin;$b, $$, $20 or $$$", []),
        ("面积是$x^2$。", ["x^2"]),
    ],
)
def test_formulas_are_told_from_prices_and_code(parse, text, expected):
    assert formulas(parse(text)) == expected


def test_a_displayed_formula_has_a_block_of_its_own(parse):
    blocks = parse("So $$x$$ holds")
    assert [(block.kind, block.text) for block in blocks] == [
        (BlockKind.PARAGRAPH, "So"),
        (BlockKind.FORMULA, "x"),
        (BlockKind.PARAGRAPH, "holds"),
    ]


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("[a](https://a.org/x?b=1&c=2)", [("a", "https://a.org/x?b=1&c=2")]),
        ("See https://a.org/_x_(y), now", [("https://a.org/_x_(y)", "https://a.org/_x_(y)")]),
        ("(**http://a.org**).", [("http://a.org", "http://a.org")]),
        ("[http://a.org](http://b.org)", [("http://a.org", "http://b.org")]),
        ("<me@a.org>", [("me@a.org", "mailto:me@a.org")]),
        ("![cat](https://a.org/c.png)", [("cat", "https://a.org/c.png")]),
        ("[![CI](https://e.org/b.svg)](https://e.org)", [("CI", "https://e.org")]),
        (
            "[![CI](b_(1).svg) *ok*](https://e.org)",
            [("CI ", "https://e.org"), ("ok", "https://e.org")],
        ),
        ("[![](b.svg)](https://e.org)", [("https://e.org", "https://e.org")]),
        ("`https://a.org` [a](file:///x) [b](javascript:x) <ftp://a.org> [c](//a.org)", []),
    ],
)
def test_only_web_and_mail_addresses_are_links(parse, text, links):
    assert [(span.text, span.link) for span in parse(text)[0].spans if span.link] == links


def test_reference_links_resolve_once_the_reply_has_ended(parse):
    text = (
        "See [the Guide][G], [g], [g][], [![CI][pic]][g], [1][2], a[i], `[g]` and [b][bad].\n\n"
        '[g]: https://e.org/g "Title"\n[1]: <https://e.org/1>\n[2]: https://e.org/2\n'
        "[unused]: https://e.org/u\n[bad]: file:///x\n\n```\n[i]: https://e.org/i\n```"
    )
    assert not any(span.link for span in parse(text)[0].spans)
    said, left, _ = parse(text, ended=True)
    assert said.text == "See the Guide, g, g, CI, [1][2], a[i], [g] and [b][bad]."
    assert [span.link[-1] for span in said.spans if span.link] == list("gggg12")
    assert left.text == "[unused]: https://e.org/u\n[bad]: file:///x"


def test_footnotes_become_numbered_notes(parse):
    text = "Tea[^a][^b] is [^abc].\n\n[^a]: One *note*\nrunning on.\n\n    More.\n[^b]: Two\n\nEnd"
    assert [(b.marker, len(b.nesting), b.text) for b in parse(text, ended=True)] == [
        ("", 0, "Tea¹\u202f² is [^abc]."),
        ("¹", 1, "One note\nrunning on."),
        ("", 1, "More."),
        ("²", 1, "Two"),
        ("", 0, "End"),
    ]


@pytest.mark.parametrize(
    "code",
    [
        "import os\nclass A:\n    def __init__(self):\n        # a * b * c\n\n    x = 1\n\nA()",
        "function f(a) {\n  if (a) {\n    g();\n  }\n\n  return 1;\n}",
        "int main()\n{\n    return 0;\n}",
        "if x > 0 then\n    y = a*b*c\n\n    z = __init__\nend",
        "<ul>\n  <li>a</li>\n</ul>",
        "for n in range(3):\n\tprint(n)\nelse:\n\tpass",
        '{\n  "a": [\n    1\n  ]\n}',
    ],
)
def test_code_with_no_fence_is_code(parse, code):
    before, *lines, after = parse(f"Like this:\n{code}\nThat is all.")
    assert (before.text, code_of(lines), after.text) == ("Like this:", code, "That is all.")
    assert {line.kind for line in lines} == {BlockKind.CODE}


@pytest.mark.parametrize(
    "text",
    [
        "server:\n  port: 80\n  tls:\n    on: yes",
        "if you like, try this:\n   with milk",
        "  WHERE a\n   AND b",
        "It was good (\n  yes)",
    ],
)
def test_other_lines_keep_their_indentation(parse, text):
    assert [(block.kind, block.text) for block in parse(text)] == [(BlockKind.PARAGRAPH, text)]


def test_what_is_not_a_link_loses_no_text(parse):
    text = "handlers[0](event) and [notes](file:///notes.txt) and [1]"
    assert parse(text)[0].spans == (StyledText(text),)


def test_the_first_letter_outside_code_sets_the_direction(parse):
    blocks = parse("هل يعمل Qt هنا؟\n\nQt يعمل\n\n`ls` 12 يعمل")
    assert [is_right_to_left(block.spans) for block in blocks] == [True, False, True]


@settings(max_examples=400)
@given(st.data())
def test_streaming_in_any_pieces_ends_as_parsing_whole(parse, new_reader, markdown_pieces, data):
    pieces = data.draw(markdown_pieces)
    reader = new_reader()
    for piece in pieces:
        before = list(reader.blocks)
        kept = reader.feed(piece)
        assert reader.blocks[:kept] == before[:kept]
    assert reader.blocks == parse("".join(pieces))


def test_a_very_long_line_is_split_and_loses_nothing(parse, new_reader):
    line = "word. " * 3000 + "x" * 9000
    text = f"{line}\n```\n{line}\nend\n```"
    blocks = parse(text)
    assert max(len(block.text) for block in blocks) <= LONGEST_BLOCK
    assert code_of(b for b in blocks if b.kind is BlockKind.CODE) == f"{line}\nend"
    prose = "".join(b.text for b in blocks if b.kind is BlockKind.PARAGRAPH)
    assert prose.replace(" ", "") == line.replace(" ", "")
    reader = new_reader()
    for start in range(0, len(text), 777):
        reader.feed(text[start : start + 777])
    assert reader.blocks == blocks


@pytest.mark.parametrize(
    "unit",
    [
        "[",
        "[a](",
        "`a``",
        "*a ",
        "*",
        "> ",
        "- ",
        "1. ",
        "$",
        "\\(",
        "\\[ ",
        "|",
        "<a",
        "_*",
        "$$\\a $",
        "![",
        "[^",
        "[a]: ",
    ],
)
def test_thousands_of_openings_are_parsed(parse, unit):
    blocks = parse(unit * 6000 + "needle", ended=True)
    assert blocks[-1].text.endswith("needle")
    assert max(len(block.nesting) for block in blocks) <= DEEPEST_NESTING
