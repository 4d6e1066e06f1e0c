"""An engine in this process for the real worker, so that its model can be told what to say."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from samovar import _engine
from samovar.inference.control import Control
from samovar.inference.events import EngineEvent
from samovar.inference.host import Host
from samovar.inference.protocol import Outcome

SERVER = str(Path(__file__).with_name("mcp_server.py"))


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def write_servers(home, **more):
    """Gives the file in which the server notes its calls."""
    calls = home.root.parent / "calls.txt"
    calls.touch()
    entry = {"command": sys.executable, "args": [SERVER, str(calls)], **more}
    home.tool_servers.write_text(json.dumps({"mcpServers": {"sample": entry}}))
    return calls


def dictate(monkeypatch):
    """Gives a list of the replies that are to be sampled next. All else is real."""
    replies = []

    def sampler(model, *_, **__):
        script = iter(model.tokenize(f"{replies.pop(0) if replies else 'Done.'}<|im_end|>"))
        return SimpleNamespace(best=0, sample=lambda *_: next(script))

    class InProcess:
        is_cancelled = False

        def __init__(self, home, post, notify):
            self._host, self._post, self.loaded = Host(home.state), post, None

        def run(self, job, is_retry):
            control = Control(lambda report: self._post(self, report))
            self.loaded = job.model
            self._post(self, self._host.run(job, control))

        def hear(self, engine, report, is_busy):
            return report if isinstance(report, EngineEvent | Outcome) else None

        def tick(self):
            """There is no device to hang."""

        def cancel(self, how):
            """A job is over before the worker can hear of a Stop."""

        def close(self):
            self._host.loaded = None

    monkeypatch.setattr(_engine, "Sampler", sampler)
    monkeypatch.setattr("samovar.runtime.worker.Supervisor", InProcess)
    return replies
