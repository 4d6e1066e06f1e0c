"""What passes between `reading` and its child."""

from dataclasses import dataclass
from typing import IO, TypeVar

import msgspec

from samovar.conversation.parts import Document, Image

_T = TypeVar("_T")
_LENGTH = 8  # bytes


@dataclass(frozen=True)
class Request:
    name: str
    path: bytes | None = None  # as bytes, since a file's name need not be Unicode
    data: bytes = b""  # read if there is no path
    with_pictures: bool = True


@dataclass(frozen=True)
class Answer:
    document: Document | None = None
    pictures: tuple[Image, ...] = ()
    refusal: str = ""


def send(pipe: IO[bytes], message: Request | Answer) -> None:
    data = msgspec.msgpack.encode(message)
    pipe.write(len(data).to_bytes(_LENGTH))
    pipe.write(data)
    pipe.flush()


def receive(pipe: IO[bytes], kind: type[_T]) -> _T | None:
    """None if the other side has gone."""
    length = int.from_bytes(pipe.read(_LENGTH))
    data = pipe.read(length)
    return msgspec.msgpack.decode(data, type=kind) if len(data) == length > 0 else None
