"""What a download does about the model's projector, before and after its bytes."""

from contextlib import closing, suppress
from pathlib import Path

from samovar.errors import ModelError
from samovar.models.gguf.header import read_header
from samovar.models.hub.client import Hub, RemoteFile
from samovar.models.hub.offers import Offer
from samovar.models.library.local_model import examine
from samovar.models.library.projectors import find_projector, projector_problem, saved_projector
from samovar.models.settings.values import save_values, saved_values
from samovar.paths import Home

_KEYS_BYTES = 1 << 16


def is_only_for_sound(hub: Hub, offer: Offer, file: RemoteFile) -> bool:
    """Such a projector is named like any other, and can have gigabytes. Its first keys tell."""
    start = b""
    with suppress(ModelError), closing(hub.read(offer.repo, offer.commit, file.path)) as chunks:
        for chunk in chunks:
            if len(start := start + chunk) >= _KEYS_BYTES:
                break
    return b"clip.has_audio_encoder" in start and b"clip.has_vision_encoder" not in start


def pair(home: Home, offer: Offer, model_path: Path) -> None:
    """A projector that would not be found beside its model is named in the model's settings."""
    if not offer.projector:
        return
    model, path = examine(home, model_path), home.models / offer.repo / offer.projector.path
    if projector_problem(read_header(home, path), model):
        if offer.for_model:
            raise ModelError(f"{offer.repo} has no projector with which {model.name} could see.")
    elif not saved_projector(home, model):
        values = saved_values(home, model)
        # Only a request for the projector itself goes over a setting that turned it off.
        if offer.for_model or "projector" not in values:
            found = find_projector(home, model)
            save_values(home, model, values | {"projector": "" if found else str(path)})
