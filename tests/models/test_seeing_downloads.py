"""A model and its projector come together, and go together."""

import json

import pytest

from models.projectors import write_projector
from samovar.models.hub.client import Hub, Reference, RemoteFile
from samovar.models.hub.download import download, unfinished
from samovar.models.hub.offers import find_offers, projector_among
from samovar.models.progress import Cancelled, TransferStage
from samovar.models.resolve import resolve
from support.tiny_models import WIDTH, write_tiny_model

REPO = "maker/Owl-VL-GGUF"


@pytest.fixture
def publish(hub, tmp_path):
    def add(name="mmproj-F16.gguf", **options):
        weights = write_tiny_model(tmp_path / "m.gguf").read_bytes()
        projector = write_projector(tmp_path / "p.gguf", sizes={"mm.0.weight": 400_000}, **options)
        files = {"Owl-VL-Q4_K_M.gguf": weights, "Owl-VL-Q8_0.gguf": weights}
        hub.add(REPO, files | {name: projector.read_bytes(), "mmproj-F32.gguf": b"unwanted"})

    return add


def kept(home):
    return sorted(path.name for path in home.models.rglob("*.gguf"))


def test_they_download_with_one_progress_and_resume_inside_the_projector(
    home, hub, publish, monkeypatch
):
    monkeypatch.setattr("samovar.models.progress._REPORT_SECONDS", 0)
    publish()
    offer, steps = find_offers(Hub(), Reference(REPO))[0], []
    with pytest.raises(Cancelled):
        download(home, Hub(), offer, steps.append, lambda: steps and steps[-1].done > offer.size)
    assert unfinished(home) == [offer] and not (home.models / REPO).exists()

    hub.requests.clear()
    path = download(home, Hub(), offer, steps.append, lambda: False)
    [request] = hub.stored_requests()
    assert request["Range"] != "bytes=0-"
    totals = {step.total for step in steps if step.stage is TransferStage.DOWNLOADING}
    assert totals == {offer.size + offer.projector.size}
    assert resolve(home, str(path)).projector == str(path.with_name("mmproj-F16.gguf"))


def test_quantizations_share_a_projector_which_goes_with_the_last(home, hub, publish, samovar):
    publish()
    assert "mmproj-F16.gguf" in samovar("pull", REPO, "--list")[1]
    samovar("pull", REPO)
    hub.requests.clear()
    samovar("pull", f"{REPO}:Q8_0")
    assert len(hub.stored_requests()) == 1
    assert [row["sees"] for row in json.loads(samovar("models", "--json")[1])] == [True, True]
    assert samovar("models")[1].splitlines()[1].endswith("sees")

    samovar("models", "Owl-VL-Q8_0", "--delete")
    assert kept(home) == ["Owl-VL-Q4_K_M.gguf", "mmproj-F16.gguf"]
    samovar("models", "Owl-VL-Q4_K_M", "--delete")
    assert not list(home.models.glob("maker*"))


def test_a_projector_outside_our_folder_or_named_by_another_model_stays(home, samovar, tmp_path):
    for name in ("Owl", "Cat"):
        write_tiny_model(home.models / f"{name}.gguf")
    write_projector(home.models / "mmproj-Owl.gguf")
    outside = write_projector(tmp_path / "mmproj.gguf")
    samovar("models", "Cat", "--set", f"projector={home.models / 'mmproj-Owl.gguf'}")
    samovar("models", "Owl", "--delete")
    samovar("models", "Cat", "--set", f"projector={outside}")
    samovar("models", "Cat", "--delete")
    assert kept(home) == ["mmproj-Owl.gguf"] and outside.exists()


@pytest.mark.parametrize("options", [{"sees": False}, {"width": 2 * WIDTH}])
def test_a_projector_of_no_use_does_not_keep_the_model_out(home, publish, samovar, options):
    publish(**options)
    assert samovar("pull", REPO)[0] == 0
    assert kept(home) == ["Owl-VL-Q4_K_M.gguf"]
    status, _, errors = samovar("models", "Owl-VL-Q4_K_M", "--get-projector")
    assert status and "no projector with which Owl-VL-Q4_K_M could see" in errors


def test_a_projector_for_sound_is_not_downloaded(home, publish):
    publish(sees=False)
    offer, steps = find_offers(Hub(), Reference(REPO))[0], []
    download(home, Hub(), offer, steps.append, lambda: False)
    assert steps[-1].total == offer.size


@pytest.mark.parametrize("name", ["mmproj-F16.gguf", "vision/mmproj-F16.gguf"])
def test_pulling_again_brings_only_the_projector(home, hub, publish, samovar, name):
    publish(name)
    del hub.repos[REPO].files["mmproj-F32.gguf"]
    samovar("pull", REPO, "--no-projector")
    assert "--get-projector" in samovar("models", "Owl-VL-Q4_K_M")[1]
    hub.requests.clear()
    samovar("pull", REPO)
    assert not any("Q4_K_M" in path for path, _ in hub.requests)
    assert resolve(home, "Owl-VL-Q4_K_M").projector == str(home.models / REPO / name)


def test_another_apps_model_gets_its_projector_in_our_folder(home, publish, samovar, user):
    publish()
    theirs = write_tiny_model(user / ".lmstudio/models" / REPO / "Owl-VL-Q5_0.gguf")
    assert samovar("models", theirs.stem, "--get-projector")[0] == 0
    assert resolve(home, theirs.stem).projector == str(home.models / REPO / "mmproj-F16.gguf")
    assert list(theirs.parent.iterdir()) == [theirs]

    stray = write_tiny_model(user / "Stray-VL.gguf")
    assert "cannot tell which repository" in samovar("models", stray, "--get-projector")[2]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["mmproj-BF16", "mmproj-F32", "mmproj-F16"], "mmproj-F16"),
        (["Cat-4B-Q8_0", "mmproj-Cat-4B-f16", "mmproj-Owl-4B-Q8_0"], "mmproj-Owl-4B-Q8_0"),
        (["Cat-4B-Q8_0", "mmproj-Cat-4B-f16"], None),
        (["mmproj-Base-4B-f16"], "mmproj-Base-4B-f16"),
        (["mmproj-Base-4B-f16", "mmproj-Other-4B-f16"], None),
        (["../mmproj-F16"], None),
    ],
)
def test_which_of_a_repositorys_projectors_is_a_models(names, expected):
    files = [RemoteFile(f"{name}.gguf", 1, "") for name in ("Owl-4B-Q8_0", *names)]
    found = projector_among(files, "Owl-4B-Q8_0.gguf")
    assert (found and found.path.removesuffix(".gguf")) == expected
