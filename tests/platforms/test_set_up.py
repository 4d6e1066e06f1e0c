"""When a checkout is set up again, and which build of llama.cpp it takes."""

from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def scripts(monkeypatch, tmp_path):
    for folder in ("scripts", "engine/llama_cpp"):
        monkeypatch.syspath_prepend(ROOT / folder)
    monkeypatch.setenv("SAMOVAR_BUILD_CACHE", str(tmp_path))
    monkeypatch.delenv("VULKAN_SDK", raising=False)


def test_another_cpu_takes_a_build_for_every_cpu_but_not_one_for_this():
    build = import_module("build").Build
    build(cpu="this").folder.mkdir()
    assert build(cpu="this").existing() and not build(cpu="other").existing()
    assert not build().existing()  # a package
    build().folder.mkdir()
    assert build(cpu="other").existing() == build().folder
    assert build(cpu="other", vulkan="glslc").objects == build().objects


def test_a_checkout_is_set_up_again_on_another_cpu_or_with_vulkan(monkeypatch, tmp_path):
    def recipes():
        return [import_module("environment")._recipe(every_cpu) for every_cpu in (False, True)]

    first = recipes()
    monkeypatch.setattr("this_cpu.identity", lambda: "another")
    moved = recipes()
    assert moved[0] != first[0] and moved[1] == first[1]
    (header := tmp_path / "vulkan-sdk/include/vulkan/vulkan_core.h").parent.mkdir(parents=True)
    header.touch()
    assert not set(recipes()) & set(moved)
