"""What a model is called, from its path. The window needs this at launch, so it imports little."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from samovar.models.library.ollama import ollama_name

SHARD = re.compile(r"(?P<stem>.+)-(?P<number>\d{5})-of-(?P<count>\d{5})(?P<suffix>\.gguf)", re.I)
QUANTIZATION = re.compile(
    r"(?i)(?<![a-z0-9])(?:UD-)?(?:[IT]?Q\d\w*|B?FP?(?:16|32)|(?:MX|NV)FP4\w*)"
)
PROJECTOR = re.compile(r"(?i)mmproj|projector")

_WORD = re.compile(r"\d+(?:\.\d+)?(?:[bm](?![a-z]))?|[^\W\d_]+")
_FILLER = re.compile(r"(?i)-\d{5}-of-\d{5}|\bi1\b| \(\d+\)")
_NOT_A_NAME = {"mmproj", "projector", "vision", "model", "gguf", "ggml", "hf", "imatrix"}

_T = TypeVar("_T")


def display_name(path: str | Path) -> str:
    path = Path(path)
    if name := ollama_name(path):
        return name
    shard = SHARD.fullmatch(path.name)
    name = shard["stem"] if shard else re.sub(r"(?i)\.gguf$", "", path.name)
    # Jan calls every file model.gguf, and names its folder.
    name = path.parent.name or name if name == "model" else name
    return name.encode(errors="replace").decode()


def name_words(name: str) -> frozenset[str]:
    """The words that tell one model from another, whatever the quantization and the spelling."""
    bare = _FILLER.sub(" ", QUANTIZATION.sub(" ", name))
    return frozenset(_WORD.findall(bare.casefold())) - _NOT_A_NAME


def fullest_within(names: Mapping[_T, frozenset[str]], known: frozenset[str]) -> list[_T]:
    """Of the names that say something, and nothing that is not `known`, those that say most."""
    counts = {key: len(words) for key, words in names.items() if words and words <= known}
    return [key for key, count in counts.items() if count == max(counts.values())]
