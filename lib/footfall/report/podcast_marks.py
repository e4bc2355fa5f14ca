"""A number for each tenant and day that changes whenever its figures, titles or release dates do."""

from bisect import bisect_right
from collections import defaultdict
from datetime import date
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from footfall.core import atomic, clock, engine
from footfall.core.state import digest
from footfall.metrics.period import Period
from footfall.podcast.tables import ALL_BY_DAY
from footfall.report.podcast_tables import PodcastTables
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


def mark_of(value: object) -> int:
    """Small enough that sums of many seldom overflow, which would do no harm."""
    return int(digest(value)[:10], 16)


class Marks:
    def __init__(self, tables: PodcastTables) -> None:
        self._tenants, self._days = ["", *tables.first_days], sorted(tables.coverage.days)
        self._marks = np.zeros((len(self._tenants), len(self._days) + 1), np.int64)
        days = np.array([clock.number_of(day) for day in self._days], np.int32)
        for rows in _months(tables.workspace):
            owners = pc.index_in(rows["tenant_id"], pa.array(self._tenants)).fill_null(0).to_numpy()
            places = np.searchsorted(days, rows["date"].cast(pa.int32()).to_numpy())
            np.add.at(self._marks, (owners, places), rows["mark"].to_numpy())
        # A title or a release bears on no page before the first download, so it goes with the days that have any.
        cut, numbers = tables.by_episode, {tenant: number for number, tenant in enumerate(self._tenants)}
        episodes = [
            (numbers.get(tenant, 0), mark_of(one)) for tenant, all_ in tables.episodes.items() for one in all_.items()
        ]
        owners, marks = np.array(episodes, np.int64).reshape(-1, 2).T
        np.add.at(self._marks, (owners[cut.pairs], np.searchsorted(days, cut.days)), marks[cut.pairs])
        self._marks += (self._marks != 0) * np.array([[mark_of((one, tables.title(one)))] for one in self._tenants])
        self._strays = {day: self._days.index(day) for day in tables.stray_days}
        regular = self._marks.copy()
        regular[:, list(self._strays.values())] = 0
        self._before = regular.cumsum(axis=1) - regular

    def by_day(self) -> dict[date, int]:
        """Of all tenants together."""
        return dict(zip(self._days, self._marks.sum(axis=0).tolist(), strict=False))

    def up_to(self, period: Period) -> dict[str, int]:
        """By tenant, for all the days that bear on a page of the period."""
        own = [place for day, place in self._strays.items() if day in period]
        marks = self._before[:, bisect_right(self._days, period.last)] + self._marks[:, own].sum(axis=1)
        return dict(zip(self._tenants, marks.tolist(), strict=True))


@lru_cache(1)
def marks_of(tables: PodcastTables) -> Marks:
    return Marks(tables)


def _months(workspace: Workspace) -> list[pa.Table]:
    """Each month's marks are kept until one of its files changes, so that a run does not read all that is stored."""
    digests: dict[str, dict[str, str]] = defaultdict(dict)
    for table in ALL_BY_DAY:
        for month, of_file in marts.month_digests(workspace, table).items():
            digests[month][table] = of_file
    digests.pop(marts.UNDATED, None)
    folder, query = workspace.reports / ".sections/podcast-marks", engine.sql("report/podcast_marks")
    paths = {month: folder / f"{month}-{mark_of((query, tables))}.parquet" for month, tables in digests.items()}
    for outdated in {*folder.glob("*.parquet")} - {*paths.values()}:
        outdated.unlink()

    def marks_in(month: str, path: Path) -> pa.Table:
        try:
            return pq.ParquetFile(path).read()
        except (OSError, pa.ArrowInvalid):
            stored = ((table, marts.read_month(workspace, table, month)) for table in digests[month])
            marks = pa.concat_tables(engine.evaluate(query, rows, table=table) for table, rows in stored)
            with atomic.new_file(path) as draft:
                pq.write_table(marks.sort_by([(name, "ascending") for name in marks.column_names]), draft)
            return marks

    return [marks_in(month, path) for month, path in paths.items()]
