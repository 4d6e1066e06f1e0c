"""Where other apps keep their models. Samovar only ever reads there."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

OWN = "Samovar"
ADDED = "Added"
OLLAMA = "Ollama"


class Source(NamedTuple):
    name: str
    folder: Path


def other_apps() -> Iterator[Source]:
    user = Path.home()
    cache = _variable("XDG_CACHE_HOME") or user / ".cache"
    if sys.platform == "win32":
        roaming = _variable("APPDATA") or user / "AppData/Roaming"
        data = native_cache = _variable("LOCALAPPDATA") or user / "AppData/Local"
    elif sys.platform == "darwin":
        roaming = data = user / "Library/Application Support"
        native_cache = user / "Library/Caches"
    else:
        roaming = data = _variable("XDG_DATA_HOME") or user / ".local/share"
        native_cache = cache

    for folder in _lm_studio():
        yield Source("LM Studio", folder)
    if chosen := _variable("OLLAMA_MODELS"):
        yield Source(OLLAMA, chosen)
    else:
        # On Linux it runs as a service, with a home of its own.
        for owner in (user, Path("/usr/share/ollama"), Path("/var/lib/ollama")):
            yield Source(OLLAMA, owner / ".ollama/models")
    for folder in (roaming / "Jan/data/llamacpp", roaming / "Jan/data/models", user / "jan/models"):
        yield Source("Jan", folder)
    for folder in (data / "nomic.ai/GPT4All", user / ".cache/gpt4all"):
        yield Source("GPT4All", folder)
    yield Source("llama.cpp", _variable("LLAMA_CACHE") or native_cache / "llama.cpp")
    hub_home = _variable("HF_HOME") or cache / "huggingface"
    yield Source("Hugging Face cache", _variable("HF_HUB_CACHE") or hub_home / "hub")


def _variable(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser().absolute() if value else None


def lm_studio_homes() -> list[Path]:
    user = Path.home()
    homes = [user / ".lmstudio", user / ".cache/lm-studio"]
    with suppress(OSError, ValueError):
        homes.append(user / (user / ".lmstudio-home-pointer").read_text("utf-8").strip(' "\r\n'))
    return homes


def _lm_studio() -> Iterator[Path]:
    for home in lm_studio_homes():
        yield home / "models"
        with suppress(OSError, ValueError, LookupError, TypeError):
            if chosen := json.loads((home / "settings.json").read_bytes())["downloadsFolder"]:
                yield home / Path(chosen).expanduser()
