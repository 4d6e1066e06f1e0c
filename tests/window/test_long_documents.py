from samovar.conversation.excerpts import excerpts_of
from samovar.ui.transcript.sources import Sources
from support.long_documents import crate, fact, inventory
from window.driving import install_model


def sources(app):
    return [each for each in app.page.transcript.findChildren(Sources) if each.isVisible()][-1]


def test_a_long_paste_is_searched_and_can_be_read_all(launch, home):
    install_model(home, context=1024)
    app = launch()
    app.editor.long_text_given.emit(inventory(20).text)
    app.rest()
    [(name, detail)] = app.composer.chips.shown
    assert name == "Pasted text" and "will be searched" in detail and not app.notices

    app.ask(f"What is in {crate(12)}?")
    assert "% of Pasted text" in sources(app).seen.text()
    app.click(sources(app).chips[0])
    assert fact(12).strip() in sources(app).passage.text.toPlainText()
    app.click(sources(app).read_all)
    app.rest()
    assert len(app.shown[-1].versions) == 2 and "Read all of" in sources(app).seen.text()

    app.ask("Summarize it")
    assert len(app.shown) == 2 and app.editor.text() == "Summarize it"
    app.take_offer("Read all of it")
    app.rest()
    assert len(app.shown) == 4 and excerpts_of(app.shown[-1]).findings
    assert app.notices == "The context is full, so 2 earlier messages left the model's view."
    app.click(app.composer.read_all)
    assert excerpts_of(app.ask("Where?")).findings
