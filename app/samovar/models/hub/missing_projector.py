"""Getting the projector of a model that came without it."""

import re
from pathlib import Path

from samovar.errors import ModelError
from samovar.models.hub.catalogue import catalogue
from samovar.models.hub.client import Hub, Reference, parse_reference
from samovar.models.hub.download import download, patiently
from samovar.models.hub.offers import Offer, projector_among
from samovar.models.library.local_model import LocalModel
from samovar.models.library.projectors import projector_folders
from samovar.models.progress import IsCancelled, OnProgress
from samovar.paths import Home

_SEEING_ARCHITECTURES = re.compile(r"vl|qwen35|gemma4|gemma3$|mistral3|llama4")
_SEEING_NAMES = re.compile(r"(?i)vlm?(?![a-z])|vision|llava|pixtral|minicpm-?[vo]\b|ocr")
_BLIND_NAMES = re.compile(r"(?i)gemma.?3.(1b|270m)")


def may_have_projector(home: Home, model: LocalModel) -> bool:
    """Whether it is of a kind that sees, and Samovar knows where to ask. This needs no network."""
    sees = _SEEING_ARCHITECTURES.search(model.header.architecture) or _SEEING_NAMES.search(
        model.name
    )
    return bool(sees and not _BLIND_NAMES.search(model.name) and _repositories(home, model))


def fetch_projector(
    home: Home, hub: Hub, model: LocalModel, progress: OnProgress, cancelled: IsCancelled
) -> Path:
    """Into Samovar's folder, wherever the model is. Returns the model's path."""
    offer = patiently(lambda: _find(home, hub, model), progress, cancelled)
    return download(home, hub, offer, progress, cancelled)


def _find(home: Home, hub: Hub, model: LocalModel) -> Offer:
    failure = ModelError(
        f"Samovar cannot tell which repository {model.name} came from. Put its mmproj file "
        "beside it, or name that file in the model's projector setting."
    )
    for repo in _repositories(home, model):
        try:
            listing = hub.listing(repo)
        except ModelError as error:
            failure = error
            continue
        if file := projector_among(listing.files, f"{model.name}.gguf"):
            path = f"{model.name}.gguf"
            return Offer(repo, listing.commit, "", (), path, 0, False, file, str(model.path))
        failure = ModelError(f"{repo} has no projector for {model.name}.")
    raise failure


def _repositories(home: Home, model: LocalModel) -> list[str]:
    """By its folder, as Samovar, LM Studio and the hub's cache name one, and by the catalogue."""
    names = []
    for folder in projector_folders(model.path):
        if folder.parent.name == "snapshots":
            names.append(folder.parent.parent.name.removeprefix("models--").replace("--", "/"))
        elif folder.parent.parent == home.models or folder.name.lower().endswith("-gguf"):
            names.append(f"{folder.parent.name}/{folder.name}")
    names += [each.repo for each in catalogue() if each.projector and each.is_called(model.name)]
    return [name for name in dict.fromkeys(names) if parse_reference(name) == Reference(name)]
