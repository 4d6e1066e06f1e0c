"""Tokens per second: Samovar beside the llama-bench of each peer, taking turns in one run.

docs/performance.md says what each row measures.
"""

import argparse
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from app import CORES, Samovar, engine_processes, pause
from limits import measure_machine, token_costs
from random_1b import KV_BYTES_PER_TOKEN, tool_environment, words
from samovar.chats.records import ChatSetup
from samovar.conversation.setup import Sampling
from samovar.paths import Home
from shapes import random_model

READ, GENERATED, LONG = 504, 48, 4096
SAMPLES = 2  # of generation, from one reading of the chat before it
TEMPLATE_TOKENS = 9
BASELINE, OURS, NO_FLASH = "llama.cpp", "Samovar", "llama.cpp, no flash attention"


@dataclass(frozen=True)
class Work:
    model: str  # as shapes.py names it
    tokens: int  # that are read, or that come before those generated
    generate: bool
    kv_type: str = "f16"

    @property
    def name(self) -> str:
        after = f" after {self.tokens:,}" if self.tokens else ""
        verb = f"generate{after}" if self.generate else f"read {self.tokens:,}"
        return f"{self.model}, {verb}" + f", {self.kv_type} cache" * (self.kv_type != "f16")


MODELS = [f"llama-1b-{kind}" for kind in ("Q4_K_M", "Q8_0", "IQ4_XS", "Q3_K")]
MODELS += ["qwen3.5-2b-Q4_K_M", "gpt-oss-quarter-MXFP4", "smollm2-360m-F16"]
# Those that also say whether a GPU is as fast under Samovar as under llama.cpp.
WORKS = [
    *(Work(model, 0, True) for model in MODELS[:2]),
    Work(MODELS[0], LONG, True),
    *(Work(model, READ, False) for model in MODELS[:2]),
    Work(MODELS[0], LONG, False, "q8_0"),
]


def run_peer(tools: Path, model: Path, work: Work, devices: str, flash: bool = True) -> list[float]:
    def bench(*options: object) -> str:
        command = list(map(str, [tools / "bin/llama-bench", *options]))
        done = subprocess.run(command, env=tool_environment(tools), capture_output=True, text=True)
        if done.returncode and "--help" not in options:
            sys.exit(done.stderr)
        return done.stdout

    options = ["-m", model, "-t", CORES, "-o", "json", "-fa", int(flash)]
    options += ["-ctk", work.kv_type, "-ctv", work.kv_type]
    usage = bench("--help")
    if "--n-depth" in usage:  # ik_llama.cpp is measured on the CPU alone
        options += ["-dev", "none" if devices == "cpu" else devices.replace(",", "/")]
    if not work.generate:
        # A long reading warms itself up.
        cold = ["--no-warmup"] if "--no-warmup" in usage else ["-w", 0]
        options += ["-n", 0, "-p", work.tokens, "-r", 1, *(cold if work.tokens > 512 else [])]
    elif "--n-depth" in usage or not work.tokens:
        options += [
            "-p",
            0,
            "-n",
            GENERATED,
            "-r",
            SAMPLES,
            *["-d", work.tokens] * bool(work.tokens),
        ]
    else:  # ik_llama.cpp's spelling, which reads the prompt again for each sample
        options += ["-p", 0, "-n", 0, "-gp", f"{work.tokens},{GENERATED}", "-r", 1, "-w", 0]
    output = bench(*options)
    return json.loads(output[output.index("[\n") :])[-1]["samples_ts"]


def run_samovar(model: Path, work: Work, device: str, *settings: str) -> tuple[list[float], int]:
    """Speeds, and on Linux the engine's peak of resident memory."""
    settings = (f"kv_type={work.kv_type}", "speculation=off", f"device={device}", *settings)
    with tempfile.TemporaryDirectory() as folder, closing(Samovar(Home(Path(folder)))) as app:
        setup = ChatSetup(str(model))
        warm = app.ask(setup, "warm", Sampling(max_tokens=2), *settings)
        assert warm.device.lower().replace(" ", "") == device.lower(), f"it ran on {warm.device}"
        pause()
        text = words(max(1, work.tokens - TEMPLATE_TOKENS), uuid.uuid4())
        if work.generate:
            sampling = Sampling(max_tokens=GENERATED + 1)
            replies = [app.ask(setup, text, sampling, *settings) for _ in range(SAMPLES)]
            speeds = [reply.tokens_per_second for reply in replies]
        else:
            reply = app.ask(setup, text, Sampling(max_tokens=1), *settings)
            speeds = [1000 * reply.evaluated_tokens / reply.prefill_ms]
        status = Path(f"/proc/{engine_processes()[0].pid}/status")
        peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return speeds, 1024 * int(peak[1]) if peak else 0


