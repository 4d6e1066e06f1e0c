"""From what the user calls a model to all that the engine needs to load it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from samovar.errors import ModelError
from samovar.files import stamp_of
from samovar.models.gguf.ollama_layout import has_ollama_layout
from samovar.models.library.drafts import shares_vocabulary
from samovar.models.library.listing import MODEL_FILE, Found, find_files, list_models
from samovar.models.library.local_model import LocalModel, examine, first_file
from samovar.models.library.preferences import (
    ModelPreferences,
    edit_preferences,
    load_preferences,
    preferences_path,
)
from samovar.models.library.projectors import find_projector, projector_folders, projector_for
from samovar.models.library.sources import OWN
from samovar.models.memory.dry_run import require_loading
from samovar.models.settings.repairs import NeedsAnswer, Repaired, repair
from samovar.models.settings.values import require_added_servers, settle, split_assignments
from samovar.models.spec import ModelSettings, ModelSpec
from samovar.paths import Home

_RECENT = 10
_QUICK_ANYWHERE = 500_000_000  # bytes for each token, for which no computer need be measured


class Configured(NamedTuple):
    model: LocalModel
    spec: ModelSpec
    repaired: Repaired
    preferences: ModelPreferences  # as they were read


def resolve(home: Home, path_or_name: str, assignments: Iterable[str] = ()) -> ModelSpec:
    """`assignments` are KEY=VALUE, over the model's saved settings. Raises ModelError."""
    preferences = load_preferences(home)
    model = usable(locate(home, path_or_name, preferences))
    _, spec, repaired, _ = configure(home, model, assignments, preferences)
    if repaired.questions:
        raise NeedsAnswer(model, repaired.questions)
    if has_ollama_layout(model.header):
        require_loading(home, model, spec.settings)  # it says if only Ollama can load the file
    require_added_servers(preferences.servers, spec.settings)
    return spec


