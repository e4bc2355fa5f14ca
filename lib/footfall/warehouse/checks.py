"""The checks on the layers. Each finds its offenders through `_dist`, and needs only a read-only user."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from footfall.core import clock, strays
from footfall.core.engine import sql
from footfall.warehouse.balance import SINCE, Scope, in_chunks
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.findings import Finding, Rows, health, weeks_before
from footfall.warehouse.schema import CONTRACT, ERASED, EVENT, RAW
from footfall.workspace.folder import Workspace

ON_DAYS = "EventDate IN {days:Array(Date)}"
FATES = ("accepted", "duplicates", "rejects", "erased")
FAST_CLOCK = timedelta(hours=1)
_NO_OFFSETS = "SELECT '' AS topic, toUInt64(0) AS partition, toUInt64(0) AS offset WHERE false"
IDS_AT_ONCE = 10_000_000
LAST_DATE = date(2149, 6, 6)  # that ClickHouse's Date can hold


@dataclass(frozen=True)
class Subject:
    workspace: Workspace
    warehouse: Warehouse
    scope: Scope

    @cached_property
    def regular_days(self) -> list[date]:
        """Every day with events, but for the strays."""
        days = self.warehouse.rows(f"SELECT EventDate AS date, count() AS rows FROM {EVENT.dist} GROUP BY EventDate")
        return strays.regular_days({day["date"]: day["rows"] for day in days})

    def by_day(self, query: str, **values: Any) -> Rows:
        """The rows of a query over the scope's days, a month at a time."""
        chunks = in_chunks(dict.fromkeys(self.scope.days, 1), 31)
        return [row for days in chunks for row in self.warehouse.rows(query, days=days, **values)]


def contract(warehouse: Warehouse) -> Finding:
    breaches = [breach for node in warehouse.nodes for breach in warehouse.breaches(CONTRACT, node)]
    return Finding("the contract's columns and types", f"{len(breaches)} differences", len(breaches), breaches)


def delivery(warehouse: Warehouse) -> Finding:
    warehouse.value(f"SELECT count() FROM {RAW.dist}")  # fails unless every shard answers
    query = sql("warehouse/check_queries/queue")
    queued = [{"node": node.name, **row} for node in warehouse.nodes for row in warehouse.rows(query, node)]
    waiting = sum(row["waiting"] for row in queued)
    return Finding("every shard answers, no insert waits", f"every shard answers, {waiting:,} waiting", waiting, queued)


def layer_balance(subject: Subject) -> Finding:
    loads = subject.scope.loads
    raw, accepted, duplicates, rejects, erased = (sum(load[name] for load in loads) for name in ("raw", *FATES))
    offenders = [load for load in loads if load["problem"]]
    off = sum(abs(load["raw"] - sum(load[fate] for fate in FATES)) for load in offenders)
    actual = f"{accepted:,} accepted + {duplicates:,} duplicates + {rejects:,} rejects"
    return Finding(f"{raw:,} raw", f"{actual} + {erased:,} erased" if erased else actual, off, offenders)


def reused_ids(subject: Subject, rows: int) -> Rows:
    """Only the scope's days and their neighbours are compared, so the cost does not grow with history."""
    days = sorted({day + step * clock.DAY for day in subject.scope.days for step in (-1, 0, 1)})
    days = [day for day in days if clock.EPOCH.date() <= day <= LAST_DATE]
    query, shares = sql("warehouse/check_queries/reused_ids"), math.ceil(rows / IDS_AT_ONCE)
    return [
        row for share in range(shares) for row in subject.warehouse.rows(query, days=days, shares=shares, share=share)
    ]


def placement(subject: Subject) -> Finding:
    weights = subject.warehouse.shard_weights
    slots = [shard for shard, weight in enumerate(weights, 1) for _ in range(weight)]
    found = []
    for table in CONTRACT if len(weights) > 1 else ():
        query = sql(
            "warehouse/check_queries/placement",
            label=table.name,
            table=table.dist,
            scope=ON_DAYS if table is EVENT else SINCE,
            shard_by=table.shard_by,
            slots=slots,
            slot_count=len(slots),
        )
        found += (
            subject.by_day(query) if table is EVENT else subject.warehouse.rows(query, since_ms=subject.scope.since_ms)
        )
    misplaced = sum(row["rows"] for row in found)
    return Finding("0 on the wrong shard", f"{misplaced:,} on the wrong shard", misplaced, found)


def kafka_offsets(subject: Subject) -> Finding:
    erased = sql("warehouse/check_queries/erased_offsets") if subject.warehouse.has(ERASED) else _NO_OFFSETS
    query = sql("warehouse/check_queries/offsets", since=SINCE, erased=erased)
    gaps = subject.warehouse.rows(query, since_ms=subject.scope.since_ms)
    missing = sum(gap["missing"] for gap in gaps)
    return Finding("0 offsets skipped", f"{missing:,} skipped", missing, gaps, "warn" if gaps else "pass")


def freshness(subject: Subject) -> Finding:
    """Judged against the end of the reported day, so that a rerun for an old day gives the same answer."""
    workspace = subject.workspace
    day, hours = workspace.reported_days()[-1], workspace.settings.warehouse.max_age_hours
    due_us = min(clock.start_of(day + clock.DAY, workspace.zone), clock.to_us(clock.now()))
    newest_day = max((other for other in subject.regular_days if other <= day), default=clock.EPOCH.date())
    # A counter's zone may be behind the workspace's, and a visitor's clock a little fast.
    latest_us = min(clock.start_of(newest_day + 2 * clock.DAY, workspace.zone), clock.to_us(clock.now() + FAST_CLOCK))
    query = sql("warehouse/check_queries/freshness")
    newest_us = subject.warehouse.value(query, day=newest_day, latest_seconds=latest_us // 1_000_000) * 1_000_000
    newest = f"newest at {clock.EPOCH + newest_us * clock.MICROSECOND:%Y-%m-%d %H:%M} UTC" if newest_us else "no events"
    is_stale = due_us - newest_us > hours * 3.6e9
    return health(
        workspace, f"an event in the last {hours:g} h of {day}", newest, 0, [{"events": newest}] if is_stale else []
    )


def recent_volume(subject: Subject) -> tuple[date, dict[date, int]]:
    """The reported day, or the newest if that is earlier, and the events on it and its weekday in the weeks before."""
    regular, reported = set(subject.regular_days), subject.workspace.reported_days()[-1]
    day = min(reported, max(regular.intersection(subject.scope.days) or regular, default=reported))
    days = [day, *regular.intersection(weeks_before(day))]
    rows = subject.warehouse.rows(sql("warehouse/check_queries/volume"), days=days)
    return day, {row["date"]: row["events"] for row in rows}
