"""What has been read of one input: its sources, how far each was read, and their records' marks.

`save` writes a new version beside the old one. Whoever stores the records keeps that version's number in its own
commit, so the two agree wherever a run is killed.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from footfall.core import atomic
from footfall.core.errors import FootfallError
from footfall.inputs.content import Cursor
from footfall.inputs.marks import NO_TIME, Ints, Marks, Sheet, Sheets, among, times_in

Options = dict[str, str]


@dataclass
class Source:
    """One series of records, whichever files hold it: a file, its copies, and what it grows or is rotated into."""

    number: int
    path: str  # where it was last seen: the real path, relative to the workspace if it lies within
    options: Options = field(default_factory=dict)  # its format, and the settings that it was read with
    cursor: Cursor = Cursor()
    stamps: list[str] = field(default_factory=list)  # of files that hold it and nothing more
    given: int = 0  # the records that it was the first to deliver
    first_us: int = NO_TIME
    last_us: int = NO_TIME
    repeats: list[int] = field(default_factory=list)  # the sources that had some of its records first

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Memory:
    def __init__(self, folder: Path, version: int, remedy: str) -> None:
        """Version 0 is empty. `remedy` tells the user what to do about a damaged file."""
        self.folder, self.version = folder, version
        try:
            state = json.loads(pa.input_stream(self._file(), compression="zstd").read()) if version else {}
            sources = [Source(**source | {"cursor": Cursor(*source["cursor"])}) for source in state.get("sources", [])]
            self._kept = {sheet[0]: Sheet(*sheet) for sheet in state.get("sheets", [])}
        except (OSError, ValueError, TypeError):
            raise FootfallError(f"{self._file()} is damaged. {remedy}") from None
        self.sources = {source.number: source for source in sources}
        self.passed_over: list[str] = state.get("passed_over", [])  # stamps of files in no format, named already
        self.last_number: int = state.get("last_number", 0)
        self._unsynced: list[str] = []
        self.sheets = Sheets(folder, self._kept.values(), remedy)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)

    def _file(self) -> Path:
        return self.folder / f"{self.version}.sources"

    def new_source(self, path: str, options: Options) -> Source:
        """It is not remembered until it is put among `sources`."""
        self.last_number += 1
        return Source(self.last_number, path, options)

    def keep(self, sheets: Iterable[Sheet]) -> None:
        for sheet in sheets:
            self._kept[sheet.name] = sheet
            self._unsynced.append(sheet.name)

    def marks_of(self, sources: Collection[int]) -> Marks:
        numbers = np.array(list(sources), np.int64)
        found = (self.sheets.read(sheet.name) for sheet in self.sheets.holding(sources))
        return Marks.joined(marks[among(marks.source, numbers)] for marks in found)

    def rewrite(self, sheet: Sheet, marks: Marks) -> None:
        self.sheets.remove(sheet)
        self._kept.pop(sheet.name, None)
        self.keep(self.sheets.write(marks))

    def withdraw(self, sources: Collection[int], staying: Collection[int]) -> Marks:
        """Forget the records of some sources, whoever gave them first, but for those that a staying source has too.

        Returns the marks under which the forgotten records were given, for the caller to delete.
        """
        family = {*sources, *(other for number in sources for other in self.sources[number].repeats)}
        family |= {source.number for source in self.sources.values() if not family.isdisjoint(source.repeats)}
        theirs, needed = self.marks_of(sources).mark, self.marks_of(others := family.intersection(staying) - {*sources})
        going = theirs[~among(theirs, needed.mark)]
        # A source that only repeats others which stay holds no twin of their records.
        echoes = np.array([number for number in others if others.issuperset(self.sources[number].repeats)], np.int64)
        spare = self._spare_twins(theirs, needed.mark[needed.is_given | ~among(needed.source, echoes)], family, staying)
        withdrawn, related, removed = np.array(list(sources), np.int64), np.array(list(family), np.int64), []
        for sheet in self.sheets.holding(family):
            marks = self.sheets.read(sheet.name)
            goes = among(marks.mark, going) & among(marks.source, related)
            goes |= among(marks.source, withdrawn) & ~marks.is_given
            goes |= among(marks.tickets(), spare)
            if goes.any():
                removed.append(marks[goes & marks.is_given])
                self.rewrite(sheet, marks[~goes])
        forgotten = Marks.joined(removed)
        for number, count in zip(*np.unique(forgotten.source, return_counts=True), strict=True):
            self.sources[number].given -= int(count)
        # Should a file that held a forgotten record come back, it must be read again.
        for number in (family & self.sources.keys()).difference(staying).union(sources):
            self.sources[number].cursor, self.sources[number].stamps = Cursor(), []
        for number in sources:
            self.sources[number].path = ""
        return forgotten

    def _spare_twins(self, theirs: Ints, needed: Ints, family: set[int], staying: Collection[int]) -> Ints:
        """The tickets of records that the staying sources hold too, but fewer times, as after removing duplicates."""
        fewer = times_in(theirs, theirs) - times_in(theirs, needed)
        if not len(twins := theirs[(fewer > 0) & among(theirs, needed)]):
            return twins
        given = self.marks_of(family)
        given = given[given.is_given & among(given.mark, twins)]
        loose = given[~among(given.source, np.array(list(staying), np.int64))]
        loose = loose[np.argsort(loose.mark, kind="stable")]
        most = np.minimum(times_in(loose.mark, given.mark), times_in(loose.mark, theirs))
        earlier_twins = np.arange(len(loose)) - np.searchsorted(loose.mark, loose.mark)
        return loose[earlier_twins < most - times_in(loose.mark, needed)].tickets()

    def save(self) -> int:
        for name in self._unsynced:
            atomic.sync(self.folder / name)
        self.version, self._unsynced = self.version + 1, []
        state = {
            "sources": [vars(source) | {"cursor": [*vars(source.cursor).values()]} for source in self.sources.values()],
            "sheets": list(self._kept.values()),
            "passed_over": self.passed_over,
            "last_number": self.last_number,
        }
        with atomic.new_file(self._file()) as draft, pa.output_stream(draft, compression="zstd") as file:
            file.write(json.dumps(state).encode())
        return self.version

    def sweep(self) -> None:
        """Delete all but this version. Call it once the version is committed, and while nothing is being read."""
        for path in self.folder.iterdir():
            if path != self._file() and path.name not in self._kept:
                path.unlink()
