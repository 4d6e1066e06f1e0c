import re

from support.real_model import smol_135m
from window.driving import add_chat, install_model, use_one_thread


def test_a_reopened_chat_goes_on_without_rereading(launch, home):
    path = smol_135m()
    use_one_thread(home, path)
    app = launch(str(path))
    app.until(lambda: app.conversation.setup.model)
    first = app.ask("What is the capital of France?", tokens=24)
    assert "Paris" in first.text
    assert "SmolLM2-135M" in app.page.header.model.text()

    app = launch()
    assert app.texts == ["What is the capital of France?", first.text]
    read_before = first.stats.prompt_tokens + first.stats.generated_tokens - 1
    resumed = re.fullmatch(r"Resumed (\d+) tokens in [\d.]+ m?s", app.page.status.text())
    assert int(resumed[1]) >= read_before

    second = app.ask("And the capital of Italy?", tokens=24)
    assert "Rome" in second.text
    assert second.stats.reused_tokens >= read_before
    assert second.stats.evaluated_tokens < 20


def test_the_window_is_usable_before_the_model_loads(launch, model):
    app = launch(rest=False)
    assert app.composer.meter.use is None
    assert app.editor.hasFocus()
    app.until(lambda: app.conversation.setup.model)
    assert app.ask("Hello").stats.generated_tokens == 8


def test_loading_and_a_long_prompt_show_progress(launch, home, model, monkeypatch):
    add_chat(home, "Long", "word " * 400, "Noted.", model=model)
    said = []
    monkeypatch.setattr(
        "samovar.ui.composer.status.StatusLine.say", lambda _, *what: said.append(what)
    )
    app = launch()
    app.open("Long")
    app.rest()
    assert any(what[0] == "Loading babbler…" for what in said)
    shares = [what[1] for what in said if re.match(r"Reading ahead: .* of 2,\d+ tokens", what[0])]
    assert len(shares) > 3 and shares == sorted(shares)
    assert said[-1] == ("",)


def test_typing_is_read_in_a_pause(app):
    app.limit_replies(4)
    app.type("A long question. " * 40)
    app.rest()
    assert app.composer.meter.use.tokens > 600
    stats = app.ask("").stats
    assert stats.reused_tokens > 600 and stats.evaluated_tokens < 30


def test_a_draft_is_read_ahead_as_it_will_be_sent(app):
    app.limit_replies(4)
    app.type("\n  A question. \n\n")
    app.rest()
    assert app.ask("", tokens=4).stats.evaluated_tokens == 1
    assert app.texts[0] == "  A question."


def test_switching_back_to_a_model_resumes_its_state(app, home, model):
    first = app.ask("Something to remember. " * 10)
    app.drop(install_model(home, "other", seed=1))
    app.until(lambda: app.model_name == "other")
    assert app.ask("Who are you?").stats.model == "other"

    app.window.chat.models.choose(model)
    app.rest()
    resumed = re.match(r"Resumed (\d+)", app.page.status.text())
    assert int(resumed[1]) >= first.stats.prompt_tokens
