"""Speculation on real models: Samovar beside itself without it, and beside llama-server.

docs/performance.md says what is measured.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

from app import CORES, Samovar, pause
from llama_server import serving
from samovar.chats.records import ChatSetup
from samovar.conversation.setup import Sampling
from samovar.paths import Home
from workloads import WORKLOADS

TOKENS = 160
ON, WITH_DRAFT, OFF = "default", "with the draft", "off"
# Its lookups wait for matches of 12 and 24 tokens by default, so one is also given shorter ones.
SHORT_LOOKUP = "ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 8"
SERVER_KINDS = ["none", "ngram-simple", "ngram-mod", SHORT_LOOKUP, "draft-simple"]
TEMPERATURES = {"greedy": 0.0, "sampled": 0.8}  # the second is the default on both sides


def server_speed(arguments: argparse.Namespace, kind: str, text: str, sampling: Sampling) -> float:
    """A new server each time, since some of its lookups remember earlier replies."""
    options = ["-np", 1, "-c", 2048, "-t", CORES, "--spec-type", *kind.split()]
    options += ["-md", arguments.draft] if kind.startswith("draft") else []
    with serving(arguments.tools, arguments.model, options, arguments.device) as server:
        request = {"messages": [{"role": "user", "content": text}], "max_tokens": TOKENS}
        request |= {"temperature": sampling.temperature, "seed": sampling.seed}
        return server.call("/v1/chat/completions", request)["timings"]["predicted_per_second"]


def report(speeds: dict[str, list[float]], servers: list[str]) -> None:
    means = {name: statistics.geometric_mean(values) for name, values in speeds.items()}
    for name in (ON, WITH_DRAFT):
        print(f"  {name}: {means[name]:.1f} tokens/s, {means[name] / means[OFF]:.2f}x off")
    for kind in servers:
        print(f"  llama-server, {kind}: {means[kind]:.1f}, so {means[ON] / means[kind]:.2f}x")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="from `build.py --tools`")
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--draft", type=Path, required=True)
    parser.add_argument("--device", default="cpu", help="names from `samovar devices`")
    parser.add_argument("--prompts", type=int, default=5, help="of each workload")
    parser.add_argument("--repeats", type=int, default=3, help="of each of Samovar's replies")
    parser.add_argument("--server", nargs="*", default=SERVER_KINDS, help="its --spec-type")
    arguments = parser.parse_args()
    ours = {ON: (), OFF: ("speculation=off",), WITH_DRAFT: (f"draft={arguments.draft.absolute()}",)}
    setup = ChatSetup(str(arguments.model.absolute()))

    with ExitStack() as stack:
        homes = {
            name: Home(Path(stack.enter_context(tempfile.TemporaryDirectory()))) for name in ours
        }
        apps = {name: stack.enter_context(closing(Samovar(homes[name]))) for name in ours}
        device = f"device={arguments.device}"
        for name, settings in ours.items():
            apps[name].ask(setup, "warm", Sampling(max_tokens=2), device, *settings)
        pause()
        for workload, prompts in WORKLOADS.items():
            for mode, temperature in TEMPERATURES.items():
                speeds: dict[str, list[float]] = defaultdict(list)
                drafted = accepted = 0
                for seed, text in enumerate(prompts[: arguments.prompts]):
                    sampling = Sampling(temperature=temperature, max_tokens=TOKENS, seed=seed)
                    repeated: dict[str, list[float]] = defaultdict(list)
                    for _ in range(arguments.repeats):
                        for name, settings in ours.items():
                            stats = apps[name].ask(setup, text, sampling, device, *settings)
                            repeated[name].append(stats.tokens_per_second)
                            drafted += stats.drafted_tokens * (name == ON)
                            accepted += stats.accepted_tokens * (name == ON)
                    for name, values in repeated.items():
                        speeds[name].append(statistics.median(values))
                    for kind in arguments.server:
                        speeds[kind].append(server_speed(arguments, kind, text, sampling))
                print(f"{workload}, {mode}: {accepted} of {drafted} guesses accepted")
                report(speeds, arguments.server)


if __name__ == "__main__":
    main()
