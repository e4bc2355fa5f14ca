"""The podcast dimensions, and the rows of a published table under their names."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from footfall.core import engine
from footfall.metrics.period import Period
from footfall.metrics.question import CALENDAR
from footfall.metrics.segment import Condition
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


@dataclass(frozen=True)
class Dimension:
    meaning: str
    sql: str  # over a published table's columns
    is_number: bool = False


DIMENSIONS = {
    "date": Dimension("The day of a download's first request, in the workspace's zone", "date"),
    "week": Dimension("The ISO week, such as 2026-W24", "strftime(date, '%G-W%V')"),
    "month": Dimension("The month, such as 2026-06", "strftime(date, '%Y-%m')"),
    "hour": Dimension("The hour of a download's first request, 0 to 23", "hour", is_number=True),
    "tenant": Dimension("The show or customer whose file it is", "coalesce(tenant_id, '')"),
    "episode": Dimension("The file's name within its tenant, without the extension", "episode_id"),
    "app": Dimension("The podcast app or browser. For subscribers, the aggregator", "client_name"),
    "device": Dimension("The device, such as Apple iPhone", "device"),
    "device_kind": Dimension("The kind of device, such as mobile", "device_kind"),
    "country": Dimension("The two-letter code of the listener's country, or empty if it is unknown", "country"),
    "age_days": Dimension("Days since the episode's release, which is day 0", "date - released", is_number=True),
}
# What each table can be cut by, besides the calendar and the tenant. The small ones come first.
DOWNLOAD_TABLES = {
    "podcast_hours": ("hour",),
    "podcast_devices": ("device", "device_kind"),
    "podcast_countries": ("country",),
    "episode_stats": ("episode", "app", "age_days"),
    "podcast_downloads": ("episode", "app", "age_days", "device", "device_kind", "country", "hour"),
}
_CUTS = DOWNLOAD_TABLES | {"podcast_subscribers": ("app",)}


def dimensions_of(table: str) -> set[str]:
    return {*CALENDAR, *(() if table == "podcast_days" else ("tenant",)), *_CUTS.get(table, ())}


def listed(names: Iterable[str]) -> str:
    """The start of a list of columns, which may be empty."""
    return "".join(f"{name}, " for name in names)


class Reader:
    """Reads a period's months of the published tables, and queries them."""

    def __init__(self, workspace: Workspace, period: Period | None, connection: engine.Connection) -> None:
        self.workspace, self.period, self._connection = workspace, period, connection
        self._tables: dict[str, pa.Table] = {}

    def of_all_time(self) -> "Reader":
        return Reader(self.workspace, None, self._connection)

    def table(self, name: str) -> pa.Table:
        if name not in self._tables:
            first, last = (self.period.first, self.period.last) if self.period else (None, None)
            self._tables[name] = marts.read(self.workspace, name, first, last)
        return self._tables[name]

    def rows(self, name: str, dimensions: Iterable[str] = (), conditions: Iterable[Condition] = ()) -> pa.Table:
        """The table's `amount` by date and these dimensions, in the rows that meet the conditions."""
        table, conditions = self.table(name), list(conditions)
        kept = dict.fromkeys(["date", *dimensions])
        source, tables = "stored", {"stored": table}
        if name == "podcast_subscribers":
            source = "(SELECT *, aggregator AS client_name FROM stored)"
        if "age_days" in {*kept, *(condition.dimension for condition in conditions)}:
            tables["episodes"] = marts.read(self.workspace, "podcast_episodes")
            source += " LEFT JOIN (FROM episodes SELECT tenant_id, episode_id, date AS released)"
            source += " USING (tenant_id, episode_id)"
        tests, values = ["date IS NOT NULL"], dict[str, list[str]]()
        for place, condition in enumerate(conditions):
            test = engine.sql("metrics/podcast_condition", value=DIMENSIONS[condition.dimension].sql, n=place)
            tests.append(f"{'NOT ' * condition.is_negated}({test})")
            values |= {f"exact_{place}": condition.exact, f"prefixes_{place}": condition.prefixes}
        query = engine.sql(
            "metrics/podcast_rows",
            columns=", ".join(f"{DIMENSIONS[key].sql} AS {key}" if key in DIMENSIONS else key for key in kept),
            amount="1" if name == "podcast_days" else table.column_names[-1],
            source=source,
            tests=" AND ".join(tests),
        )
        return self.query(query, values, **tables)

    def query(self, query: str, values: dict[str, Any] | None = None, **tables: pa.Table) -> pa.Table:
        for name, rows in tables.items():
            self._connection.register(name, rows)
        return self._connection.sql(query, params=values or None).to_arrow_table()
