"""Tiny projectors with random weights: one for each way of reading pictures."""

import io

import gguf
import numpy as np
import PIL.Image

from samovar.conversation.parts import Image
from support.tiny_models import WIDTH, vocabulary, write_tiny_model

# By the model's architecture: sliced into tiles, attending both ways, and under M-RoPE.
PROJECTORS = {"llama": "idefics3", "gemma3": "gemma3", "qwen35": "qwen3vl_merger"}
MARKERS = (
    "<fake_token_around_image>",
    "<global-img>",
    "<start_of_image>",
    "<end_of_image>",
    "<|vision_start|>",
    "<|vision_end|>",
)
PATCH, INNER, LAYERS = 8, 64, 2


def picture(seed=0, width=96, height=64, name="a.png"):
    pixels = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    PIL.Image.fromarray(pixels).resize((width, height)).save(file := io.BytesIO(), "PNG")
    return Image(name, file.getvalue())


def write_seeing_model(path, architecture="llama", side=64, **options):
    """The model's path and its projector's, which is named so that they pair."""
    others = [*range(ord("a")), *range(ord("z") + 1, len(vocabulary(control_tokens=MARKERS)))]
    letters = {"tokenizer.ggml.suppress_tokens": others}
    model = write_tiny_model(
        path, architecture, metadata=letters, control_tokens=MARKERS, **options
    )
    projector = path.with_name(f"mmproj-{path.name}")
    return model, write_tiny_projector(projector, PROJECTORS[architecture], side)


def write_tiny_projector(path, kind, side=64, seed=0):
    layer = {f"{name}.weight": (INNER,) for name in ("ln1", "ln2")}
    attention = {"attn_qkv": 3} if "qwen" in kind else {"attn_q": 1, "attn_k": 1, "attn_v": 1}
    for name, times in (attention | {"attn_out": 1, "ffn_up": 2}).items():
        layer |= _linear(name, times * INNER, INNER)
    layer |= _linear("ffn_down", INNER, 2 * INNER)
    tensors = {f"v.blk.{n}.{name}": size for n in range(LAYERS) for name, size in layer.items()}
    tensors |= {
        "v.patch_embd.weight": (INNER, 3, PATCH, PATCH),
        "v.patch_embd.bias": (INNER,),
        "v.position_embd.weight": ((side // PATCH) ** 2, INNER),
        "v.post_ln.weight": (INNER,),
    }
    tensors |= {
        "idefics3": {"mm.model.fc.weight": (WIDTH, 4 * INNER)},
        "gemma3": {
            "mm.input_projection.weight": (INNER, WIDTH),
            "mm.soft_emb_norm.weight": (INNER,),
        },
        "qwen3vl_merger": {"v.patch_embd.weight.1": (INNER, 3, PATCH, PATCH)}
        | _linear("mm.0", 4 * INNER, 4 * INNER)
        | _linear("mm.2", WIDTH, 4 * INNER),
    }[kind]

    writer = gguf.GGUFWriter(path, "clip")
    writer.add_string("general.type", "mmproj")
    writer.add_string("clip.projector_type", kind)
    writer.add_bool("clip.has_vision_encoder", True)
    writer.add_bool("clip.use_gelu", True)
    writer.add_float32("clip.vision.attention.layer_norm_epsilon", 1e-6)
    for key in ("mean", "std"):
        writer.add_array(f"clip.vision.image_{key}", [0.5, 0.5, 0.5])
    for key, value in {
        "embedding_length": INNER,
        "feed_forward_length": 2 * INNER,
        "block_count": LAYERS,
        "attention.head_count": 1,
        "projection_dim": WIDTH,
        "image_size": side,
        "patch_size": PATCH,
        "projector.scale_factor": 2,
        "preproc_image_size": 2 * side,
    }.items():
        writer.add_uint32(f"clip.vision.{key}", value)
    random = np.random.default_rng(seed)
    for name, size in tensors.items():
        values = random.standard_normal(size, np.float32) / np.float32(np.prod(size[1:]) ** 0.5)
        if len(size) == 1:
            values = values / 10 + name.endswith("weight")
        is_matrix = len(size) == 2 and "position" not in name and "input_projection" not in name
        writer.add_tensor(name, values.astype(np.float16) if is_matrix else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _linear(name, outputs, inputs):
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
