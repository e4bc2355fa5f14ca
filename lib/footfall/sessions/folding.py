"""Bring the sessions and the daily counts up to date with the entries that came and went.

A change cannot move the start of an earlier session, nor of one after a silence, so only spans near it are rejoined.
"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import atomic, clock, engine
from footfall.inputs.marks import Ints
from footfall.inputs.times import days_of
from footfall.sessions import slices
from footfall.sessions.entries import SPANS, Entry, Unfolded
from footfall.sessions.files import fold_files
from footfall.sessions.rule import Rule
from footfall.sessions.stretches import Stretch, bounds, meet, merged
from footfall.sessions.tallies import Tallier


class Day(NamedTuple):
    date: str
    events: int
    visitors: int
    sessions: int


def fold(unfolded: list[Unfolded], draft: Path, rule: Rule) -> list[Entry]:
    stems = [draft / SPANS / some.entry.name for some in unfolded]
    talliers, done = [Tallier(some.tickets, rule.zone) for some in unfolded], []
    files = [some.file for some in unfolded]
    folded = fold_files(files, stems, rule, True, lambda number, *keys: talliers[number].add(*keys))
    for some, parts, tallier in zip(unfolded, folded, talliers, strict=True):
        spans, rows = pa.concat_tables(part.spans() for part in parts), some.file.metadata.num_rows
        some.entry.write_tickets(draft, some.tickets)
        done.append(
            replace(
                tallier.onto(some.entry),
                rows=rows,
                rows_without_session=rows - (pc.sum(spans["events"]).as_py() or 0),
                stretches=merged(spans["first_us"].to_numpy(), spans["last_us"].to_numpy(), clock.DAY_US),
                slices=tuple(asdict(part) | {"stem": part.stem.name} for part in parts),
            )
        )
    return done


def unsettled(changed: list[Entry], kept: list[Entry], rule: Rule) -> list[Stretch]:
    """Where sessions may differ after a change: from it on, to the next time that everyone is silent for the gap."""
    busy_from, busy_to = bounds(merged(*_bounds_of(changed + kept), rule.gap_us))
    first_us, _ = _bounds_of(changed)
    around = np.searchsorted(busy_from, first_us, "right") - 1
    # A session's campaign may come from any time since its start.
    return merged(busy_from[around] if rule.cuts_on_campaign else first_us, busy_to[around], 0)


def _bounds_of(entries: list[Entry]) -> tuple[Ints, Ints]:
    return bounds(stretch for entry in entries for stretch in entry.stretches)


def _within(entries: list[Entry], times: list[Stretch], lead_us: int = 0) -> list[Entry]:
    """Those with events in these times, or shortly before."""
    owners = [entry for entry in entries for _ in entry.stretches]
    first_us, last_us = _bounds_of(entries)
    is_met = meet(first_us, last_us + lead_us, times)
    return list({entry.name: entry for entry, met in zip(owners, is_met, strict=True) if met}.values())


def rejoin(
    kept: list[Entry], added: list[Entry], times: list[Stretch], folder: Path, draft: Path, rule: Rule
) -> list[Entry]:
    """Give every entry its `starts` in the draft. Returns the kept entries in which a session moved."""
    near, settled = _within(kept, times, rule.gap_us), {}
    near_names = {entry.name for entry in near}
    for entry in kept:
        atomic.share(entry.tickets_file(folder), entry.tickets_file(draft))
        for old, new in zip(entry.parts(folder), entry.parts(draft), strict=True):
            for kind in ("spans", "rows") + (() if entry.name in near_names else ("starts",)):
                atomic.share(old.file(kind), new.file(kind))
            settled[new.stem] = old.file("starts")
    parts = [part for entry in near + added for part in entry.parts(draft)]
    slices.join_all(parts, rule, settled, lambda first_us: meet(first_us, first_us, times))
    return [
        entry
        for entry in near
        if any(part.file("starts").read_bytes() != settled[part.stem].read_bytes() for part in entry.parts(draft))
    ]


def count_days(days: list[Day], entries: list[Entry], times: list[Stretch], draft: Path, rule: Rule) -> list[Day]:
    """The days, with those that the times touch counted again."""
    firsts, lasts = (days_of(at_us, rule.zone).tolist() for at_us in bounds(times))
    numbers = sorted({day for first, last in zip(firsts, lasts, strict=True) for day in range(first, last + 1)})
    dates = [clock.day_numbered(number) for number in numbers]
    whole = [(clock.start_of(day, rule.zone), clock.start_of(day + clock.DAY, rule.zone) - 1) for day in dates]
    touched = set(map(str, dates))
    others = [day for day in days if day.date not in touched]
    if not (parts := [part for entry in _within(entries, whole) for part in entry.parts(draft)]):
        return others
    with engine.connect(draft.parent / "spill", memory_limit="1GB") as connection:
        connection.register("spans", slices.all_spans(parts))
        found = connection.execute(engine.sql("sessions/event_days"), {"days": numbers}).fetchall()
    return sorted(others + [Day(str(day), *counts) for day, *counts in found])
