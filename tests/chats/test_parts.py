from dataclasses import replace

import pytest

from chats.making import files_holding, found, talk
from samovar.chats.backup import back_up_if_due
from samovar.chats.soundness import check
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Message, Role
from samovar.conversation.parts import (
    Coverage,
    Document,
    Excerpts,
    Image,
    LeftOut,
    Place,
    Reasoning,
    Source,
    Text,
    ToolCall,
    ToolResult,
)

EVERY_KIND = Message(
    Role.ASSISTANT,
    (
        Reasoning("assam"),
        Text("bancha"),
        Document("ceylon.txt", "darjeeling " * 2000),
        Image("earlgrey.png", b"\x89PNG\xff\0pixels" * 2000),
        ToolCall("1", "fujian", '{"tea": "gyokuro"}'),
        ToolResult("1", "hojicha", "jasmine"),
        ToolResult("2", "keemun", "lapsang " * 2000),
        Text("matcha"),
    ),
)
WORDS = (
    "assam bancha ceylon darjeeling earlgrey fujian gyokuro hojicha jasmine keemun lapsang matcha"
)


def test_every_kind_of_part_is_kept_in_order_with_large_ones_stored_once(home, store):
    chats = [talk(store), talk(store)]
    draft = replace(EVERY_KIND, role=Role.USER)
    for chat in chats:
        store.messages.add(chat, None, EVERY_KIND)
        store.drafts.set(chat, draft)
    with ChatStore(home) as other:
        check(other.database)
        assert [other.messages.branch(chat)[0].parts for chat in chats] == [EVERY_KIND.parts] * 2
        assert other.drafts.get(chats[0]) == draft
        with other.database.reading() as db:
            assert db.execute("SELECT count(*) FROM blobs").fetchone() == (3,)


def test_a_document_keeps_its_places_and_a_reply_its_sources(store):
    places = (Place(0, 1, 0, "Brewing", "a/b.pdf"), Place(4, slide=2))
    folder = Document("notes", "tea leaves", places, (LeftOut("c.bin", "is a binary file"),))
    excerpts = Excerpts((Coverage("notes", 10, 3),), (Source("notes", "page 1", 1, "tea"),))
    store.messages.add(chat := talk(store), None, Message(Role.ASSISTANT, (folder, excerpts)))
    assert store.messages.branch(chat)[0].parts == (folder, excerpts)


@pytest.mark.parametrize("is_streaming", [False, True])
def test_every_kind_of_part_is_searched(store, is_streaming):
    message = store.messages.add(chat := talk(store), None, EVERY_KIND)
    if is_streaming:
        store.messages.grow_reply(message.id, "bancha matcha", "assam")
    for word in WORDS.split():
        [hit] = store.search(word)
        assert word in hit.snippet and hit.marks
    assert found(store, WORDS) == {chat} and not found(store, "pixels")


def test_every_kind_of_part_is_erased_with_its_last_chat(home, store):
    first, second = talk(store), talk(store)
    for chat in (first, second):
        store.messages.add(chat, None, EVERY_KIND)
    assert back_up_if_due(store)
    store.erase(first)
    assert store.messages.branch(second)[0].parts == EVERY_KIND.parts
    assert files_holding(home, "pixels") == ["chats.backup.db", "chats.db"]
    store.erase(second)
    assert files_holding(home, "pixels", *WORDS.split()) == []
