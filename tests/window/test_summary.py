from samovar.ui.transcript.attachments import Summary
from support.talk import prose
from window.driving import add_chat, files_with, install_model


def test_a_summary_is_offered_shown_kept_and_deleted_with_what_it_tells_of(launch, home):
    model = install_model(home, context=1024)
    add_chat(home, "Long", *(prose(100, seed) for seed in range(10)), model=model)
    app = launch()
    app.open("Long")
    app.type("And now?")
    app.take_offer("Carry a summary")
    summary = app.ask("").cut.summary
    assert summary and not app.notices

    app = launch()
    reply = app.ask("More")
    assert reply.cut.summary == summary and reply.stats.evaluated_tokens < 25
    app.page.transcript.reveal(app.shown[reply.cut.first].id, "")
    app.until(lambda: [each.text for each in app.window.findChildren(Summary)] == [summary])

    app.window.chat.exchanges.delete(app.shown[0])
    app.rest()
    assert not files_with(home, summary[:40]) and not any(each.cut.summary for each in app.shown)
