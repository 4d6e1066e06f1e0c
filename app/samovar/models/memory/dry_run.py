"""Has llama.cpp go through loading a model without reading its weights or allocating for them.

That is the only way to learn, for every architecture, whether a file loads, which overrides it
takes and how much memory it wants. It happens in a child process, since llama.cpp may abort.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from samovar.children import ChildFailed, answer_parent, ask_child
from samovar.errors import ModelError
from samovar.models.cache import remembered
from samovar.models.gguf.ollama_layout import ONLY_FOR_OLLAMA, has_ollama_layout
from samovar.models.library.local_model import LocalModel
from samovar.models.spec import ModelSettings
from samovar.paths import Home

_SMALLEST_CAPACITY = 512
_LARGEST_CAPACITY = 1 << 18
_PATIENCE_SECONDS = 120


class Allocation(NamedTuple):
    """Bytes, for a context of `tokens` that reads `batch` at a time."""

    tokens: int
    batch: int
    weights: int
    state: int
    compute: int


class DryRun(NamedTuple):
    failure: str | None = None
    overrides_taken: Sequence[str] = ()
    allocations: Sequence[Allocation] = ()  # for contexts that double in size
    tensor_split_obstacle: str = ""


class DoesNotLoad(ModelError):
    def __init__(self, model: LocalModel, failure: str) -> None:
        self.problem = f"cannot be loaded by llama.cpp: {failure}"
        if has_ollama_layout(model.header):
            self.problem = ONLY_FOR_OLLAMA
        super().__init__(f"{model.name} {self.problem}.")


def require_loading(home: Home, model: LocalModel, settings: ModelSettings) -> DryRun:
    if (outcome := dry_run(home, model.files, settings)).failure:
        raise DoesNotLoad(model, outcome.failure)
    return outcome


def dry_run(home: Home, files: Sequence[Path], settings: ModelSettings) -> DryRun:
    """Takes some tenths of a second the first time, and is remembered."""
    from importlib.util import find_spec

    engine = find_spec("samovar._engine")
    if not engine or not engine.origin:
        raise ModelError("Samovar's engine is not built. Install Samovar again.")
    request = [[*map(str, files)], settings.overrides, settings.kv_type, settings.speculation]
    try:
        # The answer holds for this build of the engine alone.
        answer = remembered(home, [request], [*files, Path(engine.origin)], lambda: _ask(request))
    except OSError as error:
        raise ModelError(f"Cannot read {error.filename}: {error.strerror}.") from error
    outcome = DryRun(*answer)
    return outcome._replace(allocations=[Allocation(*row) for row in outcome.allocations])


def _ask(request: list[Any]) -> Any:
    try:
        return ask_child(__name__, request, _PATIENCE_SECONDS)
    except TimeoutError as error:
        raise ModelError("llama.cpp took too long over this model's header.") from error
    except ChildFailed as error:
        if error.aborted:
            return DryRun(f"llama.cpp aborts: {error}")
        # Raised, not returned: what may not be the file's fault must not be remembered against it.
        raise ModelError(f"The engine stopped while it examined this model: {error}.") from error


def _answer(files: list[str], overrides: list[Any], kv_type: str, head: bool) -> DryRun:
    from samovar import _engine

    models: list[_engine.Model] = []

    def load() -> None:
        # Our kernels share the CPU's buffer, which a dry run would count twice.
        models.append(
            _engine.Model(files, overrides, lambda _: True, dry_run=True, kernels=False, head=head)
        )

    try:
        taken = _engine.overrides_taken(load)
        model, capacity = models[0], _SMALLEST_CAPACITY
        allocations: list[Allocation] = []
        while len(allocations) < 2 or capacity <= min(model.trained_context, _LARGEST_CAPACITY):
            context = _engine.Context(model, capacity, kv_type, threads=1, snapshots=True)
            uses = zip(*_engine.memory_use(context).values(), strict=True)
            allocations.append(Allocation(capacity, context.batch, *map(sum, uses)))
            capacity *= 2
        return DryRun(None, taken, allocations, model.tensor_split_obstacle(kv_type != "f16"))
    except _engine.EngineError as error:
        return DryRun(str(error))


if __name__ == "__main__":
    answer_parent(_answer(*json.load(sys.stdin)))
