import pytest

from samovar.chats.store import ChatStore


@pytest.fixture
def store(home):
    with ChatStore(home) as store:
        yield store
