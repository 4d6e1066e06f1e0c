"""Which files git would ignore."""

import os
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from samovar.documents.limits import Refusal, check_size
from samovar.text import one_line

_LARGEST = 1 << 20


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    ignores: bool
    only_folders: bool


Rules = tuple[tuple[Path, list[_Rule]], ...]  # by folder; the first that matches decides


def is_ignored(path: Path, is_folder: bool, rules: Rules) -> bool:
    """For a path whose folder is not."""
    for base, own in rules:
        name = "/".join(path.parts[len(base.parts) :])
        for pattern, ignores, only_folders in own:
            if (is_folder or not only_folders) and pattern.fullmatch(name):
                return ignores
    return False


def rules_above(root: Path) -> Rules:
    """In its repository, unless they ignore the very folder that was asked for."""
    above = (root, *root.parents)
    top = next((n for n, each in enumerate(above) if os.path.lexists(each / ".git")), 0)
    rules: Rules = ()
    for parent, folder in pairwise(reversed(above[: top + 1])):
        rules = rules_in(parent) + rules
        if is_ignored(folder, True, rules):
            return ()
    return rules


def rules_in(folder: Path) -> Rules:
    """Raises Refusal: to go on without them would send what was meant to be kept out."""
    lines = [*_lines(folder / ".git" / "info" / "exclude"), *_lines(folder / ".gitignore")]
    rules = [rule for line in reversed(lines) if (rule := _rule(line))]
    return ((folder, rules),) if rules else ()


def _lines(path: Path) -> list[str]:
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises where it may not look)
        return []
    try:
        check_size(path.stat().st_size, _LARGEST)
        data = path.read_bytes()
    except (OSError, Refusal) as error:
        raise Refusal(f"has rules that cannot be read, in {one_line(str(path))}") from error
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return data.decode(encoding, "replace").splitlines()


def _rule(line: str) -> _Rule | None:
    """pathspec's own matching lets a rule for a folder decide for what is in it, unlike git."""
    line = re.sub(r"(?<!\\) +$", "", line)
    glob = line.removesuffix("/")
    glob = re.sub(r"(^!?|/)(\*+)$", lambda end: end[1] + "**/" * (end[2] == "**") + "?*", glob)
    with suppress(ValueError, re.error):  # git passes over a pattern that makes no sense
        pattern = GitIgnoreSpecPattern(glob)
        if pattern.regex and not glob.endswith("/"):
            return _Rule(pattern.regex, bool(pattern.include), line.endswith("/"))
    return None
