"""The pictures and documents of imported messages. One that cannot be read keeps its mark."""

import base64
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from samovar.chats.portable import MarkedFile, PortableMessage
from samovar.conversation.messages import Role
from samovar.conversation.parts import Attachment, Image, parts_of
from samovar.errors import SamovarError
from samovar.text import storable

Load = Callable[
    [str], bytes | None
]  # the bytes that a MarkedFile refers to, if the export has them


class Readers(NamedTuple):
    """Each takes a name and bytes, and raises SamovarError for what it cannot read."""

    picture: Callable[[str, bytes], Image]  # which keeps nothing but the pixels
    document: Callable[[str, bytes], Sequence[Attachment]]

    def read(self, noun: str, name: str, data: bytes | None) -> Sequence[Attachment]:
        if not data:
            return ()
        try:
            return [self.picture(name, data)] if noun == "image" else self.document(name, data)
        except SamovarError:
            return ()


def _refuse(name: str, data: bytes) -> Image:
    raise SamovarError(f"{name} was not read.")


NO_READERS = Readers(_refuse, lambda name, data: ())


def inline_data(address: str) -> bytes | None:
    """Of a `data:` address. No other kind is followed."""
    kind, _, encoded = address.partition(",")
    return from_base64(encoded) if kind.startswith("data:") and kind.endswith(";base64") else None


def from_base64(encoded: str) -> bytes | None:
    try:
        return base64.b64decode(encoded + "==")
    except ValueError:
        return None


def with_files(message: PortableMessage, load: Load, readers: Readers) -> PortableMessage:
    """A reply keeps its marks, since a model is not shown the pictures of a reply."""
    text, left_out, attachments = message.text, list(message.left_out), list(message.attachments)
    for file in message.files:
        if read := readers.read(file.noun, file.name, load(file.reference)):
            attachments += read
            left_out.remove(file.noun)
            text = unmarked(text, [file]) if message.role is Role.USER else text
    said = parts_of(text, message.reasoning, attachments)
    return replace(message, parts=said, left_out=tuple(left_out))


def unmarked(text: str, files: Iterable[MarkedFile]) -> str:
    """As it would be stored."""
    text = storable(text)
    for mark in (storable(mark) for file in files for mark in file.marks):
        before, found, after = text.partition(mark)
        if found:
            text = before + after.removeprefix("\n\n") if after else before.removesuffix("\n\n")
    return text
