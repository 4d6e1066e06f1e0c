import random
import subprocess

import pytest

from chats.making import files_holding, found, python, talk, texts
from samovar.chats import erasure
from samovar.chats.backup import back_up_if_due, restore
from samovar.chats.records import Attachment, ChatSetup, Role
from samovar.chats.store import ChatStore
from samovar.errors import SamovarError

SECRET = "Zxqvéwjkplum 鬱鑫"
# As typed, folded, without the start that the index shares with a neighbour, and escaped in JSON.
FORMS = ("Zxqv", "zxqv", "wjkplum", "鬱", "鑫", "\\u9b31")


def plant(store):
    chat = talk(store, SECRET, "", title=SECRET)
    store.grow_reply(store.chat(chat).leaf_id, SECRET, SECRET)
    store.add_message(chat, None, Role.USER, "", attachments=[Attachment(SECRET, SECRET * 2000)])
    store.set_setup(chat, ChatSetup(system=SECRET))
    store.set_draft(chat, SECRET)
    return chat


def test_erased_text_leaves_every_file_while_another_process_has_them_open(store, home):
    kept, chat = talk(store, "zebra"), plant(store)
    back_up_if_due(store)
    assert files_holding(home, *FORMS) == ["chats.backup.db", "chats.db-wal"]
    script = (
        "s = ChatStore(home); print(len(s.chats()), flush=True); input(); print(len(s.chats()))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(python(script), **pipes) as other:
        assert other.stdout.readline() == "2\n"
        store.erase(chat)
        store.set_draft(chat, SECRET)
        assert files_holding(home, *FORMS) == []
        assert other.communicate("\n")[0] == "1\n"
    assert found(store, "zebra") == {kept}
    assert files_holding(home, "zebra") == ["chats.backup.db", "chats.db"]


def test_no_copy_stays_behind_in_pages_that_were_rearranged(store, home):
    draw = random.Random(1)
    chats = [talk(store) for _ in range(10)]
    with store.transaction():
        for _ in range(1500):
            n = draw.randrange(10)
            store.add_message(chats[n], None, Role.USER, f"secret{n} " * draw.randrange(1, 40))
    store.erase(*chats[:7])
    assert files_holding(home, *(f"secret{n}" for n in range(7))) == []


@pytest.mark.parametrize(
    "step", ["erasure._purge_index", "copies.publish", "copies.remove_damaged"]
)
def test_an_erasure_that_was_killed_is_finished_later(home, step):
    with ChatStore(home) as store:
        chat = plant(store)
        back_up_if_due(store)
    script = (
        "from samovar.chats import copies, erasure\n"
        f"{step} = lambda *_, **__: os._exit(9)\n"
        "ChatStore(home).erase(sys.argv[1])"
    )
    assert subprocess.run(python(script, chat)).returncode == 9
    assert files_holding(home, *FORMS)
    with ChatStore(home) as store:
        assert store.chat_ids() == set()
        store.finish_erasures()
        assert files_holding(home, *FORMS) == []


def test_a_reader_that_never_ends_only_delays_it(store, home):
    chat = plant(store)
    store.database.maintain("PRAGMA busy_timeout = 50")
    with ChatStore(home) as reader, reader.database.reading():
        reader.chats()
        with pytest.raises(SamovarError, match="stays on disk"):
            store.erase(chat)
    store.finish_erasures()
    assert files_holding(home, *FORMS) == []


def test_erasing_reaches_a_damaged_copy_only_if_it_may_hold_the_chat(home):
    with ChatStore(home) as store:
        chat = plant(store)
        back_up_if_due(store)
    with home.database.open("r+b") as file:
        file.write(b"not a database")
    damaged = restore(home).damaged_copy
    with ChatStore(home) as store:
        store.erase(talk(store, "begun since"))
        assert damaged.name in files_holding(home, *FORMS)
        store.erase(chat)
        assert files_holding(home, *FORMS) == []


def test_the_index_outlasts_thousands_of_erasures(store):
    kept = talk(store, "zebra")
    with store.database.writing() as db:
        for _ in range(2100):
            store.rename(kept, "again")
            erasure._purge_index(db)
    assert found(store, "zebra") == {kept} and texts(store, kept) == ["zebra"]
