"""The models that a repository offers: one for each quantization."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from samovar.errors import ModelError
from samovar.models.hub.client import Hub, Listing, Reference, RemoteFile
from samovar.models.hub.companions import companion_marks, is_companion
from samovar.models.importer.config import require_llama
from samovar.models.library.projectors import precision_rank
from samovar.models.memory.fit import Verdict, rough_verdict
from samovar.models.naming import PROJECTOR, QUANTIZATION, SHARD, fullest_within, name_words

CONVERSIONS = {"Q8_0": 34 / 32, "F16": 2.0}  # bytes for each weight

_SOURCE = re.compile(
    r"(generation_|tokenizer_)?config\.json|tokenizer\.json|special_tokens_map\.json"
    r"|chat_template\.jinja|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?"
)
# No step up or out, and nothing that Windows would take for one.
_SAFE_PATH = re.compile(r"[^./\\:\0][^/\\:\0]*(/[^./\\:\0][^/\\:\0]*)*")
_PREFERRED = ("Q4_K_M", "UD-Q4_K_M", "MXFP4", "UD-Q4_K_XL", "Q4_K_S", "IQ4_XS", "Q4_0", "Q8_0")
_LONGEST_CONFIG = 1 << 20


@dataclass(frozen=True)
class Offer:
    repo: str
    commit: str
    quantization: str
    files: tuple[RemoteFile, ...]  # what is downloaded for the model
    path: str  # of the model that results, below the repository's folder
    size: int  # of that model
    converts: bool = False
    projector: RemoteFile | None = None
    for_model: str = ""  # the path of the model, if that is here and only lacks its projector

    @property
    def name(self) -> str:
        name = PurePosixPath(self.path).name
        shard = SHARD.fullmatch(name)
        return shard["stem"] if shard else name[: -len(".gguf")]

    @property
    def downloads(self) -> tuple[RemoteFile, ...]:
        return (*self.files, self.projector) if self.projector else self.files

    @property
    def download_size(self) -> int:
        return sum(file.size for file in self.downloads)

    @property
    def whole_size(self) -> int:
        """Of the model with its projector."""
        return self.size + (self.projector.size if self.projector else 0)


def find_offers(hub: Hub, reference: Reference) -> list[Offer]:
    """Smallest first, and never none."""
    listing = hub.listing(reference.repo, reference.revision)
    offers = _gguf_offers(listing) or _conversions(hub, listing)
    return sorted(offers, key=lambda offer: offer.size)


def choose_offer(offers: Sequence[Offer], wanted: str, free: int) -> Offer:
    """The one that `wanted` names; with no name, the usual choice that fits."""
    name = wanted.casefold()
    # A quantization names a model; only its file names one that may be a draft head.
    models = _least_marked(offers)
    named = [
        offer
        for offer in offers
        if (name in ("", offer.quantization.casefold()) and offer in models)
        or name == offer.name.casefold()
        or any(f"{file.path}/".casefold().startswith(f"{name}/") for file in offer.files)
    ]
    if not named:
        choices = ", ".join(dict.fromkeys(offer.quantization for offer in models))
        raise ModelError(f"{offers[0].repo} has no chat model called {wanted}. It has {choices}.")
    named = _least_marked(named)
    fitting = [offer for offer in named if rough_verdict(offer.whole_size, free) is Verdict.FITS]
    for quantization in _PREFERRED:
        for offer in fitting:
            if offer.quantization == quantization:
                return offer
    return fitting[-1] if fitting else named[0]


def projector_among(files: Sequence[RemoteFile], model_path: str) -> RemoteFile | None:
    """By the names alone. Its header is checked once it is here."""
    ggufs = [file for file in files if _is_gguf(file)]
    said = {file: name_words(file.path) for file in ggufs if PROJECTOR.search(file.path)}
    own = fullest_within(said, name_words(model_path))
    if said and not own:
        models = {name_words(file.path) for file in ggufs if not is_companion(file.path)}
        claimed = {file for words in models for file in fullest_within(said, words)}
        # A fine-tune's repository has a projector with the name of the model that it was made from.
        spare = [file for file in said if file not in claimed]
        own = [file for file in spare if not said[file]] or spare
    if len({said[file] for file in own}) != 1:
        return None
    return min(own, key=lambda file: precision_rank(_quantization(file.path)))


def _is_gguf(file: RemoteFile) -> bool:
    return file.path.lower().endswith(".gguf") and bool(_SAFE_PATH.fullmatch(file.path))


def _quantization(path: str) -> str:
    labels = QUANTIZATION.findall(path)
    return labels[-1].upper() if labels else PurePosixPath(path).stem


def _gguf_offers(listing: Listing) -> list[Offer]:
    models: defaultdict[str, list[RemoteFile]] = defaultdict(list)
    for file in sorted(listing.files, key=lambda file: file.path):
        if _is_gguf(file) and not is_companion(file.path):
            shard = SHARD.fullmatch(file.path)
            models[f"{shard['stem']}/{shard['count']}" if shard else file.path].append(file)
    offers = []
    for files in models.values():
        path = files[0].path
        shard = SHARD.fullmatch(path)
        if not shard or int(shard["count"]) == len(files):
            label, size = _quantization(path), sum(file.size for file in files)
            offer = Offer(listing.repo, listing.commit, label, tuple(files), path, size)
            offers.append(replace(offer, projector=projector_among(listing.files, path)))
    # A marked file that is as large as a model may be one. It is offered, and is never the default.
    smallest = min((offer.size for offer in _least_marked(offers)), default=0)
    return [offer for offer in offers if offer.size >= smallest]


def _least_marked(offers: Sequence[Offer]) -> list[Offer]:
    fewest = min((companion_marks(offer.path) for offer in offers), default=0)
    return [offer for offer in offers if companion_marks(offer.path) == fewest]


def _conversions(hub: Hub, listing: Listing) -> list[Offer]:
    repo = listing.repo
    files = {file.path: file for file in listing.files if _SOURCE.fullmatch(file.path)}
    weights = sum(file.size for path, file in files.items() if path.endswith(".safetensors"))
    if not weights or "config.json" not in files or files["config.json"].size > _LONGEST_CONFIG:
        raise ModelError(f"{repo} has no GGUF chat model, and no safetensors weights to convert.")
    try:
        config = dict(json.loads(b"".join(hub.read(repo, listing.commit, "config.json"))))
    except (ValueError, TypeError) as error:
        raise ModelError(f"The config.json of {repo} is not a JSON object.") from error
    require_llama(config, repo)
    if "tokenizer.json" not in files:
        raise ModelError(f"{repo} has no tokenizer.json, which Samovar needs to convert it.")
    count = weights / (4 if config.get("dtype", config.get("torch_dtype")) == "float32" else 2)
    name, sources = repo.partition("/")[2], tuple(files.values())
    return [
        Offer(repo, listing.commit, kind, sources, f"{name}-{kind}.gguf", int(count * each), True)
        for kind, each in CONVERSIONS.items()
    ]
