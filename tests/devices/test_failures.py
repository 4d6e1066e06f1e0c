"""A device that fails never ends a chat. The real worker and engine, with real servers."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from samovar import _engine
from samovar.chats.records import ChatSetup
from samovar.conversation.replies import Finish
from samovar.devices.failures import DeviceFailures
from samovar.inference.events import ModelReady, Notice, ReplyGrew
from samovar.models.library.preferences import add_server
from samovar.models.memory.pools import MARGIN
from samovar.runtime import events
from samovar.runtime.requests import Send
from support.driver import Driver, engines, options
from support.rpc_server import serving
from support.systems import needs_signals
from support.talk import prose
from support.tiny_models import write_endless_model, write_tiny_model


@pytest.fixture
def new(tmp_path):
    return ChatSetup(str(write_endless_model(tmp_path / "model.gguf", more_heads=True)))


@pytest.fixture
def server(home):
    with ExitStack() as stack:

        def start(**limits):
            started = stack.enter_context(serving(**limits))
            add_server(home, started.address)
            return started

        yield start


def notices(driver):
    return [notice.text for notice in driver.stories[events.NO_REQUEST].all(Notice)]


def launch(home, chat, *settings, text="Hello"):
    """One run of the app: the turn's story, and what the user was told."""
    with Driver(home) as driver:
        story = driver.send(chat, text, settings=settings, temperature=0)
        assert story.value.generated_tokens == 8
    return story, notices(driver)


@pytest.mark.parametrize(("split", "kv_type"), [("layer", "f16"), ("tensor", "q8_0")])
def test_a_server_stops_during_a_reply(home, new, server, split, kv_type):
    one, other = server(), server()
    cache = f"kv_type={kv_type}"
    settings = (f"device={one.address},{other.address}", f"split={split}", cache)
    chat = launch(home, new, cache, text=prose(400))[0].chat
    with Driver(home) as driver:
        first = driver.send(chat, "Hi", settings=settings).value
        assert first.device == f"{one.address}, {other.address}" and first.evaluated_tokens < 20
        for each in (one, other):
            listening = [c.laddr for c in psutil.Process(each.pid).net_connections() if not c.raddr]
            # Wine lists no connections.
            assert [f"{ip}:{port}" for ip, port in listening] == [each.address] or (
                sys.platform == "win32" and not listening
            )

        story = driver.start(Send(chat, "More", options=options(600, settings=settings)))
        so_far = driver.wait(story, ReplyGrew, count=2).last(ReplyGrew).text
        other.kill()
        stats, reply = driver.wait(story).value, story.branch[-1]
    assert (
        reply.text.startswith(so_far) and len(reply.text) == 600 and reply.finish is Finish.LENGTH
    )
    assert stats.reused_tokens > 400 and other.address not in stats.device
    assert other.address in notices(driver)[0] and "goes on" in notices(driver)[0]


@needs_signals
def test_a_device_that_hangs_in_a_batch_is_given_up(home, new, server, monkeypatch):
    device = server()
    request = Send(new, "Hello", options=options(600, settings=(f"device={device.address}",)))
    with Driver(home) as driver:
        story = driver.start(request)
        so_far = driver.wait(story, ReplyGrew, count=2).last(ReplyGrew).text
        device.send_signal(signal.SIGSTOP)  # its connection stays sound
        monkeypatch.setattr("samovar.runtime.watchdog.LEAST_SECONDS", 1.0)
        stats, reply = driver.wait(story).value, story.branch[-1]
        assert len(engines()) == 1
    assert reply.text.startswith(so_far) and len(reply.text) == 600 and stats.device == "CPU"
    assert "did not answer" in notices(driver)[0] and DeviceFailures(home).current()


def test_as_many_layers_as_fit_go_to_a_small_device(home, new, server):
    small = server(claims=MARGIN + 10_000_000)
    story, said = launch(home, new, f"device={small.address}")
    assert story.value.device == f"{small.address} + CPU" and not said
    assert " of 5 layers run on the server" in story.last(ModelReady).device_details
    assert story.branch[-1].text == launch(home, new, "device=cpu")[0].branch[-1].text


