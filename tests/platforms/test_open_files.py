"""Windows refuses to change a file that is open. These pass anywhere, and matter there."""

import logging
import threading

import pytest

from samovar import files, log


@pytest.mark.parametrize("change", [files.remove, lambda path: files.write_json(path, "new")])
def test_a_change_outwaits_a_reader(tmp_path, change):
    (path := tmp_path / "file").write_text("old")
    with path.open() as reader:
        (letting_go := threading.Timer(0.1, reader.close)).start()
        change(path)
        letting_go.join()
    assert [each.read_text() for each in tmp_path.iterdir()] in ([], ['"new"'])


def test_the_log_goes_on_while_another_process_has_it_open(home, monkeypatch):
    monkeypatch.setattr(log, "LARGEST_BYTES", 1000)
    file = log.LogFile(home)
    with home.log.open("a"):
        for number in range(100):
            logging.getLogger("samovar").info("Line %d", number)
    file.close()
    assert home.log.read_text().endswith("Line 99\n") and home.log.stat().st_size < 1100
