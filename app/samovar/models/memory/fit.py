"""Will it fit? Advice, never a ban."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import psutil

from samovar.devices.choosing import choose_devices, sources_for
from samovar.devices.failures import DRIVER, DeviceFailures
from samovar.devices.survey import devices_at
from samovar.errors import ModelError
from samovar.models.gguf.header import GgufHeader, read_header
from samovar.models.gguf.ollama_layout import has_ollama_layout
from samovar.models.library.local_model import LocalModel
from samovar.models.library.sources import OLLAMA
from samovar.models.memory.dry_run import Allocation, DoesNotLoad, dry_run, require_loading
from samovar.models.memory.growth import CHECKPOINTS_IN_MEMORY, HEADROOM, grown
from samovar.models.memory.pools import Pool, held_by, longest_chat, pools_of
from samovar.models.memory.projector import projector_memory
from samovar.models.resolve import Configured, configure
from samovar.models.settings.values import saved_values
from samovar.models.spec import ModelSettings
from samovar.paths import Home
from samovar.text import format_size

TYPICAL_CHAT = 8192  # tokens: what a verdict is for, unless the model's limit is set or lower

_SHORT_CHAT = 1024
_COMFORTABLE = 0.85  # of free memory
_CHECKPOINTS = CHECKPOINTS_IN_MEMORY + 1  # one more exists while a batch may be interrupted
# The engine process itself, and llama.cpp's tables for a vocabulary. Measured: see docs/models.md.
_PROCESS_BYTES = 40_000_000
_ALLOCATOR_KEEPS = 24 << 20  # at most, of the smaller contexts that a chat has outgrown
_BYTES_PER_TOKEN = 200
_BYTES_PER_MERGE = 130
# For a file whose header has not been read: what a typical chat adds to the weights.
_ROUGH_SHARE = 0.1
_ROUGH_BYTES = 500_000_000


class Verdict(StrEnum):
    FITS = "fits"
    TIGHT = "tight"
    TOO_LARGE = "too large"


@dataclass(frozen=True)
class Need:
    """Bytes, for a chat of `tokens`."""

    tokens: int
    weights: int
    state: int
    working: int  # compute buffers, the vocabulary and the process
    projector: int = 0  # while it encodes a picture

    @property
    def total(self) -> int:
        return self.weights + self.state + self.working + self.projector


@dataclass(frozen=True)
class Fit:
    need: Need
    free: int  # on the computer
    on_devices: dict[str, int]  # the part of the need that each would hold
    longest_chat: int  # the most tokens that fit with ease, within the model's limit; may be 0
    verdict: Verdict

    def describe(self) -> str:
        need, away = self.need, sum(self.on_devices.values())
        parts = [f"{format_size(size)} on {name} and " for name, size in self.on_devices.items()]
        rest = format_size(need.total - away) + (" of the computer's memory" if parts else "")
        text = (
            f"A chat of {need.tokens:,} tokens needs {''.join(parts)}{rest}, "
            f"and {format_size(self.free)} is free."
        )
        if need.projector:
            text += f" Of that, {format_size(need.projector)} is only for pictures."
        if self.longest_chat == need.tokens:
            return text
        if self.longest_chat >= min(_SHORT_CHAT, need.tokens):
            return f"{text} Chats of up to {self.longest_chat:,} tokens fit."
        if largest := comfortable_size(self.free + away):
            return f"{text} A model of up to {format_size(largest)} would fit."
        return f"{text} Close other programs to make room."


def free_memory() -> int:
    """What could be had without swapping, once Samovar's engine has let go of its present model."""
    free: int = psutil.virtual_memory().available
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            held = child.memory_info()
            # Mapped weights count as available already.
            free += held.rss - getattr(held, "shared", held.rss)
    return free


def room_for_models(home: Home) -> int:
    """For `rough_verdict`: free memory, with that of the GPU that a model goes to by default."""
    return free_memory() + sum(pool.room for pool in default_pools(home))


def default_pools(home: Home) -> list[Pool]:
    return _pools(home, ModelSettings(), ())


def _pools(home: Home, settings: ModelSettings, servers: Sequence[str]) -> list[Pool]:
    allowed = {DRIVER, *servers} - DeviceFailures(home).current().keys()
    sources = [each for each in sources_for(settings.devices) if each in allowed]
    found = [device for source in sources for device in devices_at(source)]
    return pools_of(choose_devices(found, settings.devices, bool(settings.split)), settings)


def assess(
    home: Home, model: LocalModel, free: int | None = None, tokens: int | None = None
) -> Fit:
    """With the model's saved settings."""
    return measure(home, configure(home, model), free, tokens)


