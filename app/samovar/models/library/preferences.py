"""models.json: the user's folders, files and servers, and each model's settings."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from samovar.devices.records import parse_address
from samovar.errors import ModelError
from samovar.files import make_private_folder, write_json
from samovar.paths import Home


@dataclass
class ModelPreferences:
    folders: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    last_used: str = ""
    recent: list[str] = field(default_factory=list)  # models that were used, the latest first
    servers: list[str] = field(default_factory=list)  # llama.cpp's RPC servers, by address
    # By a model's real path, then by key. Values are text, as `--set` takes them.
    settings: dict[str, dict[str, str]] = field(default_factory=dict)

    def values_for(self, model: Path) -> dict[str, str]:
        return self.settings.get(os.path.realpath(model), {})


def load_preferences(home: Home) -> ModelPreferences:
    """Checked by hand, since importing msgspec would slow every launch."""
    path = preferences_path(home)
    try:
        loaded = ModelPreferences(**json.loads(path.read_bytes()))
        values = [value for model in loaded.settings.values() for value in model.values()]
        lists = (loaded.folders, loaded.files, loaded.servers, loaded.recent)
        texts = [*(text for each in lists for text in each), loaded.last_used, *values]
        if {*map(type, texts)} != {str} or {*map(type, lists)} != {list}:
            raise ValueError("values must be text in quotes; folders, files and servers are lists")
        loaded.servers = list(map(parse_address, loaded.servers))
    except FileNotFoundError:
        return ModelPreferences()
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is damaged ({error}). Mend it, or delete it.") from error
    return loaded


@contextmanager
def edit_preferences(home: Home) -> Iterator[ModelPreferences]:
    """Saves what the block changes. The window and the command line may both be at it."""
    from filelock import FileLock

    try:
        make_private_folder(home.locks)
        with FileLock(home.locks / "models.lock", mode=0o600):
            preferences = load_preferences(home)
            yield preferences
            write_json(preferences_path(home), preferences)
    except OSError as error:
        raise ModelError(f"Cannot save {preferences_path(home)}: {error.strerror}.") from error


def add_server(home: Home, text: str) -> None:
    address = parse_address(text)
    with edit_preferences(home) as preferences:
        preferences.servers = list(dict.fromkeys([*preferences.servers, address]))


def remove_server(home: Home, text: str) -> None:
    address = parse_address(text)
    with edit_preferences(home) as preferences:
        if address not in preferences.servers:
            raise ModelError(f"{address} is not among the servers that were added.")
        preferences.servers.remove(address)


def preferences_path(home: Home) -> Path:
    return home.root / "models.json"
