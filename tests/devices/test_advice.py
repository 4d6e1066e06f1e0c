import pytest

from samovar.devices import advice
from samovar.devices.failures import DRIVER, Attempt, DeviceFailures
from samovar.devices.records import NO_DRIVER, Device, DeviceKind
from support.systems import needs_linux


@needs_linux
@pytest.mark.parametrize(
    ("vendors", "maker"),
    [([], None), (["0x1af4"], None), (["0x8086"], "Intel"), (["0x8086", "0x1002"], "AMD")],
)
def test_a_gpu_is_found_without_a_driver_and_a_virtual_one_is_not(tmp_path, vendors, maker):
    for number, vendor in enumerate(vendors, 128):
        (device := tmp_path / f"sys/class/drm/renderD{number}/device").mkdir(parents=True)
        (device / "vendor").write_text(f"{vendor}\n")
    assert advice.installed_gpu(tmp_path) == maker


@pytest.mark.parametrize(
    ("maker", "kind", "problem", "said"),
    [
        ("NVIDIA", None, NO_DRIVER, "maker's latest driver"),
        ("NVIDIA", DeviceKind.SOFTWARE, "", "maker's latest driver"),
        ("AMD", None, "It was built without Vulkan.", "built without Vulkan"),
        ("AMD", DeviceKind.INTEGRATED, "", None),
        (None, None, NO_DRIVER, None),
    ],
)
def test_there_is_advice_only_for_a_gpu_that_goes_unused(
    home, monkeypatch, maker, kind, problem, said
):
    devices = [Device("Vulkan0", "Vulkan", kind, "")] if kind else []
    monkeypatch.setattr(advice, "installed_gpu", lambda: maker)
    monkeypatch.setattr(advice, "ask_driver", lambda: (devices, problem))
    text = advice.unused_gpu(home)
    assert (said in text and maker in text) if said else text is None

    DeviceFailures(home).record(Attempt.of_source(DRIVER), "it crashed")
    assert advice.unused_gpu(home) is None
