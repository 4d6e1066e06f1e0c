"""What a question and a piece of a document are matched by, in any language.

There is no dictionary. A word also counts by its start, which stands in for a stem, and a script
without spaces counts by characters and their pairs.
"""

import re
import unicodedata
from itertools import pairwise

import regex

STEM = 5
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_RUN = regex.compile(f"[{_UNSPACED}]+")
_WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_INNER_CAPITAL = re.compile(r"(?<=[a-z])[A-Z][a-z]+")
# Accents, Hebrew and Arabic vowel points, soft hyphens and joiners.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u00ad\u200b-\u200f]")
_BROKEN_LINE = regex.compile(rf"\n(?<=[{_UNSPACED}]\n)(?=[{_UNSPACED}])")
_ARABIC_ARTICLE = re.compile(r"\b(?:[وفبك]?ال|لل)(?=\w\w)")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|s)$")


def terms_of(text: str, pairs: bool = True) -> set[str]:
    text = " ".join([text, *_INNER_CAPITAL.findall(text)])
    if text.isascii():
        words, runs = _ASCII_WORD.findall(text.lower()), []
    else:
        text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = _ARABIC_ARTICLE.sub("", unicodedata.normalize("NFC", text))
        words, runs = _WORD.findall(text), _RUN.findall(_BROKEN_LINE.sub("", text))
    stems = [_stem(word) for word in words]
    terms = {*words, *stems, *map("".join, pairwise(stems if pairs else ()))}
    for run in runs:
        terms.update(run, map("".join, pairwise(run)))
    return terms


def _stem(word: str) -> str:
    return f"{_ENDING.sub('', word)[:STEM] if word.isalpha() else word}-"