def limit(model: Path, work: Work) -> float:
    """Tokens/s at the machine's limit just now: a shared machine's memory swings by a third."""
    machine, token = measure_machine(model.parent, model, CORES), token_costs(model)
    if not work.generate:
        return machine.multiplications / token.multiplications
    cache = work.tokens * KV_BYTES_PER_TOKEN * work.model.startswith("llama-1b")
    return machine.bytes_read / (token.bytes_read + cache)


def compare(work: Work, peers: dict[str, Path], arguments: argparse.Namespace) -> dict[str, float]:
    """Prints one row, and gives Samovar's speed over each peer's."""
    model, device = random_model(arguments.work.absolute(), work.model), arguments.device
    speeds: dict[str, list[float]] = defaultdict(list)
    limits = []

    def limit_now() -> list[float]:
        return [limit(model, work)] if device == "cpu" else []

    for _ in range(arguments.runs):
        limits += limit_now()
        ours, peak = run_samovar(model, work, device)
        limits += limit_now()
        speeds[OURS] += ours
        for name, tools in peers.items():
            speeds[name] += run_peer(tools, model, work, device)
        if arguments.no_flash:
            speeds[NO_FLASH] += run_peer(arguments.tools, model, work, device, flash=False)
    medians = {name: statistics.median(values) for name, values in speeds.items()}
    speed = medians.pop(OURS)
    print(f"{work.name}\n  {OURS}: {speed:.1f} tokens/s")
    for name, theirs in medians.items():
        print(f"  {name}: {theirs:.1f}, so {speed / theirs:.2f}x")
    if limits:
        most = statistics.median(limits)
        print(f"  limit: {most:.0f}, so {speed / most:.0%}")
    if arguments.memory and peak:
        _, stock = run_samovar(model, work, device, "kernels=stock")
        print(f"  peak memory: {peak / 1e6:.0f} MB, {peak / stock:.2f}x that of stock kernels")
    sys.stdout.flush()
    return {name: speed / theirs for name, theirs in medians.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="from `build.py --tools`")
    parser.add_argument("--work", type=Path, required=True, help="a folder with 10 GB free")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=FOLDER_WITH_BIN")
    parser.add_argument("--device", default="cpu", help="names from `samovar devices`")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--models", nargs="+", default=MODELS, help="as shapes.py names them")
    parser.add_argument("--read", nargs="*", type=int, default=[READ], metavar="TOKENS")
    parser.add_argument("--generate-after", nargs="*", type=int, default=[0], metavar="TOKENS")
    parser.add_argument("--kv-type", default="f16")
    parser.add_argument("--no-flash", action="store_true", help="also time llama.cpp without it")
    parser.add_argument("--memory", action="store_true", help="also run with kernels=stock")
    arguments = parser.parse_args()
    peers = {BASELINE: arguments.tools}
    peers |= {name: Path(folder) for name, folder in (p.split("=", 1) for p in arguments.peer)}

    ratios = defaultdict(list)
    kinds = [(tokens, False) for tokens in arguments.read]
    kinds += [(tokens, True) for tokens in arguments.generate_after]
    for model, (tokens, generate) in itertools.product(arguments.models, kinds):
        work = Work(model, tokens, generate, arguments.kv_type)
        for name, ratio in compare(work, peers, arguments).items():
            ratios[replace(work, model="In the geometric mean").name, name].append(ratio)
    for (what, name), values in ratios.items():
        if len(values) > 1:
            print(f"{what}: {statistics.geometric_mean(values):.2f}x {name}")


if __name__ == "__main__":
    main()
