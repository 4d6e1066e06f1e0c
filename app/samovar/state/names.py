"""A segment is named by all that its contents depend on: its parent's name and its tokens."""

import hashlib
from array import array
from collections.abc import Iterable, Sequence
from typing import NewType

Name = NewType("Name", str)
NAME_BYTES = 16
TOKEN_BYTES = 4


def pack(tokens: Iterable[int]) -> bytes:
    return array("i", tokens).tobytes()


def unpack(packed: bytes) -> list[int]:
    return array("i", packed).tolist()


def common_length(a: Sequence[object], b: Sequence[object]) -> int:
    shorter = min(len(a), len(b))
    if a[:shorter] == b[:shorter]:
        return shorter
    return next((index for index in range(shorter) if a[index] != b[index]), shorter)


def name_of(data: bytes) -> Name:
    return Name(hashlib.blake2b(data, digest_size=NAME_BYTES).hexdigest())


def child_name(parent: Name, packed_tokens: bytes) -> Name:
    return name_of(bytes.fromhex(parent) + packed_tokens)
