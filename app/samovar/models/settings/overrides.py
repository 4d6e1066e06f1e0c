"""Typing a metadata override, and refusing one that llama.cpp would drop without a word."""

from contextlib import suppress

from samovar.errors import ModelError
from samovar.models.gguf.header import PRE_TOKENIZER, TEMPLATE, GgufHeader
from samovar.models.spec import OverrideValue

LONGEST = 127  # bytes that llama.cpp holds, of a key and of a string

SAMPLING = "general.sampling."  # Samovar's engine reads these keys itself, overrides included

# Keys that are read even where a file lacks them. `*` is the architecture.
_OPTIONAL = {
    SAMPLING + "temp": "float32",
    SAMPLING + "top_k": "int32",
    SAMPLING + "top_p": "float32",
    SAMPLING + "min_p": "float32",
    SAMPLING + "penalty_repeat": "float32",
    PRE_TOKENIZER: "string",
    "tokenizer.ggml.add_bos_token": "bool",
    "tokenizer.ggml.add_space_prefix": "bool",
    "tokenizer.ggml.bos_token_id": "uint32",
    "tokenizer.ggml.eos_token_id": "uint32",
    "tokenizer.ggml.eot_token_id": "uint32",
    "tokenizer.ggml.eom_token_id": "uint32",
    "*.rope.freq_base": "float32",
    "*.rope.scaling.type": "string",
    "*.rope.scaling.factor": "float32",
    "*.rope.scaling.attn_factor": "float32",
    "*.rope.scaling.original_context_length": "uint32",
}
# Outside these, the engine passes over a file's value.
_RANGES = {
    SAMPLING + "temp": (0, 1_000_000),
    SAMPLING + "top_k": (-1, 1_000_000),
    SAMPLING + "top_p": (0, 1),
    SAMPLING + "min_p": (0, 1),
    SAMPLING + "penalty_repeat": (0.01, 100),
}
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_LARGEST_FLOAT32 = 3.4e38


def key_types(header: GgufHeader) -> dict[str, str]:
    """Every key that the file has, then those that it could have."""
    types = {key: entry.type for key, entry in header.entries.items()}
    for pattern, kind in _OPTIONAL.items():
        types.setdefault(pattern.replace("*", header.architecture), kind)
    return types


def why_fixed(key: str, kind: str) -> str | None:
    """Why no value can override this key."""
    if kind == "array":
        return "it is an array, and llama.cpp cannot override one"
    if key.startswith(TEMPLATE):
        return "a template has a setting of its own, which holds any length"
    if key.startswith("split."):
        return "it describes the files, not the model"
    if len(key.encode()) > LONGEST:
        return f"llama.cpp holds only {LONGEST} bytes of a key"
    return None


def parse_override(header: GgufHeader, key: str, text: str) -> OverrideValue:
    types = key_types(header)
    try:
        if key not in types:
            raise ValueError("this model has no such key" + _suggestion(key, types))
        if reason := why_fixed(key, types[key]):
            raise ValueError(reason)
        value = _parse(types[key], text)
        if (limits := _RANGES.get(key)) and not limits[0] <= float(value) <= limits[1]:
            raise ValueError(f"it takes a number from {limits[0]:,} to {limits[1]:,}, not {text!r}")
        tokens = header.entries.get("tokenizer.ggml.tokens")
        if key.endswith("_token_id") and tokens and int(value) >= tokens.value:
            raise ValueError(f"the vocabulary has only {tokens.value:,} tokens")
    except ValueError as error:
        raise ModelError(f"Cannot override {key}: {error}.") from error
    return value


def is_within_range(key: str, value: object) -> bool:
    """Whether the engine would take this value for a key of sampling."""
    with suppress(KeyError, ValueError):
        return _RANGES[key][0] <= float(str(value)) <= _RANGES[key][1]
    return False


def format_value(value: OverrideValue) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _parse(kind: str, text: str) -> OverrideValue:
    if kind == "string":
        if not text.isprintable():
            raise ValueError("the value has a character that is not printable")
        if (size := len(text.encode())) > LONGEST:
            raise ValueError(f"the value has {size} bytes, and llama.cpp holds only {LONGEST}")
        return text
    if kind == "bool":
        if (flag := _FLAGS.get(text.strip().lower())) is None:
            raise ValueError(f"it takes true or false, not {text!r}")
        return flag
    if kind.startswith("float"):
        with suppress(ValueError):
            if abs(real := float(text)) < _LARGEST_FLOAT32:
                return real
        raise ValueError(f"it takes a number, not {text!r}")
    bits, signed = int(kind.rpartition("int")[2]), not kind.startswith("u")
    limit = 1 << min(bits - signed, 63)  # an override travels as an int64
    allowed = range(-limit if signed else 0, limit)
    with suppress(ValueError):
        if (whole := int(text)) in allowed:
            return whole
    raise ValueError(f"it takes a whole number from {allowed[0]} to {allowed[-1]}, not {text!r}")


def _suggestion(key: str, types: dict[str, str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(key, types, n=1, cutoff=0.75)
    return f"; the nearest is {close[0]}" if close else ""
