import pytest

from support.reading import text_of

HEAD = r"""{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset128 Mincho;}
{\f2\froman\fcharset2{\*\panose 0505}Symbol;}}{\stylesheet{\s1\b heading 1;}}"""


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"10{\super 6} H\sub 2\nosupersub O", "10^6 H_2O"),
        (r"caf\'e9 {\f1\'93\'fa\'96\{} \u8364\'80 x{\super\u956?}", "café 日本 € x^μ"),
        (r"5 {\f2 m}g", "5 μg"),
        (r"Pay {\deleted 100}{\revised 200}\v secret\v0 .", "Pay 200."),
        (
            r"{\header Draft}{\headerf Unused}\s1 Rent\par\pard Due",
            "Header: Draft\n\n# Rent\n\nDue",
        ),
        (r"{\listtext IV.\tab}\ls1 A\par{\listtext\f2\'b7\tab}B", "IV. A\n\n- B"),
        (r"A{\*\annotation Why?}", "A[^1]\n\n[^1]: Comment: Why?"),
        (r"\trowd\cellx1\cellx2\intbl A\cell\cell\row\trowd\cellx1\cellx2 \cell B\cell\row", None),
        (r"A{\*\blob\bin2 }}}B", "AB"),
        (
            r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres1}}}"
            r"{\fldrslt}} Member",
            "☒ Member",
        ),
    ],
)
def test_rich_text_says_what_it_shows(tmp_path, body, text):
    (path := tmp_path / "a.doc").write_text(HEAD + body + "}")
    assert text_of(path) == (text or "| A |  |\n|  | B |")
