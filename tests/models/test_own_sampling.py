"""The numbers that are shown as a model's own are those that it samples with."""

from samovar.models.resolve import locate
from samovar.models.settings.recommended import own_sampling
from samovar.models.settings.values import save_values
from support.tiny_models import write_tiny_model

IN_FILE = {"general.sampling.temp": 0.3, "general.sampling.top_p": 7.0}


def test_an_override_goes_over_the_makers_advice_and_that_over_the_file(home):
    path = str(write_tiny_model(home.models / "Qwen3.5-4B.gguf", metadata=IN_FILE))
    assert [own_sampling(home, path, on)["temperature"] for on in (False, True)] == [0.7, 1.0]
    save_values(home, locate(home, path), {"override.general.sampling.temp": "0.25"})
    assert own_sampling(home, path, True)["temperature"] == 0.25
    assert own_sampling(home, f"{path}.gone", True) == {}


def test_the_engine_writes_the_same_with_these_numbers_as_with_none(home, samovar):
    path = str(write_tiny_model(home.models / "plain.gguf", metadata=IN_FILE))
    own = own_sampling(home, path, False)
    assert (own["temperature"], own["top_p"]) == (0.3, 0.95)

    def reply(values):
        settings = [f"--set={key}={value:g}" for key, value in (values | {"seed": 5}).items()]
        status, text, errors = samovar("ask", "--model", path, "--max-tokens", 40, *settings, "Hi")
        assert status == 0, errors
        return text

    assert reply(own) == reply({}) != reply(own | {"top_k": 2})
