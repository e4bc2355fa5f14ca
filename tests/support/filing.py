"""What people do to their files between runs, as random steps. It knows nothing of the library.

A record is one line of text, and no two are equal. `Filing.records` is what a workspace must hold after a run.
"""

import gzip
import itertools
import os
import random
import shutil
from pathlib import Path

from hypothesis import strategies as st

OPERATIONS = (
    "grow", "grow", "add", "rotate", "compress", "copy", "join", "split", "sort", "merge", "trim", "move", "link",
    "touch", "restore", "delete", "edit",
)  # fmt: skip
# Each step is an operation, and whether a run follows it.
STEPS = st.lists(st.tuples(st.sampled_from(OPERATIONS), st.booleans()), min_size=4, max_size=12)


class Filing:
    def __init__(self, folder, suffix, lines, seed, header="", edit=None):
        """`lines` yields new records. `edit` takes a file's lines and gives them back changed, if edits are wanted."""
        self.folder, self._suffix, self._header, self._edit = Path(folder), suffix, header, edit
        self._lines, self._draw, self._numbers = iter(lines), random.Random(seed), itertools.count(1)
        self._backups, self._read, self._trimmed = [], set(), set()
        self.records = set()
        self.folder.mkdir()
        self.add()

    def ran(self):
        """Call this after each whole run."""
        self._read, self._trimmed = set(self.records), set()

    def files(self):
        return sorted(path for path in self.folder.rglob("*") if path.is_file() and not path.is_symlink())

    def read(self, path):
        data = path.read_bytes()
        return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()[bool(self._header) :]

    def _write(self, path, lines):
        data = "".join(f"{line}\n" for line in [self._header] * bool(self._header) + lines).encode()
        path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)

    def _name(self):
        return self.folder / f"{self._draw.choice('amz')}{next(self._numbers)}{self._suffix}"

    def _one(self):
        return self._draw.choice(self.files())

    def _new(self):
        lines = list(itertools.islice(self._lines, self._draw.choice([1, 2, 5, 20])))
        self.records.update(lines)
        return lines

    def _is_read(self, *paths):
        return all(self._read.issuperset(self.read(path)) for path in paths)

    def _perhaps_delete(self, *paths):
        for path in paths if self._draw.random() < 0.6 else ():
            path.unlink()

    def add(self):
        self._write(self._name(), self._new())

    def grow(self):
        self._write(path := self._one(), self.read(path) + self._new())

    def rotate(self):
        if (path := self._one()).name.endswith(self._suffix):
            path.rename(f"{path}.{next(self._numbers)}")
            self._write(path, self._new())

    def compress(self):
        if (path := self._one()).suffix != ".gz" and not Path(f"{path}.gz").exists():
            self._write(Path(f"{path}.gz"), self.read(path))
            self._perhaps_delete(path)

    def copy(self):
        self._write(self._name(), self.read(self._one()))

    def join(self, arrange=list):
        paths = self._draw.sample(self.files(), min(len(self.files()), 2))
        lines = [line for path in paths for line in self.read(path)]
        # A record that stands twice in the first file that delivers it cannot be told from two equal records.
        if all(line in self._read or lines.count(line) == 1 for line in lines):
            self._write(self._name(), arrange(lines))
            self._perhaps_delete(*paths)

    def merge(self):
        self.join(sorted)

    def split(self):
        if len(lines := self.read(path := self._one())) > 1:
            cut = self._draw.randrange(1, len(lines))
            for part in self._draw.choice([(lines[:cut], lines[cut:]), (lines[::2], lines[1::2])]):
                self._write(self._name(), part)
            self._perhaps_delete(path)

    def sort(self):
        self._write(path := self._one(), self._draw.sample(lines := self.read(path), len(lines)))

    def trim(self):
        """The first lines go to a file of their own."""
        if len(lines := self.read(path := self._one())) > 1:
            self._write(self._name(), lines[: len(lines) // 2])
            self._write(path, lines[len(lines) // 2 :])
            self._trimmed.update(lines[: len(lines) // 2])

    def move(self):
        (folder := self.folder / f"folder{next(self._numbers)}").mkdir()
        (path := self._one()).rename(folder / path.name)

    def link(self):
        (self.folder / f"link{next(self._numbers)}").symlink_to(self.folder, target_is_directory=True)

    def touch(self):
        os.utime(self._one())

    def restore(self):
        """A file that was deleted comes back, or else one is replaced by its own copy."""
        if self._backups:
            self._write(self._name(), [line for line in self._backups.pop() if line in self.records])
        else:
            Path(shutil.copy(path := self._one(), self.folder / ".restored")).replace(path)

    def delete(self):
        if len(self.files()) > 1 and self._is_read(path := self._one()):
            # Trimming a file, and deleting what came off before a run has seen it, is an edit that removes records.
            if self._edit and not self._trimmed.isdisjoint(self.read(path)):
                return
            self._backups.append(self.read(path))
            path.unlink()

    def edit(self):
        """Change a file that was read, and whose records stand in no other."""
        lines = self.read(path := self._one())
        others = {line for other in self.files() if other != path for line in self.read(other)}
        if self._edit and self._is_read(path) and others.isdisjoint(lines) and len(set(lines)) == len(lines):
            self._write(path, edited := self._edit(lines))
            self.records = self.records.difference(lines).union(edited)
