"""What one file's header says, or why the file is no good. Read once, and remembered."""

import re
import stat
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from samovar.models.cache import remembered
from samovar.models.gguf.reader import MAGIC, BadHeader, Entry, GgufReader
from samovar.models.gguf.templates import recognize_format
from samovar.models.gguf.vocabularies import vocabulary_hash
from samovar.paths import Home
from samovar.text import format_size

PRE_TOKENIZER = "tokenizer.ggml.pre"
TEMPLATE = "tokenizer.chat_template"

_VERSION = 4  # raise it whenever the same file would be summed up differently
_LONGEST_TEXT = 1 << 18  # some files embed megabytes of tokenizer JSON
# The first converters of projectors declared the encoder's width, or none. One of these biases
# ends such a projector.
_LAST_BIASES = (
    *("mm.3.bias", "mm.2.bias", "mm.model.mb_block.1.block.2.1.bias", "mm.model.peg.0.bias"),
    *("resampler.ln_post.bias", "adapter.linear.norm1.bias"),
)

_USES = {
    "experts": re.compile(r".*_exps\..*"),
    "embedding": re.compile(r"token_embd\.weight"),
    "output": re.compile(r"output\.weight"),
    "unread": re.compile(r"per_layer_token_embd\..*|(v|a|mm|mtp)\..*"),
}

_T = TypeVar("_T")


@dataclass(frozen=True)
class GgufHeader:
    size: int = 0
    problem: str | None = None  # completes a sentence that starts with the file's name
    entries: dict[str, Entry] = field(default_factory=dict)
    tensors: int = 0
    quantization: str | None = None
    vocabulary: str | None = None  # its hash, where the file names no pre-tokenizer of its own
    chat_format: str | None = None  # as the vocabulary suggests, where the file has no template
    has_encoders: bool = False  # for images or sound, beside any text model
    has_dense_output: bool = False  # as a model that gives embeddings has
    projected_width: int | None = None  # of a projector: that of the model that it is for
    bytes_by_use: dict[str, int] = field(default_factory=dict)  # by the keys of _USES, or ""

    def get(self, key: str, kind: type[_T]) -> _T | None:
        """The value, unless it is missing or of another kind."""
        entry = self.entries.get(key)
        if entry and entry.type != "array" and type(entry.value) is kind:
            return entry.value
        return None

    @property
    def architecture(self) -> str:
        return self.get("general.architecture", str) or ""

    @property
    def projector_type(self) -> str:
        plain, mixed = "clip.projector_type", "clip.vision.projector_type"
        return self.get(plain, str) or self.get(mixed, str) or ""


