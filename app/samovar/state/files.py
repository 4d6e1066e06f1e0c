"""The files of saved state. docs/saved-state.md has the format."""

import os
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from pathlib import Path
from threading import Condition, Thread

import xxhash

from samovar.files import replacing
from samovar.state.names import NAME_BYTES, Name

FORMAT_VERSION = 1
MAGIC = b"SAMOVAR\0"
HEADER = struct.Struct(f"<8sI4s{NAME_BYTES}sQ16s")
MOST_THREADS = 4
THREADS_FOR_A_DISK = 6  # more than there are cores pay only where they wait

Pieces = Sequence[tuple[int, memoryview]]  # offsets in a payload, and the memory to read them into


class FileKind(Enum):
    SEGMENT = "segm"
    CHECKPOINT = "ckpt"


def path_of(folder: Path, name: Name, kind: FileKind) -> Path:
    return folder / f"{name}.{kind.value}"


def _header(name: Name, kind: FileKind, size: int, checksum: bytes) -> bytes:
    tag = kind.value.encode()
    return HEADER.pack(MAGIC, FORMAT_VERSION, tag, bytes.fromhex(name), size, checksum)


def write(folder: Path, name: Name, kind: FileKind, payload: bytes) -> None:
    """There is no fsync: what a power cut tears, the checksum catches."""
    with replacing(path_of(folder, name, kind), durable=False) as new, new.open("wb") as file:
        file.write(_header(name, kind, len(payload), xxhash.xxh3_128_digest(payload)))
        file.write(payload)


class StateReader:
    """Reads files into one buffer, since fresh memory costs more than the read itself."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._buffer = bytearray()

    def read(self, name: Name, kind: FileKind, pieces: Pieces = ()) -> memoryview | None:
        """The payload less `pieces`, valid until the next read.

        None if the file is missing, damaged or another's; `pieces` may then hold anything.
        """
        path, checksum = path_of(self._folder, name, kind), xxhash.xxh3_128()
        try:
            # A buffer only slows pieces down, but without one a read ends at 2 GB.
            with path.open("rb", 0) if pieces else path.open("rb") as file:
                header = file.read(HEADER.size)
                size = os.fstat(file.fileno()).st_size - HEADER.size
                if len(header) < HEADER.size or HEADER.unpack(header)[4] != size:
                    return None
                if any(offset + len(place) > size for offset, place in pieces[-1:]):
                    return None
                if (left := size - sum(len(place) for _, place in pieces)) > len(self._buffer):
                    self._buffer = bytearray(left)
                remainder = memoryview(self._buffer)[:left]
                for part in _in_order(remainder, pieces):
                    file.readinto(part)
                    checksum.update(part)  # while it is in the cache
        except OSError:
            return None
        return remainder if header == _header(name, kind, size, checksum.digest()) else None


def _in_order(remainder: memoryview, pieces: Pieces) -> Iterator[memoryview]:
    done = 0
    for offset, place in pieces:
        yield remainder[: offset - done]
        yield place
        remainder, done = remainder[offset - done :], offset + len(place)
    yield remainder


def _waits(work: Callable[[], None]) -> bool:
    """Does the work, and says whether a good part of its time was spent off the processor."""
    began, used = time.perf_counter(), time.thread_time()
    work()
    return time.perf_counter() - began > 1.3 * (time.thread_time() - used)


class ParallelReader:
    """Several threads read, and whichever completes the next file in order uses it."""

    def __init__(self, folder: Path) -> None:
        # With spare buffers, a thread that is ahead need not wait for its file to be used.
        self._readers = [StateReader(folder) for _ in range(THREADS_FOR_A_DISK + 2)]
        self.read = self._readers[0].read

    def use_all(
        self,
        files: Sequence[tuple[Name, Pieces]],
        kind: FileKind,
        use: Callable[[int, memoryview | None], bool],
    ) -> None:
        """Calls `use` with each index and payload, in order, until it returns False or raises.

        Pieces that were read and not used are zeroed: a NaN in a free cell would poison attention.
        """
        free = self._readers[::-1]
        ready: dict[int, tuple[StateReader, memoryview | None]] = {}
        errors: list[Exception] = []
        taken, used, end = 0, 0, len(files)
        changed = Condition()

        def read_one() -> None:
            nonlocal taken, used, end
            with changed:
                changed.wait_for(lambda: free or taken >= end)
                if taken >= end:
                    return
                reader, index, taken = free.pop(), taken, taken + 1
            payload = reader.read(files[index][0], kind, files[index][1])
            with changed:
                ready[index] = reader, payload
                while used < end and used in ready:
                    reader, payload = ready.pop(used)
                    if use(used, payload):
                        free.append(reader)
                        used += 1
                    else:
                        end = used
                changed.notify_all()

        def start_helpers(threads: int) -> None:
            while len(helpers) + 1 < threads and taken + 1 < end:
                helpers.append(Thread(target=work))
                helpers[-1].start()

        def work(is_first: bool = False) -> None:
            nonlocal end
            try:
                while taken < end:
                    if _waits(read_one) and is_first:
                        start_helpers(THREADS_FOR_A_DISK)
            except Exception as error:
                with changed:
                    errors.append(error)
                    end = used
                    changed.notify_all()

        helpers: list[Thread] = []
        start_helpers(min(os.cpu_count() or 1, MOST_THREADS))
        work(is_first=True)
        for helper in helpers:
            helper.join()
        for _, pieces in files[used:taken]:
            for _, place in pieces:
                place[:] = bytes(len(place))
        for error in errors:
            raise error
