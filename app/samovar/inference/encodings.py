"""What the projector has made of pictures, in memory and in the state folder.

In the tree, a picture's tokens follow the projector's root, and its tiles follow them.
"""

from contextlib import suppress

from samovar.state.files import FileKind, StateReader
from samovar.state.index import StateError
from samovar.state.names import Name, child_name, pack, unpack
from samovar.state.store import StateStore, Superseded
from samovar.state.tree import Chain

LAYOUT = -1  # in place of a tile's number: the picture's tokens
BYTES_IN_MEMORY = 256 << 20


class Encodings:
    def __init__(self, store: StateStore, root: Name) -> None:
        self._store = store
        self._root = root
        self._held: dict[tuple[Name, int], bytes] = {}  # the latest last
        self._unwritten: set[tuple[Name, int]] = set()

    def get(self, picture: Name, piece: int) -> bytes | None:
        if (known := self._held.get((picture, piece))) is not None:
            return known
        name = child_name(self._root, bytes.fromhex(picture))
        name = name if piece == LAYOUT else child_name(name, pack([piece]))
        payload = StateReader(self._store.folder).read(name, FileKind.SEGMENT)
        if payload is not None and piece == LAYOUT:
            self._held[picture, piece] = bytes(payload)
        return None if payload is None else bytes(payload)

    def put(self, picture: Name, piece: int, payload: bytes) -> None:
        self._held[picture, piece] = payload
        self._unwritten.add((picture, piece))
        excess = sum(map(len, self._held.values())) - BYTES_IN_MEMORY
        for key in list(self._held):
            if excess > 0 and key[0] != picture and key[1] != LAYOUT:
                excess -= len(self._held.pop(key))
                self._unwritten.discard(key)

    def knows(self, picture: Name) -> bool:
        return (picture, LAYOUT) in self._held

    def keep(self, owner: str, picture: Name) -> None:
        """Puts all that is known of it on disk, for `owner`. Failing only costs time later."""
        with suppress(StateError, Superseded):
            start = self._kept(owner, picture, LAYOUT, ())
            self._store.claim_with_children(owner, start)
            for of, piece in list(self._unwritten):
                if of == picture:
                    self._kept(owner, picture, piece, start)
                    del self._held[picture, piece]

    def _kept(self, owner: str, picture: Name, piece: int, before: Chain) -> Chain:
        key = (picture, piece)
        tokens = unpack(bytes.fromhex(picture)) if piece == LAYOUT else [piece]
        if key not in self._unwritten:
            for chain in self._store.chains(self._root, tokens):
                if chain[-1].matched == len(tokens):
                    return chain
        added = self._store.add_segment(owner, self._root, before, tokens, self._held[key], False)
        self._unwritten.discard(key)
        return (*before, added)
