"""The sampling that a model's maker recommends."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from samovar.errors import ModelError
from samovar.models.gguf.header import GgufHeader
from samovar.models.settings.overrides import SAMPLING, is_within_range
from samovar.models.spec import ModelSettings, ModelSpec
from samovar.paths import Home, resource

_NAME_KEYS = ("general.name", "general.base_model.0.name")
_FILE_KEYS = {"temperature": "temp", "repeat_penalty": "penalty_repeat"}
_LLAMA_CPP_DEFAULTS = {  # common_params_sampling
    "temperature": 0.8,
    "top_k": 40,
    "top_p": 0.95,
    "min_p": 0.05,
    "repeat_penalty": 1.0,
    "presence_penalty": 0.0,
}


def makers_sampling(
    spec: ModelSpec, metadata: Callable[[str], str | None], thinking: bool
) -> dict[str, Any]:
    """Fields of Sampling. They go over the file's values, except those that the user overrode."""
    names = re.sub("[ _]", "-", "\n".join(filter(None, (spec.name, *map(metadata, _NAME_KEYS)))))
    family = next((each for each in _families() if re.search(each["name"], names.lower())), {})
    values = family.get("values", {}) | (family.get("thinking", {}) if thinking else {})
    overridden = dict(spec.settings.overrides)
    return {name: value for name, value in values.items() if sampling_key(name) not in overridden}


def own_sampling(home: Home, path: str, thinking: bool) -> dict[str, float]:
    """The fields of Sampling that are in force where a chat has none. Empty if it cannot tell."""
    from samovar.models.library.local_model import examine
    from samovar.models.settings.values import parse_settings, saved_values

    if (model := examine(home, Path(path))).problem:
        return {}
    try:
        settings = parse_settings(model.header, saved_values(home, model))
    except ModelError:
        return {}
    return sampling_in_force(model.name, model.header, settings, thinking)


def sampling_in_force(
    name: str, header: GgufHeader, settings: ModelSettings, thinking: bool
) -> dict[str, float]:
    known = {key: entry.value for key, entry in header.entries.items() if entry.type != "array"}
    known |= settings.overrides
    values = dict(_LLAMA_CPP_DEFAULTS)
    for field in values:
        if is_within_range(key := sampling_key(field), known.get(key)):
            values[field] = float(f"{float(known[key]):.6g}")  # as a float32 was meant
    spec = ModelSpec(name, (), settings)
    return values | makers_sampling(spec, lambda key: header.get(key, str), thinking)


def sampling_key(field: str) -> str:
    """What a GGUF file calls a field of Sampling."""
    return SAMPLING + _FILE_KEYS.get(field, field)


@cache
def _families() -> list[dict[str, Any]]:
    return list(tomllib.loads(resource("models/sampling.toml").read_text("utf-8"))["family"])
