"""The model that a new user gets in one click."""

import shutil
from pathlib import Path

from samovar.models.hub.catalogue import CatalogueModel, Suggestion, catalogue, suggest
from samovar.models.hub.client import Hub, Reference
from samovar.models.hub.download import download, patiently, unfinished
from samovar.models.hub.offers import find_offers
from samovar.models.library.local_model import examine
from samovar.models.memory.fit import room_for_models
from samovar.models.progress import IsCancelled, OnProgress
from samovar.models.speed.computer import Computer
from samovar.paths import Home

FIRST_REPO = "HuggingFaceTB/SmolLM2-360M-Instruct"
_FILE = "SmolLM2-360M-Instruct-Q8_0.gguf"
_LARGEST_DOWNLOAD = 8e9  # some ten minutes at 100 Mbit/s


def tiny_model() -> CatalogueModel:
    return next(model for model in catalogue() if model.repo == FIRST_REPO)


def best_to_get(home: Home, computer: Computer, *, seeing: bool = False) -> Suggestion:
    """The best that is soon downloaded and has room on the disk, or one that was begun."""
    ranked = [each for each in suggest(home, computer) if each.model.projector or not seeing]
    begun = {offer.repo for offer in unfinished(home)}
    folder = next(each for each in (home.models, *home.models.parents) if each.exists())
    largest = min(_LARGEST_DOWNLOAD, shutil.disk_usage(folder).free / 2)
    return min(
        ranked,
        key=lambda each: (each.model.repo not in begun, max(each.model.download_size, largest)),
    )


def fetch_from_catalogue(
    home: Home, model: CatalogueModel, progress: OnProgress, cancelled: IsCancelled
) -> Path:
    """Raises ModelError, or its subclass Cancelled. The next call resumes."""
    hub = Hub()
    offers = patiently(lambda: find_offers(hub, Reference(model.repo)), progress, cancelled)
    return download(home, hub, model.choose(offers, room_for_models(home)), progress, cancelled)


def fetch_first_model(home: Home, progress: OnProgress, cancelled: IsCancelled) -> Path:
    """The tiny one, which is the same on every computer."""
    path = home.models / FIRST_REPO / _FILE
    if not examine(home, path).problem:
        return path
    return fetch_from_catalogue(home, tiny_model(), progress, cancelled)
