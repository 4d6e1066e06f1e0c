"""A model in memory, with all that belongs to it."""

from collections.abc import Callable
from pathlib import Path

from samovar import _engine
from samovar.errors import ModelError
from samovar.models.spec import ModelSpec
from samovar.runtime.engine.archive import Archive
from samovar.runtime.engine.fitting import Limit
from samovar.runtime.engine.live import HEADROOM, LiveState
from samovar.runtime.engine.prompts import Prompter
from samovar.state.fingerprint import fingerprint, stamp_of
from samovar.state.store import StateStore

DEVICE = "CPU"
SMALLEST_MEMORY_LIMIT = 2048


class LoadedModel:
    def __init__(
        self,
        spec: ModelSpec,
        state_folder: Path,
        progress: Callable[[float], bool],
        snapshots: bool = False,
    ) -> None:
        """Raises ModelError."""
        self.spec = spec
        settings = spec.settings
        try:
            self._stamps = [stamp_of(path) for path in spec.files]
            self.model = _engine.Model(
                spec.files, settings.overrides, progress, kernels=settings.kernels
            )
            trained = self.model.trained_context
            self._nominal_limit = min(settings.context or trained, trained)
            # A LongRoPE model's values depend on which side of a threshold its allocation is.
            threshold = self.model.long_rope_threshold
            capacity = min(self._nominal_limit, max(HEADROOM, threshold + 1))
            threads = settings.threads or 0
            context = _engine.Context(self.model, capacity, settings.kv_type, threads, snapshots)
            facts = {
                "overrides": settings.overrides,
                "kv_type": settings.kv_type,
                "flash_attention": True,
                "kv_rotation": True,
                "long_rope": 0 < threshold < context.capacity,
                "snapshots": snapshots,
                "llama.cpp": _engine.LLAMA_PIN,
            }
            root = fingerprint(state_folder, spec.files, facts)
        except _engine.EngineError as error:
            raise ModelError(f"Cannot load {spec.path}: {error}.") from error
        except OSError as error:
            raise ModelError(f"Cannot read {error.filename}: {error.strerror}.") from error
        if not self.is_current():
            raise ModelError(f"{spec.path} changed while it was being loaded.")
        template = settings.template or self.model.metadata("tokenizer.chat_template")
        if not template:
            raise ModelError(f"{spec.path} has no chat template.")
        self.prompter = Prompter(self.model, template)
        self.live = LiveState(context, self._nominal_limit)
        self.archive = Archive(StateStore(state_folder), root, self.live)

    def is_current(self) -> bool:
        """False once a file has been replaced."""
        try:
            return self._stamps == [stamp_of(path) for path in self.spec.files]
        except OSError:
            return False

    def limit(self) -> Limit:
        import psutil

        context = self.live.context
        memory = psutil.virtual_memory()
        weights = self.model.weight_bytes
        # Mapped weights count as available. Other programs' use may not take all from the chat.
        free = max(memory.available - self.model.mapped_bytes, (memory.total - weights) // 4)
        per_token = max(1, context.bytes_per_token)
        # While the context grows, the state exists twice.
        fitting = (free // per_token + context.capacity) * 6 // 10
        tokens = max(fitting, context.capacity, SMALLEST_MEMORY_LIMIT)
        return Limit(min(tokens, self._nominal_limit), self._nominal_limit)
