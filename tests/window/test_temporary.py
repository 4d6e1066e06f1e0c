"""A temporary chat works as any other, and leaves nothing."""

from samovar.chats.store import ChatStore
from window.driving import add_chat, files_with

SECRET = "the third drawer on the left"


def stored(home):
    """All that could hold a chat's text or state."""
    files = [*home.root.glob("chats.db*"), *home.state.glob("*.segm"), *home.state.glob("*.ckpt")]
    return {path: path.read_bytes() for path in files if not path.name.endswith("-shm")}


def begin(app):
    app.choose("Temporary Chat")
    app.until(lambda: app.conversation.is_temporary)
    app.rest()


def test_nothing_of_it_reaches_the_disk(launch, model, home, tmp_path):
    app = launch()
    app.ask("An ordinary chat")
    before = stored(home)
    begin(app)
    app.conversation.change_setup(system=f"Mind {SECRET}.")
    (tmp_path / "note.txt").write_text(f"The key is in {SECRET}.")
    app.drop(tmp_path / "note.txt")
    app.rest()
    app.ask(f"What is in {SECRET}?")
    assert app.ask("And then?").stats.reused_tokens > len(SECRET)
    app.choose("Regenerate")
    app.rest()
    assert len(app.shown[-1].versions) == 2
    app.window.chat.exchanges.delete(app.shown[-1])
    app.rest()
    assert len(app.shown) == 2
    app.type(f"Unsent: {SECRET}")
    app.window.chat.drafts.save()
    app.rest()
    assert stored(home) == before
    assert not files_with(home, SECRET) and not files_with(home, app.conversation.id)
    assert len(app.listed) == 2  # a heading, and the ordinary chat
    assert not app.notices.replace("Deleted a message and its replies.", "")

    app = launch()
    assert app.texts[0] == "An ordinary chat" and not files_with(home, SECRET)


def test_it_waits_while_other_chats_are_open_and_goes_when_ended(launch, model, home):
    add_chat(home, "Other", "Hello", "Hi", model=model)
    app = launch()
    header = app.page.header
    app.click(header.temporary)
    app.until(lambda: app.conversation.is_temporary)
    app.ask(SECRET)
    app.type("and more")
    app.open("Other")
    assert app.editor.text() == ""
    app.click(header.temporary)
    app.until(lambda: app.conversation.is_temporary)
    assert (app.texts[0], app.editor.text()) == (SECRET, "and more")

    app.start_endless_reply()
    app.click(header.end_temporary)
    assert app.conversation.chat is None and app.editor.text() == ""
    begin(app)
    assert not app.conversation.branch and not app.notices
    with ChatStore(home) as store:
        assert [chat.title for chat in store.chats()] == ["Other"]
        assert not store.drafts.get(None).parts
