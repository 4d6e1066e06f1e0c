"""Moves state between memory and disk."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from samovar import _engine
from samovar.inference.cells import run_end, whole
from samovar.inference.live import LiveState
from samovar.state.files import FileKind, ParallelReader, path_of
from samovar.state.index import StateError
from samovar.state.names import Name, common_length
from samovar.state.store import StateStore
from samovar.state.tree import Chain, Segment

SEGMENT_TOKENS = 256


class Archive:
    def __init__(self, store: StateStore, root: Name, live: LiveState) -> None:
        self.store = store
        self.root = root
        self.live = live
        self._plain = live.context.rewinds_freely
        self._reader = ParallelReader(store.folder)
        self._sound: dict[tuple[Name, FileKind], bool] = {}  # files that this process has tried

    def restore(self, wanted: Sequence[int], room: int) -> bool:
        """Make the live state the longest prefix of `wanted` that memory or disk has.

        True if the disk gave some of it. The context then has room for `room` tokens.
        """
        live = self.live
        in_memory = live.reusable(wanted)
        chain: Chain = ()
        if in_memory < len(wanted):
            with suppress(StateError):
                chain = self._longest_resumable(wanted)
        if not chain or chain[-1].matched <= in_memory:
            live.rewind(in_memory)
            live.reserve(room)
            return False
        load = self._load_plain if self._plain else self._load_to_checkpoint
        load(chain, wanted, max(room, chain[-1].end))
        return bool(live.tokens)

    def saved(self, wanted: Sequence[int]) -> int:
        """How many of these tokens the disk could give."""
        with suppress(StateError):
            return max((segment.matched for segment in self._longest_resumable(wanted)), default=0)
        return 0

    def longest(self) -> int:
        """The most tokens that any saved state of this model has."""
        with suppress(StateError):
            return self.store.longest(self.root)
        return 0

    def save(self, owner: str, end: int, cuts: Collection[int]) -> None:
        """Put live tokens [0, end) on disk for `owner`, writing only what is not there yet.

        Segments end at `cuts`, and the checkpoints that memory has for those go along. A tile is a
        segment of its own.
        """
        tokens = self.live.tokens[: whole(self.live.tokens, end)]
        after_pictures = [
            p for p in self.live.checkpoints if p <= len(tokens) and tokens[p - 1] < 0
        ]
        cuts = [*cuts, *after_pictures]
        stops = sorted({whole(tokens, min(cut, len(tokens))) for cut in (*cuts, end) if cut > 0})
        chain: Chain = ()
        for known in self._reusable_chain(tokens, stops):
            if not self._is_sound(known.name, FileKind.SEGMENT):
                self._write_segment(owner, chain, known.end)
            chain = self._with_checkpoint(owner, (*chain, known), stops)
        if chain:
            self.store.claim(owner, chain)
        for stop in stops:
            while (begin := chain[-1].end if chain else 0) < stop:
                until = run_end(tokens, begin, min(begin + SEGMENT_TOKENS, stop))
                segment = self._write_segment(owner, chain, until)
                chain = self._with_checkpoint(owner, (*chain, segment), stops)
        if chain and not self._plain:  # those after pictures all stay
            self.store.thin_checkpoints(owner, tuple(s for s in chain if tokens[s.end - 1] >= 0))

    def _longest_resumable(self, wanted: Sequence[int]) -> Chain:
        chains = self.store.chains(self.root, wanted)
        chains = [c for c in chains if whole(wanted, c[-1].matched) == c[-1].matched]
        if not self._plain:
            chains = [c for c in chains if c[-1].has_checkpoint and c[-1].matched == c[-1].end]
        return max(chains, key=lambda chain: (chain[-1].matched, -chain[-1].end), default=())

    def _load_plain(self, chain: Chain, wanted: Sequence[int], room: int) -> None:
        shared = common_length(self.live.tokens, wanted)
        missing = [segment for segment in chain if segment.matched > shared]
        self.live.rewind(missing[0].begin)
        self.live.reserve(room)
        self._load_segments(missing, wanted)

    def _load_to_checkpoint(self, chain: Chain, wanted: Sequence[int], room: int) -> None:
        live = self.live
        if common_length(live.tokens, wanted) < chain[-1].end:
            live.rewind(0)
            live.reserve(room)
            self._load_segments(chain, wanted)
        for segment in reversed(chain):
            if not segment.has_checkpoint or segment.end > len(live.tokens):
                continue
            if (payload := self._read(segment.name, FileKind.CHECKPOINT)) is not None:
                with suppress(_engine.EngineError):
                    live.load_checkpoint(payload, segment.end)
                    self._sound[segment.name, FileKind.CHECKPOINT] = True
                    live.reserve(room)
                    return
            with suppress(StateError):
                self.store.drop_checkpoint(segment.name)
        live.rewind(0)

    def _load_segments(self, segments: Sequence[Segment], wanted: Sequence[int]) -> None:
        """Stops at the first one that is missing or damaged."""

        def load(index: int, payload: memoryview | None) -> bool:
            segment = segments[index]
            self._sound[segment.name, FileKind.SEGMENT] = False  # until llama.cpp has taken it
            if payload is not None:
                tokens = wanted[segment.begin : segment.matched]
                self.live.load_segment(payload, tokens, segment.end - segment.begin)
                self._sound[segment.name, FileKind.SEGMENT] = True
            return payload is not None

        landing = self.live.context.landing
        files = [(each.name, landing(each.begin, each.end - each.begin)) for each in segments]
        with suppress(_engine.EngineError):
            self._reader.use_all(files, FileKind.SEGMENT, load)

    def _read(self, name: Name, kind: FileKind) -> memoryview | None:
        self._sound[name, kind] = False  # until llama.cpp has taken it
        return self._reader.read(name, kind)

    def _is_sound(self, name: Name, kind: FileKind) -> bool:
        if (name, kind) not in self._sound:
            self._sound[name, kind] = self._reader.read(name, kind) is not None
        return self._sound[name, kind] and path_of(self.store.folder, name, kind).exists()

    def _reusable_chain(self, tokens: Sequence[int], stops: Sequence[int]) -> Chain:
        """The longest saved chain that is wholly ours, and that straddles no checkpoint."""
        needed = [stop for stop in stops if stop in self.live.checkpoints]

        def serves(chain: Chain) -> bool:
            ends = {segment.end for segment in chain}
            last = chain[-1]
            return last.matched == last.end and all(p in ends for p in needed if p < last.end)

        chains = filter(serves, self.store.chains(self.root, tokens))
        return max(chains, key=lambda chain: (chain[-1].end, chain[-1].has_checkpoint), default=())

    def _write_segment(self, owner: str, chain: Chain, end: int) -> Segment:
        begin = chain[-1].end if chain else 0
        payload = self.live.context.save_segment(begin, end)
        tokens = self.live.tokens[begin:end]
        segment = self.store.add_segment(owner, self.root, chain, tokens, payload, not self._plain)
        self._sound[segment.name, FileKind.SEGMENT] = True
        return segment

    def _with_checkpoint(self, owner: str, chain: Chain, stops: Sequence[int]) -> Chain:
        last = chain[-1]
        payload = self.live.checkpoints.get(last.end) if last.end in stops else None
        if payload is None or (
            last.has_checkpoint and self._is_sound(last.name, FileKind.CHECKPOINT)
        ):
            return chain
        self.store.add_checkpoint(owner, chain, payload)
        self._sound[last.name, FileKind.CHECKPOINT] = True
        return (*chain[:-1], replace(last, has_checkpoint=True))
