"""The parts of a packed document, and the links between them."""

import io
import posixpath
from collections.abc import Iterator, Mapping
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring, tostring
from zipfile import ZipFile, ZipInfo

from samovar.documents.limits import LARGEST_DOCUMENT, LOCKED, Refusal, check_tags

_USUAL = "http://schemas.openxmlformats.org/{}/2006/{}"
_STRICT = "http://purl.oclc.org/ooxml/{}/{}"
_SPACES = (
    ("wordprocessingml", "main"),
    ("officeDocument", "relationships"),
    ("officeDocument", "math"),
    ("drawingml", "main"),
    ("drawingml", "chart"),
    ("spreadsheetml", "main"),
    ("presentationml", "main"),
)
W, R, M, A, C, S, P = ("{" + _USUAL.format(*space) + "}" for space in _SPACES)
NOTHING = Element("")
OFF = ("0", "false", "off")


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        # Names are compared without case, and some writers use backslashes.
        self._members = {m.filename.replace("\\", "/").lower(): m for m in archive.infolist()}
        self._parsed: dict[str, Element] = {}
        self._links: dict[str, dict[str | None, Element]] = {}
        self._bytes = self._tags = 0

    def __contains__(self, part: str) -> bool:
        return self._member(part) is not None

    @property
    def main(self) -> str:
        return self.related("", "officeDocument")

    def xml(self, part: str) -> Element:
        """Empty if there is no such part."""
        if part not in self._parsed:
            self._parsed[part] = parse(self.data(part))
        return self._parsed[part]

    def data(self, part: str) -> bytes:
        """Empty if there is no such part."""
        if not (member := self._member(part)):
            return b""
        if member.flag_bits & 1:
            raise Refusal(LOCKED)
        self._bytes += member.file_size
        if self._bytes > LARGEST_DOCUMENT:
            raise Refusal(f"unpacks to more than the limit of {LARGEST_DOCUMENT >> 20} MB")
        with self._archive.open(member) as file:
            data = file.read(member.file_size)  # with no size, all that is there is unpacked first
        self._tags += data.count(b"<")
        check_tags(self._tags)
        return data

    def repacked(self, **others: bytes) -> bytes:
        """Only the parts that were asked for, as they are now. Their trees are let go."""
        parsed, self._parsed = self._parsed, {}
        return packed(others | {name: root for name, root in parsed.items() if root is not NOTHING})

    def related(self, part: str, kind: str) -> str:
        return next(self.all_related(part, kind), "")

    def all_related(self, part: str, kind: str) -> Iterator[str]:
        for key, link in self._links_of(part).items():
            if link.get("Type", "").endswith(f"/{kind}"):
                yield self.target(part, key)

    def address(self, part: str, key: str | None) -> str:
        return self._links_of(part).get(key, NOTHING).get("Target", "")

    def target(self, part: str, key: str | None) -> str:
        path = posixpath.join(posixpath.dirname(part), self.address(part, key).replace("\\", "/"))
        return posixpath.normpath(path).lstrip("/")

    def _links_of(self, part: str) -> dict[str | None, Element]:
        if part not in self._links:
            folder, name = posixpath.split(part)
            links = self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
            self._links[part] = {link.get("Id"): link for link in links}
        return self._links[part]

    def _member(self, part: str) -> ZipInfo | None:
        return self._members.get(part.lower()) or self._members.get(unquote(part).lower())


def parse(data: bytes) -> Element:
    if not data:
        return NOTHING
    if b"<!ENTITY" in data:
        raise ValueError("Documents have no entities, which could grow without bound.")
    if b"purl.oclc.org" in data:
        for space in _SPACES:
            data = data.replace(_STRICT.format(*space).encode(), _USUAL.format(*space).encode())
    return fromstring(data)


def packed(parts: Mapping[str, Element | bytes]) -> bytes:
    output = io.BytesIO()
    with ZipFile(output, "w") as archive:
        for name, part in parts.items():
            data = part if isinstance(part, bytes) else tostring(part, "unicode")
            archive.writestr(unquote(name), data)
    return output.getvalue()


def child(parent: Element, name: str, space: str = W) -> Element:
    found = parent.find(space + name)
    return NOTHING if found is None else found


def value(parent: Element, name: str, default: str = "", space: str = W) -> str:
    return child(parent, name, space).get(space + "val", default)


def number(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isdecimal() else default


def is_on(parent: Element, name: str, space: str = W) -> bool:
    switch = parent.find(space + name)
    return switch is not None and switch.get(space + "val") not in OFF


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def named(parent: Element, name: str) -> Iterator[Element]:
    """The elements below it with that name, in any namespace."""
    return parent.iterfind(f".//{{*}}{name}")
