"""Web pages, and e-books, which are web pages in an archive."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from selectolax.lexbor import LexborHTMLParser

from samovar.documents import plain
from samovar.documents.content import Block, Position
from samovar.documents.limits import Refusal, check_tags
from samovar.documents.office.package import NOTHING, Package, named
from samovar.documents.web import page, styles

_DECLARED = re.compile(rb"<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*[\"']?([-\w]+)", re.I)
# HTML would take XHTML's <title/> or <sup/> to go on to the end.
_SELF_CLOSED = re.compile(r"<(?!br\b)([\w:]+)(\s[^<>]*)?/>")


def blocks(data: bytes) -> list[str]:
    """A page that has no text without its scripts is given as code."""
    html = _decoded(data)
    tree = _parsed(_closed(html) if html.startswith("<?xml") else html)
    found = page.blocks(tree)
    if not found:
        return [html]
    title = " ".join(each.text() for each in tree.css("head > title")).split()
    return found if not title or " ".join(title) in found[0] else [" ".join(title), *found]


def text_of(html: str) -> str:
    return "\n\n".join(page.blocks(_parsed(html)))


def of_book(package: Package) -> Iterator[Block]:
    index = next(named(package.xml("META-INF/container.xml"), "rootfile")).attrib["full-path"]
    book = package.xml(index)
    items = {each.get("id"): _beside(index, each.get("href", "")) for each in named(book, "item")}
    references = named(package.xml("META-INF/encryption.xml"), "CipherReference")
    locked = {unquote(each.get("URI", "")) for each in references}  # fonts often are
    titles = _titles(package, book, items)
    rules = cache(lambda part: styles.rules(package.data(part).decode(errors="replace")))
    for part in dict.fromkeys(items[each.get("idref")] for each in named(book, "itemref")):
        if part in locked:
            raise Refusal("is copy-protected")
        if part in titles:
            yield Position(heading=titles[part])
        if part not in package:
            yield f"[A part of the book is missing: {posixpath.basename(part)}]"
        elif data := package.data(part):
            chapter = _parsed(_closed(_decoded(data)))
            links = chapter.css("link[rel=stylesheet i]")
            sheets = (rules(_beside(part, link.attrs.sget("href"))) for link in links)
            yield from page.blocks(chapter, chain.from_iterable(sheets))


def _titles(package: Package, book: Element, items: dict[str | None, str]) -> dict[str, str]:
    """Of the chapters, from the table of contents, for a book that does not mark its headings."""
    entries: list[tuple[str, str]] = []
    for item in named(book, "item"):
        part = items[item.get("id")]
        if "nav" in item.get("properties", "").split():
            contents = _parsed(_closed(_decoded(package.data(part)))).css_first("nav")
            links = contents.css("a") if contents else []
            entries += [(_beside(part, a.attrs.sget("href")), a.text()) for a in links]
        elif part.endswith(".ncx"):
            with suppress(ParseError):
                for point in named(package.xml(part), "navPoint"):
                    address = next(named(point, "content"), NOTHING).get("src", "")
                    entries.append((_beside(part, address), point.findtext("*/{*}text", "")))
    return dict(reversed(entries))


def _beside(part: str, address: str) -> str:
    path = unquote(address.partition("#")[0])
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), path)).lstrip("/")


def declared_in(data: bytes) -> str:
    declared = _DECLARED.search(data[: 1 << 16])
    name = declared[1].decode().lower() if declared else "utf-8"
    # A declaration that can be read as ASCII is not in UTF-16.
    return "utf-8" if name.startswith(("utf-16", "unicode")) else name


def _decoded(data: bytes) -> str:
    return plain.text(data, declared_in(data))


def _closed(xhtml: str) -> str:
    return _SELF_CLOSED.sub(r"<\1\2></\1>", xhtml)


def _parsed(html: str) -> LexborHTMLParser:
    check_tags(html.count("<"))
    return LexborHTMLParser(html)
