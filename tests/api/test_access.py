"""Who gets in, and what a request can reach."""

import stat

import httpx2
import pytest

from api.dialects import KEY, Chat, Messages, user
from api.scripted import done
from samovar.api.access import Access
from samovar.api.key import current_key, new_key
from samovar.api.limits import LARGEST_BODY
from samovar.api.listing import listed_model, model_entries
from samovar.api.refusals import ApiError
from samovar.errors import SamovarError
from support.hub import MemoryKeyring
from support.systems import needs_file_modes
from support.tiny_models import write_tiny_model

BODY = {"model": "babbler", "messages": [user("Hi")], "input": "Hi"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"authorization": "Bearer"}, 401),
        ({"authorization": f"Bearer {KEY}x"}, 401),
        ({"x-api-key": "é".encode()}, 401),
        ({"authorization": f"bearer {KEY}"}, 200),
        ({"x-api-key": "stale", "authorization": f"Bearer {KEY}"}, 200),
        ({"x-api-key": KEY, "host": "site.example"}, 403),
        ({"x-api-key": KEY, "origin": "https://site.example"}, 403),
    ],
)
def test_every_route_asks_for_the_key_and_refuses_in_its_own_shape(
    scripted, script, dialect, headers, status
):
    script.play(done("Yes"))
    request = httpx2.Request("POST", scripted.address + dialect.route, json=BODY, headers=headers)
    response = scripted.http.send(request)
    assert response.status_code == status
    assert script.requests.empty() == (status != 200)
    if status != 200:
        assert response.json()["error"]["message"]
        assert (response.json().get("type") == "error") == (dialect is Messages)
    listing = httpx2.Request("GET", f"{scripted.address}/v1/models", headers=headers)
    assert scripted.http.send(listing).status_code == status


@pytest.mark.parametrize(
    ("bound", "host", "origin", "is_allowed"),
    [
        ("127.0.0.1", "LocalHost:7266", None, True),
        ("127.0.0.1", "[::1]:7266", None, True),
        ("127.0.0.1", "127.0.0.1:7266", "http://localhost:7266", True),
        ("127.0.0.1", "127.0.0.1:7266", "http://localhost:3000", False),
        ("127.0.0.1", "127.0.0.1:7266", "null", False),
        ("127.0.0.1", "127.0.0.1.site.example", None, False),
        ("127.0.0.1", "localhost@site.example", None, False),
        ("127.0.0.1", "192.0.2.7:7266", None, False),
        ("127.0.0.1", "", None, False),
        ("0.0.0.0", "192.0.2.7:7266", None, True),
        ("0.0.0.0", "192.0.2.7:7266", "http://192.0.2.8:7266", False),
        ("0.0.0.0", "site.example:7266", "http://site.example:7266", False),
        ("den.example", "den.example:7266", None, True),
    ],
)
def test_hosts_and_origins(bound, host, origin, is_allowed):
    headers = {"x-api-key": KEY, "host": host} | ({"origin": origin} if origin else {})
    if is_allowed:
        assert Access(KEY, bound).check(headers) is None
    else:
        with pytest.raises(ApiError, match=r"Host|web pages"):
            Access(KEY, bound).check(headers)


def test_both_sdks_list_the_models(scripted):
    for dialect in (Chat, Messages):
        with dialect(scripted.address, "").client as client:
            assert [m.id for m in client.models.list()] == [
                "babbler",
                "caller",
                "endless",
                "thinker",
            ]
            assert client.models.retrieve("caller").id == "caller"
            with pytest.raises(dialect.errors.NotFoundError):
                client.models.retrieve("gpt-4")


def test_only_a_listed_model_can_be_named(scripted, script, tmp_path, monkeypatch):
    script.play(done("Yes"))
    listed = scripted.home.models / "babbler.gguf"
    unlisted = write_tiny_model(tmp_path / "babbler")
    monkeypatch.chdir(tmp_path)
    for name in ("babbler", "Babbler.gguf", str(listed)):
        assert scripted.http.post(Chat.route, json=BODY | {"model": name}).is_success
        assert script.next()[0].model.path == str(listed)
    for name in (str(unlisted), "./babbler", str(tmp_path / "absent"), "", "a\0b", "x" * 5000):
        response = scripted.http.post(Chat.route, json=BODY | {"model": name})
        assert (response.status_code, response.json()["error"]["code"]) == (404, "model_not_found")


def test_models_of_one_name_are_listed_by_path(home):
    paths = [write_tiny_model(home.models / kind / "a.gguf", kind) for kind in ("llama", "mamba")]
    ids = [entry["id"] for entry in model_entries(home)]
    assert {listed_model(home, each).path for each in ids} == {*map(str, paths)}
    with pytest.raises(ApiError, match="Several models"):
        listed_model(home, "a")


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"", 400),
        (b'{"model": "\xff"}', 400),
        (b"[]", 400),
        (b'{"logit_bias":' + b"[" * 100_000, 400),
        (b" " * (LARGEST_BODY + 1), 413),
        ([b" " * (LARGEST_BODY // 2)] * 3, 413),  # sent in chunks, with no length
    ],
    ids=range(6),
)
def test_a_bad_body_is_refused(scripted, content, status):
    content = content if isinstance(content, bytes) else iter(content)
    response = scripted.http.post(Chat.route, content=content)
    assert (response.status_code, response.json()["error"]["param"]) == (status, None)


def test_a_wrong_route_is_named(scripted):
    for path, status in (("/v1/embeddings", 404), (Chat.route, 405)):
        response = scripted.http.get(path)
        assert response.status_code == status and path in response.json()["error"]["message"]


@needs_file_modes
def test_with_no_keyring_the_key_is_in_a_private_file(home):
    key = current_key(home)
    assert len(key) > 32 and current_key(home) == key
    assert stat.S_IMODE(home.api_key.stat().st_mode) == 0o600
    assert new_key(home) == current_key(home) != key
    home.api_key.write_text('""')
    with pytest.raises(SamovarError, match="damaged"):
        current_key(home)


def test_with_a_keyring_the_key_is_in_no_file(home, monkeypatch):
    keyring = MemoryKeyring()
    monkeypatch.setattr("keyring.get_keyring", lambda: keyring)
    key = current_key(home)
    assert [*keyring.secrets.values()] == [key] == [current_key(home)]
    assert not home.api_key.exists()
    monkeypatch.setenv("SAMOVAR_API_KEY", "mine")
    assert current_key(home) == "mine"
