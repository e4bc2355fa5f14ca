"""The intake's memory of hit files, kept in step with the ledger.

Each version of the memory is committed by one entry in the ledger, in the same insert as the batches that it knows of.
So the ledger says which version holds, and a warehouse that has none starts with an empty memory.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from footfall.inputs.marks import Marks
from footfall.inputs.memory import Memory, Source
from footfall.inputs.readings import Piece
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.ledger import Batch, Ledger, Step, batches
from footfall.workspace.folder import Workspace

COMMIT, SOURCE = "commit", "source "


class Extent(NamedTuple):
    """Which records of its source a batch stands for. Those that were known already are not among its messages."""

    first: int
    last: int
    header_lines: int  # a record's number plus this is its line

    @classmethod
    def of(cls, batch: Batch) -> "Extent":
        return cls(*map(int, batch.digest.split()))


def batch_of(piece: Piece, header_lines: int, messages: int) -> Batch:
    extent = Extent(piece.cursor.records - piece.length + 1, piece.cursor.records, header_lines)
    anchor = f"{SOURCE}{piece.reading.source.number}"
    return Batch(piece.reading.path.name, anchor, " ".join(map(str, extent)), messages=messages)


def _commits(warehouse: Warehouse, done: list[Batch]) -> list[Batch]:
    return [batch for batch in done if batch.anchor == COMMIT and batch.loader == warehouse.loader]


def _newest_memory(workspace: Workspace, commits: list[Batch]) -> tuple[Batch, Memory]:
    folder = workspace.data / "intake" / "hits"
    on_disk = {path.stem for path in folder.glob("*.sources")}
    kept = [commit for commit in commits if str(commit.load_ms) in on_disk]
    newest = max(kept, key=lambda commit: commit.end, default=Batch(""))
    return newest, Memory(folder, newest.load_ms, f"Delete {folder}, and the next load reads the files afresh.")


def file_names(workspace: Workspace, warehouse: Warehouse, done: list[Batch]) -> dict[int, str]:
    """By their stamps, the name that the batches' files have now, which after a rotation is not the one they had."""
    if not (commits := _commits(warehouse, done)):
        return {}
    newest, memory = _newest_memory(workspace, commits)
    names = {f"{SOURCE}{number}": source.name for number, source in memory.sources.items() if source.path}
    known = (batch for batch in done if batch.loader == warehouse.loader and batch.end <= newest.end)
    return {batch.load_ms: names[batch.anchor] for batch in known if batch.anchor in names}


class Remembered:
    def __init__(self, workspace: Workspace, warehouse: Warehouse, ledger: Ledger) -> None:
        self._ledger = ledger
        done = batches(warehouse, f"step = {Step.DONE} AND (digest != '' OR anchor = '{COMMIT}')")
        commits = _commits(warehouse, done)
        newest, self.memory = _newest_memory(workspace, commits)
        self._commits = max((commit.end for commit in commits), default=0)
        self._pieces: dict[int, list[Batch]] = {}  # by source
        self.unknown: list[Batch] = []  # batches from files that this memory knows nothing of
        lost = []
        for batch in (batch for batch in done if batch.digest):
            if batch.loader != warehouse.loader or not batch.anchor.startswith(SOURCE):
                self.unknown.append(batch)
            elif batch.end > newest.end:  # the workspace is an older copy, or was switched back to this warehouse
                lost.append(replace(batch, anchor=""))
            else:
                self._keep(batch)
        self.unknown += ledger.record(lost)
        self._saved = self._state()
        # A load ends with a commit that has no pieces. Those after the last such were a killed load's.
        with_pieces = {batch.end for some in self._pieces.values() for batch in some}
        self._closed = max((commit.end for commit in commits if commit.end not in with_pieces), default=0)

    def _keep(self, piece: Batch) -> None:
        self._pieces.setdefault(int(piece.anchor.removeprefix(SOURCE)), []).append(piece)

    def batches_of(self, sources: Iterable[int]) -> list[Batch]:
        return [batch for number in sources for batch in self._pieces.get(number, [])]

    def disown(self, stamps: set[int]) -> list[Batch]:
        """Count these batches among the unknown ones. Returns the entries that say so."""
        theirs = [replace(batch, anchor="") for batch in self.batches_of(self._pieces) if batch.load_ms in stamps]
        self.unknown += theirs
        return theirs

    def recent_sources(self) -> list[Source]:
        """Those that were read since a load last came to its end."""
        numbers = {number for number, some in self._pieces.items() if some[-1].end > self._closed}
        return [source for source in self.memory.sources.values() if source.number in numbers]

    def messages(self, given: Marks) -> pa.Table:
        """The `mark`, `batch_ms` and `batch_offset` of each of these records."""
        names, parts = ["mark", "batch_ms", "batch_offset"], []
        for number in np.unique(given.source).tolist():
            marks = given[given.source == number]
            for batch in self.batches_of([number]):
                extent = Extent.of(batch)
                some = marks[(marks.record >= extent.first) & (marks.record <= extent.last)]
                parts.append(
                    pa.table([some.mark, np.full(len(some), batch.load_ms), some.record + extent.header_lines], names)
                )
        return pa.concat_tables(parts) if parts else pa.schema(dict.fromkeys(names, pa.int64())).empty_table()

    def _state(self) -> str:
        return repr((self.memory.sources, self.memory.passed_over))

    def save(self, pieces: list[Batch]) -> list[Batch]:
        """Write the next version. Returns the entries that commit it and mark the pieces done."""
        self._commits += 1
        [commit] = self._ledger.stamp([Batch("", COMMIT)])
        # A version is named by its entry's stamp, so that one warehouse's is never taken for another's.
        self.memory.version = commit.load_ms - 1
        self.memory.save()
        entries = [replace(batch, end=self._commits, step=Step.DONE) for batch in (*pieces, commit)]
        for piece in entries[:-1]:
            self._keep(piece)
        return entries

    def close(self) -> None:
        """Commit what was learnt without storing anything, such as that a file has moved."""
        if self._state() != self._saved or self.recent_sources():
            self._ledger.record(self.save([]))
        self.memory.sweep()
