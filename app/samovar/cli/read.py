"""`samovar read`: the text that a model would be given for a file."""

import argparse
import io
import re
import sys
from typing import Any

from samovar.conversation.parts import Document, Image
from samovar.paths import Home


def add_commands(subparsers: "argparse._SubParsersAction[Any]") -> None:
    parser = subparsers.add_parser("read", help="print the text that a model is given for a file")
    parser.add_argument("file", metavar="FILE", help="a document, a picture or a folder")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.documents.reading import read_attachments

    parts = read_attachments(arguments.file)
    text = "\n\n".join(p.text if isinstance(p, Document) else _described(p) for p in parts)
    if sys.stdout.isatty():
        text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
    print(text, end="" if text.endswith("\n") else "\n", flush=True)
    for each in (each for part in parts if isinstance(part, Document) for each in part.left_out):
        print(f"Left out: {each.file} {each.reason}.", file=sys.stderr)


def _described(picture: Image) -> str:
    import PIL.Image

    with PIL.Image.open(io.BytesIO(picture.data)) as opened:
        size = f"{opened.width} × {opened.height} pixels"
    return f"[{picture.name} is given as a picture of {size}, to a model that can see.]"
