"""Text, code and logs. A guess at a code page is used only when it is well ahead of all others."""

import codecs
import re
from contextlib import suppress

import chardet
import webencodings

from samovar.documents.limits import BINARY, Refusal
from samovar.documents.terminal import as_shown

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WINDOWS = (*(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))), "gb18030", "big5hkscs")
# Few files are in these, but left out they would be taken for one of the above.
_RARE = ("cp850", "cp852", "cp866", "euc_jis_2004", "iso8859-2", "iso8859-7", "koi8-r", "mac-roman")
_RARE_WEIGHT = 0.6
_LEAD, _RIVALS_SHARE = 0.06, 0.6

# A byte that is not one of the signs that Windows programs put into English, such as “ ” € £.
_NOT_A_SIGN = re.compile(
    rb"[\x80-\xff](?:(?<![\x80\x85\x91-\x97\x99\xa0\xa3\xa9\xae\xb0])"
    rb"|(?<=\xa3)(?![ \d])|(?<=[A-Za-z][^\x92\x97])[A-Za-z])"
)
# A terminal's controls would make a log look binary. ESC $ is ISO 2022, which is not read.
_CONTROLS = re.compile(rb"\x1b(?!\$)|[\a\b\x0e\x0f\x1a]")
_UTF8_LETTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}")
_ADVICE = "Save it as UTF-8"


def text(data: bytes, declared: str = "") -> str:
    """`declared` is the encoding that a web page or a mail says it is in."""
    return as_shown(_as_declared(data, declared) or _guessed(data))


def _as_declared(data: bytes, declared: str) -> str:
    """UTF-8 comes first, since a file that is saved again keeps its old declaration."""
    if not declared or not (encoding := webencodings.lookup(declared)):
        return ""
    first = () if encoding.name.startswith(("utf-16", "iso-2022")) else (webencodings.UTF8,)
    for each in (*first, encoding):
        with suppress(UnicodeDecodeError):
            return str(webencodings.decode(data, each, "strict")[0])
    return ""


def _guessed(data: bytes) -> str:
    only_signs = not _NOT_A_SIGN.search(data)
    guesses = chardet.detect_all(
        _CONTROLS.sub(b" ", data),
        ignore_threshold=True,
        max_bytes=len(data),
        include_encodings=_UNICODE + (("cp1252",) if only_signs else _WINDOWS + _RARE),
        compat_names=False,
    )
    if guesses[0]["encoding"] is None or b"\x1b$B" in data:
        raise Refusal(BINARY)
    scores = {codecs.lookup(each["encoding"] or "").name: each["confidence"] for each in guesses}
    weighed = {
        name: score * (_RARE_WEIGHT if name in _RARE else 1) for name, score in scores.items()
    }
    encoding = max(weighed, key=weighed.__getitem__)
    try:
        decoded = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise _mixed(data, error.start) from error
    if encoding not in _UNICODE:
        _refuse_broken_utf8(data)
        if not only_signs:
            _refuse_ambiguous(data, decoded, weighed.pop(encoding), weighed)
    return decoded


def _refuse_broken_utf8(data: bytes) -> None:
    """One stray byte rules UTF-8 out, and every code page then misreads all the rest."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if len(_UTF8_LETTER.findall(data)) >= data.decode(errors="replace").count("\ufffd"):
            raise _mixed(data, error.start) from error


def _mixed(data: bytes, position: int) -> Refusal:
    line = data.count(b"\n", 0, position) + 1
    return Refusal(f"is not all in one encoding: see line {line:,}. {_ADVICE}")


def _refuse_ambiguous(data: bytes, decoded: str, score: float, rivals: dict[str, float]) -> None:
    for name in sorted(rivals, key=rivals.__getitem__, reverse=True):
        if score - rivals[name] > _LEAD and rivals[name] < _RIVALS_SHARE * score:
            return
        if (other := data.decode(name, "replace")) != decoded:
            place = next(
                (n for n, (a, b) in enumerate(zip(decoded, other, strict=False)) if a != b), 0
            )
            line = decoded.count("\n", 0, place) + 1
            raise Refusal(
                f"is in an encoding that cannot be told for sure: line {line:,} could say "
                f"“{_word_at(decoded, place)}” or “{_word_at(other, place)}”. {_ADVICE}"
            )
    if score <= _LEAD:
        raise Refusal(f"is in an encoding that cannot be told for sure. {_ADVICE}")


def _word_at(text: str, place: int) -> str:
    start = re.split(r"[\s,;\"]", text[max(0, place - 12) : place])[-1]
    end = re.split(r"[\s,;\"]", text[place + 1 : place + 12])[0]
    return "".join(c if c.isprintable() else "?" for c in start + text[place : place + 1] + end)
