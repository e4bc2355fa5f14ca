"""`sessionise` for data that is already in Python."""

import sys
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import duckdb
import pyarrow as pa

from footfall.core.engine import identifier
from footfall.core.errors import InputError, plain_errors
from footfall.inputs.times import TimeReader
from footfall.sessions import spans
from footfall.sessions.keys import Columns, make_room, read_keys
from footfall.sessions.rule import Rule


@plain_errors
def sessionise(
    events: Any,
    out: Any = None,
    *,
    visitor: str | None = None,
    time: str | None = None,
    campaign: str | None = None,
    gap: str | timedelta = "30m",
    timezone: str = "UTC",
    split: str | Iterable[str] = (),
    sessions: Any = None,
    encoding: str = "utf-8",
    date_order: str | None = None,
) -> Any:
    """Add `session_id` to every row, in the same order.

        footfall.sessionise(events, visitor="user_id", time="timestamp", gap="30m")

    A DataFrame, an Arrow table or a DuckDB relation comes back as the same kind. Files, folders and globs are
    written to `out`, with one row per session in `sessions` if that is given, and a summary comes back.
    """
    rule, columns = Rule.of(gap, timezone, split), Columns(visitor, time, campaign, encoding, date_order)
    is_frame = "pandas" in sys.modules and isinstance(events, sys.modules["pandas"].DataFrame)
    if not is_frame and not isinstance(events, pa.Table | duckdb.DuckDBPyRelation):
        from footfall.sessions.files import sessionise_files

        sources = [events] if isinstance(events, str) or hasattr(events, "__fspath__") else events
        if not isinstance(sources, list | tuple) or out is None:
            raise InputError("Give a pandas DataFrame, an Arrow table or a DuckDB relation, or paths and `out`.")
        return sessionise_files(sources, out, rule, columns, sessions)
    if out or sessions:
        raise InputError("`out` and `sessions` go with paths. For data in memory, save what comes back.")
    if is_frame:
        names = [str(name) for name in events.columns]
        chosen = columns.choose(names, "the DataFrame", rule.cuts_on_campaign)
        series = {name: events.iloc[:, names.index(name)] for name in chosen}
        time_name = chosen[1]
        if series[time_name].dtype == object:  # Arrow would give all its values the type and the zone of the first
            series[time_name] = series[time_name].astype("string")
        ids = _ids(pa.table({name: _from_pandas(values) for name, values in series.items()}), rule, columns)
        renamed = events.rename(columns=dict(zip(names, make_room(names), strict=True)))
        return renamed.assign(session_id=ids.to_pandas().array)
    table = events if isinstance(events, pa.Table) else events.to_arrow_table()
    ids = _ids(table.select(columns.choose(table.column_names, "the table", rule.cuts_on_campaign)), rule, columns)
    table = table.rename_columns(make_room(table.column_names)).append_column("session_id", ids)
    if isinstance(events, pa.Table):
        return table
    # Asking the relation keeps the result on its connection. Arrow has no name for some types, so they are restored.
    casts = (f"#{place}::{kind}" for place, kind in enumerate([*events.types, "VARCHAR"], 1))
    select = ", ".join(f"{cast} AS {identifier(name)}" for cast, name in zip(casts, table.column_names, strict=True))
    sessionised = table  # noqa: F841 - DuckDB finds the table under this name
    return events.query("footfall_input", f"SELECT {select} FROM sessionised")


def _from_pandas(series: Any) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # values of several types, or integers past 64 bits
        return pa.array(series.astype("string"))


def _ids(chosen: pa.Table, rule: Rule, columns: Columns) -> pa.Array:
    times = TimeReader(f"Column {chosen.column_names[1]!r}", rule.zone, columns.date_order, lambda: [chosen[1]])
    found, span_of_row = spans.fold(read_keys(chosen, times), rule)
    ids, session_of_span = spans.numbered_ids(found, spans.join(found, rule)[0])
    return ids.take(spans.for_rows(session_of_span, span_of_row))
