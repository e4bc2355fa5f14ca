"""What the checks counted on each day. It is published as counts, so that any run of days can be judged from them."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import date

import pyarrow as pa

from footfall.core import clock
from footfall.core.state import digest, read_state
from footfall.web.built import Built, read_built
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

TABLE = "checked_days"


@dataclass
class Counts:
    """One day's. metrics/tables.yml says what each is."""

    date: date
    stored_rows: int = 0
    distinct_keys: int = 0
    lost_lines: int = 0
    reused_ids: int = 0
    misdated: int = 0
    shared_orders: int = 0
    is_sessionised: bool = False
    counted_events: int = 0
    left_out: int = 0
    excluded: int = 0
    with_visitor: int = 0
    in_sessions: int = 0
    mismatches: str = ""
    with_visit_id: int = 0
    agreeing: int = 0

    @property
    def is_damaged(self) -> bool:
        return bool(self.mismatches) or self.stored_rows != self.distinct_keys


_TYPES: dict[object, pa.DataType] = {date: pa.date32(), int: pa.int64(), bool: pa.bool_(), str: pa.string()}
_SCHEMA = pa.schema({column.name: _TYPES[column.type] for column in fields(Counts)})


def stamps_of(built: Built) -> dict[str, str]:
    """For each day, a digest of all that its counts depend on. Sessions cross midnight, so its neighbours count."""

    def stamp(day: date) -> str:
        near = [built.marks.get(day + step * clock.DAY) for step in (-1, 0, 1)]
        events = [mark and (mark.events, mark.newest_ms, mark.excluded) for mark in near]
        return digest((method, events))

    method = repr((built.built_as, built.method, bool(built.unfinished)))
    return {str(day): stamp(day) for day in built.marks}


def _stored(workspace: Workspace) -> dict[date, Counts]:
    return {row["date"]: Counts(**row) for row in marts.rows_of(workspace, TABLE)}


def checked_days(workspace: Workspace) -> dict[date, Counts]:
    """Without those whose sessions have been built again since."""
    now, then = stamps_of(read_built(workspace)), read_state(workspace.checks_state).get("stamps", {})
    return {day: counts for day, counts in _stored(workspace).items() if now.get(str(day)) == then.get(str(day))}


def days_due(workspace: Workspace, built: Built) -> set[date]:
    """Those that are unchecked, have changed or gone, or were damaged and may have been mended."""
    stored, checked = _stored(workspace), checked_days(workspace)
    return {day for day in {*built.marks, *stored} if day not in checked or checked[day].is_damaged}


def publish(workspace: Workspace, days: Collection[Counts]) -> None:
    rows = [vars(counts) for counts in days if counts.stored_rows or counts.lost_lines]
    marts.publish(workspace, TABLE, pa.Table.from_pylist(rows, _SCHEMA), [counts.date for counts in days])
