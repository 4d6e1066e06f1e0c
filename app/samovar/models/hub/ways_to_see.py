"""What is offered to someone who has a picture, and a model that cannot see."""

from pathlib import Path
from typing import NamedTuple

from samovar.models.hub.catalogue import CatalogueModel
from samovar.models.hub.first_model import best_to_get
from samovar.models.hub.missing_projector import may_have_projector
from samovar.models.library.local_model import LocalModel, examine
from samovar.models.resolve import model_that_sees
from samovar.models.speed.computer import this_computer
from samovar.paths import Home


class WaysToSee(NamedTuple):
    lacks_projector: LocalModel | None  # one that is here, by preference the present one
    installed: str | None  # the path of one that sees
    to_get: CatalogueModel | None  # if there is no other way


def ways_to_see(home: Home, path: str) -> WaysToSee:
    """It may measure the computer, and needs no network."""
    model = examine(home, Path(path))
    lacking = model if not model.problem and may_have_projector(home, model) else None
    installed = model_that_sees(home)
    if lacking or installed:
        return WaysToSee(lacking, installed, None)
    best = best_to_get(home, this_computer(home), seeing=True)
    if best.installed:  # but without its projector
        return WaysToSee(examine(home, Path(best.installed)), None, None)
    return WaysToSee(None, None, best.model)
