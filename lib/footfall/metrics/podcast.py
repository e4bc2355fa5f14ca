"""The podcast metrics, answered by DuckDB from the published tables."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import pyarrow as pa

from footfall.core import engine, strays
from footfall.core.clock import name_days
from footfall.core.errors import InputError, nearest
from footfall.core.state import read_state
from footfall.metrics.partial_days import last_ended, partial_days
from footfall.metrics.podcast_downloads import downloads
from footfall.metrics.podcast_rows import DIMENSIONS, DOWNLOAD_TABLES, Reader, dimensions_of, listed
from footfall.metrics.question import CALENDAR, Coverage, Figures, Question
from footfall.metrics.segment import Condition
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

__all__ = ["DIMENSIONS", "METRICS", "answer", "coverage", "history_days", "history_notes"]


@dataclass(frozen=True)
class Metric:
    meaning: str
    table: str  # the one with all the dimensions that it can be cut by
    figures: Callable[[Reader, Question], Figures]
    is_count: bool = False
    if_absent: str = "0"  # in a row that only another metric has


def _mean_daily_listeners(reader: Reader, question: Question) -> Figures:
    rows = reader.rows("podcast_listeners", ["tenant", *question.by], question.segment)
    if "tenant" not in question.by and len(rows["tenant"].unique()) > 1:
        raise InputError(
            "Listeners cannot be added across tenants, since one person may listen to several. "
            "Cut by tenant, or keep to one."
        )
    calendar = [name for name in question.by if name in CALENDAR]
    days = reader.rows("podcast_days", calendar, (one for one in question.segment if one.dimension in CALENDAR))
    query = engine.sql(
        "metrics/podcast_listeners",
        by=listed(question.by),
        calendar=listed(calendar),
        tenant=listed([name for name in question.by if name == "tenant"]),
    )
    own = (one for one in question.segment if one.dimension == "tenant")
    lines = reader.of_all_time().rows("podcast_funnel", ["tenant"], own)
    stray_days = sorted(strays.stray_days(marts.records_by_day(reader.workspace, "podcast")))
    return Figures(reader.query(query, {"strays": stray_days}, rows=rows, days=days, lines=lines))


def _subscribers(reader: Reader, question: Question) -> Figures:
    if not marts.has(reader.workspace, "podcast_subscribers"):
        raise InputError("Subscribers have not been counted in this workspace. Run `footfall podcast --recount`.")
    rows = reader.rows("podcast_subscribers", ["feed", "tenant", *question.by], question.segment)
    notes = []
    if not len(rows):
        notes.append("Subscribers are not known: no aggregator is on record as stating them in a fetch of the feed.")
    elif "date" not in question.by and len(rows["date"].unique()) > 1:
        notes.append("Over several days, subscribers are the last number that each aggregator stated.")
    if reader.table("podcast_subscribers")["tenant_id"].null_count:
        notes.append("Some subscribers are of a feed whose path names no tenant, so their tenant is empty.")
    query = engine.sql("metrics/podcast_subscribers", by=listed(question.by))
    return Figures(reader.query(query, rows=rows), tuple(notes))


METRICS = {
    "downloads": Metric(
        "Downloads by the IAB's guidelines: one for each listener, episode and window",
        "podcast_downloads",
        downloads,
        is_count=True,
    ),
    "mean_daily_listeners": Metric(
        "One tenant's distinct listeners a day, as a mean over the days that have logs, since its first",
        "podcast_listeners",
        _mean_daily_listeners,
    ),
    "subscribers": Metric(
        "What aggregators last stated when they fetched the feed, added up over aggregators",
        "podcast_subscribers",
        _subscribers,
        if_absent="NULL",
    ),
}


def history_days(workspace: Workspace, tenant: str | None = None) -> dict[date, int]:
    """The days that another host's history fills, with their downloads."""
    return marts.sums_by_day(workspace, *marts.HISTORY, tenant)


