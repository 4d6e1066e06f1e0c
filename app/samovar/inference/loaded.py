"""A model in memory, with all that belongs to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from samovar import _engine
from samovar.conversation.messages import Message
from samovar.conversation.setup import ReplySetup, Sampling
from samovar.devices.discovery import watch_connections
from samovar.devices.records import DeviceKind
from samovar.errors import ModelError
from samovar.files import stamp_of
from samovar.inference.control import Control
from samovar.inference.cutting import Limit
from samovar.inference.fitting import Fitter, Summarize
from samovar.inference.memory import memory_limit, room_to_rearrange
from samovar.inference.placing import DevicePlan
from samovar.inference.prompts import Prompter
from samovar.inference.protocol import Conversation, ModelNotice
from samovar.inference.reading import PromptReader
from samovar.inference.recall import Recall
from samovar.inference.speculation.guessers import DraftGuesser
from samovar.inference.speculation.setup import load_draft, new_speculator
from samovar.inference.speculation.speculator import Speculator
from samovar.inference.vision import Vision
from samovar.inference.weights import load_weights, open_state
from samovar.models.memory.pools import pools_of
from samovar.models.spec import ModelSpec


class LoadedModel:
    def __init__(
        self,
        spec: ModelSpec,
        state_folder: Path,
        control: Control,
        plan: DevicePlan,
        snapshots: bool = False,
    ) -> None:
        """Raises ModelError or, where a device may be to blame, EngineError."""
        self.spec = spec
        settings = spec.settings
        self._pools = pools_of(plan.devices, settings)
        try:
            self._stamps = self._stamps_now()
            self.model = load_weights(
                spec, plan.placement, state_folder, control, head=settings.speculation
            )
            trained = self.model.trained_context
            self._nominal_limit = min(settings.context or trained, trained)
            self.archive = open_state(
                self.model, spec, state_folder, self._nominal_limit, control, snapshots
            )
            self.live = self.archive.live
        except _engine.EngineError as error:
            if plan.devices:
                raise
            raise ModelError(f"Cannot load {spec.path}: {error}.") from error
        except OSError as error:
            raise ModelError(f"Cannot read {error.filename}: {error.strerror}.") from error
        if any(device.kind is DeviceKind.REMOTE for device in plan.devices):
            watch_connections()
        if not self.is_current():
            raise ModelError(f"{spec.path} changed while it was being loaded.")
        template = settings.template or self.model.metadata("tokenizer.chat_template")
        if not template:
            raise ModelError(f"{spec.path} has no chat template.")
        self.prompter = Prompter(self.model, template)
        self.vision: Vision | None = None
        if spec.projector:
            self.vision = Vision(self.model, spec, self.archive.store, self.prompter.vocabulary)
            self.prompter.see = self.vision.tokens
        self._fitters: list[Fitter] = []
        self.summaries: dict[str, list[int]] = {}  # their tokens, by the name of their prompt
        self._summarize: Summarize | None = None
        self.device, self.device_details = plan.label(self.model), plan.details(self.model)

        self.draft: DraftGuesser | None = None
        self.speculator: Speculator | None = None
        # Going back would mean copying the whole state of a model that has no segments.
        no_draft, speculates = (
            spec.no_draft,
            settings.speculation and self.live.context.has_segments,
        )
        if speculates and spec.draft:
            try:
                limit = self._nominal_limit
                self.draft = load_draft(spec.draft, self.model, plan, state_folder, limit, control)
            except (_engine.EngineError, OSError) as error:
                no_draft = f"The draft model is not used. Cannot load {spec.draft.path}: {error}."
        if no_draft:
            control.report(ModelNotice(no_draft))
        if speculates:
            self.speculator = new_speculator(self.model, self.live.context, self.draft)

    def fitter(self, setup: ReplySetup, history: tuple[Message, ...]) -> Fitter:
        """The last few are kept, for a user who types on or goes back to a chat."""
        setup = replace(setup, sampling=Sampling())
        same = (each for each in self._fitters if (each.setup, each.history) == (setup, history))
        fitter = next(same, None) or Fitter(self.prompter, setup, history)
        self._fitters = [fitter, *(each for each in self._fitters[:3] if each is not fitter)]
        fitter.summarize = self._summarize
        return fitter

    @contextmanager
    def summarizing_with(self, summarize: Summarize | None) -> Iterator[None]:
        """No reference outlasts it, since one would keep this model in memory."""
        self._summarize = summarize
        try:
            yield
        finally:
            self._summarize = None
            for fitter in self._fitters:
                fitter.summarize = None

    def reader(self, fitter: Fitter, conversation: Conversation, control: Control) -> PromptReader:
        return PromptReader(self.archive, fitter.system, conversation, control, self.vision)

    def recall(self, setup: ReplySetup) -> Recall:
        return Recall(self.archive.store, self.prompter.vocabulary, setup)

    def is_current(self) -> bool:
        """False once a file has been replaced."""
        try:
            return self._stamps == self._stamps_now()
        except OSError:
            return False

    def _stamps_now(self) -> list[str]:
        return [stamp_of(path) for path in (*self.spec.files, self.spec.projector) if path]

    def limit(self) -> Limit:
        return memory_limit(self.model, self._contexts(), self._pools, self._nominal_limit)

    def use_idle_time(self, is_idle: Callable[[], bool]) -> None:
        self.live.touch_free_cells(is_idle)
        self.rearrange_weights(is_idle)

    def rearrange_weights(self, has_time: Callable[[], bool]) -> None:
        for context in self._contexts():
            if context.rearranged_bytes < context.rearrangeable_bytes:
                room = room_to_rearrange(self.model)
                while has_time() and context.rearrange_some(room):
                    pass

    def _contexts(self) -> list[_engine.Context]:
        return [self.live.context, *([self.draft.live.context] if self.draft else [])]
