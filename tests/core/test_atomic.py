"""A large draft takes its place whole, or not at all."""

import errno
import threading

import pytest

from footfall.core import atomic


@pytest.mark.parametrize("is_disk_full", [False, True])
def test_a_draft_is_saved_while_it_is_written(tmp_path, monkeypatch, is_disk_full):
    path, draft, was_saved = tmp_path / "out", tmp_path / "draft", threading.Event()
    path.write_text("old")

    def sync(_):
        was_saved.set()
        if is_disk_full:
            raise OSError(errno.ENOSPC, "No space left on device")

    def write():
        with atomic.replacing(path, draft):
            draft.write_text("new")
            assert was_saved.wait(60) and path.read_text() == "old"

    monkeypatch.setattr(atomic, "sync", sync)
    pytest.raises(OSError, write) if is_disk_full else write()
    assert path.read_text() == ("old" if is_disk_full else "new")
