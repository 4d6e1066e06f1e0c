"""The C++ engine. llama.cpp may abort, so only a child process imports this.

The headers in engine/src say what each call does.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from pathlib import Path

LLAMA_PIN: str
MOST_OUTPUTS: int
HAS_KERNELS: bool

class EngineError(Exception): ...
class GrammarError(Exception): ...

class Interrupt:
    is_set: bool
    def __init__(self) -> None: ...
    def set(self) -> None: ...

class BackendDevice:
    name: str
    description: str
    shares_memory: bool
    free: int
    total: int

class Placement:
    def __init__(
        self,
        devices: Sequence[str],
        *,
        by_tensor: bool = False,
        proportions: Sequence[float] = (),
        fit_tokens: int = 0,
        fit_kv_type: str = "f16",
        fit_margin: int = 0,
        share: float = 1.0,
    ) -> None: ...

class Model:
    def __init__(
        self,
        files: Sequence[str],
        overrides: Sequence[tuple[str, bool | int | float | str]],
        progress: Callable[[float], bool],
        *,
        dry_run: bool = False,
        kernels: bool = True,
        head: bool = False,
        placement: Placement | None = None,
        kernel_timings: Path | None = None,
    ) -> None: ...
    vocabulary_size: int
    layers: int
    layers_on_devices: int
    wholly_on_devices: bool
    def tensor_split_obstacle(self, quantized_cache: bool) -> str: ...
    declares_head: bool
    def metadata(self, key: str) -> str | None: ...
    trained_context: int
    weight_bytes: int
    mapped_bytes: int
    long_rope_threshold: int
    opening: list[int]
    def tokenize(self, text: str) -> list[int]: ...
    def spell(self, tokens: Sequence[int]) -> tuple[str, list[int]]: ...
    def is_end(self, token: int) -> bool: ...
    def special_tokens(self) -> list[tuple[int, str, bool]]: ...
    def vocabulary(self) -> bytes: ...

class Guess:
    token: int
    probability: float

class Context:
    def __init__(
        self,
        model: Model,
        capacity: int,
        kv_type: str = "f16",
        threads: int = 0,
        snapshots: bool = False,
    ) -> None: ...
    length: int
    capacity: int
    bytes_per_token: int
    rewinds_freely: bool
    batch: int
    has_segments: bool
    takes_back: bool
    has_head: bool
    rearrangeable_bytes: int
    rearranged_bytes: int
    def rearrange_some(self, room: int) -> bool: ...
    def evaluate(
        self, tokens: Sequence[int], outputs: int, interrupt: Interrupt, best: int = 0
    ) -> bool: ...
    def evaluate_tile(self, tile: bytes, interrupt: Interrupt) -> bool: ...
    def logits(self, index: int = -1) -> list[float]: ...
    def likeliest(self) -> Guess: ...
    def guess(self, position: int, token: int, follows: bool) -> Guess | None: ...
    def truncate(self, length: int) -> None: ...
    def resize(self, capacity: int) -> None: ...
    def save_segment(self, begin: int, end: int) -> bytes: ...
    def landing(self, begin: int, count: int) -> list[tuple[int, memoryview]]: ...
    def load_segment(
        self, segment: bytes | memoryview, count: int, tile_positions: int = 0
    ) -> None: ...
    def save_checkpoint(self) -> bytes: ...
    def load_checkpoint(self, checkpoint: bytes | memoryview, length: int) -> None: ...

class SlicedPicture:
    pieces: list[list[int] | tuple[int, int]]

class Projector:
    def __init__(
        self,
        model: Model,
        file: str,
        threads: int,
        most_cells: int,
        progress: Callable[[float], bool],
    ) -> None: ...
    def slice(self, width: int, height: int, rgb: bytes) -> SlicedPicture: ...
    def encode(
        self, picture: SlicedPicture, piece: int, progress: Callable[[float], bool]
    ) -> bytes: ...

class Ending(Enum):
    NOTHING = 0
    NEW_REPLY = 1
    OPEN_REPLY = 2

class Rendering:
    parts: list[tuple[str, bool]]
    generation_prompt: str
    may_reason_next: bool

class Form:
    def __init__(
        self,
        tools: Sequence[tuple[str, str, str]],
        tool_choice: str,
        parallel_calls: bool,
        schema: str,
    ) -> None: ...

class ChatTemplate:
    def __init__(self, model: Model, source: str) -> None: ...
    def render(
        self,
        turns: Sequence[tuple[str, str, str, Sequence[tuple[str, str, str]]]],
        ending: Ending,
        thinking: bool,
        arguments: Mapping[str, str],
        form: Form,
    ) -> Rendering: ...
    knows_tools: bool

class Sampler:
    def __init__(
        self,
        model: Model,
        history: Sequence[int],
        *,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        min_p: float | None = None,
        repeat_penalty: float | None = None,
        seed: int | None = None,
        presence_penalty: float | None = None,
        frequency_penalty: float = 0.0,
        begun: Sequence[int] = (),
        rendering: Rendering | None = None,
    ) -> None: ...
    def sample(self, context: Context, index: int = -1, *, plainly: bool = False) -> int: ...
    @property
    def best(self) -> int: ...
    @property
    def candidates(self) -> int: ...

class Reply:
    def __init__(
        self,
        model: Model,
        rendering: Rendering,
        stops: Sequence[str],
        end_of_turn: Sequence[int],
        begun: Sequence[int],
    ) -> None: ...
    def push(self, token: int) -> bool: ...
    def read(self, final: bool) -> tuple[str, str, list[tuple[str, str, str]]]: ...
    stop_string: str
    tokens: list[int]

def local_devices(backend: str) -> list[BackendDevice]: ...
def remote_devices(address: str) -> list[BackendDevice]: ...
def built_backends() -> list[str]: ...
def cpu_description() -> str: ...
def memory_use(context: Context) -> dict[str, tuple[int, int, int]]: ...
def chosen_kernels() -> str: ...
def kernel_usage() -> tuple[int, int]: ...
def states_updated_in_place() -> int: ...
def rearranged_reads() -> int: ...
def logits_left_rough() -> int: ...
def overrides_taken(load: Callable[[], object]) -> list[str]: ...
