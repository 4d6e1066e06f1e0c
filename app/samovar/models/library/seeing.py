"""Whether a model can be shown pictures. Only headers are read, and they are remembered."""

from contextlib import suppress
from pathlib import Path

from samovar.errors import ModelError
from samovar.models.library.local_model import examine
from samovar.models.library.projectors import saved_projector
from samovar.paths import Home


def sees(home: Home, path: str) -> bool:
    """Never raises."""
    with suppress(ModelError):
        return saved_projector(home, examine(home, Path(path))) is not None
    return False