def measure(
    home: Home, configured: Configured, free: int | None = None, tokens: int | None = None
) -> Fit:
    """With `free`, that is all the memory there is. Raises ModelError if the model cannot load."""
    model, spec, _, preferences = configured
    settings = spec.settings
    allocations = require_loading(home, model, settings).allocations
    if draft := spec.draft:
        extra = dry_run(home, [*map(Path, draft.files)], draft.settings).allocations
        allocations = [_together(row, extra) for row in allocations] if extra else allocations
    pools = _pools(home, settings, preferences.servers) if free is None else []
    free = free_memory() if free is None else free
    trained = dict(settings.overrides).get(f"{model.header.architecture}.context_length")
    limit = min(filter(None, (int(trained or model.context or TYPICAL_CHAT), settings.context)))

    projector = _projector_bytes(home, spec.projector)

    def need_at(length: int) -> Need:
        return replace(need_for(model.header, allocations, length, limit), projector=projector)

    def on_computer(length: int) -> int:
        need = need_at(length)
        return need.total - sum(held_by(pools, need.weights + need.state).values())

    length = min(limit, tokens or settings.context or TYPICAL_CHAT)
    verdict = _verdict(on_computer(length), free)
    # Memory follows the chat, so a model that has room for a short one is of some use.
    if verdict is Verdict.TOO_LARGE and on_computer(min(limit, _SHORT_CHAT)) <= free:
        verdict = Verdict.TIGHT
    need = need_at(length)
    longest = longest_chat(on_computer, free * _COMFORTABLE, limit)
    return Fit(need, free, held_by(pools, need.weights + need.state), longest, verdict)


def _projector_bytes(home: Home, path: str | Path | None) -> int:
    return projector_memory(read_header(home, Path(path))) if path else 0


def judge_for_list(home: Home, model: LocalModel, free: int) -> tuple[LocalModel, Verdict | None]:
    """The model, with a `problem` if it turns out not to load; and its verdict if it has none.

    Only one that is near the line, or may not load, is worth the time that `assess` may take.
    """
    if model.problem:
        return model, None
    size = model.size + _projector_bytes(home, model.projector)
    in_doubt = rough_verdict(size * 3, free) is not Verdict.FITS and (
        rough_verdict(model.size // 2, room_for_models(home)) is not Verdict.TOO_LARGE
        or bool(saved_values(home, model).keys() & {"device", "split"})
    )
    if in_doubt or _may_not_load(model):
        try:
            return model, assess(home, model).verdict
        except DoesNotLoad as error:
            return replace(model, problem=error.problem), None
        except ModelError:
            pass  # a setting is at fault, and the model stays open to having it changed
    return model, rough_verdict(size, free)


def _may_not_load(model: LocalModel) -> bool:
    from gguf import MODEL_ARCH_NAMES

    known = model.header.architecture in MODEL_ARCH_NAMES.values()
    return not known or model.source == OLLAMA or has_ollama_layout(model.header)


def need_for(
    header: GgufHeader, allocations: Sequence[Allocation], tokens: int, limit: int
) -> Need:
    """The peak of a chat that grows to `tokens`, turn by turn.

    That is the moment when its context last grows, and the state exists twice.
    """
    moved, capacity = 0, min(HEADROOM, limit)
    while capacity <= tokens and capacity < limit:
        moved, capacity = capacity, -(-grown(capacity, capacity + 1, limit) // 256) * 256
    held = _allocation(allocations, capacity)
    # A window or a recurrent state does not grow. A context holds two, and a checkpoint one.
    low, high = allocations[-2:]
    per_token = (high.state - low.state) // (high.tokens - low.tokens)
    checkpoint = max(0, held.state - per_token * capacity) // 2
    if window := header.get(f"{header.architecture}.attention.sliding_window", int):
        # The context also has room for a batch beside its two windows, and a checkpoint has not.
        checkpoint = checkpoint * 2 * window // (2 * window + held.batch)
    state = held.state + moved * per_token + _CHECKPOINTS * checkpoint
    vocabulary = sum(
        entry.value * cost
        for key, cost in (("tokens", _BYTES_PER_TOKEN), ("merges", _BYTES_PER_MERGE))
        if (entry := header.entries.get(f"tokenizer.ggml.{key}")) and entry.type == "array"
    )
    process = _PROCESS_BYTES + min(moved * per_token, _ALLOCATOR_KEEPS)
    return Need(tokens, held.weights, state, held.compute + vocabulary + process)


def _together(own: Allocation, draft: Sequence[Allocation]) -> Allocation:
    extra = _allocation(draft, own.tokens)[2:]
    return Allocation(*own[:2], *(a + b for a, b in zip(own[2:], extra, strict=True)))


def _allocation(known: Sequence[Allocation], tokens: int) -> Allocation:
    """Between and beyond the sizes that the dry run tried, memory goes in a straight line."""
    above = bisect_left(known, tokens, 1, len(known) - 1, key=lambda row: row.tokens)
    low, high = known[above - 1], known[above]
    along = max(0, (tokens - low.tokens) / (high.tokens - low.tokens))
    return Allocation(*(round(a + along * (b - a)) for a, b in zip(low, high, strict=True)))


def rough_verdict(size: int, free: int) -> Verdict:
    """From the size of a file alone, such as one that is yet to be downloaded."""
    return _verdict(round(size * (1 + _ROUGH_SHARE)) + min(size, _ROUGH_BYTES), free)


def comfortable_size(free: int) -> int:
    """The largest file of which `rough_verdict` says that it fits."""
    room = free * _COMFORTABLE
    return int(max((room - _ROUGH_BYTES) / (1 + _ROUGH_SHARE), room / (2 + _ROUGH_SHARE)))


def _verdict(need: int, free: int) -> Verdict:
    if need <= free * _COMFORTABLE:
        return Verdict.FITS
    return Verdict.TIGHT if need <= free else Verdict.TOO_LARGE
