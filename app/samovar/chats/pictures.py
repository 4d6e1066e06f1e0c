"""The pictures that this process holds, so that none is read, hashed or kept in memory twice.

A turn reads its branch several times, and a draft is saved at every pause in typing. An entry
lasts only as long as some `Image` has its bytes, so nothing needs a limit or an erasure.
"""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass

from samovar.chats.parts import StoredPart
from samovar.conversation.parts import Image, Part


@dataclass(eq=False)
class _Held:
    hash: str
    data: bytes


_by_hash: weakref.WeakValueDictionary[str, _Held] = weakref.WeakValueDictionary()
_by_identity: weakref.WeakValueDictionary[int, _Held] = weakref.WeakValueDictionary()
_by_image: dict[int, _Held] = {}  # bytes take no weak reference, so each image keeps its entry


def data_of(name: str) -> bytes | None:
    return held.data if (held := _by_hash.get(name)) else None


def hash_of(data: bytes) -> str | None:
    return held.hash if (held := _by_identity.get(id(data))) else None


def share(stored: Iterable[StoredPart], said: Iterable[Part]) -> None:
    """Takes the two forms of the same parts."""
    for record, part in zip(stored, said, strict=True):
        if isinstance(part, Image) and part.data and id(part) not in _by_image:
            held = _by_identity.setdefault(id(part.data), _Held(record["blob"], part.data))
            _by_hash.setdefault(held.hash, held)
            _by_image[id(part)] = held
            weakref.finalize(part, _by_image.pop, id(part), None)
