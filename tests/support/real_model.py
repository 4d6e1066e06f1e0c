"""SmolLM2-135M-Instruct: downloaded and converted once, and kept in a per-user cache."""

import hashlib
import os
import shutil
from pathlib import Path

import platformdirs
from filelock import FileLock

from samovar.models import importer
from samovar.models.importer.convert import convert_folder

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMIT = "12fd25f77366fa6b3b4b768ec3050bf629380bac"

# Both are settled on import, before any test points the environment somewhere else.
CACHE = Path(os.environ.get("SAMOVAR_TEST_CACHE") or platformdirs.user_cache_path("samovar-tests"))
_ENDPOINT = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"


def smol_135m_folder() -> Path:
    """The model as Hugging Face publishes it."""
    folder = CACHE / f"SmolLM2-135M-Instruct-{COMMIT[:8]}"
    with _lock():
        if not folder.exists():
            from huggingface_hub import snapshot_download

            partial = CACHE / "partial"
            wanted = ["*config.json", "tokenizer.json", "special_tokens*", "model.safetensors"]
            snapshot_download(
                REPO, revision=COMMIT, local_dir=partial, allow_patterns=wanted, endpoint=_ENDPOINT
            )
            partial.rename(folder)
    return folder


def smol_135m(quantization="q8_0") -> Path:
    """The converted model, at "q8_0" or "f16". Do not change the file: other runs share it."""
    sources = sorted(Path(importer.__file__).parent.glob("*.py"))
    key = hashlib.sha256(b"".join([COMMIT.encode(), *map(Path.read_bytes, sources)])).hexdigest()
    path = CACHE / f"converted-{key[:12]}" / f"SmolLM2-135M-Instruct-{quantization.upper()}.gguf"
    if not path.exists():
        folder = smol_135m_folder()
        with _lock():
            # Keep the previous importer's work, which another checkout may be using.
            earlier = set(CACHE.glob("converted-*")) - {path.parent}
            for stale in sorted(earlier, key=os.path.getmtime)[:-2]:
                shutil.rmtree(stale)
            if not path.exists():
                convert_folder(folder, path, quantization.upper(), name="SmolLM2-135M-Instruct")
    return path


def _lock():
    CACHE.mkdir(parents=True, exist_ok=True)
    return FileLock(CACHE / "lock")
