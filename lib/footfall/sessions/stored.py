"""Reading what a workspace has stored of its event files: their state, and their sessionised rows."""

from itertools import count, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from footfall.core import engine, state
from footfall.core.errors import InputError
from footfall.inputs.memory import Memory
from footfall.sessions import format1
from footfall.sessions.entries import Entry
from footfall.sessions.keys import Columns
from footfall.sessions.rule import Rule
from footfall.workspace.folder import Workspace

STATE, LOCK = "_state.json", "event files"
ROW = pa.schema({"visitor": pa.string(), "at_us": pa.int64(), "campaign": pa.string(), "session_id": pa.string()})


def columns_of(workspace: Workspace) -> Columns:
    settings, chosen = workspace.settings, workspace.settings.sessions
    return Columns(chosen.visitor, chosen.time, chosen.campaign, date_order=settings.date_order)


def state_of(workspace: Workspace) -> dict[str, Any]:
    return state.read_state(workspace.sessionised / STATE, _remedy(workspace), "entries")


def memory_of(workspace: Workspace, stored: dict[str, Any]) -> Memory:
    return Memory(workspace.data / "intake" / "events", stored.get("memory", 0), _remedy(workspace))


def _remedy(workspace: Workspace) -> str:
    return f"Move {workspace.sessionised} away, and the next run reads the event files again."


def stored_rule(workspace: Workspace) -> Rule:
    """The one by which the stored sessions were cut, whatever the settings say now."""
    method = state_of(workspace).get("method")
    return Rule(**method[0]) if method else Rule.of_workspace(workspace)


def known_files(workspace: Workspace) -> list[str]:
    """The paths at which the event files that were read were last seen."""
    with workspace.lock(LOCK):
        if not (stored := state_of(workspace)) or format1.is_format1(stored):
            return sorted(old["origin"] for old in stored.get("entries", []))
        return sorted({source.path for source in memory_of(workspace, stored).sources.values() if source.path})


def newest_keys(workspace: Workspace, limit: int) -> pa.Table:
    """`visitor` and `time` of the last rows of the newest file."""
    with workspace.lock(LOCK):
        if not (stored := state_of(workspace)).get("entries"):
            raise InputError(f"{workspace.root} has no hits and no event files yet.")
        entries = [format1.entry_of(old) if format1.is_format1(stored) else Entry(**old) for old in stored["entries"]]
        entry = max(entries, key=_end_of_longest_stretch)
        file = entry.reopen(workspace.sessionised, Rule.of(zone=workspace.zone), columns_of(workspace))
        keys = file.keys(list(file.slices())[-1])[-limit:]
    visitor = keys["visitor"].cast(pa.large_string())
    rows = pa.table({"visitor": visitor, "time": keys["at_us"].cast(pa.timestamp("us", "UTC"))})
    return rows.filter(pc.not_equal(visitor, "")).drop_null()


def _end_of_longest_stretch(entry: Entry) -> float:
    """Its last time, but for strays."""
    return max(((last - first, last) for first, last in entry.stretches), default=(0, -np.inf))[1]


def rows_between(workspace: Workspace, start_us: int, end_us: int, one_in: int) -> pa.Table:
    """The rows of that time, for one visitor in so many. A slice with no event in that time is not read."""
    folder, found = workspace.sessionised, [ROW.empty_table()]
    with workspace.lock(LOCK):
        if format1.is_format1(stored := state_of(workspace)):
            raise InputError("An earlier footfall stored these sessions. Bring them up to date with book.sessionise().")
        for entry in (Entry(**entry) for entry in stored.get("entries", [])):
            if not any(first_us < end_us and last_us >= start_us for first_us, last_us in entry.stretches):
                continue
            file, numbers = entry.reopen(folder, Rule.of_workspace(workspace), columns_of(workspace)), count()
            for part in entry.parts(folder):
                groups, spans = list(islice(numbers, len(part.group_rows))), part.spans()
                if np.any((spans["first_us"].to_numpy() < end_us) & (spans["last_us"].to_numpy() >= start_us)):
                    with pq.ParquetFile(file.parquet) as output:
                        ids = output.read_row_groups(groups, ["session_id"])[0]
                    found.append(_sampled(file.keys(groups).append_column("session_id", ids), start_us, end_us, one_in))
    return pa.concat_tables(found)


def _sampled(rows: pa.Table, start_us: int, end_us: int, one_in: int) -> pa.Table:
    rows = rows.filter(pc.and_(pc.greater_equal(rows["at_us"], start_us), pc.less(rows["at_us"], end_us)))
    if "campaign" not in rows.column_names:
        rows = rows.append_column("campaign", pa.repeat("", len(rows)))
    query = "FROM rows WHERE visitor <> '' AND hash(visitor) % $one_in = 0"
    return engine.evaluate(query, rows.select(ROW.names).cast(ROW), one_in=one_in).cast(ROW)
