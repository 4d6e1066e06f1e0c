"""A model on this computer: its shards as one, and whether it is fit to chat with."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from samovar.models.gguf.header import TEMPLATE, GgufHeader, read_header
from samovar.models.gguf.ollama_layout import layout_problem
from samovar.models.naming import SHARD, display_name
from samovar.paths import Home

PIECE = re.compile(r"(?P<whole>.+\.gguf)\.part(?P<number>\d+)of(?P<count>\d+)", re.I)

_EMBEDDERS = re.compile(r"bert|embed|t5encoder")
_REASONING = re.compile(r"enable_thinking|reasoning_effort|<think>|\[THINK]")
_DIFFUSERS = ("dream", "llada", "llada-moe", "rnd1")
_DRAFT_HEADS = ("eagle3", "dflash", "dspark", "gemma4-assistant")


@dataclass(frozen=True)
class LocalModel:
    name: str
    files: tuple[Path, ...]
    header: GgufHeader  # of the first shard
    size: int
    source: str = ""
    problem: str | None = None  # completes a sentence that starts with the model's name
    read_per_token: int = 0  # bytes of weights
    projector: Path | None = None  # known only for one that `list_models` gave

    @property
    def path(self) -> Path:
        return self.files[0]

    @property
    def context(self) -> int | None:
        """How many tokens it was trained for."""
        return self.header.get(f"{self.header.architecture}.context_length", int)

    @property
    def is_projector(self) -> bool:
        return _is_projector(self.header)

    @property
    def width(self) -> int | None:
        """How many numbers stand for a token."""
        return self.header.get(f"{self.header.architecture}.embedding_length", int)

    @property
    def knows_tools(self) -> bool:
        """By the words of its template. Once it is loaded, the engine tries the template out."""
        template = self.header.get(TEMPLATE, str) or ""
        return "tool_calls" in template and bool(re.search(r"\btools\b", template))

    @property
    def reasons(self) -> bool:
        """Also by the words of its template."""
        return bool(_REASONING.search(self.header.get(TEMPLATE, str) or ""))


def first_file(path: Path) -> Path:
    """The file that stands for the whole model of which `path` is a part."""
    if shard := SHARD.fullmatch(path.name):
        return path.with_name(_shard_name(shard, 1))
    return path


def examine(home: Home, path: Path, source: str = "", name: str | None = None) -> LocalModel:
    """Never raises: what is wrong is in `problem`."""
    name = name or display_name(path)
    files = [path]
    if shard := SHARD.fullmatch(path.name):
        numbers = range(1, int(shard["count"]) + 1)
        files = [path.with_name(_shard_name(shard, number)) for number in numbers] or files
    headers = [read_header(home, file) for file in files]
    problem = (
        _file_problem(path, files, headers) or _other_use(headers) or layout_problem(headers[0])
    )
    size = sum(header.size for header in headers)
    return LocalModel(
        name, tuple(files), headers[0], size, source, problem, _read_per_token(headers)
    )


def _read_per_token(headers: list[GgufHeader]) -> int:
    """A token takes some of the experts, and one row of an embedding that is not the output too."""
    sizes = sum((Counter(header.bytes_by_use) for header in headers), Counter())
    used, count = (
        headers[0].get(f"{headers[0].architecture}.{key}", int) or 1
        for key in ("expert_used_count", "expert_count")
    )
    return sizes[""] + sizes["experts"] * used // count + (sizes["output"] or sizes["embedding"])


def _shard_name(shard: re.Match[str], number: int) -> str:
    return f"{shard['stem']}-{number:05}-of-{shard['count']}{shard['suffix']}"


def _file_problem(path: Path, files: list[Path], headers: list[GgufHeader]) -> str | None:
    if (piece := PIECE.fullmatch(path.name)) and headers[0].size:
        return (
            f"is piece {piece['number']} of a file that was cut in {piece['count']}; "
            f"join the pieces, in order, into {piece['whole']}"
        )
    if len(files) == 1 or not any(header.size for header in headers):
        count = headers[0].get("split.count", int) or 1
        if count > 1 and not headers[0].problem:
            number = (headers[0].get("split.no", int) or 0) + 1
            return f"is shard {number} of {count}, renamed so that the others cannot be found"
        return headers[0].problem
    for index, (file, header) in enumerate(zip(files, headers, strict=True)):
        if header.problem:
            return (
                f"is incomplete: shard {index + 1} of {len(files)} ({file.name}) {header.problem}"
            )
        if (header.get("split.no", int), header.get("split.count", int)) != (index, len(files)):
            return f"has mixed-up shards: {file.name} is not shard {index + 1} of {len(files)}"
    return None


def _is_projector(header: GgufHeader) -> bool:
    return header.architecture == "clip" or header.get("general.type", str) == "mmproj"


def _other_use(headers: list[GgufHeader]) -> str | None:
    header = headers[0]
    architecture, kind = header.architecture, header.get("general.type", str)
    if _is_projector(header):
        what = "an image or audio projector (mmproj)"
    elif kind == "adapter":
        what = "a LoRA adapter"
    elif kind == "imatrix":
        what = "an importance matrix for quantizing"
    elif architecture in _DIFFUSERS:
        what = "a diffusion model"
    elif architecture in _DRAFT_HEADS:
        what = "a draft head for another model"
    elif header.get(f"{architecture}.pooling_type", int) == 4:
        what = "a reranking model"
    elif (
        _EMBEDDERS.search(architecture)
        or (header.get(f"{architecture}.pooling_type", int) or 0) > 0
        or header.get(f"{architecture}.attention.causal", bool) is False
    ):
        what = "an embedding model"
    elif architecture == "t5":
        what = "an encoder-decoder model"
    elif not any(header.tensors for header in headers):
        what = "a header with no weights"
    elif not architecture or "tokenizer.ggml.tokens" not in header.entries:
        what = "a model with no vocabulary, perhaps for images or sound"
    else:
        return None
    return f"is {what}, not a chat model"
