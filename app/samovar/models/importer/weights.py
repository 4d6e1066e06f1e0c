"""The tensors of a folder, in llama.cpp's names, order and types."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (gives numpy the bfloat16 that safetensors asks it for)
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from samovar.errors import ModelError
from samovar.models.importer.config import LlamaConfig, read_json
from samovar.models.progress import Meter

INDEX = "model.safetensors.index.json"

_WEIGHTS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Weight:
    name: str
    shape: tuple[int, ...]
    type: Type
    file: Path
    source: str
    rotary_heads: int  # how many heads' rows to reorder; 0 for a tensor that RoPE does not turn

    @property
    def bytes(self) -> int:
        block, block_bytes = gguf.GGML_QUANT_SIZES[self.type]
        return math.prod(self.shape) // block * block_bytes


def plan_weights(folder: Path, config: LlamaConfig, wanted: Type) -> list[Weight]:
    stored = _stored(folder)
    weights = []
    for source, (name, shape, heads) in _expected(config).items():
        if source not in stored:
            if source.endswith(".bias") or (source == "lm_head.weight" and config.tied):
                continue
            raise ModelError(f"The weights in {folder} lack {source}.")
        file, actual, dtype = stored.pop(source)
        if source == "lm_head.weight" and config.tied:
            continue
        if actual != shape:
            raise ModelError(f"{source} has the shape {actual}, where config.json implies {shape}.")
        if dtype not in ("BF16", "F16", "F32"):
            raise ModelError(f"{source} is stored as {dtype}, which Samovar cannot convert.")
        whole_blocks = shape[-1] % gguf.GGML_QUANT_SIZES[wanted][0] == 0
        kind = Type.F32 if len(shape) == 1 else wanted if whole_blocks else Type.F16
        weights.append(Weight(name, shape, kind, file, source, heads))
    if extra := [source for source in stored if not source.endswith("rotary_emb.inv_freq")]:
        raise ModelError(f"The weights in {folder} have {extra[0]}, which is no part of Llama.")
    return weights


def convert_weight(weight: Weight, meter: Meter) -> NDArray[Any]:
    """Only the result is ever whole in memory."""
    rows = weight.shape[0]
    step = rows if len(weight.shape) == 1 else max(1, _WEIGHTS_AT_ONCE // weight.shape[1])
    result = np.empty((rows, weight.bytes // rows), np.uint8)
    with _open(weight.file) as file:
        source = file.get_slice(weight.source)
        for first in range(0, rows, step):
            values = source[first : min(first + step, rows)].astype(np.float32)
            if not np.abs(values).max() <= np.finfo(np.float16).max:
                raise ModelError(f"{weight.source} has a value that is too large, or not a number.")
            packed = gguf.quantize(values, weight.type)
            result[first : first + step] = packed.view(np.uint8).reshape(len(values), -1)
            meter.advance(packed.nbytes)
    if weight.rotary_heads:
        # transformers pairs a head's row i with row i + half; llama.cpp pairs neighbours.
        halves = np.arange(rows).reshape(weight.rotary_heads, 2, -1)
        return result[halves.transpose(0, 2, 1).ravel()]
    return result


def _open(path: Path) -> Any:
    try:
        return safe_open(path, framework="numpy")
    except FileNotFoundError as error:
        raise ModelError(f"There is no {path.name} in {path.parent}.") from error
    except SafetensorError as error:
        raise ModelError(
            f"{path} is unfinished, damaged or only a Git LFS pointer ({error})."
        ) from error


def _stored(folder: Path) -> dict[str, tuple[Path, tuple[int, ...], str]]:
    shards = read_json(folder / INDEX, required=False).get("weight_map", {}).values()
    stored = {}
    for name in sorted({Path(shard).name for shard in shards}) or ["model.safetensors"]:
        with _open(folder / name) as file:
            for source in file.keys():  # noqa: SIM118  (it is not a dict)
                tensor = file.get_slice(source)
                stored[source] = (folder / name, tuple(tensor.get_shape()), tensor.get_dtype())
    return stored


def _expected(config: LlamaConfig) -> dict[str, tuple[str, tuple[int, ...], int]]:
    width, hidden = config.width, config.hidden
    queries, keys = config.heads * config.head, config.kv_heads * config.head
    modules: dict[str, tuple[str, tuple[int, ...], int]] = {
        "model.embed_tokens": ("token_embd", (config.vocabulary_size, width), 0),
        "model.norm": ("output_norm", (width,), 0),
        "lm_head": ("output", (config.vocabulary_size, width), 0),
    }
    layer: dict[str, tuple[str, tuple[int, ...], int]] = {
        "input_layernorm": ("attn_norm", (width,), 0),
        "self_attn.q_proj": ("attn_q", (queries, width), config.heads),
        "self_attn.k_proj": ("attn_k", (keys, width), config.kv_heads),
        "self_attn.v_proj": ("attn_v", (keys, width), 0),
        "self_attn.o_proj": ("attn_output", (width, queries), 0),
        "post_attention_layernorm": ("ffn_norm", (width,), 0),
        "mlp.gate_proj": ("ffn_gate", (hidden, width), 0),
        "mlp.up_proj": ("ffn_up", (hidden, width), 0),
        "mlp.down_proj": ("ffn_down", (width, hidden), 0),
    }
    for index in range(config.layers):
        for source, (name, shape, heads) in layer.items():
            modules[f"model.layers.{index}.{source}"] = (f"blk.{index}.{name}", shape, heads)
    expected = {}
    for source, (name, shape, heads) in modules.items():
        expected[f"{source}.weight"] = (f"{name}.weight", shape, heads)
        if source.endswith("_proj"):
            expected[f"{source}.bias"] = (f"{name}.bias", shape[:1], heads)
    return expected
