"""What became of a file's lines, by day.

A broken line seldom has a readable date, so it takes the day of the last dated line before it, or else of the first
after it. Tallies of a file's parts can be joined, so it does not matter in how many runs the file was read.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from footfall.core import atomic, clock
from footfall.core.text import blaming
from footfall.inputs.marks import Flags, Ints
from footfall.workspace.folder import Workspace

ACCEPTED = "accepted"
UNDATED = ""
LINES = pa.schema({"date": pa.date32(), "file": pa.string(), "outcome": pa.string(), "lines": pa.int64()})


@dataclass
class Tally:
    """Of a run of one file's lines. Days are text, as in JSON. Lines before the first dated one are `UNDATED`."""

    lines: dict[str, dict[str, int]] = field(default_factory=dict)  # by day and outcome
    first_day: str = UNDATED  # of its first dated line
    last_day: str = UNDATED

    def add(self, day: str, outcome: str, lines: int) -> None:
        outcomes = self.lines.setdefault(day, {})
        outcomes[outcome] = outcomes.get(outcome, 0) + lines

    def entries(self) -> list[tuple[str, str, int]]:
        return [(day, outcome, lines) for day, outcomes in self.lines.items() for outcome, lines in outcomes.items()]

    def extend(self, later: "Tally") -> None:
        for day, outcome, lines in later.entries():
            self.add(day or self.last_day, outcome, lines)
        self.first_day, self.last_day = self.first_day or later.first_day, later.last_day or self.last_day


def tally_of(days: Ints, is_dated: Flags, outcomes: Ints, names: Sequence[str]) -> Tally:
    """Each array has an entry for each line. `days` count from 1970-01-01, and `outcomes` are places in `names`."""
    tally, start = Tally(), int(is_dated.argmax()) if is_dated.any() else len(is_dated)
    for outcome, lines in zip(*np.unique(outcomes[:start], return_counts=True), strict=True):
        tally.add(UNDATED, names[outcome], int(lines))
    if start == len(days):
        return tally
    if not is_dated.all():
        days = days[np.maximum.accumulate(np.where(is_dated, np.arange(len(days)), 0))]
    for found in pc.value_counts(days[start:].astype(np.int64) * len(names) + outcomes[start:]).to_pylist():
        day, outcome = divmod(found["values"], len(names))
        tally.add(str(clock.day_numbered(day)), names[outcome], found["counts"])
    tally.first_day, tally.last_day = (str(clock.day_numbered(int(days[place]))) for place in (start, -1))
    return tally


def lines_table(files: Iterable[tuple[str, Tally]]) -> pa.Table:
    """From whole files' names and tallies. The lines of a file that has no dated one belong to no day."""
    sums: Counter[tuple[str, str, str]] = Counter()
    for name, tally in files:
        for day, outcome, lines in tally.entries():
            sums[day or tally.first_day, name, outcome] += lines
    rows = [
        {"date": date.fromisoformat(day) if day else None, "file": name, "outcome": outcome, "lines": lines}
        for (day, name, outcome), lines in sorted(sums.items())
        if lines
    ]
    return pa.Table.from_pylist(rows, LINES)


def save_lines(workspace: Workspace, source: str, lines: pa.Table) -> None:
    """It is no published table, since those are the same however the records were filed."""
    with atomic.new_file(workspace.lines / f"{source}.parquet") as draft:
        pq.write_table(lines, draft, compression="zstd")


def read_lines(workspace: Workspace, source: str) -> pa.Table:
    """Of `hits`, `events` or `podcast`. The last has only its unparsed lines."""
    if not (path := workspace.lines / f"{source}.parquet").exists():
        return pa.Table.from_batches([], LINES)  # `empty_table` would import pandas
    with blaming(path), pq.ParquetFile(path) as file:
        return file.read()
