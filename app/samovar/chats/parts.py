"""A message or a draft as it is stored: an ordered list of parts, each a JSON object with a `type`.

Storage knows three field names, at any depth, and nothing of types, so a new type needs no
migration: `text` and `name` are searched, and `blob` is the hash of a blob that the part uses.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from samovar.chats.decoding import decodes
from samovar.conversation.parts import (
    Coverage,
    Document,
    Excerpts,
    Image,
    LeftOut,
    Part,
    Place,
    Reasoning,
    Source,
    Text,
    ToolCall,
    ToolResult,
)
from samovar.errors import SamovarError
from samovar.text import storable

StoredPart = dict[str, Any]
PutBlob = Callable[[str | bytes], str]
GetBlob = Callable[[str], bytes]


TYPES: dict[str, Any] = {
    "text": Text,
    "reasoning": Reasoning,
    "document": Document,
    "image": Image,
    "excerpts": Excerpts,
    "tool_call": ToolCall,
    "tool_result": ToolResult,
}
TYPE_NAMES = {kind: name for name, kind in TYPES.items()}
_IN_A_BLOB: dict[type, str] = {Document: "text", Image: "data", ToolResult: "text"}
_SHORT_RESULT = 8192  # characters; a blob takes two pages however little it holds


def compose(parts: Iterable[Part], put: PutBlob) -> list[StoredPart]:
    def stored(part: Part) -> StoredPart:
        if isinstance(part, Excerpts):
            return {"type": TYPE_NAMES[Excerpts], **asdict(part)}
        fields = {k: storable(v) if isinstance(v, str) else v for k, v in vars(part).items()}
        is_short = isinstance(part, ToolResult) and len(part.text) < _SHORT_RESULT
        if not is_short and (large := _IN_A_BLOB.get(type(part))):
            fields["blob"] = put(fields.pop(large))
        if isinstance(part, Document):
            del fields["places"], fields["left_out"]
            if part.places or part.left_out:
                fields["outline"] = {"blob": put(_outline(part))}
        return {"type": TYPE_NAMES[type(part)], **fields}

    return list(map(stored, parts))


@decodes
def take_apart(parts: Sequence[StoredPart], get: GetBlob) -> tuple[Part, ...]:
    def typed(fields: StoredPart) -> Any:
        if not (kind := TYPES.get(fields.pop("type"))):
            raise SamovarError("This chat was written by a newer Samovar. Update to open it.")
        if "blob" in fields:
            large, data = _IN_A_BLOB[kind], get(fields.pop("blob"))
            fields[large] = data.decode() if large == "text" else data
        if "outline" in fields and (outline := get(fields.pop("outline")["blob"])):
            places, left_out = decode(outline)
            fields["places"] = tuple(Place(*row) for row in places)
            fields["left_out"] = tuple(LeftOut(*row) for row in left_out)
        if kind is Excerpts:
            fields["coverage"] = tuple(Coverage(**each) for each in fields["coverage"])
            fields["sources"] = tuple(Source(**each) for each in fields["sources"])
        return kind(**fields)

    return tuple(typed({**part}) for part in parts)


def _outline(document: Document) -> bytes:
    """A blob of its own, since thousands of places would be written with each save of a draft."""
    places = [(p.start, p.page, p.slide, p.heading, p.file) for p in document.places]
    return encode([places, [(each.file, each.reason) for each in document.left_out]])


def searchable(parts: Sequence[StoredPart]) -> list[str]:
    return [*_values(parts, "name"), *_values(parts, "text")]


def hashes(parts: Sequence[StoredPart]) -> list[str]:
    return list(_values(parts, "blob"))


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


@decodes
def decode(data: bytes) -> Any:
    return json.loads(data.decode())


def _values(node: object, field: str) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get(field), str):
            yield node[field]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            if not isinstance(child, str):
                yield from _values(child, field)
