"""Runs jobs, one at a time, with the model that each asks for."""

from functools import partial
from pathlib import Path

from samovar import _engine
from samovar.conversation.messages import question
from samovar.conversation.parts import Image
from samovar.devices.failures import DeviceFailure
from samovar.errors import RequestError, SamovarError
from samovar.inference.control import Control, JobInterruptedError, LoadingAbandonedError
from samovar.inference.events import ModelReady
from samovar.inference.loaded import LoadedModel
from samovar.inference.long_documents.desk import Desk
from samovar.inference.long_documents.memory import Memory
from samovar.inference.placing import plan_devices
from samovar.inference.preparing import make_title
from samovar.inference.protocol import (
    CountJob,
    EngineFailed,
    Finished,
    Job,
    MeasureJob,
    Outcome,
    PrepareJob,
    ReadAllJob,
    Refused,
    ReplyJob,
    TitleJob,
    WeighJob,
)
from samovar.inference.replying import measure
from samovar.inference.summaries import Summarizer
from samovar.models.spec import ModelSpec

_ConversationJob = ReplyJob | ReadAllJob | WeighJob | PrepareJob | TitleJob | MeasureJob


def _pictures_of(job: _ConversationJob) -> list[Image]:
    unsent = [job.unsent] if isinstance(job, PrepareJob) and job.unsent else []
    return [
        picture for each in (*job.conversation.messages, *unsent) for picture in each.all(Image)
    ]


class Host:
    def __init__(self, state_folder: Path) -> None:
        self._state_folder = state_folder
        self.loaded: LoadedModel | None = None
        self.failures: dict[str, DeviceFailure] = {}
        self._heeded: dict[str, DeviceFailure] = {}  # when the model was loaded
        self._documents = Memory()

    def run(self, job: Job, control: Control) -> Outcome:
        try:
            loaded = self._load(job.model, control)
            if isinstance(job, CountJob):
                return Finished(loaded.prompter.count(job.text), control.cancelled)
            if loaded.vision:
                loaded.vision.begin(control, job.conversation.owner, _pictures_of(job))
            with loaded.summarizing_with(Summarizer(loaded, job.conversation, control)):
                value = self._do(job, loaded, control)
            if loaded.vision:
                loaded.vision.end(may_unload=isinstance(job, ReplyJob))
        except _engine.GrammarError as error:
            return Refused(RequestError(f"The reply cannot be held to the schema: {error}."))
        except (LoadingAbandonedError, JobInterruptedError):
            return Finished(cancelled=True)
        except SamovarError as error:
            return Refused(error)
        except (_engine.EngineError, MemoryError) as error:
            self.loaded = None
            cause = "out of memory" if isinstance(error, MemoryError) else str(error)
            return EngineFailed(SamovarError(f"The engine failed: {cause}."), cause)
        return Finished(value, control.cancelled)

    def _do(self, job: _ConversationJob, loaded: LoadedModel, control: Control) -> object:
        desk = partial(Desk, loaded, self._documents, control, job.conversation)
        match job:
            case ReplyJob():
                return desk(job.approach).reply(job)
            case ReadAllJob():
                return desk(job.approach).read_all()
            case WeighJob():
                return desk(unsent=question("", job.documents)).weigh()
            case PrepareJob():
                desk(unsent=job.unsent).prepare(job)
                return None
            case TitleJob():
                return make_title(loaded, desk().given, control)
            case MeasureJob():
                return measure(loaded, job.conversation)

    def _load(self, spec: ModelSpec, control: Control) -> LoadedModel:
        retrying = self._heeded and not self.failures
        if retrying or not (self.loaded and self.loaded.spec == spec and self.loaded.is_current()):
            self.loaded = None  # two models may not fit at once
            control.loading(0)
            self._heeded = self.failures
            plan = plan_devices(spec, self._heeded, control.report)
            self.loaded = LoadedModel(spec, self._state_folder, control, plan)
        loaded, template = self.loaded, self.loaded.prompter.template
        control.report(
            ModelReady(
                spec.name,
                loaded.device,
                template.can_think,
                template.prints_date,
                loaded.device_details,
                template.thinks_by_default,
                template.efforts,
                template.knows_tools,
            )
        )
        return loaded
