"""Every model on this computer."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from samovar.errors import ModelError
from samovar.files import remove
from samovar.models.cache import forget_all_but
from samovar.models.library.local_model import PIECE, LocalModel, examine, first_file
from samovar.models.library.ollama import ollama_models
from samovar.models.library.preferences import ModelPreferences, edit_preferences, load_preferences
from samovar.models.library.projectors import find_projector, saved_projector
from samovar.models.library.sources import ADDED, OLLAMA, OWN, Source, other_apps
from samovar.models.naming import display_name, name_words
from samovar.paths import Home

MODEL_FILE = re.compile(r".+\.gguf(\.part\d+of\d+|\.part|\.crdownload|\.downloadInProgress)?", re.I)
_DEEPEST = 6


class Found(NamedTuple):
    name: str
    path: Path
    source: str


def find_files(home: Home, preferences: ModelPreferences | None = None) -> Iterator[Found]:
    """One for each model, however many shards and links it has. No file is opened."""
    seen: set[str] = set()
    for found in _candidates(home, preferences or load_preferences(home)):
        piece = PIECE.fullmatch(found.path.name)
        whole = found.path.with_name(piece["whole"] + ".pieces") if piece else found.path
        identity = os.path.realpath(first_file(whole))
        if found.source == OLLAMA:  # one file can have several tags, and each is a name to use
            seen.add(identity)
            identity += found.name
        if identity not in seen:
            seen.add(identity)
            yield found


def list_models(home: Home) -> Iterator[LocalModel]:
    """A projector is part of its model, and is listed alone only if it has none.

    At the end, what was remembered about any other file is forgotten.
    """
    preferences = load_preferences(home)
    files: list[Path] = []
    projectors, paired = [], set()
    for name, path, source in find_files(home, preferences):
        model = examine(home, path, source, name)
        files += model.files
        if model.is_projector:
            projectors.append(model)
            continue
        if projector := saved_projector(home, model, preferences):
            files.append(projector)
            paired.add((projector.parent, name_words(projector.name)))  # at any precision
        yield replace(model, projector=projector)
    for each in projectors:
        if each.header.problem or (each.path.parent, name_words(each.path.name)) not in paired:
            yield each
    forget_all_but(home, files)


def add_folder(home: Home, folder: Path) -> None:
    folder = folder.expanduser().absolute()
    if not folder.is_dir():
        raise ModelError(f"There is no folder {folder}.")
    with edit_preferences(home) as preferences:
        preferences.folders = [*dict.fromkeys([*preferences.folders, str(folder)])]


def add_file(home: Home, path: Path) -> None:
    """List a file where it is."""
    with edit_preferences(home) as preferences:
        preferences.files = [*dict.fromkeys([*preferences.files, str(path)])]


def forget(home: Home, path: Path) -> None:
    """Stop listing a folder or a file that the user added. Nothing is deleted."""
    with edit_preferences(home) as preferences:
        if str(path) not in (*preferences.folders, *preferences.files, preferences.last_used):
            raise ModelError(f"{path} is not one of the folders or files that you added.")
        preferences.folders = [each for each in preferences.folders if each != str(path)]
        preferences.files = [each for each in preferences.files if each != str(path)]
        if preferences.last_used == str(path):
            preferences.last_used = ""


def is_own(home: Home, model: LocalModel) -> bool:
    """Whether it is really in Samovar's folder, and not just reached through a link there."""
    return _is_in_own_folder(home, model.path)


def _is_in_own_folder(home: Home, path: Path) -> bool:
    return path.parent.resolve().is_relative_to(home.models.resolve())


def files_to_delete(home: Home, model: LocalModel) -> list[Path]:
    """Its own, and a projector in Samovar's folder that no other model has."""
    preferences = load_preferences(home)

    def projectors_of(each: LocalModel) -> set[Path]:
        found = () if each.problem else (find_projector(home, each),)
        return {path for path in (*found, saved_projector(home, each, preferences)) if path}

    own = [path for path in projectors_of(model) if _is_in_own_folder(home, path)]
    if not own:
        return [*model.files]
    others = [each for each in list_models(home) if each.path.resolve() != model.path.resolve()]
    shared = {path.resolve() for each in others for path in projectors_of(each)}
    # A model on a drive that is not connected is not listed, but its settings are there.
    shared |= {
        Path(values["projector"]).resolve()
        for path, values in preferences.settings.items()
        if "projector" in values and path != os.path.realpath(model.path)
    }
    return [*model.files, *(path for path in own if path.resolve() not in shared)]


def delete_model(home: Home, model: LocalModel) -> None:
    if not is_own(home, model):
        raise ModelError(f"{model.name} is not in Samovar's folder, so Samovar leaves it alone.")
    settings_key = None if model.path.is_symlink() else os.path.realpath(model.path)
    try:
        for file in files_to_delete(home, model):
            remove(file)
    except OSError as error:
        raise ModelError(f"Cannot delete {error.filename}: {error.strerror}.") from error
    with suppress(OSError):  # it stops at the first folder that holds something else
        for folder in model.path.parents:
            if home.models not in folder.parents:
                break
            folder.rmdir()
    with edit_preferences(home) as preferences:
        preferences.files = [each for each in preferences.files if each != str(model.path)]
        preferences.recent = [each for each in preferences.recent if each != str(model.path)]
        preferences.settings.pop(settings_key or "", None)
        if preferences.last_used == str(model.path):
            preferences.last_used = ""


def _candidates(home: Home, preferences: ModelPreferences) -> Iterator[Found]:
    added = [Source(ADDED, Path(folder)) for folder in preferences.folders]
    for source, folder in (Source(OWN, home.models), *other_apps(), *added):
        if source in (OLLAMA, ADDED):
            with suppress(OSError):
                yield from (Found(name, blob, OLLAMA) for name, blob in ollama_models(folder))
        if source != OLLAMA:
            yield from (Found(display_name(path), path, source) for path in _walk(folder, set()))
    for file in filter(None, (*preferences.files, preferences.last_used)):
        yield Found(display_name(file), Path(file), ADDED)


def _walk(folder: Path, visited: set[str], depth: int = 0) -> Iterator[Path]:
    # People link their model folders to a larger drive, so links are followed, but never twice.
    real = os.path.realpath(folder)
    if depth > _DEEPEST or real in visited:
        return
    visited.add(real)
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        with suppress(OSError):
            if entry.is_dir():
                yield from _walk(Path(entry.path), visited, depth + 1)
            elif MODEL_FILE.fullmatch(entry.name):
                yield Path(entry.path)
