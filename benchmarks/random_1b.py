"""A model of Llama-3.2-1B's shape with random weights: its speed is real, its words are not."""

import itertools
import os
import random
import string
import subprocess
from pathlib import Path

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

LAYERS, WIDTH, HIDDEN, HEADS, KV_HEADS, VOCABULARY = 16, 2048, 8192, 32, 8, 128_256
KV_WIDTH = WIDTH // HEADS * KV_HEADS
KV_BYTES_PER_TOKEN = LAYERS * KV_WIDTH * 2 * 2  # K and V, at F16
LAYER_WEIGHTS = LAYERS * WIDTH * (2 * WIDTH + 2 * KV_WIDTH + 3 * HIDDEN)
CONTROL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for m in messages %}"
    "{{ '<|im_start|>' + m['role'] + '\\n' + m['content'] + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def words(count: int, seed: object) -> str:
    """Text of exactly `count` tokens."""
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=3)) for _ in range(count))


def tool_environment(tools: Path) -> dict[str, str]:
    """For running llama.cpp's programs from the folder that `build.py --tools` prints."""
    libraries = os.pathsep.join(str(tools / name) for name in ("lib", "lib64", "bin"))
    return os.environ | {"LD_LIBRARY_PATH": libraries, "DYLD_LIBRARY_PATH": libraries}


def random_1b(folder: Path, tools: Path, quantization: str = "Q4_K_M") -> Path:
    path = folder / f"random-1b-{quantization}.gguf"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        source, partial = folder / "random-1b-source.tmp", path.with_suffix(".tmp")
        _write_f16(source)
        command = [tools / "bin/llama-quantize", source, partial, quantization]
        subprocess.run(command, env=tool_environment(tools), check=True, capture_output=True)
        source.unlink()
        partial.rename(path)
    return path


def _tokenizer() -> tuple[list[str], list[str]]:
    """Letter groups, with about as many merges as Llama 3 has, so that loading costs the same."""
    space = bytes_to_unicode()[ord(" ")]
    groups = (
        start + "".join(letters)
        for length in range(1, 5)
        for start in ("", space)
        for letters in itertools.product(string.ascii_lowercase, repeat=length)
    )
    chosen = ["user", "assistant", *(group for group in groups if len(group) > 1)]
    tokens = list(dict.fromkeys([*bytes_to_unicode().values(), *chosen]))
    tokens = tokens[: VOCABULARY - len(CONTROL)]
    known = set(tokens)
    halves = ((token[:at], token[at:]) for token in tokens for at in range(1, len(token)))
    merges = [f"{left} {right}" for left, right in halves if left in known and right in known]
    return tokens + CONTROL, merges[:280_000]


def _write_f16(path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(131_072)
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(500_000.0)
    tokens, merges = _tokenizer()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama3")
    writer.add_token_list(tokens)
    writer.add_token_merges(merges)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if t in CONTROL else kinds.NORMAL for t in tokens])
    writer.add_bos_token_id(tokens.index("<|endoftext|>"))
    writer.add_eos_token_id(tokens.index("<|im_end|>"))
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)

    layer = {
        "attn_q": (WIDTH, WIDTH),
        "attn_k": (KV_WIDTH, WIDTH),
        "attn_v": (KV_WIDTH, WIDTH),
        "attn_output": (WIDTH, WIDTH),
        "ffn_gate": (HIDDEN, WIDTH),
        "ffn_up": (HIDDEN, WIDTH),
        "ffn_down": (WIDTH, HIDDEN),
        "attn_norm": (WIDTH,),
        "ffn_norm": (WIDTH,),
    }
    shapes = {"token_embd": (VOCABULARY, WIDTH), "output_norm": (WIDTH,)}
    shapes |= {f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()}
    chance = np.random.default_rng(0)
    for name, shape in shapes.items():
        if len(shape) == 1:
            values = np.ones(shape, np.float32)
        else:
            values = (chance.standard_normal(shape, np.float32) * 0.02).astype(np.float16)
        writer.add_tensor(f"{name}.weight", values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
