"""Getting a model into Samovar's folder. Nothing appears there until it is whole and verified.

Work in progress lies in `.partial/`, in a folder with a note of what it is, so any later run can
take it up.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

from samovar.errors import ModelError
from samovar.files import make_private_folder, move, write_json
from samovar.models.disk import explain_disk_errors, require_space
from samovar.models.gguf.header import read_header
from samovar.models.hub.client import Hub, RateLimited, RemoteFile, Unreachable
from samovar.models.hub.offers import Offer
from samovar.models.hub.pairing import is_only_for_sound, pair
from samovar.models.library.local_model import examine
from samovar.models.library.projectors import projector_problem
from samovar.models.progress import IsCancelled, Meter, OnProgress, TransferStage
from samovar.paths import Home

_NOTE = "offer.json"
_RETRY_WAITS = (0, 1, 3)  # seconds
_BUSY_WAITS = (2, 10, 30, 60, 120, 120)  # where the hub does not say; it counts by five minutes
_LONGEST_WAIT = 900

_T = TypeVar("_T")


def destination(home: Home, offer: Offer) -> Path:
    return Path(offer.for_model) if offer.for_model else home.models / offer.repo / offer.path


def is_installed(home: Home, offer: Offer) -> bool:
    """The model, with or without its projector."""
    model = examine(home, destination(home, offer))
    return not model.problem and (offer.converts or not offer.files or model.size == offer.size)


def download(
    home: Home, hub: Hub, offer: Offer, progress: OnProgress, cancelled: IsCancelled
) -> Path:
    """Returns the model's path. After a cancellation or a failure, a second call resumes."""
    with explain_disk_errors(), _claim(home, offer) as work:
        if (lacking := _lacking(home, hub, offer)).downloads:
            make_private_folder(home.models)
            remaining = lacking.download_size - bytes_held(home, lacking)
            require_space(home.models, remaining + (lacking.size if lacking.converts else 0))
            lacking = patiently(partial(_with_checksums, hub, lacking), progress, cancelled)
            _take_up(work, lacking)
            _fetch(hub, lacking, work / "files", progress, cancelled)
            _install(home, lacking, work, progress, cancelled)
        shutil.rmtree(work, ignore_errors=True)
        pair(home, offer, destination(home, offer))
    return destination(home, offer)


def _lacking(home: Home, hub: Hub, offer: Offer) -> Offer:
    """The part of it that is not here yet, and is of use."""
    if file := offer.projector:
        is_here = _size(home.models / offer.repo / file.path) == file.size
        is_begun = _size(_work(home, offer) / "files" / file.path)
        if is_here or (not is_begun and is_only_for_sound(hub, offer, file)):
            offer = replace(offer, projector=None)
    if is_installed(home, offer):
        return replace(offer, files=(), converts=False, for_model=str(destination(home, offer)))
    if offer.for_model:
        raise ModelError(f"{offer.name}, which this projector is for, is no longer there.")
    return offer


def _take_up(work: Path, offer: Offer) -> None:
    """Of what an earlier run left, it keeps the files that the repository still has."""
    if (earlier := _note(work)) == offer:
        return
    if not earlier:
        shutil.rmtree(work, ignore_errors=True)
    for file in set(earlier.downloads if earlier else ()) - set(offer.downloads):
        (work / "files" / file.path).unlink(missing_ok=True)
    write_json(work / _NOTE, offer)


def patiently(ask: Callable[[], _T], progress: OnProgress, cancelled: IsCancelled) -> _T:
    """Asks again while the hub has had too many requests."""
    meter, waits = Meter(TransferStage.DOWNLOADING, 0, progress, cancelled), list(_BUSY_WAITS)
    while True:
        try:
            return ask()
        except RateLimited as limit:
            _wait_out(limit, waits, meter)


def _wait_out(limit: RateLimited, waits: list[int], meter: Meter) -> None:
    if not waits or (limit.seconds or 0) > _LONGEST_WAIT:
        raise limit
    usual = waits.pop(0)
    meter.wait(limit.seconds or usual, shown=True)


def unfinished(home: Home) -> list[Offer]:
    return [offer for work in sorted(home.models.glob(".partial/*")) if (offer := _note(work))]


def bytes_held(home: Home, offer: Offer) -> int:
    return sum(_size(_work(home, offer) / "files" / file.path) for file in offer.downloads)


def discard(home: Home, offer: Offer) -> None:
    with explain_disk_errors(), _claim(home, offer) as work:
        shutil.rmtree(work, ignore_errors=True)


def import_folder(
    home: Home, folder: Path, quantization: str, progress: OnProgress, cancelled: IsCancelled
) -> Path:
    """Convert a folder of safetensors into Samovar's own. An earlier import is not replaced."""
    from samovar.models.importer.convert import convert_folder

    name = folder.resolve().name
    if (cached := folder.resolve().parent.parent.name).startswith("models--"):
        name = cached.rpartition("--")[2]  # the Hugging Face cache names a folder by its commit
    target = home.models / "imported" / f"{name}-{quantization}.gguf"
    if target.exists():
        raise ModelError(f"{target.stem} is imported already. Delete it to convert it again.")
    convert_folder(folder, target, quantization, progress, cancelled, name)
    return target


