"""Tiny Llama models, laid out as transformers saves them."""

import json

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}"
PROMPT = [(index * 37) % 250 + 3 for index in range(120)]
VARIANTS = {
    "plain": {},
    "tied": {"tie_word_embeddings": True},
    "biases": {"attention_bias": True, "mlp_bias": True},
    "wide heads": {"head_dim": 64},
    "linear": {"rope_scaling": {"type": "linear", "factor": 4.0}},
    "yarn": {
        "rope_scaling": {
            "rope_type": "yarn",
            "factor": 4.0,
            "original_max_position_embeddings": 128,
        }
    },
    "llama3": {
        "rope_parameters": {
            "rope_type": "llama3",
            "rope_theta": 5000.0,
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        }
    },
}

_SPECIAL = ("<unk>", "<s>", "</s>")
_MERGES = [("h", "e"), (" ", "t"), (" t", "he"), ("e", "r"), ("1", "2"), ("\n", "\n"), ("r", "e")]
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def write_folder(folder, *, dtype=ml_dtypes.bfloat16, shards=1, sentencepiece=False, **changes):
    folder.mkdir(parents=True)
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "hidden_size": 128,
        "intermediate_size": 80,  # no multiple of a Q8_0 block
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-5,
        "vocab_size": 384,
        "tie_word_embeddings": False,
        **changes,
    }
    files = {
        "config.json": config,
        "generation_config.json": {"temperature": 0.25, "top_k": 7, "eos_token_id": [2, 1]},
        "tokenizer.json": _tokenizer(sentencepiece),
        "tokenizer_config.json": {
            "bos_token": "<s>",
            "eos_token": {"content": "</s>"},
            "chat_template": TEMPLATE,
        },
    }
    tensors = {name: values.astype(dtype) for name, values in _tensors(config).items()}
    names = [f"model-{n + 1:05}-of-{shards:05}.safetensors" for n in range(shards)]
    names = names if shards > 1 else ["model.safetensors"]
    places = {name: names[index % shards] for index, name in enumerate(tensors)}
    for file in names:
        save_file({name: tensors[name] for name in tensors if places[name] == file}, folder / file)
    if shards > 1:
        files["model.safetensors.index.json"] = {"weight_map": places}
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value))
    return folder


def _tensors(config):
    width, hidden, head = 128, 80, config.get("head_dim", 32)
    shapes = {"model.embed_tokens.weight": (384, width), "model.norm.weight": (width,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (384, width)
    for layer in range(2):
        for name, shape in {
            "input_layernorm": (width,),
            "post_attention_layernorm": (width,),
            "self_attn.q_proj": (4 * head, width),
            "self_attn.k_proj": (2 * head, width),
            "self_attn.v_proj": (2 * head, width),
            "self_attn.o_proj": (width, 4 * head),
            "mlp.gate_proj": (hidden, width),
            "mlp.up_proj": (hidden, width),
            "mlp.down_proj": (width, hidden),
        }.items():
            shapes[f"model.layers.{layer}.{name}.weight"] = shape
            if config.get("attention_bias") and name.endswith("_proj"):
                shapes[f"model.layers.{layer}.{name}.bias"] = shape[:1]
    # RandomState's stream is frozen, so the recorded logits stay true. Sixty-fourths are exact in
    # every type.
    random = np.random.RandomState(0)
    return {
        name: random.randint(-12, 13, shape) / 64 + ("norm" in name)
        for name, shape in shapes.items()
    }


def _tokenizer(sentencepiece):
    if sentencepiece:
        merges = [[part.replace(" ", "▁") for part in pair] for pair in _MERGES]
        singles = [f"<0x{byte:02X}>" for byte in range(256)] + [*"▁\n12abcdefghijklmnopqrstuvwxyz"]
        stages = {
            "normalizer": {
                "type": "Sequence",
                "normalizers": [
                    {"type": "Prepend", "prepend": "▁"},
                    {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
                ],
            }
        }
    else:
        merges = [" ".join(p.replace(" ", "Ġ").replace("\n", "Ċ") for p in m) for m in _MERGES]
        visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
        singles = [*map(chr, visible), *map(chr, range(256, 256 + 256 - len(visible)))]
        steps = [{"type": "Digits", "individual_digits": True}, _BYTE_LEVEL | {"use_regex": True}]
        stages = {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
    tokens = [*_SPECIAL, *singles, *("".join(pair).replace(" ", "") for pair in merges)]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": index, "content": text, "special": True, **flags}
            for index, text in enumerate(_SPECIAL)
        ],
        "model": {
            "type": "BPE",
            "vocab": {text: index for index, text in enumerate(tokens)},
            "merges": merges,
            "byte_fallback": sentencepiece,
            "unk_token": "<unk>" if sentencepiece else None,
        },
        **stages,
    }
