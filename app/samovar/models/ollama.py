"""Ollama stores weights under their hash. Its manifests say what they are called."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

_WEIGHTS = "application/vnd.ollama.image.model"
_BLOB = re.compile(r"sha256-[0-9a-f]{64}")


def ollama_models(store: Path) -> Iterator[tuple[str, Path]]:
    """Each name as `ollama list` gives it, and the file of its weights."""
    for manifest in sorted(store.glob("manifests/*/*/*/*")):
        try:
            layers = json.loads(manifest.read_bytes())["layers"]
            digest = next(layer["digest"] for layer in layers if layer["mediaType"] == _WEIGHTS)
        except (OSError, ValueError, LookupError, TypeError, StopIteration):
            continue  # not a manifest, or that of a model which runs in Ollama's cloud
        if _BLOB.fullmatch(blob := str(digest).replace(":", "-")):
            *place, tag = manifest.parts[-4:]
            name = "/".join(place).removeprefix("registry.ollama.ai/").removeprefix("library/")
            yield f"{name}:{tag}", store / "blobs" / blob


def ollama_name(path: Path) -> str | None:
    if not _BLOB.fullmatch(path.name):
        return None
    return next((name for name, blob in ollama_models(path.parent.parent) if blob == path), None)
