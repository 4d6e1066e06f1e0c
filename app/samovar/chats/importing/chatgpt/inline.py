"""ChatGPT's own marks inside a reply, such as citations and widgets, as plain Markdown."""

import re
from typing import Any

from samovar.chats.importing.foreign import Node, as_dict, as_list, as_text, embedded_json
from samovar.chats.markup import escaped, link

# Widgets stand between characters of the private use area. A stopped reply can end inside one.
_WIDGET = re.compile(
    "( ?)(\ue200([^\ue200\ue201]*)\ue201|\ue200([^\ue200\ue201\n]*)$)|[\ue200-\ue206]"
)
_OTHER_MARKS = re.compile(
    r"(?P<citation> ?(?:【[^【】†\n]{1,40}†[^【】\n]{0,300}】"
    r"|(?:&#8203;|\u200b)?(?:(?:``)?【oaicite:\d{1,9}】(?:``)?"
    r"|:{1,3}conte[nx]tReference\[oaicite:\d{1,9}\]\{index=\d{1,9}\})(?:&#8203;|\u200b)?))"
    r"|(?P<code>^ {0,8}```(?s:.*?)(?:^ {0,8}```|\Z)|`[^`\n]+`)"
    r"|!?\[(?P<label>[^\[\]\n]{0,300})\]\(sandbox:(?P<file>[^()\n]{1,500})\)"
    r"|^:::writing\{(?P<writing>[^\n]*)\}\n(?P<body>(?s:.*?))(?:\n:::[ ]*$|\Z)",
    re.MULTILINE,
)
# Most replies have no marks, and these are far quicker to look for.
_SIGN_OF_WIDGETS = re.compile("[\ue200-\ue206]")
_SIGNS_OF_OTHER_MARKS = ("†", "oaicite:", "](sandbox:", ":::writing")
_HEADING = re.compile(r'\b(?:title|subject)="([^"]*)"')
_ENTITY_NAME = re.compile(r'\["[^"]*", ?"([^"]*)"')
_CITATIONS = {"cite", "filecite", "memcite", "summary"}
_PICTURES = {"i", "image_group"}
_LONGEST_SOURCE = 4000


def plain_markdown(node: Node, text: str, metadata: dict[str, Any]) -> str:
    references = [as_dict(entry) for entry in as_list(metadata.get("content_references"))]
    sources = {as_text(entry.get("matched_text")): _source(entry) for entry in references}
    for citation in map(as_dict, as_list(metadata.get("citations"))):
        start, end = citation.get("start_ix"), citation.get("end_ix")
        if isinstance(start, int) and isinstance(end, int) and 0 <= start < end < start + 400:
            mark = text[start:end]
            sources[mark] = sources.get(mark) or _source(as_dict(citation.get("metadata")))

    def other(match: re.Match[str]) -> str:
        if match["citation"]:
            return (source := sources.get(match["citation"].lstrip(), "")) and f" {source}"
        if match["file"]:
            return f"{match['label']} {node.mark('file', 'File', match['file'].split('/')[-1])}"
        if match["writing"] is not None:
            headings = (f"**{escaped(name)}**\n\n" for name in _HEADING.findall(match["writing"]))
            return "".join(headings) + match["body"]
        return match[0]

    def widget(match: re.Match[str]) -> str:
        if not match[2]:
            return ""
        kind, *arguments = (match[3] or match[4] or "").split("\ue202")
        shown = _widget(node, kind, arguments, sources.get(match[2], ""))
        return shown and (" " if kind in _CITATIONS else match[1]) + shown

    if any(sign in text for sign in _SIGNS_OF_OTHER_MARKS):
        text = _OTHER_MARKS.sub(other, text)
    return _WIDGET.sub(widget, text) if _SIGN_OF_WIDGETS.search(text) else text


def _widget(node: Node, kind: str, arguments: list[str], source: str) -> str:
    first = arguments[0] if arguments else ""
    if kind in _PICTURES:
        return node.mark("image", "Image")
    if source or kind in _CITATIONS or not arguments:
        return source
    if kind.endswith("entity") and (entity := _ENTITY_NAME.match(first)):
        return entity[1]
    if kind in ("url", "link", "link_title", "video"):
        return link(first, arguments[-1]) or first
    if kind == "genui":
        for name, fields in embedded_json(first).items():
            if name == "citation":
                return ""
            if name.startswith("math") and (formula := as_text(as_dict(fields).get("content"))):
                return f"$${formula}$$"
            kind = name
    return node.mark("widget", "Widget", kind)


def _source(reference: dict[str, Any]) -> str:
    """ChatGPT's own Markdown for a reference, or else links to its pages, or its file's name."""
    if not (text := as_text(reference.get("alt"))):
        pages = map(as_dict, as_list(reference.get("items")) or [reference])
        links = [link(as_text(page.get("title")), as_text(page.get("url"))) for page in pages]
        names = ", ".join(filter(None, links)) or escaped(as_text(reference.get("name")))
        text = names and f"({names})"
    return text if len(text) <= _LONGEST_SOURCE else ""
