"""What a workspace stores of its event files: entries, which are the rows that came in together."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from footfall.inputs.date_order import Orders
from footfall.inputs.marks import Ints
from footfall.sessions.keys import Columns, make_room
from footfall.sessions.rule import Rule
from footfall.sessions.slices import Slice
from footfall.sessions.sources import EventFile
from footfall.sessions.stretches import Stretch

SPANS = "_spans"


@dataclass
class Entry:
    """One stored Parquet file, with the new rows of one large input or of many small ones."""

    name: str
    origin: str  # the name of its first input, for messages and for the format
    names: list[str]  # of its columns as they came in, without `session_id`
    orders: tuple[str, str] | None = None  # of day and month, if they were found from the dates
    rows: int = 0
    rows_without_session: int = 0
    stretches: list[Stretch] = field(default_factory=list)  # in which its events lie
    slices: tuple[dict[str, Any], ...] = ()
    tallies: dict[str, dict[str, Any]] = field(default_factory=dict)  # of each source's rows, by its first ticket
    hours: dict[str, list[int]] = field(default_factory=dict)  # each day's events in each hour

    def parts(self, folder: Path) -> list[Slice]:
        return [Slice(**part | {"stem": folder / SPANS / part["stem"]}) for part in self.slices]

    def output(self, folder: Path) -> Path:
        return folder / f"{self.name}.parquet"

    def tickets_file(self, folder: Path) -> Path:
        return folder / SPANS / f"{self.name}.tickets"

    def tickets(self, folder: Path) -> Ints:
        """For each stored row, which row of which source it is."""
        with pq.ParquetFile(self.tickets_file(folder)) as file:
            return np.asarray(file.read()[0].to_numpy())

    def write_tickets(self, folder: Path, tickets: Ints) -> None:
        rows, path = pa.table({"ticket": tickets}), self.tickets_file(folder)
        pq.write_table(rows, path, use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")

    def reopen(self, folder: Path, rule: Rule, columns: Columns) -> EventFile:
        """Its output, standing in for its input."""
        chosen = columns.choose(self.names, self.origin, rule.cuts_on_campaign)
        stored = dict(zip(self.names, make_room(self.names), strict=True))
        orders = Orders(*self.orders) if self.orders else None
        path = self.output(folder)
        return EventFile(Path(self.origin), path, [stored[name] for name in chosen], rule, columns, True, orders)


@dataclass
class Unfolded:
    """An entry whose rows have no sessions yet."""

    entry: Entry
    file: EventFile
    tickets: Ints
