"""Whether a model can be shown pictures. Only headers are read, and they are remembered."""

from contextlib import suppress
from pathlib import Path

from samovar.errors import ModelError
from samovar.models.library.local_model import LocalModel, examine
from samovar.models.library.preferences import ModelPreferences, load_preferences
from samovar.models.library.projectors import find_projector, projector_for
from samovar.paths import Home


def saved_projector(
    home: Home, model: LocalModel, preferences: ModelPreferences | None = None
) -> Path | None:
    """With the model's saved settings. One that they name and that has gone is passed over."""
    values = (preferences or load_preferences(home)).values_for(model.path)
    with suppress(ModelError):
        return projector_for(home, model, values.get("projector"))
    return find_projector(home, model)


def sees(home: Home, path: str) -> bool:
    """Never raises."""
    with suppress(ModelError):
        return saved_projector(home, examine(home, Path(path))) is not None
    return False
