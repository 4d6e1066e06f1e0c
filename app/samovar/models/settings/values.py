"""A model's settings: from text, as the picker saves them and `--set` gives them, to values."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from samovar.devices.records import parse_device_names, server_of
from samovar.errors import ModelError
from samovar.models.gguf.header import GgufHeader
from samovar.models.gguf.templates import FORMATS, template_source
from samovar.models.library.local_model import LocalModel
from samovar.models.library.preferences import edit_preferences, load_preferences
from samovar.models.library.projectors import NO_PROJECTOR, projector_for
from samovar.models.memory.dry_run import dry_run
from samovar.models.settings.overrides import SAMPLING, parse_override
from samovar.models.settings.repairs import Repaired, repair
from samovar.models.spec import KV_TYPES, SPLITS, ModelSettings
from samovar.paths import Home

OVERRIDE = "override."
CONTEXTS = range(64, (1 << 24) + 1)
THREADS = range(1, 513)

_PARSERS: dict[str, Callable[[str], Any]] = {
    "context": lambda text: _count("context", text, CONTEXTS),
    "kv_type": lambda text: _one_of("kv_type", text, KV_TYPES),
    "threads": lambda text: _count("threads", text, THREADS),
    "kernels": lambda text: _one_of("kernels", text, ("auto", "stock")) == "auto",
    "template": lambda text: _template(text),
    "speculation": lambda text: _one_of("speculation", text, ("auto", "off")) == "auto",
    "draft": str,
    "projector": str,
    "device": parse_device_names,
    "split": lambda text: _one_of("split", text, SPLITS),
    "proportions": lambda text: _proportions(text),
}
_JINJA = re.compile(r"\{[{%]")
_LONGEST_TEMPLATE = 1 << 20


def split_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """KEY=VALUE pairs. A template that is given as a file is read here, so that it can be saved."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ModelError(f"A setting is written KEY=VALUE, not {assignment!r}.")
        values[key.strip()] = value
    template = values.get("template")
    if template and template not in (*FORMATS, "auto") and not _JINJA.search(template):
        values["template"] = _read_template(Path(template).expanduser())
    if os.path.isfile(draft := os.path.expanduser(values.get("draft", ""))):  # noqa: PTH111, PTH113
        values["draft"] = str(Path(draft).absolute())
    projector = values.get("projector", "")
    if projector != NO_PROJECTOR and not _is_default("projector", projector):
        values["projector"] = os.path.abspath(os.path.expanduser(projector))  # noqa: PTH100, PTH111
    return values


def saved_values(home: Home, model: LocalModel) -> dict[str, str]:
    return load_preferences(home).values_for(model.path)


def settle(home: Home, model: LocalModel, values: Mapping[str, str]) -> Repaired:
    """The settings in force with these values, repairs included. Raises if any is refused."""
    chosen = parse_settings(model.header, values)
    repaired = repair(model.header, chosen)
    if chosen.overrides:
        # Which keys llama.cpp reads, and which values it takes, depends on the architecture.
        outcome = dry_run(home, model.files, repaired.settings)
        if outcome.failure:
            keys = ", ".join(key for key, _ in chosen.overrides)
            raise ModelError(f"{model.name} does not load with {keys} set so: {outcome.failure}.")
        for key, _ in chosen.overrides:
            if key not in outcome.overrides_taken and not key.startswith(SAMPLING):
                raise ModelError(f"Cannot override {key}: llama.cpp never reads it for this model.")
    _check_combination(home, model, repaired.settings)
    return repaired


def _check_combination(home: Home, model: LocalModel, settings: ModelSettings) -> None:
    if settings.kv_type == "f16" and settings.split != "tensor":
        return
    outcome = dry_run(home, model.files, settings)
    # A file that does not load at all is not the fault of these settings.
    if outcome.failure and not dry_run(home, model.files, replace(settings, kv_type="f16")).failure:
        raise ModelError(f"{model.name} cannot have a {settings.kv_type} cache: {outcome.failure}.")
    if settings.split == "tensor" and (obstacle := outcome.tensor_split_obstacle):
        raise ModelError(f"{model.name} cannot be split by tensor: {obstacle}. Use split=layer.")