def history_notes(days: dict[date, int], first: date, last: date) -> list[str]:
    if not (shown := [day for day in days if first <= day <= last]):
        return []
    return [
        f"History from another host fills {name_days(shown)}. It was counted by that host's method, and has no app, "
        "device, country, hour or listeners."
    ]


def coverage(workspace: Workspace) -> Coverage:
    days = marts.rows_of(workspace, "podcast_days")
    logged, ended = marts.records_by_day(workspace, "podcast"), last_ended(workspace, "podcast")
    hours = {date.fromisoformat(day): lines for day, lines in read_state(workspace.log_hours).items()}
    return Coverage(
        dict(sorted((history_days(workspace) | logged).items())),
        provisional={day["date"] for day in days if day["is_provisional"]},
        estimated={day["date"] for day in days if day["is_approximate"] or day.get("is_estimate")},
        partial=partial_days(logged, ended, hours),
    )


def answer(workspace: Workspace, question: Question) -> Figures:
    for name in question.metrics:
        held = dimensions_of(METRICS[name].table)
        if others := [one for one in (*question.by, *question.segment.dimensions) if one not in held]:
            raise InputError(f"{name} is not known by {others[0]}. It can be cut by {', '.join(sorted(held))}.")
    with engine.connect() as connection:
        reader = Reader(workspace, question.period, connection)
        history = reader.of_all_time()
        for condition in question.segment:
            _check_values(condition, reader, history)
        parts = {name: METRICS[name].figures(reader, question) for name in question.metrics}
        rows = _side_by_side(reader, question, {name: part.rows for name, part in parts.items()})
    filled = history_days(workspace, question.segment.only_value("tenant"))
    notes = history_notes(filled, question.period.first, question.period.last)
    return Figures(rows, (*notes, *(note for part in parts.values() for note in part.notes)))


def _side_by_side(reader: Reader, question: Question, parts: dict[str, pa.Table]) -> pa.Table:
    stacked = pa.concat_tables(parts.values(), promote_options="permissive")
    # With no dimension each metric has given its one row, and a null there is its answer.
    values = (
        f"coalesce(max({name}), {METRICS[name].if_absent if question.by else 'NULL'}) AS {name}" for name in parts
    )
    return reader.query(f"SELECT {listed(question.by)} {', '.join(values)} FROM rows GROUP BY ALL", rows=stacked)


def _check_values(condition: Condition, reader: Reader, history: Reader) -> None:
    """The other months are read only for a value that the period lacks."""
    name = condition.dimension
    if DIMENSIONS[name].is_number:
        pattern, form = (r"1?\d|2[0-3]", "0 to 23") if name == "hour" else (r"0|-?[1-9]\d*", "whole, such as 0 or 7")
        if wrong := [value for value in condition.values if not re.fullmatch(pattern, value.removesuffix("*") or "0")]:
            raise InputError(f"There is no {name} {wrong[0]!r}. Its values are {form}.")
        return
    for source in (reader, history):
        known = _values_of(name, source)
        absent = [value for value in condition.exact if value not in known]
        absent += [f"{start}*" for start in condition.prefixes if not any(one.startswith(start) for one in known)]
        if not absent:
            return
    raise InputError(f"No {name} in the podcast figures is {absent[0]!r}. {nearest(absent[0], known - {''})}")


def _values_of(dimension: str, reader: Reader) -> set[str]:
    holders = ("podcast_days", "podcast_funnel", *DOWNLOAD_TABLES)
    tables = [next(table for table in holders if dimension in dimensions_of(table))]
    if dimension == "tenant":
        tables.append("episode_stats")  # one may have nothing but history
    if dimension == "app" and marts.has(reader.workspace, "podcast_subscribers"):
        tables.append("podcast_subscribers")
    return {str(value) for table in tables for value in reader.rows(table, [dimension])[dimension].unique().to_pylist()}