class Resolver:
    """Gives its last answer again, unread, until a file that the answer rests on has changed."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._last: tuple[object, ModelSpec] | None = None

    def resolve(self, path: str, assignments: tuple[str, ...] = ()) -> ModelSpec:
        key, spec = self._last or (None, ModelSpec("", (path,)))
        files = [str(preferences_path(self._home)), *spec.files, *(spec.draft or spec).files]
        files += filter(None, (spec.projector, spec.settings.projector))
        files += map(str, projector_folders(Path(path)))  # a folder's stamp shows a new file
        now = (path, [os.path.exists(file) and stamp_of(file) for file in files])  # noqa: PTH110
        # An assigned template, or a draft that is missing, rests on files that are not known.
        if now != key or assignments or spec.no_draft:
            spec = resolve(self._home, path, assignments)
            self._last = (None if assignments else now, spec)
        return spec


def configure(
    home: Home,
    model: LocalModel,
    assignments: Iterable[str] = (),
    preferences: ModelPreferences | None = None,
) -> Configured:
    """Its settings and its draft, though it may have questions open. Raises if one is refused."""
    preferences = preferences or load_preferences(home)
    assigned = split_assignments(assignments)
    repaired = settle(home, model, preferences.values_for(model.path) | assigned)
    settings, draft, no_draft = repaired.settings, None, ""
    if settings.draft and settings.speculation:
        try:
            small = usable(locate(home, settings.draft, preferences))
            if not shares_vocabulary(home, small, model):
                raise ModelError(f"{small.name} has another vocabulary than {model.name}.")
            own = ModelSettings(threads=settings.threads, kernels=settings.kernels)
            draft = ModelSpec(small.name, _paths(small), repair(small.header, own).settings)
        except ModelError as error:
            no_draft = f"The draft model is not used. {error}"
    try:
        projector = projector_for(home, model, settings.projector)
    except ModelError as error:
        if "projector" in assigned:
            raise
        # A saved one that has gone must not keep the model from chatting.
        projector = find_projector(home, model)
        repaired = replace(repaired, notes=(*repaired.notes, str(error)))
    seeing = str(projector) if projector else None
    spec = ModelSpec(model.name, _paths(model), settings, draft, no_draft, seeing)
    return Configured(model, spec, repaired, preferences)


def _paths(model: LocalModel) -> tuple[str, ...]:
    return tuple(map(str, model.files))


def locate(
    home: Home, path_or_name: str, preferences: ModelPreferences | None = None
) -> LocalModel:
    """The model at a path, or the one that `samovar models` lists by that name, whole or not."""
    path = Path(os.path.abspath(os.path.expanduser(path_or_name)))  # noqa: PTH100, PTH111
    if os.path.isabs(path_or_name) or os.path.isfile(path):  # noqa: PTH113, PTH117
        return examine(home, path)

    found = list(find_files(home, preferences))
    if model := named(home, found, path_or_name):
        return model
    if os.path.lexists(path) or MODEL_FILE.fullmatch(path.name):
        return examine(home, path)

    from difflib import get_close_matches

    names = [each.name for each in found]
    close = [name for name in names if path_or_name.casefold() in name.casefold()]
    close = close or get_close_matches(path_or_name, names)
    hint = f"Did you mean {close[0]}?" if close else "`samovar models` lists those that there are."
    raise ModelError(f"There is no model or file called {path_or_name!r}. {hint}")


def named(home: Home, found: Iterable[Found], name: str) -> LocalModel | None:
    wanted = name.casefold()
    spellings = {wanted, wanted.removesuffix(".gguf"), f"{wanted}:latest"}
    matches = [
        examine(home, each.path, each.source, each.name)
        for each in found
        if each.name.casefold() in spellings
    ]
    matches = [model for model in matches if not model.problem] or matches[:1]
    if len({model.size for model in matches}) > 1:  # of the same size, they are copies
        paths = ", ".join(str(model.path) for model in matches)
        raise ModelError(f"Several models are called {name}. Give one's path: {paths}")
    return matches[0] if matches else None


def usable(model: LocalModel) -> LocalModel:
    if not model.problem:
        return model
    subject = model.path if len(model.files) == 1 else model.path.with_name(model.name)
    if os.path.isfile(model.path / "config.json"):  # noqa: PTH113
        raise ModelError(f"{subject} is a folder. `samovar pull` converts one that has weights.")
    raise ModelError(f"{subject} {model.problem}.")


def default_model(home: Home) -> str | None:
    """The path of the model last used, or else of the largest that this computer runs with ease."""
    last = load_preferences(home).last_used
    if last and not examine(home, Path(last)).problem:
        return last
    return _first_ready(home, _best_first(home, list_models(home)))


def model_that_sees(home: Home) -> str | None:
    """Of those that do, the path of the one last used, or else as `default_model` chooses."""
    seeing = {str(model.path): model for model in list_models(home) if model.projector}
    used = [seeing[path] for path in load_preferences(home).recent if path in seeing]
    return _first_ready(home, used) or _first_ready(home, _best_first(home, seeing.values()))


def _best_first(home: Home, models: Iterable[LocalModel]) -> list[LocalModel]:
    from samovar.models.memory.fit import comfortable_size, room_for_models
    from samovar.models.speed.computer import PLEASANT, this_computer

    models = [model for model in models if not model.problem]
    room = comfortable_size(room_for_models(home))
    models.sort(key=lambda each: (each.size > room, abs(room - each.size)))
    if len(models) < 2 or all(each.read_per_token < _QUICK_ANYWHERE for each in models):
        return models
    speed = this_computer(home).tokens_per_second
    return sorted(
        models,
        key=lambda each: (each.size > room, -min(PLEASANT, speed(each.size, each.read_per_token))),
    )


def _first_ready(home: Home, models: Iterable[LocalModel]) -> str | None:
    return next((str(model.path) for model in models if _is_ready(home, model)), None)


def note_used(home: Home, path: str) -> None:
    path = str(first_file(Path(path)))
    with suppress(ModelError):  # a full disk must not stop a chat over this
        if load_preferences(home).last_used != path:
            with edit_preferences(home) as preferences:
                used = filter(None, (path, preferences.last_used, *preferences.recent))
                preferences.recent = [*dict.fromkeys(used)][:_RECENT]
                preferences.last_used = path


def _is_ready(home: Home, model: LocalModel) -> bool:
    with suppress(ModelError):
        repaired = configure(home, usable(model)).repaired
        # Other apps keep files that only their own build of llama.cpp reads.
        if model.source != OWN and not repaired.questions:
            require_loading(home, model, repaired.settings)
        return not repaired.questions
    return False