def save_values(home: Home, model: LocalModel, values: Mapping[str, str]) -> None:
    """Replaces the model's saved settings, unless one is refused. An empty value is the default."""
    settings = settle(home, model, values).settings
    if settings.projector != saved_values(home, model).get("projector"):
        projector_for(home, model, settings.projector)
    kept = {key: text for key, text in values.items() if not _is_default(key, text)}
    if "kv_type" in kept:
        kept["kv_type"] = settings.kv_type
    with edit_preferences(home) as preferences:
        require_added_servers(preferences.servers, settings)
        preferences.settings[os.path.realpath(model.path)] = kept
        preferences.settings = {path: each for path, each in preferences.settings.items() if each}


def require_added_servers(servers: list[str], settings: ModelSettings) -> None:
    for server in filter(None, map(server_of, settings.devices)):
        if server not in servers:
            raise ModelError(
                f"{server} is not among the servers that were added. Add it under Devices, or with "
                "`samovar devices --add`, or choose another device for this model."
            )


def parse_settings(header: GgufHeader, values: Mapping[str, str]) -> ModelSettings:
    chosen, overrides = {}, {}
    for key, text in values.items():
        if key not in _PARSERS and not key.startswith(OVERRIDE):
            known = f"{', '.join(_PARSERS)} and {OVERRIDE}GGUF_KEY"
            raise ModelError(f"A model has no setting {key!r}. It has {known}.")
        if _is_default(key, text):
            continue
        if key in _PARSERS:
            chosen["devices" if key == "device" else key] = _PARSERS[key](text)
        else:
            name = key.removeprefix(OVERRIDE)
            overrides[name] = parse_override(header, name, text)
    settings = ModelSettings(**chosen, overrides=tuple(sorted(overrides.items())))
    if settings.proportions and len(settings.proportions) != len(settings.devices):
        raise ModelError("proportions takes one number for each device that `device` names.")
    return settings


def _is_default(key: str, text: str) -> bool:
    return not text or (key in _PARSERS and text.strip().lower() in ("", "auto"))


def _count(key: str, text: str, allowed: range) -> int:
    if not re.fullmatch(r"\d{1,9}", text.strip()) or int(text) not in allowed:
        raise ModelError(
            f"{key} takes a whole number from {allowed[0]} to {allowed[-1]}, not {text!r}."
        )
    return int(text)


def _proportions(text: str) -> tuple[float, ...]:
    parts = [part.strip() for part in text.split(",")]
    if not all(re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6})?", part) and float(part) for part in parts):
        raise ModelError(
            f"proportions takes positive numbers with commas, as in 3,1, not {text!r}."
        )
    return tuple(map(float, parts))


def _one_of(key: str, text: str, choices: tuple[str, ...]) -> str:
    if (choice := text.strip().lower()) not in choices:
        raise ModelError(f"{key} takes one of {', '.join(choices)}, not {text!r}.")
    return choice


def _template(text: str) -> str:
    if text in FORMATS:
        return template_source(text)
    if not _JINJA.search(text) or "messages" not in text:
        raise ModelError("A chat template must be Jinja source that prints `messages`.")
    return text


def _read_template(path: Path) -> str:
    try:
        if path.stat().st_size > _LONGEST_TEMPLATE:
            raise ModelError(f"{path} is too large to be a chat template.")
        if not (text := path.read_text("utf-8-sig")).strip():
            raise ModelError(f"The template {path} is empty.")
        return text
    except UnicodeDecodeError as error:
        raise ModelError(f"The template {path} is not UTF-8 text.") from error
    except OSError as error:
        raise ModelError(
            f"template takes a Jinja file or one of {', '.join(FORMATS)}. "
            f"Cannot read {path}: {error.strerror}."
        ) from error
