"""Pairs a model with its projector: the mmproj file that turns a picture into tokens for it.

No key says which model a projector is for, and models of other families share widths. With the
wrong one a model describes pictures that it was not shown, so a doubt leaves the model without.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from samovar.errors import ModelError
from samovar.models.gguf.header import GgufHeader, read_header
from samovar.models.library.local_model import LocalModel, examine
from samovar.models.library.ollama import ollama_projector
from samovar.models.library.preferences import ModelPreferences, load_preferences
from samovar.models.naming import PROJECTOR, QUANTIZATION, display_name, fullest_within, name_words
from samovar.paths import Home

NO_PROJECTOR = "off"  # as the setting's value
PRECISIONS = ("F16", "Q8_0", "BF16", "F32")  # of several, the first is taken

# By the start of a projector's type, the starts of the architectures that it can be for.
_FAMILIES = {
    "gemma3": ("gemma3",),
    "gemma4": ("gemma4",),
    "qwen2": ("qwen2vl",),
    "qwen3": ("qwen3vl", "qwen35", "qwen4"),
}
_PARAMETERS = re.compile(r"[\d.]+[bm]")


def projector_for(home: Home, model: LocalModel, chosen: str | None = None) -> Path | None:
    """The one that the setting names, or else the model's own. Raises if `chosen` will not do."""
    if chosen == NO_PROJECTOR or model.problem:
        return None
    if not chosen:
        return find_projector(home, model)
    if problem := projector_problem(read_header(home, Path(chosen)), model):
        raise ModelError(f"The projector {chosen} {problem}.")
    return Path(chosen)


def saved_projector(
    home: Home, model: LocalModel, preferences: ModelPreferences | None = None
) -> Path | None:
    """With the model's saved settings. One that they name and that has gone is passed over."""
    values = (preferences or load_preferences(home)).values_for(model.path)
    with suppress(ModelError):
        return projector_for(home, model, values.get("projector"))
    return find_projector(home, model)


def projector_problem(header: GgufHeader, model: LocalModel) -> str | None:
    """Completes a sentence that starts with the projector's name."""
    if header.problem:
        return header.problem
    if header.architecture != "clip" or not header.tensors:
        return "is not an mmproj file"
    if not header.get("clip.has_vision_encoder", bool):
        return "is not for pictures" + (
            ", only for sound" if header.get("clip.has_audio_encoder", bool) else ""
        )
    if header.projected_width and header.projected_width != model.width:
        return (
            f"is for another model than {model.name}: its tokens are {header.projected_width:,} "
            f"wide, and the model's are {model.width or 0:,}"
        )
    return None


def find_projector(home: Home, model: LocalModel) -> Path | None:
    if layer := ollama_projector(model.path):
        return None if projector_problem(read_header(home, layer), model) else layer
    for folder in projector_folders(model.path):
        files = [folder / name for name in _gguf_names(folder)]
        headers = {each: read_header(home, each) for each in files if PROJECTOR.search(each.name)}
        fitting = {path: header for path, header in headers.items() if _fits(header, model)}
        if not fitting:
            continue
        others = [each for each in files if each not in headers]
        if own := _named_for(model, fitting) or _unclaimed(home, model, fitting, others):
            return min(own, key=lambda path: precision_rank(fitting[path].quantization))
    return None


def projector_folders(path: Path) -> Iterator[Path]:
    """Where the projector of the model at `path` may lie, the nearest first."""
    folder = path.parent
    yield folder
    if QUANTIZATION.search(folder.name) and name_words(folder.name) <= name_words(path.name):
        yield (folder := folder.parent)  # a repository has a folder for each large quantization
    if folder.parent.name == "snapshots":  # the hub's cache has one for each commit
        yield from sorted(set(folder.parent.glob("*/")) - {folder})


def precision_rank(quantization: str | None) -> int:
    return PRECISIONS.index(quantization) if quantization in PRECISIONS else len(PRECISIONS)


def _gguf_names(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []
    if not PROJECTOR.search("/".join(names)):  # as in most folders, however many models they have
        return []
    return sorted(each for each in names if each.lower().endswith(".gguf") and each[0] != ".")


def _fits(header: GgufHeader, model: LocalModel) -> bool:
    kind, architecture = header.projector_type, model.header.architecture
    return not projector_problem(header, model) and all(
        architecture.startswith(own) for start, own in _FAMILIES.items() if kind.startswith(start)
    )


def _said_to_be_for(path: Path, header: GgufHeader) -> frozenset[str]:
    """Converters name a header after any folder, so only a name with a size in it counts."""
    inside = name_words(header.get("general.name", str) or "")
    sized = any(map(_PARAMETERS.fullmatch, inside))
    return name_words(path.name) or (inside if sized else frozenset())


def _named_for(model: LocalModel, projectors: dict[Path, GgufHeader]) -> list[Path]:
    keys = ("general.name", "general.base_model.0.name")
    names = (model.name, *(model.header.get(key, str) or "" for key in keys))
    known = frozenset().union(*map(name_words, names))
    said = {path: _said_to_be_for(path, header) for path, header in projectors.items()}
    return fullest_within(said, known)


def _unclaimed(
    home: Home, model: LocalModel, projectors: dict[Path, GgufHeader], neighbours: list[Path]
) -> list[Path]:
    """Those that no other model there could use, and that are nameless or in the model's folder."""
    words = name_words(model.name)
    others = [examine(home, each) for each in neighbours if not _related(words, display_name(each))]
    rivals = [each for each in others if not each.problem]
    return [
        path
        for path, header in projectors.items()
        if (_is_folder_of(words, path.parent) or not _said_to_be_for(path, header))
        and not any(_fits(header, rival) for rival in rivals)
    ]


def _related(words: frozenset[str], name: str) -> bool:
    """One name is the other, or extends it, as a variant's does."""
    other = name_words(name)
    return words == other or (bool(words & other) and (words < other or other < words))


def _is_folder_of(words: frozenset[str], folder: Path) -> bool:
    if folder.parent.name == "snapshots":
        folder = folder.parent.parent
    return words <= name_words(folder.name)
