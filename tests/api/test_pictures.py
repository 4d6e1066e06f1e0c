"""Pictures in each format, through its SDK, on the real engine."""

import base64

import pytest

from api.dialects import Chat, Messages, Responses, user
from support.tiny_projectors import picture, write_seeing_model


def inline(dialect, data):
    encoded = base64.b64encode(data).decode()
    url = f"data:image/png;base64,{encoded}"
    source = {"type": "base64", "media_type": "image/png", "data": encoded}
    return {
        Chat: {"type": "image_url", "image_url": {"url": url}},
        Responses: {"type": "input_image", "image_url": url, "detail": "auto"},
        Messages: {"type": "image", "source": source},
    }[dialect]


def words(dialect, text):
    return {"type": "input_text" if dialect is Responses else "text", "text": text}


@pytest.fixture(scope="module")
def api(real, dialect):
    if not (path := real.home.models / "seer.gguf").exists():
        write_seeing_model(path)
    made = dialect(real.address, "seer")
    with made.client:
        yield made


def test_a_picture_is_read_where_it_stands_and_only_once(api, dialect):
    def asked(seed):
        parts = [words(dialect, f"Is {api.route}"), inline(dialect, picture(seed).data)]
        return [user([*parts, words(dialect, "red?")])]

    first, without = api.ask(asked(1)), api.ask(f"Is {api.route}red?")
    assert first.prompt > without.prompt + 16
    other = api.ask(asked(2))
    assert len(api.route) < other.reused < other.prompt - 16
    later = api.ask([*asked(1), *first.history, user("Sure?")])
    assert later.reused >= first.prompt + first.written - 1


def test_what_cannot_be_seen_is_refused_by_name(api, dialect):
    with pytest.raises(api.errors.BadRequestError, match="picture 2 is a damaged"):
        whole = picture().data
        api.ask([user([inline(dialect, whole), inline(dialect, whole[:300])])])
    shown = [user([inline(dialect, picture().data)])]
    with pytest.raises(api.errors.BadRequestError, match="babbler cannot see"):
        api.ask(shown, model="babbler")
    said = api.ask(shown).history
    assert api.ask([*shown, *said, user("Go on")], model="babbler").text


@pytest.mark.parametrize("dialect", [Messages], indirect=True)
def test_a_tools_picture_follows_its_result(api, dialect):
    call = {"type": "tool_use", "id": "a", "name": "look", "input": {}}

    def prompt(*content):
        result = {"type": "tool_result", "tool_use_id": "a", "content": list(content)}
        history = [user("Look"), {"role": "assistant", "content": [call]}, user([result])]
        return api.ask(history, tools={"look": {"type": "object"}}, choice="none").prompt

    done = words(dialect, "Done")
    assert prompt(done, inline(dialect, picture().data)) > prompt(done) + 16
