"""A model's sight. The projector is loaded only for what no earlier encoding has."""

import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from samovar import _engine
from samovar.conversation.parts import Image
from samovar.errors import ModelError, RequestError
from samovar.inference.cells import run_end, tile_cells
from samovar.inference.control import Control, LoadingAbandonedError
from samovar.inference.encodings import LAYOUT, Encodings
from samovar.models.spec import ModelSpec
from samovar.state.fingerprint import fingerprint
from samovar.state.names import Name, name_of, pack, unpack
from samovar.state.store import StateStore
from samovar.text import one_line

# A full HD screenshot takes about this many. A model would take a photo at twice that, and a CPU
# would then need over three times as long.
MOST_CELLS = 2048
_NAMING_CELLS = 8  # enough of a tile's to tell it from all others

_hash_of = lru_cache(maxsize=32)(name_of)


class Vision:
    def __init__(
        self, model: _engine.Model, spec: ModelSpec, store: StateStore, vocabulary: str
    ) -> None:
        assert spec.projector
        self.path = spec.projector
        self.tiles_encoded = 0
        self._model = model
        self._threads = spec.settings.threads or 0
        self._store = store
        self._vocabulary = vocabulary
        self._projector: _engine.Projector | None = None
        self._sliced: tuple[Name, _engine.SlicedPicture] | None = None
        self._tiles: dict[tuple[int, ...], tuple[Name, int]] = {}
        self._kept: set[tuple[str, Name]] = set()
        self.begin(Control(lambda _: None), None, ())

    def begin(self, control: Control, owner: str | None, pictures: Iterable[Image]) -> None:
        """Of a job, which has no other pictures than these."""
        self._control, self._owner = control, owner
        self._pictures = {_hash_of(each.data): each for each in pictures}
        self._was_needed = False

    def end(self, may_unload: bool) -> None:
        for name in self._pictures:
            if self._owner and (self._owner, name) not in self._kept:
                self._keep(name)
        if may_unload and not self._was_needed:
            self._projector = self._sliced = None

    @property
    def is_loaded(self) -> bool:
        return self._projector is not None

    def tokens(self, picture: Image) -> list[int]:
        name = _hash_of(picture.data)
        if (known := self._encodings.get(name, LAYOUT)) is None:
            pieces = self._slice(picture, with_pixels=False).pieces
            tiles = iter(range(len(pieces)))
            known = b"".join(
                pack(each)
                if isinstance(each, list)
                else pack(tile_cells(f"{self._root} {name} {next(tiles)}", *each))
                for each in pieces
            )
            self._encodings.put(name, LAYOUT, known)
        tokens, begin, number = unpack(known), 0, 0
        while begin < len(tokens):
            end = run_end(tokens, begin, len(tokens))
            if tokens[begin] < 0:
                self._tiles[tuple(tokens[begin:end][:_NAMING_CELLS])] = name, number
                number += 1
            begin = end
        return tokens

    def tile(self, cells: Sequence[int], progress: Callable[[float], None]) -> bytes:
        """For cells that `tokens` has given. It is empty if encoding was interrupted."""
        name, number = self._tiles[tuple(cells[:_NAMING_CELLS])]
        if known := self._encodings.get(name, number):
            return known
        if not self._sliced or self._sliced[0] != name:
            self._sliced = name, self._slice(self._pictures[name], with_pixels=True)
        sliced, abort = self._sliced[1], self._control.abort_picture
        place = [at for at, each in enumerate(sliced.pieces) if isinstance(each, tuple)][number]

        def goes_on(done: float) -> bool:
            progress(done)
            return not abort.is_set

        if encoded := self._loaded().encode(sliced, place, goes_on):
            self.tiles_encoded += 1
            self._encodings.put(name, number, encoded)
            self._keep(name)
        return encoded

    def _keep(self, name: Name) -> None:
        if self._owner and self._tiles and self._encodings.knows(name):
            self._encodings.keep(self._owner, name)
            self._kept.add((self._owner, name))

    @cached_property
    def _root(self) -> Name:
        facts = {
            "most_cells": MOST_CELLS,
            "vocabulary": self._vocabulary,
            "architecture": self._model.metadata("general.architecture"),
            "llama.cpp": _engine.LLAMA_PIN,
        }
        try:
            return fingerprint(self._store.folder, [self.path], facts, self._control.checking)
        except OSError as error:
            raise ModelError(f"Cannot read {self.path}: {error.strerror}.") from error

    @cached_property
    def _encodings(self) -> Encodings:
        return Encodings(self._store, self._root)

    def _loaded(self) -> _engine.Projector:
        self._was_needed, control = True, self._control
        try:
            self._projector = self._projector or _engine.Projector(
                self._model, self.path, self._threads, MOST_CELLS, control.loading
            )
        except _engine.EngineError as error:
            if control.give_up_loading:
                raise LoadingAbandonedError from error
            raise ModelError(f"Cannot load the projector {self.path}: {error}.") from error
        return self._projector

    def _slice(self, picture: Image, with_pixels: bool) -> _engine.SlicedPicture:
        import PIL.Image

        projector = self._loaded()
        with (
            suppress(OSError, ValueError, _engine.EngineError),
            PIL.Image.open(io.BytesIO(picture.data), formats=("PNG", "JPEG")) as image,
        ):
            pixels = image.convert("RGB").tobytes() if with_pixels else b""
            return projector.slice(image.width, image.height, pixels)
        raise RequestError(f"The model cannot take the picture {one_line(picture.name)}.")
