"""What one pass over the logs gathers: the requests that passed the filters, and counts of the other lines."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.inputs.marks import NO_TIME, Flags, Ints, Marks
from footfall.inputs.tally import ACCEPTED, Tally, tally_of
from footfall.inputs.times import days_of
from footfall.podcast.feed_fetches import Feed, statements
from footfall.podcast.fingerprints import Tallies, add_lines
from footfall.podcast.outcomes import NO_DAY, PASSED, Outcome, Sorted
from footfall.podcast.rows import Spool, line_ids

Filtered = Counter[tuple[int, int, int]]  # lines by day, tenant's label and outcome


def line_days(at_us: Ints, zone: str) -> Ints:
    return np.where(at_us == NO_TIME, NO_DAY, days_of(at_us, zone))


class Harvest:
    def __init__(self, folder: Path, zone: str) -> None:
        self.spool, self._zone = Spool(folder), zone
        self.filtered: Filtered = Counter()
        self.stated: dict[tuple[int, Feed], int] = {}  # the most subscribers, by day
        self.request_days: set[int] = set()
        self.tenants: set[int] = set()  # the labels of those that its lines show to exist
        self.tallies: Tallies = {}
        self.unparsed: dict[int, Tally] = {}  # by source
        self.lines = 0

    @property
    def days(self) -> set[int]:
        """Of all its lines."""
        return {*self.request_days, *(day for day, _, _ in self.filtered)}

    def add(self, lines: Sorted, marks: Marks, is_wanted: Flags) -> None:
        """Every line that is no repeat is tallied, wanted or not."""
        add_lines(self.tallies, lines.written_us[marks.is_given], lines.seal[marks.is_given])
        has_passed = lines.outcome == PASSED
        lines.rows["line"] = line_ids(marks)[has_passed]
        rows = lines.rows if is_wanted.all() else lines.rows.compress(is_wanted[has_passed])
        self.spool.add(rows)
        self.request_days.update(pc.unique(pa.array(days_of(rows["at_us"], self._zone))).to_pylist())
        self.tenants.update(np.flatnonzero(np.bincount(lines.tenant[is_wanted & lines.proves_tenant])).tolist())
        stopped = np.flatnonzero(is_wanted & ~has_passed)
        keys = {"day": line_days(lines.at_us[stopped], self._zone), "tenant": lines.tenant[stopped]}
        table = pa.table(keys | {"outcome": lines.outcome[stopped]})
        counts = table.group_by(table.column_names, use_threads=False).aggregate([([], "count_all")])
        for day, tenant, outcome, count in zip(*counts.to_pydict().values(), strict=True):
            self.filtered[day, tenant, outcome] += count
        self.lines += int(np.count_nonzero(is_wanted))
        fetches = lines.fetches.filter(is_wanted[lines.fetches["line"].to_numpy()])
        days = line_days(lines.at_us[fetches["line"].to_numpy()], self._zone)
        for day, feed, subscribers in statements(fetches, days):
            self.note_subscribers(day, feed, subscribers)

    def note_unparsed(self, source: int, at_us: Ints, is_unparsed: Flags) -> None:
        """Of a source's next new lines. The parsed ones only give the others a day, since the funnel counts them."""
        is_dated = at_us != NO_TIME
        is_needed = is_unparsed.copy()
        if is_dated.any():  # only the ends, and the dated line before each unparsed one, need their day worked out
            dated = np.flatnonzero(is_dated)
            is_needed[dated[[0, -1]]] = True
            is_needed[dated[np.searchsorted(dated, np.flatnonzero(is_unparsed)).clip(1) - 1]] = True
        days, names = line_days(at_us[is_needed], self._zone), (ACCEPTED, Outcome.UNPARSED.label)
        tally = tally_of(days, is_dated[is_needed], is_unparsed[is_needed].astype(np.int64), names)
        tally.lines = {day: {names[1]: lines} for day, outcome, lines in tally.entries() if outcome == names[1]}
        self.unparsed.setdefault(source, Tally()).extend(tally)

    def note_subscribers(self, day: int, feed: Feed, subscribers: int) -> None:
        self.stated[day, feed] = max(self.stated.get((day, feed), 0), subscribers)
