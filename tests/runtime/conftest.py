import pytest

from samovar.chats.records import ChatSetup
from samovar.chats.store import ChatStore
from support.driver import Driver
from support.tiny_models import write_endless_model


@pytest.fixture
def new(tmp_path):
    """A chat to be, with a model that never ends a reply by itself."""
    return ChatSetup(str(write_endless_model(tmp_path / "model.gguf")))


@pytest.fixture
def driver(home):
    with Driver(home) as driver:
        yield driver


@pytest.fixture
def store(home):
    with ChatStore(home) as store:
        yield store
