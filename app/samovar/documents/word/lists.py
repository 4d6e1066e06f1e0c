"""The labels that Word puts before numbered paragraphs. The file holds only the rules for them."""

import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from samovar.documents.notation import TICKS, symbol_font, symbols
from samovar.documents.numerals import numeral
from samovar.documents.office.package import NOTHING, W, child, is_on, number, value
from samovar.documents.word.styles import ParagraphFormat, Styles

_LEVELS = range(9)


@dataclass
class _List:
    levels: list[Element]
    starts: list[int]
    counts: dict[int, int]  # by level; shared by all lists of one definition
    restarts: set[int] = field(default_factory=set)  # levels that start anew when first used


class Lists:
    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._definitions = {d.get(W + "abstractNumId"): d for d in root.iter(W + "abstractNum")}
        self._instances = {each.get(W + "numId"): each for each in root.iter(W + "num")}
        self._counts: dict[Element, dict[int, int]] = {}
        self._lists: dict[str, _List] = {}

    def count(self, paragraph: ParagraphFormat) -> tuple[int, str]:
        """Counts a paragraph, and gives its level and label."""
        if paragraph.list_id == "0" or paragraph.list_id not in self._instances:
            return 0, ""
        if paragraph.list_id not in self._lists:
            self._lists[paragraph.list_id] = self._resolve(self._instances[paragraph.list_id])
        list_ = self._lists[paragraph.list_id]
        level = paragraph.level
        if level is None:
            tied = (n for n in _LEVELS if value(list_.levels[n], "pStyle", "?") == paragraph.style)
            level = next(tied, 0)
        if level not in _LEVELS or list_.levels[level] is NOTHING:
            return 0, ""
        _advance(list_, level)
        return level, _label(list_, level)

    def _resolve(self, instance: Element) -> _List:
        definition = self._definition_of(instance)
        if style := value(definition, "numStyleLink"):
            linked = self._instances.get(self._styles.named(style).list_id, instance)
            definition = self._definition_of(linked)
        levels = {number(each.get(W + "ilvl")): each for each in definition.findall(W + "lvl")}
        restarts = {}
        for override in instance.findall(W + "lvlOverride"):
            level = number(override.get(W + "ilvl"))
            if (replacement := child(override, "lvl")) is not NOTHING:
                levels[level] = replacement
            if start := value(override, "startOverride"):
                restarts[level] = number(start)
        ordered = [levels.get(level, NOTHING) for level in _LEVELS]
        starts = [restarts.get(n, number(value(ordered[n], "start"))) for n in _LEVELS]
        return _List(ordered, starts, self._counts.setdefault(definition, {}), set(restarts))

    def _definition_of(self, instance: Element) -> Element:
        return self._definitions.get(value(instance, "abstractNumId"), NOTHING)


def _advance(list_: _List, level: int) -> None:
    counts = list_.counts
    if level in list_.restarts:
        list_.restarts.remove(level)
        counts.pop(level, None)
    counts[level] = counts.get(level, list_.starts[level] - 1) + 1
    for above in range(level):  # a level that was skipped has had its first number
        counts.setdefault(above, list_.starts[above])
    for below in [each for each in counts if each > level]:
        if level < number(value(list_.levels[below], "lvlRestart"), below):
            del counts[below]


def _label(list_: _List, level: int) -> str:
    rules = list_.levels[level]
    pattern = value(rules, "lvlText")[:255]
    if _format(rules) == "bullet":
        font = symbol_font(child(child(rules, "rPr"), "rFonts").get(W + "ascii", ""))
        bullet = (symbols(font, pattern) if font else pattern).strip()
        return bullet if bullet in TICKS or len(bullet) != 1 else "-"

    def written(placeholder: re.Match[str]) -> str:
        which = int(placeholder[1]) - 1
        format = _format(list_.levels[which])
        if is_on(rules, "isLgl") and format != "decimalZero":
            format = "decimal"
        return numeral(list_.counts.get(which, list_.starts[which]), format)

    return re.sub("%([1-9])", written, pattern).strip()


def _format(rules: Element) -> str:
    """A custom format comes first, with a plainer one after it for other readers."""
    formats = [each.get(W + "val", "") for each in rules.iter(W + "numFmt")]
    return formats[-1] if formats else "decimal"
