"""A spreadsheet's count of days, as its format code shows it."""

import re
from datetime import datetime, timedelta
from functools import cache

ISO = "yyyy-mm-dd"

_TOKEN = re.compile(
    r'"[^"]*"|\[[^]]*]|[\\_*].|General|AM/PM|A/P|上午/下午|e[-+]|(?<=[s\]])\.0+|([ymdhseagb])\1*|.',
    re.I | re.S,
)
_FIELD = re.compile(r"\[?([ymdhs])\1*]?", re.I)
_FOREIGN = re.compile(r"a{3,}|e+|g+|b+|\[dbnum.*|\[\$-\w{5,8}]", re.I)  # other calendars
_BY_SYSTEM = re.compile(r"\[\$-(?:f800|x-sysdate)]", re.I)
_NOON = ("am/pm", "a/p", "上午/下午")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_AFTER_9999 = 2_958_466


def is_date(code: str) -> bool:
    return bool(_tokens(code))


def shown(days: float, code: str, from_1904: bool) -> str:
    """Empty if the code is not for dates or times, or the count is no date."""
    tokens = _tokens(code)
    if not tokens or not abs(days) < _AFTER_9999 - 1462 * from_1904:
        return ""
    digits = min(max((len(t) - 1 for t in tokens if t.startswith(".0")), default=0), 6)
    seconds, fraction = divmod(int(abs(days) * 86_400 * 10**digits + 0.5), 10**digits)
    if days < 0 and not any(token[0] in "ydM" for token in tokens):
        return "-" + shown(-days, code, from_1904)
    # Excel counts a 29 February 1900.
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 31 if 0 <= days < 60 else 30)
    try:
        moment = start + timedelta(seconds=-seconds if days < 0 else seconds)
    except OverflowError:
        return ""
    by_twelve = any(token in _NOON for token in tokens)
    return "".join(
        f".{fraction:0{digits}}" if token[0] == "." else _written(token, moment, seconds, by_twelve)
        for token in tokens
    ).strip()


@cache
def _tokens(code: str) -> tuple[str, ...]:
    """Of its first section. Months are M and minutes m, and text has a quote before it."""
    found = [each[0] for each in _TOKEN.finditer(code)]
    found = found[: found.index(";")] if ";" in found else found
    fields = [n for n, token in enumerate(found) if _FIELD.fullmatch(token)]
    if not fields or "0" in found or "#" in found:
        return ()
    letters = "".join(found[n].strip("[")[0].lower() for n in fields)
    if any(_FOREIGN.fullmatch(token) or _BY_SYSTEM.fullmatch(token) for token in found):
        has_date = "h" not in letters or "d" in letters
        return _tokens(f"{ISO * has_date} {'hh:mm:ss' * ('h' in letters)}")
    tokens = [_token(token) for token in found]
    for order, n in enumerate(fields):
        is_minutes = letters[:order].endswith("h") or letters[order + 1 :].startswith("s")
        if tokens[n][0] == "m" and (len(tokens[n]) > 2 or not is_minutes):
            tokens[n] = tokens[n].upper()
    return tuple(tokens)


def _token(token: str) -> str:
    if _FIELD.fullmatch(token) or token.lower() in _NOON or token.startswith(".0"):
        return token.lower()
    texts = {'"': token[1:-1], "\\": token[1:], "_": " ", "*": "", "[": ""}
    return '"' + texts.get(token[0], token)


def _written(token: str, moment: datetime, seconds: int, by_twelve: bool) -> str:
    letter, length = token[0], len(token)
    if letter == '"':
        return token[1:]
    if token in _NOON:
        return token.upper().split("/")[moment.hour >= 12]
    if letter == "[":
        return f"{seconds // _SECONDS[token[1]]:0{length - 2}}"
    if letter == "y":
        return f"{moment.year}" if length > 2 else f"{moment.year % 100:02}"
    if letter in "Md" and length > 2:
        names, index = (_MONTHS, moment.month - 1) if letter == "M" else (_DAYS, moment.weekday())
        return names.split()[index][: 3 if length == 3 else None]
    hour = (moment.hour % 12 or 12) if by_twelve else moment.hour
    values = {"M": moment.month, "d": moment.day, "h": hour, "m": moment.minute, "s": moment.second}
    return f"{values[letter]:0{min(length, 2)}}"
