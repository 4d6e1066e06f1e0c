"""Each file in released/ was written by the first release of its format. Never write one again."""

import shutil
from pathlib import Path

import pytest

from samovar.chats.records import (
    Attachment,
    ChatSetup,
    Cut,
    Finish,
    ReplyStats,
    Role,
    SampledTokens,
    Sampling,
)
from samovar.chats.schema import MIGRATIONS
from samovar.chats.store import ChatStore


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_database_of_any_released_format_opens_whole(home, version):
    shutil.copy(Path(__file__).with_name("released") / f"chats-{version}.db", home.database)
    with ChatStore(home) as store:
        (chat,), (persona,) = store.chats(), store.personas()
        sampling = Sampling(0.5, max_tokens=99, stop=("END",))
        assert (persona.name, persona.system) == ("Host", "You serve tea.")
        assert chat.setup == ChatSetup(
            "models/tiny.gguf", persona.system, persona.id, "2026-03-14", False, sampling
        )
        assert (chat.title, chat.pinned, chat.folder) == ("Teas", True, "Drinks")

        question, reply = store.branch(chat.id)
        assert question.text == "Which tea? 🦩鬱"
        assert question.attachments == (Attachment("menu.txt", "Oolong, sencha"),)
        assert (reply.text, reply.reasoning, reply.cut) == (
            "Oolong.",
            "It is first.",
            Cut(0, 0, 512),
        )
        drafted = (8, 2) if version > 1 else ()
        assert reply.stats == ReplyStats("tiny", "CPU", 1, 2, 3, 4.0, 5.0, 6.0, 7.0, *drafted)
        assert reply.sampled == SampledTokens("0123", b"\1\0\0\0\2\0\0\0")
        earlier = store.message(reply.versions[0])
        assert (earlier.text, earlier.finish) == ("Senc", Finish.INTERRUPTED)

        assert store.draft(chat.id) == ("And cake?", (Attachment("cakes.txt", "Honey"),))
        assert store.draft(None) == ("Unsent", ())
        assert store.preference("example") == {"kept": True}
        assert [hit.message_id for hit in store.search("sencha")] == [question.id]
        (trashed,) = store.trashed()
        assert store.branch(trashed)[0].text == "Coffee"
        store.add_message(chat.id, reply.id, Role.USER, "Thanks")
    with ChatStore(home) as store:
        assert len(store.branch(chat.id)) == 3
