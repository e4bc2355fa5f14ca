"""What became of each event file's rows by day, and how the events spread over the hours."""

from collections import Counter
from dataclasses import replace
from datetime import date
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import engine
from footfall.inputs.marks import RECORD_BITS, Ints
from footfall.inputs.memory import Memory
from footfall.inputs.tally import ACCEPTED, Tally, lines_table, tally_of
from footfall.inputs.times import days_of
from footfall.sessions.entries import Entry

OUTCOMES = (ACCEPTED, "no visitor", "no time")
QUARTER_US = 900_000_000
_HOURS = pa.schema({"date": pa.date32(), "hour": pa.int32(), "events": pa.int64()})


class Tallier:
    """Takes an entry's slices in any order."""

    def __init__(self, tickets: Ints, zone: str) -> None:
        self._tickets, self._zone = tickets, zone
        self._tallies: dict[int, Tally] = {}  # by the ticket of their first row
        self._quarters: list[pa.Table] = []

    def add(self, first_row: int, keys: pa.Table) -> None:
        visitor, tickets = keys["visitor"].combine_chunks(), self._tickets[first_row : first_row + len(keys)]
        is_named = pc.not_equal(visitor.dictionary, "").take(visitor.indices).fill_null(False)
        is_dated, times = np.asarray(keys["at_us"].is_valid()), keys["at_us"].drop_null().to_numpy()
        outcomes = np.where(is_dated, ~np.asarray(is_named), 2)
        days = np.zeros(len(keys), np.int64)
        days[is_dated] = days_of(times, self._zone)
        new_sources = np.flatnonzero(np.diff(tickets >> RECORD_BITS, prepend=-1)).tolist()
        for start, end in pairwise([*new_sources, len(keys)]):
            rows = slice(start, end)
            self._tallies[int(tickets[start])] = tally_of(days[rows], is_dated[rows], outcomes[rows], OUTCOMES)
        quarters = pc.value_counts(times[outcomes[is_dated] == 0] // QUARTER_US)
        self._quarters.append(pa.table(quarters.flatten(), ["quarter", "events"]))

    def onto(self, entry: Entry) -> Entry:
        hours: dict[str, list[int]] = {}
        found = engine.evaluate(engine.sql("sessions/hours"), pa.concat_tables(self._quarters), zone=self._zone)
        for row in found.to_pylist():
            hours.setdefault(row["day"], [0] * 24)[row["hour"]] = row["events"]
        runs: dict[int, tuple[int, Tally]] = {}  # by source
        for ticket, tally in sorted(self._tallies.items()):
            runs.setdefault(ticket >> RECORD_BITS, (ticket, Tally()))[1].extend(tally)
        return replace(entry, tallies={str(ticket): vars(tally) for ticket, tally in runs.values()}, hours=hours)


def lines_of(entries: list[Entry], memory: Memory) -> pa.Table:
    """A row that another file holds too outlives its own file's withdrawal, and then goes by its entry's name."""
    files: dict[int, tuple[str, Tally]] = {}
    parts = {int(ticket): (entry, tally) for entry in entries for ticket, tally in entry.tallies.items()}
    for ticket, (entry, tally) in sorted(parts.items()):
        source = memory.sources.get(ticket >> RECORD_BITS)
        name = source.name if source and source.path else entry.origin
        files.setdefault(ticket >> RECORD_BITS, (name, Tally()))[1].extend(Tally(**tally))
    return lines_table(files.values())


def hours_of(entries: list[Entry]) -> pa.Table:
    sums: Counter[tuple[str, int]] = Counter()
    for entry in entries:
        sums.update({(day, hour): events for day, hours in entry.hours.items() for hour, events in enumerate(hours)})
    rows = [
        {"date": date.fromisoformat(day), "hour": hour, "events": events}
        for (day, hour), events in sorted(sums.items())
        if events
    ]
    return pa.Table.from_pylist(rows, _HOURS)
