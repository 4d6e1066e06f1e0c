"""The tokens/s that the picker expects of each model, against the best of three replies.

    python benchmarks/expected_speed.py MODEL.gguf...

The computer is measured anew beside each model, since its speed may drift.
"""

import argparse
import queue
import tempfile
from contextlib import closing
from pathlib import Path

from samovar.chats.records import ChatSetup
from samovar.conversation.setup import Sampling
from samovar.models.library.local_model import examine
from samovar.models.settings.values import save_values
from samovar.models.speed import bandwidth
from samovar.models.speed.computer import this_computer
from samovar.paths import Home
from samovar.runtime.events import Done, Failed
from samovar.runtime.requests import RunOptions, Send
from samovar.runtime.worker import Worker

OPTIONS = RunOptions(Sampling(temperature=0, max_tokens=24), make_title=False)


def real_speed(home: Home, path: Path) -> float:
    heard: queue.SimpleQueue[object] = queue.SimpleQueue()
    speeds = []
    with closing(Worker(home, lambda _, event: heard.put(event))) as worker:
        for _ in range(3):
            worker.submit(Send(ChatSetup(model=str(path)), "Tell a long story.", options=OPTIONS))
            while not isinstance(event := heard.get(), Done):
                if isinstance(event, Failed):
                    raise event.error
            speeds.append(event.value.tokens_per_second)
    return float(max(speeds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    print("| Model | Read for each token | Bandwidth | Expected | Real | Error |")
    for path in map(Path.absolute, parser.parse_args().models):
        with tempfile.TemporaryDirectory() as scratch:
            home = Home(Path(scratch))
            model = examine(home, path)
            save_values(home, model, {"speculation": "off"})
            bandwidth._ask.cache_clear()
            computer = this_computer(home)
            expected = computer.tokens_per_second(model.size, model.read_per_token)
            real = real_speed(home, path)
        print(
            f"| {model.name} | {model.read_per_token / 1e9:.2f} GB "
            f"| {computer.bandwidth / 1e9:.0f} GB/s | {expected:.0f} | {real:.0f} "
            f"| {expected / real - 1:+.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
