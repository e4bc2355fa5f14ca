"""Published tables: a folder of Parquet each, one file a month, replaced by atomic rename."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from footfall.core import atomic, strays
from footfall.core.clock import day_numbered
from footfall.core.errors import FootfallError, InputError, nearest
from footfall.workspace.folder import Workspace

UNDATED = "undated"
# By input: the table and the column that count every record of it.
RECORDS = {
    "hits": ("daily_traffic", "events"),
    "events": ("event_days", "events"),
    "podcast": ("podcast_funnel", "lines"),
}
HISTORY = ("podcast_history", "unique_downloads")


def month_of(day: date | None) -> str:
    return f"{day:%Y-%m}" if day else UNDATED


def months_in(rows: pa.Table) -> dict[str, pa.Table]:
    """The rows by the month of their `date`."""
    days: dict[str, list[date | None]] = {}
    for day in rows["date"].unique().to_pylist():
        days.setdefault(month_of(day), []).append(day)
    return {month: rows.filter(is_on(rows, some)) for month, some in days.items()}


def is_on(rows: pa.Table, days: Collection[date | None]) -> pa.ChunkedArray:
    return pc.is_in(rows["date"], pa.array(list(days), pa.date32()))


def _joined(parts: Iterable[pa.Table]) -> pa.Table:
    """A column that a release added is null on the days that have not been built again yet."""
    return pa.concat_tables(parts, promote_options="default")


def publish(workspace: Workspace, name: str, rows: pa.Table, days: Collection[date | None] | None = None) -> None:
    """Replace the given days of a table with `rows`, or the whole table where `days` is None."""
    folder = workspace.marts / name
    fresh = months_in(rows)
    stored = {path.stem for path in _files(folder)}
    months = fresh.keys() | (stored if days is None else stored & {month_of(day) for day in days})
    # A table with no rows still has a file, so that its columns are known.
    for month in months or ([] if stored else [UNDATED]):
        path = folder / f"{month}.parquet"
        parts = [fresh.get(month, rows.slice(0, 0))]
        if days is not None and month in stored:
            kept = _read(path)
            parts.append(kept.filter(pc.invert(is_on(kept, days))))
        with atomic.new_file(path) as draft:
            pq.write_table(_joined(parts).sort_by("date"), draft, compression="zstd")


def publish_changes(workspace: Workspace, name: str, rows: pa.Table) -> None:
    """Replace the whole table, but write only the months that differ. The rows are in order of `date`."""
    fresh, stored = months_in(rows), {path.stem: _read(path) for path in _files(workspace.marts / name)}
    before, after = ([some.get(month, rows.slice(0, 0)) for month in fresh | stored] for some in (stored, fresh))
    differing = [some for old, new in zip(before, after, strict=True) if not old.equals(new) for some in (old, new)]
    days = {day for some in differing for day in some["date"].unique().to_pylist()}
    publish(workspace, name, rows.filter(is_on(rows, days)), days)


def withdraw(workspace: Workspace, *tables: str) -> None:
    for name in tables:
        shutil.rmtree(workspace.marts / name, ignore_errors=True)


def names(workspace: Workspace) -> list[str]:
    return sorted(folder.name for folder in workspace.marts.glob("*") if _files(folder))


def has(workspace: Workspace, name: str) -> bool:
    return bool(_files(workspace.marts / name))


def read(
    workspace: Workspace,
    name: str,
    first: date | None = None,
    last: date | None = None,
    columns: list[str] | None = None,
) -> pa.Table:
    """Of the `columns`, it gives those that the table has."""
    if "/" in name or not has(workspace, name):
        raise InputError(f"{workspace.root} has no table {name!r}. {nearest(name, names(workspace))}")
    files = _files(workspace.marts / name)
    wanted = [
        path
        for path in files
        if (not first or path.stem >= month_of(first)) and (not last or path.stem <= month_of(last))
    ]
    rows = _joined(_read(path, columns) for path in wanted or files[:1])
    if first:
        rows = rows.filter(pc.greater_equal(rows["date"], first))
    return rows.filter(pc.less_equal(rows["date"], last)) if last else rows


def rows_of(workspace: Workspace, name: str) -> list[dict[str, Any]]:
    """All of a small table. One that is not published has none."""
    return read(workspace, name).to_pylist() if has(workspace, name) else []


def read_days(workspace: Workspace, name: str, days: Collection[date | None]) -> pa.Table:
    files, months = _files(workspace.marts / name), {month_of(day) for day in days}
    rows = _joined(map(_read, [path for path in files if path.stem in months] or files[:1]))
    return rows.filter(is_on(rows, days))


def month_digests(workspace: Workspace, name: str) -> dict[str, str]:
    return {path.stem: hashlib.sha256(path.read_bytes()).hexdigest() for path in _files(workspace.marts / name)}


def read_month(workspace: Workspace, name: str, month: str) -> pa.Table:
    return _read(workspace.marts / name / f"{month}.parquet")


def records_by_day(workspace: Workspace, source: str) -> dict[date, int]:
    """The days for which `hits`, `events` or `podcast` has data, in order, with the number of records on each."""
    return sums_by_day(workspace, *RECORDS[source])


def sums_by_day(workspace: Workspace, name: str, column: str, tenant: str | None = None) -> dict[date, int]:
    """In order. A table that is not published has no days."""
    if not has(workspace, name):
        return {}
    rows = read(workspace, name, columns=["date", column, "tenant_id"] if tenant is not None else ["date", column])
    if tenant is not None:
        rows = rows.filter(pc.equal(rows["tenant_id"], tenant))
    if not len(rows := rows.drop_null()):
        return {}
    # Arrow's own grouping, like `to_numpy`, would import pandas, which takes longer than most commands that call this.
    numbers, amounts = (np.from_dlpack(one.combine_chunks()) for one in (rows["date"].cast(pa.int32()), rows[column]))
    days, places = np.unique(numbers, return_inverse=True)
    return {
        day_numbered(day): int(total) for day, total in zip(days.tolist(), np.bincount(places, amounts), strict=True)
    }


def days_with_data(workspace: Workspace, inputs: Collection[str] = RECORDS) -> Counter[date]:
    """For each such day but the strays, how many of the `inputs` have it. Another host's history is a podcast's."""
    days = {source: set(strays.regular_days(records_by_day(workspace, source))) for source in inputs}
    if "podcast" in days:
        days["podcast"].update(day for day in sums_by_day(workspace, *HISTORY) if not strays.is_future(day))
    return Counter(day for some in days.values() for day in some)


def day_shown(workspace: Workspace, inputs: Collection[str] = RECORDS) -> date:
    """The last reported day. If none was set and yesterday has no data, the newest day that has it."""
    day = workspace.reported_days()[-1]
    if workspace.settings.date or workspace.settings.date_to:
        return day
    if day in (known := days_with_data(workspace, inputs) or days_with_data(workspace)):
        return day
    # One input often runs a little past the others, and that last sliver of a day is seldom the one wanted.
    return max(sorted(known)[-2:], key=lambda day: (known[day], day), default=day)


def latest_checks(workspace: Workspace) -> list[dict[str, Any]]:
    """Those that ran last, which after a wrong reading of the clock are not those with the latest time."""
    if not has(workspace, "checks"):
        return []
    files, noted = _files(workspace.marts / "checks"), workspace.recall("checked_on") or ""
    rows = _read(next((path for path in files if noted.startswith(path.stem)), files[-1]))
    # A day's rows are in the order in which they were stored. Format 1 noted no day.
    last = max((place for place, day in enumerate(rows["date"].to_pylist()) if str(day) == noted), default=-1)
    rows = rows.filter(pc.equal(rows["checked_at"], rows["checked_at"][last]))
    return list(rows.drop_columns("checked_at").to_pylist())  # to convert a time, Arrow would import pandas


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"))


def _read(path: Path, columns: list[str] | None = None) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            return file.read(columns)
    except (pa.ArrowInvalid, OSError) as error:
        raise FootfallError(
            f"{path} is damaged ({error}). Delete the folder {path.parent}, and the next run publishes it again."
        ) from None


def by_counter(rows: pa.Table, counter: int | str | None) -> pa.Table:
    if counter is not None and "counter_id" not in rows.column_names:
        raise InputError("This table is not kept by counter.")
    if counter is not None and not str(counter).isdecimal():
        raise InputError(f"A counter is a whole number, not {counter!r}.")
    return rows if counter is None else rows.filter(pc.equal(rows["counter_id"], int(counter)))


def by_tenant(rows: pa.Table, tenant: str | None) -> pa.Table:
    """One tenant's rows, or with None all of them, a tenant at a time."""
    if tenant is None:
        return rows.sort_by("tenant_id") if "tenant_id" in rows.column_names else rows
    if "tenant_id" not in rows.column_names:
        raise InputError("This table is not kept by tenant.")
    if tenant not in (tenants := rows["tenant_id"].drop_null().unique().to_pylist()):
        raise InputError(f"The table has no rows for the tenant {tenant!r}. {nearest(tenant, tenants)}")
    return rows.filter(pc.equal(rows["tenant_id"], tenant))
