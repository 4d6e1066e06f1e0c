"""config.json and generation_config.json, as GGUF keys and the shapes of the tensors."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from samovar.errors import ModelError

Json = dict[str, Any]

_MAX_LAYERS = 512  # llama.cpp's limit
_SAMPLING = {
    "temperature": ("temp", float),
    "top_k": ("top_k", int),
    "top_p": ("top_p", float),
    "min_p": ("min_p", float),
    "repetition_penalty": ("penalty_repeat", float),
}


def read_json(path: Path, *, required: bool = True) -> Json:
    if not required and not path.exists():
        return {}
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise ModelError(f"There is no {path.name} in {path.parent}.") from error
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(value, dict):
        raise ModelError(f"{path} does not hold a JSON object.")
    return value


def require_llama(config: Mapping[str, Any], name: str) -> None:
    architectures = config.get("architectures") or [config.get("model_type", "unnamed")]
    if architectures[0] not in ("LlamaForCausalLM", "LLaMAForCausalLM", "llama"):
        reason = f"has the architecture {architectures[0]}, and Samovar converts only Llama's"
    elif config.get("quantization_config"):
        reason = "is quantized already, and Samovar converts only 16- and 32-bit weights"
    elif (activation := config.get("hidden_act", "silu")) != "silu":
        reason = f"uses the activation {activation}, which llama.cpp's Llama does not have"
    else:
        return
    raise ModelError(f"{name} {reason}. Look for a GGUF version of it.")


class LlamaConfig:
    """Defaults are those of transformers."""

    def __init__(self, config: Json) -> None:
        self._config = config
        self.layers = self._size("num_hidden_layers")
        self.width = self._size("hidden_size")
        self.hidden = self._size("intermediate_size")
        self.vocabulary_size = self._size("vocab_size")
        self.heads = self._size("num_attention_heads")
        self.kv_heads = self._size("num_key_value_heads", self.heads)
        self.head = self._size("head_dim", self.width // self.heads)
        self.context = self._size("max_position_embeddings", 2048)
        self.tied = bool(config.get("tie_word_embeddings"))
        if self.layers > _MAX_LAYERS:
            raise ModelError(f"config.json has more layers than llama.cpp's {_MAX_LAYERS}.")
        self._rope: Json = config.get("rope_parameters") or config.get("rope_scaling") or {}
        self._rope_type = self._rope.get("rope_type") or self._rope.get("type") or "default"
        self._theta = float(self._rope.get("rope_theta") or config.get("rope_theta") or 10000)

    def keys(self) -> Json:
        keys = {
            "block_count": self.layers,
            "context_length": self.context,
            "embedding_length": self.width,
            "feed_forward_length": self.hidden,
            "vocab_size": self.vocabulary_size,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.kv_heads,
            "attention.key_length": self.head,
            "attention.value_length": self.head,
            "attention.layer_norm_rms_epsilon": float(self._config.get("rms_norm_eps", 1e-6)),
            "rope.dimension_count": self.head,
            "rope.freq_base": self._theta,
            **{f"rope.scaling.{key}": value for key, value in self._rope_scaling().items()},
        }
        return {f"llama.{key}": value for key, value in keys.items()}

    def rope_divisors(self) -> list[float] | None:
        """Llama 3.1 slows its long waves by `factor`, keeps the short, and blends between."""
        if self._rope_type != "llama3":
            return None
        low, high = self._rope["low_freq_factor"], self._rope["high_freq_factor"]
        divisors = []
        for pair in range(0, self.head, 2):
            wavelength = 2 * math.pi * self._theta ** (pair / self.head)
            turns = self._rope["original_max_position_embeddings"] / wavelength
            kept = 0 if turns <= low else 1 if turns >= high else (turns - low) / (high - low)
            divisors.append(1 / (kept + (1 - kept) / self._rope["factor"]))
        return divisors

    def _rope_scaling(self) -> Json:
        rope, kind = self._rope, self._rope_type
        # Dynamic scaling only begins past the trained context, where no chat is let go.
        if kind in ("default", "llama3", "dynamic"):
            return {}
        if kind == "linear":
            return {"type": kind, "factor": float(rope["factor"])}
        if kind != "yarn":
            raise ModelError(f"Samovar cannot convert a model with {kind} RoPE scaling.")
        usual = {"beta_fast": 32, "beta_slow": 1, "truncate": True}
        for option in (*usual, "attention_factor", "mscale", "mscale_all_dim"):
            if rope.get(option) not in (None, usual.get(option)):
                raise ModelError(f"Samovar cannot convert YaRN RoPE scaling that sets {option}.")
        original = int(rope.get("original_max_position_embeddings") or self.context)
        return {"type": kind, "factor": float(rope["factor"]), "original_context_length": original}

    def _size(self, key: str, default: int | None = None) -> int:
        value = self._config.get(key) or default
        if type(value) is not int or not 0 < value < 1 << 31:
            raise ModelError(f"config.json needs a positive whole number for {key}.")
        return value


def sampling_keys(generation: Json) -> Json:
    return {
        f"general.sampling.{key}": kind(generation[name])
        for name, (key, kind) in _SAMPLING.items()
        if generation.get(name) is not None
    }
