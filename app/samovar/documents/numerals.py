"""A list's count in the formats that Word has. One that is not known here is written in digits."""

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)
# After its last letter, an alphabet starts again with each letter twice.
_ALPHABETS = {
    "lowerLetter": "abcdefghijklmnopqrstuvwxyz",
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "chicago": "*†‡§",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
}
_SERIES = {
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテト",
    "irohaFullWidth": "イロハニホヘトチリヌルヲワカヨタレソツネ",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "hebrew1": "אבגדהוזחטי",
    "arabicAbjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
}
_CAPITALS = {
    "upperLetter": "lowerLetter",
    "upperRoman": "lowerRoman",
    "russianUpper": "russianLower",
}
_CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy
    eighty ninety"""
_LARGEST = 32_767  # Word counts no further


def numeral(count: int, format: str) -> str:
    if format in ("none", "bullet"):
        return ""
    if format == "decimalZero":
        return f"{count:02}"
    if not 0 < count <= _LARGEST:
        return str(count)
    if format in _CAPITALS:
        return numeral(count, _CAPITALS[format]).upper()
    if format == "lowerRoman":
        return _roman(count)
    if letters := _ALPHABETS.get(format):
        rounds, place = divmod(count - 1, len(letters))
        return letters[place] * (rounds + 1)
    if count <= len(series := _SERIES.get(format, "")):
        return series[count - 1]
    if format == "ordinal":
        ends = {} if 10 < count % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}
        return f"{count}{ends.get(count % 10, 'th')}"
    if count < 100 and format in ("cardinalText", "ordinalText"):
        return _english(count, format == "ordinalText").capitalize()
    if count < 100 and format.startswith(("chineseCount", "japaneseCount", "taiwaneseCount")):
        tens, ones = (
            ("", *"一二三四五六七八九")[count // 10],
            ("", *"一二三四五六七八九")[count % 10],
        )
        return (tens.removeprefix("一") + "十" if tens else "") + ones
    return str(count)


def _roman(count: int) -> str:
    written = ""
    for worth, letters in _ROMAN:
        times, count = divmod(count, worth)
        written += letters * times
    return written


def _english(count: int, ordinal: bool) -> str:
    words = _CARDINALS.split()
    if count > 20 and count % 10:
        return f"{words[18 + count // 10]}-{_english(count % 10, ordinal)}"
    word = words[count if count < 20 else 18 + count // 10]
    if not ordinal:
        return word
    irregular = {1: "first", 2: "second", 3: "third", 5: "fifth", 8: "eighth", 9: "ninth"}
    return (irregular | {12: "twelfth"}).get(count) or word.replace("ty", "tie") + "th"
