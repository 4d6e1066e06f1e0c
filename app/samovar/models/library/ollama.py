"""Ollama stores weights under their hash. Its manifests say what they are called."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_WEIGHTS = "application/vnd.ollama.image.model"
_PROJECTOR = "application/vnd.ollama.image.projector"
_BLOB = re.compile(r"sha256-[0-9a-f]{64}")
_PUBLIC_HOSTS = ("ollama.com", "registry.ollama.ai")
_RUNNERS = ("llamacpp", "ggml")  # the first has llama.cpp's layout, the second Ollama's own
_LONGEST_MANIFEST = 1 << 22
# A name that Ollama gives a converted model, so that its older versions do not prune it.
_KEEPER = re.compile(r"llamacpp:[0-9a-f]{64}")
_NOT_A_MANIFEST = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def ollama_models(store: Path) -> Iterator[tuple[str, Path]]:
    """Each name as `ollama list` gives it, and the file of its weights."""
    return ((name, layers[_WEIGHTS]) for name, layers in _models(store))


def ollama_name(path: Path) -> str | None:
    if not _BLOB.fullmatch(path.name):
        return None
    return next((name for name, blob in ollama_models(path.parent.parent) if blob == path), None)


def ollama_projector(path: Path) -> Path | None:
    """The layer that a manifest lists with these weights."""
    if not _BLOB.fullmatch(path.name):
        return None
    own = (layers for _, layers in _models(path.parent.parent) if layers[_WEIGHTS] == path)
    return next((layers[_PROJECTOR] for layers in own if _PROJECTOR in layers), None)


def _models(store: Path) -> Iterator[tuple[str, dict[str, Path]]]:
    # Where both folders have a name, the older one is only there for going back to.
    paths = [path for folder in ("manifests", "manifests-v2") for path in _tags(store / folder)]
    for name, path in sorted({_name(path): path for path in paths}.items()):
        with suppress(*_NOT_A_MANIFEST):
            if not _KEEPER.fullmatch(name) and (layers := _layers(store, _read(path))):
                yield name, layers


def _tags(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*/*/*/*")) if not path.name.startswith(".")]


def _name(path: Path) -> str:
    host, owner, model, tag = path.parts[-4:]
    place = f"{owner}/" if host in _PUBLIC_HOSTS else f"{host.replace('%3A', ':')}/{owner}/"
    return f"{place.removeprefix('library/')}{model}:{tag}"


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        return json.loads(file.read(_LONGEST_MANIFEST))


def _blob(store: Path, digest: object) -> Path:
    if not _BLOB.fullmatch(name := str(digest).replace(":", "-")):
        raise ValueError(digest)
    return store / "blobs" / name


def _layers(store: Path, manifest: Any) -> dict[str, Path] | None:
    """Files by their type. None for a model with no GGUF: it runs in Ollama's cloud, or on MLX."""
    if "manifests" not in manifest:
        files = {
            layer["mediaType"]: _blob(store, layer["digest"])
            for layer in reversed(manifest["layers"])
            if layer["mediaType"] in (_WEIGHTS, _PROJECTOR)
        }
        return files if _WEIGHTS in files else None
    # A list has a manifest for each runner, of which only some have been pulled.
    found = []
    children = [each for each in manifest["manifests"] if each.get("runner") in _RUNNERS]
    for child in sorted(children, key=lambda each: _RUNNERS.index(each["runner"])):
        with suppress(*_NOT_A_MANIFEST):
            whole = child if child.get("layers") else _read(_blob(store, child["digest"]))
            found.append(_layers(store, {"layers": whole["layers"]}))
    return min(filter(None, found), key=lambda files: not files[_WEIGHTS].exists(), default=None)