def read_header(home: Home, path: Path) -> GgufHeader:
    """Never raises: a file that cannot be read has a `problem`."""
    try:
        if not stat.S_ISREG(mode := path.stat().st_mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
            return GgufHeader(problem=f"is {kind}")
        fields = remembered(home, ("header", _VERSION), [path], lambda: _read(path))
    except (FileNotFoundError, NotADirectoryError):
        return GgufHeader(
            problem="is missing: it was moved or deleted, or its drive is not connected"
        )
    except OSError as error:
        return GgufHeader(problem=f"cannot be read: {error.strerror}")
    entries = {key: Entry(*entry) for key, entry in fields.pop("entries", {}).items()}
    return GgufHeader(entries=entries, **fields)


def _read(path: Path) -> dict[str, Any]:
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(64)
        if not start.startswith(MAGIC):
            return {"size": size, "problem": _other_format(start)}
        try:
            reader = GgufReader(file, size)
        except BadHeader as error:
            return {"size": size, "problem": str(error)}
        problem = _missing_weights(reader, file, size)

    header = GgufHeader(entries=reader.entries)
    summary = {
        "size": size,
        "problem": problem,
        "entries": {
            key: Entry(kind, value[:_LONGEST_TEXT] if kind == "string" else value)
            for key, (kind, value) in reader.entries.items()
        },
        "tensors": len(reader.tensors),
        "quantization": _quantization(header, reader),
        "has_encoders": any(each.name.startswith(("v.", "a.", "mm.")) for each in reader.tensors),
        "has_dense_output": any(each.name == "dense.0.weight" for each in reader.tensors),
        "projected_width": _projected_width(header, reader),
        "bytes_by_use": _bytes_by_use(reader, size),
    }
    # Converters that did not know the vocabulary wrote "default", which is just as wrong.
    unnamed = header.get(PRE_TOKENIZER, str) in (None, "", "default")
    if unnamed and header.get("tokenizer.ggml.model", str) == "gpt2":
        summary["vocabulary"] = vocabulary_hash(
            reader.strings("tokenizer.ggml.tokens"), reader.strings("tokenizer.ggml.merges")
        )
    if not header.get(TEMPLATE, str):
        tokens = reader.strings("tokenizer.ggml.tokens")
        end = header.get("tokenizer.ggml.eos_token_id", int)
        end_token = tokens[end] if end is not None and 0 <= end < len(tokens) else b""
        summary["chat_format"] = recognize_format(set(tokens), end_token)
    return summary


def _projected_width(header: GgufHeader, reader: GgufReader) -> int | None:
    declared = header.get("clip.vision.projection_dim", int)
    if "clip.has_text_encoder" not in header.entries:
        return declared
    sizes = {tensor.name: tensor.elements for tensor in reader.tensors}
    return next((sizes[name] for name in _LAST_BIASES if name in sizes), declared)


def _bytes_by_use(reader: GgufReader, size: int) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    end = size - reader.data_start
    for tensor in sorted(reader.tensors, key=lambda each: -each.offset):
        use = next((use for use, name in _USES.items() if name.fullmatch(tensor.name)), "")
        sizes[use] += max(0, end - tensor.offset)
        end = tensor.offset
    return dict(sizes)


def _other_format(start: bytes) -> str:
    if not start:
        return "is empty"
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the model itself; `git lfs pull` fetches that"
    if start[:4] in (b"lmgg", b"fmgg", b"tjgg"):
        return "is in the old GGML format, which llama.cpp no longer reads"
    if start.lstrip().lower().startswith((b"<!doctype", b"<html")):
        return "is a web page that was saved in place of the model"
    if start[8:10] == b'{"':
        return (
            "holds safetensors weights: drop it on the model picker, or `samovar pull` its folder"
        )
    return "is not a GGUF model file"


def _missing_weights(reader: GgufReader, file: BinaryIO, size: int) -> str | None:
    from gguf import GGML_QUANT_SIZES

    if not reader.tensors:
        return None
    sizes = {int(kind): block for kind, block in GGML_QUANT_SIZES.items()}
    last = max(reader.tensors, key=lambda tensor: tensor.offset)
    # A type that is newer than the gguf package takes at least one bit for each weight.
    block, block_bytes = sizes.get(last.type, (8, 1))
    needed = reader.data_start + last.offset + last.elements // block * block_bytes
    if size < needed:
        return f"is an unfinished download: it has {100 * size // needed}% of {format_size(needed)}"
    # Download managers make the file at its full size first, and fill it in from the front.
    stride = (needed - reader.data_start) // 256
    if stride >= 1024 and all(_blank(file, needed - 1024 - n * stride) for n in range(16)):
        return "is an unfinished download: its end is still blank"
    return None


def _blank(file: BinaryIO, offset: int) -> bool:
    file.seek(offset)
    return not any(file.read(1024))


def _quantization(header: GgufHeader, reader: GgufReader) -> str | None:
    from gguf import GGMLQuantizationType, LlamaFileType

    declared = header.get("general.file_type", int)
    for file_type in LlamaFileType:
        if file_type == declared and file_type is not LlamaFileType.GUESSED:
            return file_type.name.partition("_")[2].removesuffix("_MOE")
    weights: Counter[int] = Counter()
    for tensor in reader.tensors:
        weights[tensor.type] += tensor.elements
    commonest = max(weights, key=weights.__getitem__, default=None)
    return next((kind.name for kind in GGMLQuantizationType if kind == commonest), None)
