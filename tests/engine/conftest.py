import pytest

from support.talk import Engine, spec_of
from support.tiny_models import write_tiny_model


@pytest.fixture
def start(tmp_path):
    """Makes an engine on a tiny model. All that a test makes share one state folder."""

    def make(architecture="llama", settings=None, snapshots=False, budget=None, **model):
        path = tmp_path / f"model-{len(list(tmp_path.glob('*.gguf')))}.gguf"
        spec = spec_of(write_tiny_model(path, architecture, **model), **settings or {})
        return Engine(tmp_path / "state", spec, snapshots=snapshots, budget=budget)

    return make
