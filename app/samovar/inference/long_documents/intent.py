"""Telling a request about a whole document from a question that a few passages can answer.

It goes by words, so it can miss. A reply from passages therefore always says how much it saw.
"""

import re
import unicodedata

_IT = (
    r"(?:it|this|these|(?:the|this|these|that|my) (?:\w+ )?"
    r"(?:documents?|docs?|files?|texts?|pdfs?|folder|book|paper|report|article|manual|contract"
    r"|story|novel|notes|attachments?|transcript|thesis|project|repo|repository|code|log))"
)
_END = r"(?=\W*$|\W+(?:and|in|please|for me|briefly|overall)\b)"
_ENGLISH = (
    r"\bsumm?[ae]r(?:i[sz](?:e|ing|ation)|ies)\b|\bsum (?:\w+ ){0,3}up\b|\btl\W?dr\b",
    r"\b(?:recap|synopsis|gist|rundown|precis|takeaways?|in a nutshell)\b",
    # As a thing to be made, and not a part of the document that is asked about.
    r"(?:^\W*(?:\w+ )?|\b(?:an?|me|give|write|make|create|provide|need|want) (?:[\w-]+ ){0,3})"
    r"(?<!the )(?:summ?[ae]ry|overview|outline|abstract|digest)\b(?! (?:class|method|judgment))",
    rf"\b(?:summary|overview|outline) of {_IT}{_END}",
    rf"\b(?:the|its|a|quick|short|brief) (?:summary|overview|outline){_END}",
    r"\b(?:main|key|major|central|most important) (?:points|ideas?|themes?|topics|findings"
    r"|arguments|conclusions|messages?|insights)\b",
    rf"\bwhat(?: is|'s|s| are) {_IT} (?:all |mainly |mostly )?about{_END}",
    rf"\bwhat(?: is|'s|s| are) (?:in )?{_IT}\W*$",
    rf"\bwhat (?:does|do) {_IT} (?:say|cover|contain)\W*$",
    rf"\b(?:explain|describe|review|condense|shorten|analy[sz]e|tell me about) {_IT}{_END}",
)
# By language. They are matched without case or accents.
_OTHERS = (
    r"zusammenfass|\bfass(?:e|en|t)?\b.{0,80}\bzusammen\b|worum geht|kurzfassung|inhaltsangabe",
    r"samenvat|\bvat\b.{0,80}\bsamen\b|sammanfatt|oppsummer|opsummer|sammendrag|tiivist|yhteenve",
    r"\b(?:resumen|resumir|resumeme|resumelo|resumo|resuma|resumer|resumez|resumeix|synthetise)\b",
    r"\bresume[ -](?:el|la|los|las|lo|est[aeo]s?|ess[ae]|o|le|les|l'|ce|cet|cette|ces|moi|de|du)\b",
    r"\bun (?:\w+ )?resume\b|^\W*resume\W*$|de que (?:se )?trata|de quoi parle|do que se trata",
    r"\briassu[mn]|di cosa parla|\brezum[ae]|\bstres[zc]|podsumuj|podsumowa|\bshr[nň]|\bzhrn",
    r"osszefoglal|foglald ossze|\bozet|\bringkas|\brangkum|\btom tat\b|\bsazm|\bsazet|muhtasari",
    r"резюмир|суммир|суммариз|перескаж|пересказ|кратк\w+ (?:содерж|излож|обзор)|кратко излож",
    r"(?:сделаи|даи|напиши)\w* (?:\w+ ){0,2}(?:резюме|выжимку|конспект)|подытож|\bо чем эт",
    r"підсум|стисл\w+ (?:зміст|виклад)|обобщи|περιληψ|συνοψ",
    r"لخص|تلخيص|خلاصه|خلاصة|סכם|סיכום|תקציר|सारांश|संक्षेप|সারাংশ|সারসংক্ষেপ|சுருக்க|สรุป",
    r"总结|總結|概括|概述|摘要|归纳|歸納|梗概|大意|主要内容|主要內容|(?:讲|講|说|說)(?:了|的是)些?什[么麼]\W*$",
    r"要約|まとめて|まとめを|概要|あらすじ|要点|要旨|요약|줄거리|정리해|개요",
)
_WHOLE = re.compile("|".join((*_ENGLISH, *_OTHERS)))
# What was said in the chat needs no document.
_OF_THE_CHAT = re.compile(
    r"\b(?:(?:y?our|this|the) (?:last |previous )?(?:answers?|reply|response|conversation|chat)"
    r"|the above|what you (?:just )?(?:said|wrote))\b|\bsummari[sz]e that\W*$"
)
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u0652]")
_ENDS = 400  # characters; in a long message, the request stands at one end


def asks_about_the_whole(text: str) -> bool:
    if len(text) > 2 * _ENDS:
        text = f"{text[:_ENDS]} {text[-_ENDS:]}"
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).replace("’", "'")
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return bool(_WHOLE.search(text)) and not _OF_THE_CHAT.search(text)
