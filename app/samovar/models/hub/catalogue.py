"""A short list of models worth getting, ranked for a computer."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from samovar.errors import ModelError
from samovar.models.hub.offers import Offer, choose_offer
from samovar.models.library.listing import find_files
from samovar.models.library.local_model import examine
from samovar.models.memory.fit import Verdict
from samovar.models.naming import name_words
from samovar.models.speed.computer import PLEASANT, Computer
from samovar.paths import Home, resource

_PLEASANT_THINKING = 25  # tokens a second: the reasoning comes before any answer
# Words that some who publish a model put in its name, and others leave out.
_OPTIONAL_WORDS = {"it", "instruct", "google", "openai", "liquidai", "latest"}


@dataclass(frozen=True)
class CatalogueModel:
    """resources/models/catalogue.toml explains the fields."""

    name: str
    repo: str
    quantization: str
    licence: str
    about: str
    size: int
    read_per_token: int
    projector: int = 0
    source: int = 0
    knows_tools: bool = False
    reasons: bool = False
    thinks_first: bool = False

    @property
    def download_size(self) -> int:
        return (self.source or self.size) + self.projector

    def is_called(self, name: str) -> bool:
        """Whether a file of that name holds this model, at any quantization."""
        own = name_words(self.repo.partition("/")[2])
        return own - _OPTIONAL_WORDS == name_words(name) - _OPTIONAL_WORDS

    def choose(self, offers: Sequence[Offer], free: int) -> Offer:
        """Repositories rename and drop files, so its quantization is only a preference."""
        try:
            return choose_offer(offers, self.quantization, free)
        except ModelError:
            return choose_offer(offers, "", free)


@dataclass(frozen=True)
class Suggestion:
    model: CatalogueModel
    verdict: Verdict
    tokens_per_second: float
    installed: str = ""  # the path of a copy that is on this computer

    @property
    def is_quick(self) -> bool:
        needed = _PLEASANT_THINKING if self.model.thinks_first else PLEASANT
        return self.tokens_per_second >= needed


@cache
def catalogue() -> tuple[CatalogueModel, ...]:
    """The most capable first."""
    rows = tomllib.loads(resource("models/catalogue.toml").read_text("utf-8"))["model"]
    return tuple(
        CatalogueModel(**row, **{key: round(value * 1e9) for key, value in sizes.items()})
        for row in rows
        for sizes in [row.pop("gigabytes")]
    )


def suggest(home: Home, computer: Computer) -> list[Suggestion]:
    """First those that fit and are quick, the most capable first; then the slow; then the large."""
    found = list(find_files(home))
    suggestions = []
    for model in catalogue():
        copies = (each.path for each in found if model.is_called(each.name))
        installed = next((str(path) for path in copies if not examine(home, path).problem), "")
        speed = computer.tokens_per_second(model.size, model.read_per_token)
        verdict = computer.verdict(model.size + model.projector)
        suggestions.append(Suggestion(model, verdict, speed, installed))
    return sorted(suggestions, key=_rank)


def _rank(each: Suggestion) -> tuple[int, float]:
    if each.verdict is not Verdict.FITS:
        return 2, each.model.size
    return (0, 0) if each.is_quick else (1, -each.tokens_per_second)