def _with_checksums(hub: Hub, offer: Offer) -> Offer:
    """A gated repository may hide them behind asterisks until the token opens it."""
    if all(file.digest.isalnum() for file in offer.downloads):
        return offer
    listed = {
        file.path: file for file in hub.listing(offer.repo, offer.commit, is_gated=True).files
    }
    files = tuple(listed.get(file.path, file) for file in offer.files)
    projector = offer.projector and listed.get(offer.projector.path, offer.projector)
    return replace(offer, files=files, projector=projector)


def _work(home: Home, offer: Offer) -> Path:
    key = hashlib.sha256(f"{offer.repo}/{offer.path}".encode()).hexdigest()[:16]
    return home.models / ".partial" / key


def _note(work: Path) -> Offer | None:
    import msgspec

    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((work / _NOTE).read_bytes(), type=Offer)
    return None


@contextmanager
def _claim(home: Home, offer: Offer) -> Iterator[Path]:
    from filelock import FileLock, Timeout

    work = _work(home, offer)
    make_private_folder(home.locks)
    try:
        with FileLock(home.locks / f"download-{work.name}.lock", timeout=0, mode=0o600):
            yield work
    except Timeout as error:
        raise ModelError(f"{offer.name} is being downloaded already.") from error


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _fetch(
    hub: Hub, offer: Offer, folder: Path, progress: OnProgress, cancelled: IsCancelled
) -> None:
    digests = {file: _new_digest(file) for file in offer.downloads}
    if held := sum(_size(folder / file.path) for file in offer.downloads):
        meter = Meter(TransferStage.CHECKING, held, progress, cancelled)
        for file in offer.downloads:
            with suppress(FileNotFoundError), (folder / file.path).open("rb") as earlier:
                while chunk := earlier.read(1 << 20):
                    digests[file].update(chunk)
                    meter.advance(len(chunk))

    meter = Meter(TransferStage.DOWNLOADING, offer.download_size, progress, cancelled, done=held)
    for file in offer.downloads:
        path = folder / file.path
        make_private_folder(path.parent)
        path.touch(mode=0o600)
        with path.open("ab") as output:
            _append(hub, offer, file, output, digests[file], meter)
            output.flush()
            os.fsync(output.fileno())
        if digests[file].hexdigest() != file.digest:
            path.unlink()
            raise ModelError(f"{file.path} does not match the hub's checksum. Download it again.")


def _new_digest(file: RemoteFile) -> "hashlib._Hash":
    if len(file.digest) == 64:
        return hashlib.sha256()
    return hashlib.sha1(b"blob %d\0" % file.size, usedforsecurity=False)


def _append(
    hub: Hub,
    offer: Offer,
    file: RemoteFile,
    output: BinaryIO,
    digest: "hashlib._Hash",
    meter: Meter,
) -> None:
    """Long downloads get cut. It goes on for as long as some attempt brings more."""
    waits: list[int] = []
    busy_waits = list(_BUSY_WAITS)
    while (start := output.tell()) < file.size:
        try:
            with closing(hub.read(offer.repo, offer.commit, file.path, start)) as chunks:
                for chunk in chunks:
                    output.write(chunk)
                    digest.update(chunk)
                    meter.advance(len(chunk))
                    if output.tell() > file.size:
                        return
            if output.tell() < file.size:
                raise Unreachable(f"The hub stopped sending {file.path} before its end.")
        except RateLimited as limit:
            _wait_out(limit, busy_waits, meter)
        except Unreachable:
            if output.tell() > start:
                waits, busy_waits = list(_RETRY_WAITS), list(_BUSY_WAITS)
            if not waits:
                raise
            meter.wait(waits.pop(0), shown=False)


def _install(
    home: Home, offer: Offer, work: Path, progress: OnProgress, cancelled: IsCancelled
) -> None:
    folder, paths = work / "files", [file.path for file in offer.files]
    if offer.converts:
        from samovar.models.importer.convert import convert_folder

        name = offer.repo.partition("/")[2]
        convert_folder(folder, folder / offer.path, offer.quantization, progress, cancelled, name)
        paths = [offer.path]
    model = examine(home, Path(offer.for_model) if offer.for_model else folder / offer.path)
    if model.problem:
        shutil.rmtree(work, ignore_errors=True)
        raise ModelError(f"{offer.name} {model.problem}. It was not kept.")
    # A projector that does not fit is left out, as the model is of use without it.
    projector = offer.projector
    if projector and not projector_problem(read_header(home, folder / projector.path), model):
        paths.append(projector.path)
    for path in reversed(paths):
        target = home.models / offer.repo / path
        make_private_folder(target.parent)
        move(folder / path, target)
