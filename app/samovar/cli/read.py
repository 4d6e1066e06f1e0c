"""`samovar read`: the text that a model would be given for a file."""

import argparse
import re
import sys
from typing import Any

from samovar.conversation.parts import Document
from samovar.paths import Home


def add_commands(subparsers: "argparse._SubParsersAction[Any]") -> None:
    parser = subparsers.add_parser("read", help="print the text that a model is given for a file")
    parser.add_argument("file", metavar="FILE", help="text, code, a PDF or a Word document")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace, home: Home) -> None:
    from samovar.documents.reading import read_attachments

    text = "\n\n".join(a.text for a in read_attachments(arguments.file) if isinstance(a, Document))
    if sys.stdout.isatty():
        text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
    print(text, end="" if text.endswith("\n") else "\n")
