"""How much disk saved state may take."""

import shutil
from dataclasses import dataclass
from pathlib import Path

DEFAULT_BUDGET = 20 * 10**9
KEEP_FREE = 2 * 10**9


@dataclass(frozen=True)
class Usage:
    used: int
    budget: int  # the user's choice, or the default
    allowed: int  # the budget, as far as free space permits


def usage_of(folder: Path, used: int, chosen: int | None) -> Usage:
    room = used + shutil.disk_usage(folder).free
    budget = chosen or DEFAULT_BUDGET
    # A nearly full disk still gives state half of what is left.
    return Usage(used, budget, min(budget, max(room - KEEP_FREE, room // 2)))
