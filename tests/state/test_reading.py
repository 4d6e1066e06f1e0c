import threading
import time

from samovar.state import files
from samovar.state.files import FileKind, ParallelReader, StateReader
from samovar.state.names import name_of


def test_a_slow_disk_is_read_by_more_threads_and_still_in_order(tmp_path, monkeypatch):
    payloads = [bytes([number]) * 100 for number in range(20)]
    for payload in payloads:
        files.write(tmp_path, name_of(payload), FileKind.SEGMENT, payload)
    threads, used, read = set(), [], StateReader.read

    def slowly(*arguments):
        threads.add(threading.current_thread())
        time.sleep(0.05)
        return read(*arguments)

    def use(_, payload):
        used.append(bytes(payload))
        return True

    monkeypatch.setattr(StateReader, "read", slowly)
    ParallelReader(tmp_path).use_all([(name_of(p), ()) for p in payloads], FileKind.SEGMENT, use)
    assert used == payloads and len(threads) > files.MOST_THREADS
