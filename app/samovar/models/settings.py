"""A model's settings: from text, as the picker saves them and `--set` gives them, to values."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from samovar.errors import ModelError
from samovar.models.header import Header
from samovar.models.local_model import LocalModel
from samovar.models.overrides import SAMPLING, parse_override
from samovar.models.preferences import edit_preferences, load_preferences
from samovar.models.rehearsal import rehearse
from samovar.models.repairs import Repaired, repair
from samovar.models.spec import KV_TYPES, ModelSettings
from samovar.models.templates import FORMATS, template_source
from samovar.paths import Home

OVERRIDE = "override."
CONTEXTS = range(64, (1 << 24) + 1)
THREADS = range(1, 513)

_KEYS = ("context", "kv_type", "threads", "kernels", "speculation", "template", "device")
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
    return values


def saved_values(home: Home, model: LocalModel) -> dict[str, str]:
    return load_preferences(home).settings.get(os.path.realpath(model.path), {})


def settle(home: Home, model: LocalModel, values: Mapping[str, str]) -> Repaired:
    """The settings in force with these values, repairs included. Raises if any is refused."""
    chosen = parse_settings(model.header, values)
    repaired = repair(model.header, chosen)
    if chosen.overrides:
        # Which keys llama.cpp reads, and which values it takes, depends on the architecture.
        outcome = rehearse(home, model.files, repaired.settings)
        if outcome.failure:
            keys = ", ".join(key for key, _ in chosen.overrides)
            raise ModelError(f"{model.name} does not load with {keys} set so: {outcome.failure}.")
        for key, _ in chosen.overrides:
            if key not in outcome.overrides_taken and not key.startswith(SAMPLING):
                raise ModelError(f"Cannot override {key}: llama.cpp never reads it for this model.")
    return repaired


def save_values(home: Home, model: LocalModel, values: Mapping[str, str]) -> None:
    """Replaces the model's saved settings, unless one is refused. An empty value is the default."""
    settle(home, model, values)
    kept = {key: text for key, text in values.items() if not _is_default(key, text)}
    if "kv_type" in kept:
        kept["kv_type"] = _one_of("kv_type", kept["kv_type"], KV_TYPES)
    with edit_preferences(home) as preferences:
        preferences.settings[os.path.realpath(model.path)] = kept
        preferences.settings = {path: each for path, each in preferences.settings.items() if each}


def parse_settings(header: Header, values: Mapping[str, str]) -> ModelSettings:
    settings, overrides = ModelSettings(), {}
    for key, text in values.items():
        if key not in _KEYS and not key.startswith(OVERRIDE):
            known = f"{', '.join(_KEYS)} and {OVERRIDE}GGUF_KEY"
            raise ModelError(f"A model has no setting {key!r}. It has {known}.")
        if _is_default(key, text):
            continue
        if key == "context":
            settings = replace(settings, context=_count(key, text, CONTEXTS))
        elif key == "threads":
            settings = replace(settings, threads=_count(key, text, THREADS))
        elif key == "kv_type":
            settings = replace(settings, kv_type=_one_of(key, text, KV_TYPES))
        elif key == "kernels":
            settings = replace(settings, kernels=_one_of(key, text, ("auto", "stock")) == "auto")
        elif key == "speculation":
            settings = replace(settings, speculation=_one_of(key, text, ("auto", "off")) == "auto")
        elif key == "device":
            _one_of(key, text, ("auto", "cpu"))  # both mean the CPU, the only back end
        elif key == "template":
            settings = replace(settings, template=_template(text))
        else:
            name = key.removeprefix(OVERRIDE)
            overrides[name] = parse_override(header, name, text)
    return replace(settings, overrides=tuple(sorted(overrides.items())))


def _is_default(key: str, text: str) -> bool:
    return not text or (key in _KEYS and text.strip().lower() in ("", "auto"))


def _count(key: str, text: str, allowed: range) -> int:
    if not re.fullmatch(r"\d{1,9}", text.strip()) or int(text) not in allowed:
        raise ModelError(
            f"{key} takes a whole number from {allowed[0]} to {allowed[-1]}, not {text!r}."
        )
    return int(text)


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
