"""`samovar pull`."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from samovar.cli.tables import print_table, printable
from samovar.errors import ModelError
from samovar.paths import Home
from samovar.text import format_size

if TYPE_CHECKING:
    from samovar.models.progress import OnProgress, Step


def add_commands(subparsers: "argparse._SubParsersAction[Any]") -> None:
    pull = subparsers.add_parser("pull", help="download a model, and print its path")
    pull.add_argument(
        "source",
        metavar="REPO[/FILE]",
        help="a Hugging Face repository or link, REPO:QUANTIZATION, or a folder of safetensors",
    )
    pull.add_argument("--list", action="store_true", help="only show the repository's choices")
    pull.add_argument(
        "--no-projector", action="store_true", help="leave out the file with which a model sees"
    )
    pull.set_defaults(run=_pull)


@contextmanager
def terminal_progress() -> Iterator["OnProgress"]:
    """Draws on standard error: one line that changes, or in a log, a line for each tenth."""
    live = sys.stderr.isatty()
    shown: tuple[str, int, bool] | None = None

    def show(step: "Step") -> None:
        nonlocal shown
        previous, shown = shown, (step.stage, int(step.fraction * 10), bool(step.waiting))
        if live:
            print(f"\r{step.describe():60}", end="", file=sys.stderr, flush=True)
        elif shown != previous:
            print(step.describe(), file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if live and shown:
            print("\r" + " " * 60, end="\r", file=sys.stderr, flush=True)


def _pull(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.models.hub.client import Hub, NeedsToken, parse_reference
    from samovar.models.hub.download import download, import_folder, patiently
    from samovar.models.hub.offers import CONVERSIONS, choose_offer, find_offers
    from samovar.models.memory.fit import room_for_models, rough_verdict

    source, _, quantization = arguments.source.rpartition(":")
    if quantization.upper() not in CONVERSIONS:
        source, quantization = arguments.source, "Q8_0"
    if source and os.path.isdir(source) and not arguments.list:  # noqa: PTH112
        with terminal_progress() as progress:
            path = import_folder(home, Path(source), quantization.upper(), progress, lambda: False)
        print(path)
        return

    reference = None if source.startswith("/") else parse_reference(arguments.source)
    if not reference:
        raise ModelError(
            f"{arguments.source!r} is not a folder, an OWNER/NAME or a link to huggingface.co."
        )
    hub, free = Hub(), room_for_models(home)
    try:
        with terminal_progress() as progress:
            offers = patiently(lambda: find_offers(hub, reference), progress, lambda: False)
        if arguments.no_projector:
            offers = [replace(offer, projector=None) for offer in offers]
        chosen = choose_offer(offers, reference.wanted, free)
        if arguments.list:
            table = [("QUANTIZATION", "SIZE", "MEMORY", "FILE")]
            for offer in offers:
                label = offer.quantization + (" (default)" if offer is chosen else "")
                verdict = rough_verdict(offer.whole_size, free)
                table.append((label, format_size(offer.size), verdict, offer.path))
            print_table(table)
            if file := chosen.projector:
                size = format_size(file.size)
                print("\nIts projector comes too:", printable(f"{file.path} ({size})"))
            return
        with terminal_progress() as progress:
            path = download(home, hub, chosen, progress, lambda: False)
    except NeedsToken as error:
        raise ModelError(f"{error} Set one in the model picker, or in HF_TOKEN.") from error
    print(path)
