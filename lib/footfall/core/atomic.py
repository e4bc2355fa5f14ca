"""Writes that appear whole or not at all, and the locks that order them."""

import ctypes
import fcntl
import glob
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from footfall.core.errors import FootfallError
from footfall.core.messages import say

PATIENCE_SECONDS = 3600


@contextmanager
def lock(lock_file: Path, what: str) -> Iterator[None]:
    """Hold a lock that dies with its process. A thread may take the same lock again."""
    held = FileLock(lock_file, is_singleton=True)
    try:
        held.acquire(timeout=0.2)
    except Timeout:
        say(f"Waiting for another process to finish with {what}.")
        try:
            held.acquire(timeout=PATIENCE_SECONDS)
        except Timeout:
            raise FootfallError(f"Another process has held {what} for an hour. Stop it, or try later.") from None
    try:
        yield
    finally:
        held.release()


def is_held(lock_file: Path) -> bool:
    """It writes nothing, so it also answers in a folder that is read-only."""
    try:
        with lock_file.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a draft that replaces `path` on success. Writers of one path must take turns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, draft: Path) -> Iterator[None]:
    """For a large draft. Linux saves it to disk before it replaces a file, so the saving starts while it is written."""
    is_written = threading.Event()

    def keep_saving() -> None:
        while path.exists() and not is_written.wait(0.1):
            with suppress(FileNotFoundError):
                sync(draft)

    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(keep_saving)
        try:
            yield
        finally:
            is_written.set()
        saving.result()
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with new_file(path) as draft:
        draft.write_text(text, encoding="utf-8")


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def private_folder(path: Path) -> None:
    """Make a folder that only its owner can enter, or close one that is there, as a restored backup may be open."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & 0o077:
        with suppress(OSError):  # it is another user's, or its file system is read-only or has no modes
            path.chmod(0o700)


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """A private folder for one job. Its name is fixed, so the next job clears what a killed one left."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(mode=0o700, parents=True)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A private folder on the same file system as `path`. Those of killed jobs are cleared first."""
    prefix = f".{path.name[:100]}.footfall-"
    for old in path.parent.glob(f"{glob.escape(prefix)}*"):
        with suppress(OSError), FileLock(old / "lock", timeout=0):
            shutil.rmtree(old)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent) as folder, FileLock(Path(folder) / "lock"):
        yield Path(folder)


def share(path: Path, other: Path) -> None:
    """Give an unchanging file a second name, by copying it where the file system has no links."""
    try:
        os.link(path, other)
    except OSError:
        shutil.copyfile(path, other)


def replace_folder(draft: Path, path: Path) -> None:
    """Put `draft` at `path`. What was there ends up beside or at `draft`, for the caller to remove."""
    if path.exists():
        if _exchange(draft, path):
            return
        # Some network file systems cannot exchange. The path is then absent for an instant, but never partial.
        path.rename(draft.with_name(f"{draft.name}.old"))
    draft.rename(path)


def _exchange(one: Path, other: Path) -> bool:
    libc, swap, here = ctypes.CDLL(None), 2, -100
    if sys.platform == "darwin":
        return bool(libc.renamex_np(bytes(one), bytes(other), swap) == 0)
    return hasattr(libc, "renameat2") and libc.renameat2(here, bytes(one), here, bytes(other), swap) == 0
