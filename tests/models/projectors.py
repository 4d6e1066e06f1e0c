"""Headers of projectors, as llama.cpp's converters write them. They encode nothing."""

import gguf
import numpy as np

from support.tiny_models import WIDTH


def write_projector(
    path, width=WIDTH, *, name="", kind="idefics3", sees=True, keys=None, sizes=None
):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_type("mmproj")
    writer.add_name(name)
    writer.add_clip_projector_type(kind)
    writer.add_bool("clip.has_vision_encoder" if sees else "clip.has_audio_encoder", True)
    writer.add_uint32(f"clip.{'vision' if sees else 'audio'}.projection_dim", width)
    for key, value in (keys or {}).items():
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    precision = np.float32 if "32" in path.name else np.float16
    for tensor, size in (sizes or {"mm.model.fc.weight": 64}).items():
        writer.add_tensor(tensor, np.ones(size, precision))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
