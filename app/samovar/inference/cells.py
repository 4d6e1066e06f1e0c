"""A picture among tokens. Each cell of its tiles is a negative number, made from its name.

So the state tree tells pictures apart as it does words. The two lowest bits say where a tile ends,
and which of its cells move the position on. Nothing may begin or end inside a tile.
"""

import hashlib
from collections.abc import Sequence

from samovar.state.names import TOKEN_BYTES, unpack

_ENDS, _MOVES = 1, 2
_NEGATIVE = -(1 << 31)


def tile_cells(name: str, cells: int, positions: int) -> list[int]:
    noise = unpack(hashlib.shake_128(name.encode()).digest(cells * TOKEN_BYTES))
    return [
        _NEGATIVE | (bits & ~3) | _MOVES * (index < positions) | _ENDS * (index == cells - 1)
        for index, bits in enumerate(noise)
    ]


def positions_in(tile: Sequence[int]) -> int:
    return sum(bool(cell & _MOVES) for cell in tile)


def whole(tokens: Sequence[int], length: int) -> int:
    """`length`, or the start of the tile that it falls inside."""
    while length > 0 and tokens[length - 1] < 0 and not tokens[length - 1] & _ENDS:
        length -= 1
    return length


def run_end(tokens: Sequence[int], begin: int, end: int) -> int:
    """Of the tile at `begin`, or of the text there, which goes no further than `end`."""
    if tokens[begin] < 0:
        return next(at for at in range(begin, len(tokens)) if tokens[at] & _ENDS) + 1
    if min(tokens[begin:end]) >= 0:
        return end
    return next(at for at in range(begin, end) if tokens[at] < 0)
