"""Gives each item of a list its number. anydoc miscounts one that goes on at an inner level."""

from xml.etree.ElementTree import Element

from samovar.documents.office.package import number
from samovar.documents.opendocument.names import ID, STYLE, TEXT

_LIST, _ITEM, _START = TEXT + "list", TEXT + "list-item", TEXT + "start-value"


def count(body: Element, *roots: Element) -> None:
    firsts = {
        style.get(STYLE + "name"): {
            number(level.get(TEXT + "level")) - 1: number(level.get(_START), 1) for level in style
        }
        for root in roots
        for style in root.iter(TEXT + "list-style")
    }
    inner = {each for item in body.iter(_ITEM) for each in item.findall(_LIST)}
    by_id: dict[str | None, list[int]] = {}
    by_style: dict[str | None, list[int]] = {}
    for listed in (each for each in body.iter(_LIST) if each not in inner):
        style = listed.get(TEXT + "style-name")
        counts: list[int] = []
        if earlier := listed.get(TEXT + "continue-list"):
            counts = by_id.get(earlier, counts)
        elif listed.get(TEXT + "continue-numbering") == "true":
            counts = by_style.get(style, counts)
        by_id[listed.get(ID)] = by_style[style] = counts
        _count(listed, 0, counts, firsts.get(style, {}))


def _count(listed: Element, level: int, counts: list[int], firsts: dict[int, int]) -> None:
    """`counts` has the latest number at each level, down to that of the last item."""
    for heading in listed.iterfind(f"*/{TEXT}h"):
        heading.set(TEXT + "is-list-header", "true")  # it has the list's number, not the outline's
    for item in listed.findall(_ITEM):
        only_holds_list = len(item) and item[0].tag == _LIST
        if not only_holds_list or len(counts) <= level:
            following = counts[level] + 1 if len(counts) > level else firsts.get(level, 1)
            counts[level:] = [number(item.get(_START), following)]
        item.set(_START, str(counts[level]))
        for each in item.findall(_LIST):
            _count(each, level + 1, counts, firsts)
