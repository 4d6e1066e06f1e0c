"""`samovar models`."""

import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from samovar.cli.tables import print_table, printable
from samovar.errors import ModelError
from samovar.paths import Home
from samovar.text import format_size

if TYPE_CHECKING:
    from samovar.models.library.local_model import LocalModel


def add_commands(subparsers: "argparse._SubParsersAction[Any]") -> None:
    models = subparsers.add_parser("models", help="list the models on this computer, or set one up")
    models.add_argument("model", nargs="?", metavar="PATH_OR_NAME", help="show this one in full")
    models.add_argument("--json", action="store_true", help="print JSON")
    change = models.add_mutually_exclusive_group()
    change.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="save a setting for the model; an empty value restores the default",
    )
    change.add_argument("--delete", action="store_true", help="delete a model that Samovar fetched")
    change.add_argument(
        "--get-projector", action="store_true", help="download the file with which the model sees"
    )
    change.add_argument("--add-folder", type=Path, metavar="FOLDER", help="list its models too")
    change.add_argument("--forget", type=Path, metavar="PATH", help="unlist a folder or a file")
    models.set_defaults(run=_models)


def _models(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.models.library import listing
    from samovar.models.memory.fit import free_memory

    if arguments.add_folder:
        listing.add_folder(home, arguments.add_folder)
    if arguments.forget:
        listing.forget(home, arguments.forget.expanduser().absolute())
    if arguments.model is not None:
        _one_model(arguments, home)
        return
    if arguments.set or arguments.delete or arguments.get_projector:
        raise ModelError("Say which model: samovar models PATH_OR_NAME, and then what to do.")

    free = free_memory()
    rows = [_summary(home, model, free) for model in listing.list_models(home)]
    rows.sort(key=lambda row: (bool(row["problem"]), row["name"].casefold()))
    if arguments.json:
        print(json.dumps(rows, indent=2))
    elif rows:
        _print_list(rows)
    else:
        print("There is no model on this computer yet. `samovar pull REPO` gets one.")


def _summary(home: Home, model: "LocalModel", free: int) -> dict[str, Any]:
    from samovar.models.memory.fit import judge_for_list

    model, verdict = judge_for_list(home, model, free)
    return {
        "name": model.name,
        "path": str(model.path),
        "problem": model.problem and f"{model.name} {model.problem}.",
        "files": [*map(str, model.files)],
        "size": model.size,
        "quantization": model.header.quantization,
        "context": model.context,
        "architecture": model.header.architecture or None,
        "source": model.source or None,
        "fit": verdict,
        "sees": model.projector is not None,
        "projector": model.projector and str(model.projector),
    }


def _print_list(rows: list[dict[str, Any]]) -> None:
    table = [("NAME", "SIZE", "QUANTIZATION", "CONTEXT", "MEMORY", "SOURCE", "PICTURES")]
    for row in rows:
        if not row["problem"]:
            size, context = format_size(row["size"]), f"{row['context'] or 0:,}"
            kind, sees = row["quantization"] or "", "sees" if row["sees"] else ""
            table.append((row["name"], size, kind, context, row["fit"], row["source"], sees))
    if len(table) > 1:
        print_table(table)
    if broken := [row for row in rows if row["problem"]]:
        print("\nNot usable:" if len(table) > 1 else "Not usable:")
        for row in broken:
            print(printable(f"  {row['problem']} ({row['source']})"))


def _get_projector(home: Home, model: "LocalModel") -> None:
    from samovar.cli.pull import terminal_progress
    from samovar.models.hub.client import Hub
    from samovar.models.hub.missing_projector import fetch_projector
    from samovar.models.library.projectors import saved_projector

    if not saved_projector(home, model):
        with terminal_progress() as progress:
            fetch_projector(home, Hub(), model, progress, lambda: False)


def _one_model(arguments: argparse.Namespace, home: Home) -> None:
    from dataclasses import asdict, replace

    from samovar.models.hub.missing_projector import may_have_projector
    from samovar.models.library.listing import delete_model
    from samovar.models.memory.fit import measure
    from samovar.models.resolve import configure, locate, usable
    from samovar.models.settings.values import save_values, saved_values, split_assignments

    model = locate(home, arguments.model)
    if arguments.delete and any(map(os.path.lexists, model.files)):
        delete_model(home, model)
        return
    usable(model)
    if arguments.set:
        save_values(home, model, saved_values(home, model) | split_assignments(arguments.set))
    if arguments.get_projector:
        _get_projector(home, model)
    _, spec, repaired, preferences = configured = configure(home, model)
    model = replace(model, projector=Path(spec.projector) if spec.projector else None)
    values, fit = preferences.values_for(model.path), measure(home, configured)
    notes = [*repaired.notes, *filter(None, [spec.no_draft])]
    notes += [f"It {each.lack}: use --set {each}=NAME." for each in repaired.questions]
    if not spec.projector and "projector" not in values and may_have_projector(home, model):
        notes.append("It could see pictures with its projector: use --get-projector.")
    if arguments.json:
        details = {
            "fit": fit.verdict,
            "memory": asdict(fit.need) | {"total": fit.need.total, "free": fit.free},
            "on_devices": fit.on_devices,
            "longest_chat": fit.longest_chat,
            "settings": values,
            "overrides": dict(repaired.settings.overrides),
            "notes": notes,
        }
        print(json.dumps(_summary(home, model, fit.free) | details, indent=2))
        return
    kind = f"{model.header.architecture}, {model.header.quantization}, {format_size(model.size)}"
    table = [
        ("Name", model.name),
        ("Path", str(model.path)),
        ("Kind", f"{kind}, trained for {model.context or 0:,} tokens"),
        ("Memory", f"{fit.verdict.capitalize()}. {fit.describe()}"),
    ]
    if spec.projector:
        table.append(("Sees with", spec.projector))
    for key, value in values.items():
        table.append(("Setting", f"{key}={value if len(value) < 128 else value[:60] + '...'}"))
    print_table(table + [("Note", note) for note in notes])