def test_too_little_memory_means_fewer_layers_and_is_remembered(home, tmp_path, server):
    new = ChatSetup(str(write_endless_model(tmp_path / "model.gguf", stored_as="F32")))
    liar = server(allocates=1_600_000)
    story, said = launch(home, new, setting := f"device={liar.address}")
    assert story.value.device == f"{liar.address} + CPU"
    assert "alloc" in said[0] and "goes on with fewer layers" in said[0]
    story, said = launch(home, new, setting)
    assert story.value.device == f"{liar.address} + CPU" and "goes on" not in "".join(said)
    DeviceFailures(home).forget()
    assert "goes on with fewer layers" in launch(home, new, setting)[1][0]


def test_a_server_that_is_gone_or_is_something_else_is_named(home, new, server):
    gone = server()
    gone.kill(), gone.wait()
    story, said = launch(home, new, f"device={gone.address}")
    assert story.value.device == "CPU" and "cannot be reached" in said[0]

    with socket.create_server(("127.0.0.1", 0)) as silent:
        add_server(home, address := f"127.0.0.1:{silent.getsockname()[1]}")
        assert launch(home, new)[1] == []
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()  # a server is contacted only for a model that names it
        story, said = launch(home, new, f"device={address}")
    assert story.value.device == "CPU" and "did not answer" in said[0]


def test_a_file_that_loads_nowhere_is_not_held_against_the_device(home, tmp_path, server):
    wrong = {"llama.feed_forward_length": 64}
    bad = ChatSetup(str(write_tiny_model(tmp_path / "bad.gguf", metadata=wrong)))
    with Driver(home) as driver:
        story = driver.send(bad, "Hello", settings=[f"device={server().address}"])
    assert story.last(events.Failed).returned and not DeviceFailures(home).current()


@needs_signals
def test_a_failure_under_way_that_the_cpu_repeats_is_not_the_devices(home, new, server):
    chosen = options(None, settings=[f"device={server().address}"])
    with Driver(home) as driver:
        story = driver.start(Send(new, "Hello", options=chosen))
        for loads in (1, 2):
            driver.wait(story, ModelReady, loads)
            assert len(DeviceFailures(home).current()) == loads - 1
            engines()[0].send_signal(signal.SIGABRT)
        assert driver.wait(story).all(events.Failed)
    assert not DeviceFailures(home).current()


def library(tmp_path, name, source):
    (tmp_path / "source.c").write_text(source)
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run(
        [*compiler, "-shared", "-fPIC", tmp_path / "source.c", "-o", tmp_path / name], check=True
    )
    return tmp_path / name


with_vulkan = pytest.mark.skipif(
    sys.platform != "linux" or "vulkan" not in _engine.built_backends(), reason="it needs Vulkan"
)


@with_vulkan
def test_a_driver_that_crashes_is_named_once_and_then_left_alone(home, new, tmp_path, monkeypatch):
    trace = tmp_path / "started"
    driver = library(
        tmp_path,
        "driver.so",
        f"""#include <stdio.h>
        #include <signal.h>
        __attribute__((constructor)) void start() {{
            fclose(fopen("{trace}", "w"));
            raise(SIGSEGV);
        }}""",
    )
    manifest = {
        "file_format_version": "1.0.0",
        "ICD": {"library_path": str(driver), "api_version": "1.3.0"},
    }
    (tmp_path / "driver.json").write_text(json.dumps(manifest))
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "driver.json"))
    story, said = launch(home, new, "device=Vulkan0")
    assert story.value.device == "CPU" and "driver: Segmentation fault" in said[0]
    trace.unlink()
    story, said = launch(home, new, "device=Vulkan0")
    assert "goes on" not in "".join(said) and not trace.exists()
    assert "Segmentation fault" in story.last(ModelReady).device_details


@with_vulkan
def test_without_a_loader_it_says_so_and_runs_on_the_cpu(home, new, tmp_path, monkeypatch):
    (tmp_path / "libvulkan.so.1").write_text("not a library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    story, said = launch(home, new, "device=Vulkan0")
    assert story.value.device == "CPU" and "Vulkan is not installed" in said[0]


@needs_signals
def test_an_engine_that_is_killed_is_not_held_against_its_device(home, new, server):
    chosen = options(None, settings=[f"device={server().address}"])
    with Driver(home) as driver:
        story = driver.wait(driver.start(Send(new, "Hello", options=chosen)), ReplyGrew)
        engines()[0].terminate()
        assert "Terminated" in str(driver.wait(story).last(events.Failed).error)
    assert not DeviceFailures(home).current()
