"""Judge some days from their counts, for `footfall check` and the pages alike. Each day is judged by itself."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from statistics import median

from footfall.core import clock
from footfall.core.messages import counted
from footfall.warehouse.findings import Finding, Rows, health, weeks_before
from footfall.web.checked import Counts
from footfall.workspace.folder import Workspace

MANY_VISITORS = 3  # one buyer may well open the same receipt on two devices
AN_ANSWER = "an answer"  # what a check expected, if the warehouse gave none
Days = Collection[Counts]


@dataclass
class FileDay:
    """One file's lines on one day, or on none."""

    date: date | None
    file: str
    lines: int = 0
    faults: dict[str, int] = field(default_factory=dict)  # the lines that were not counted, by outcome

    @property
    def rejects(self) -> int:
        return sum(self.faults.values())

    @property
    def share(self) -> float:
        return self.rejects / self.lines


def file_days(rows: Rows) -> list[FileDay]:
    """From the rows of a table of lines."""
    found: dict[tuple[date | None, str], FileDay] = {}
    for row in rows:
        one = found.setdefault((row["date"], row["file"]), FileDay(row["date"], row["file"]))
        one.lines += row["lines"]
        if row["outcome"] != "accepted":
            one.faults[row["outcome"]] = row["lines"]
    return list(found.values())


def _total(days: Days, name: str) -> int:
    return sum(getattr(day, name) for day in days)


def _having(days: Days, name: str) -> Rows:
    return [{"date": day.date, name: getattr(day, name)} for day in days if getattr(day, name)]


def lines_accounted_for(days: Days, files: Collection[FileDay]) -> Finding:
    lines, rejects = sum(one.lines for one in files), sum(one.rejects for one in files)
    events, lost = _total(days, "distinct_keys"), _total(days, "lost_lines")
    held = max(lines - rejects - lost, 0)
    actual = f"{min(events, held):,} accepted + {max(held - events, 0):,} duplicates + {rejects:,} rejects"
    actual += f"; {lost:,} are gone from the warehouse" if lost else ""
    actual += f"; {counted(events - held, 'event')} of no known load" if events > held else ""
    return Finding(counted(lines, "line"), actual, lost, _having(days, "lost_lines"))


def no_duplicates(days: Days) -> Finding:
    rows, keys = _total(days, "stored_rows"), _total(days, "distinct_keys")
    doubled = [day for day in days if day.stored_rows != day.distinct_keys]
    if offenders := [{"date": day.date, "rows": day.stored_rows, "keys": day.distinct_keys} for day in doubled]:
        return Finding(f"{keys:,} keys", f"{rows:,} rows", rows - keys, offenders)
    return reused_ids(rows, _total(days, "reused_ids"), _having(days, "reused_ids"))


def reused_ids(rows: int, ids: int, offenders: Rows) -> Finding:
    if not ids:
        return Finding(f"{rows:,} keys", f"{rows:,} rows")
    actual = f"{rows:,} rows, {counted(ids, 'WatchID')} under two days or cookies"
    return Finding(f"{rows:,} keys", actual, ids, offenders, "warn")


def sessions_cover_events(days: Days) -> Finding:
    if not (built := [day for day in days if day.is_sessionised]):
        return Finding("sessions for the loaded days", "none built yet", status="pending")
    events, known, in_sessions, left_out, excluded = (
        _total(built, name) for name in ("counted_events", "with_visitor", "in_sessions", "left_out", "excluded")
    )
    actual = f"{in_sessions:,} in sessions + {events - known:,} with no visitor"
    actual += f" + {left_out:,} left out as bots or by web.exclude" if left_out else ""
    actual += f"; {excluded:,} left out with their sessions by web.exclude" if excluded else ""
    actual += f"; {len(days) - len(built)} days pending" if len(days) > len(built) else ""
    return Finding(f"{events + left_out:,} events", actual, abs(known - in_sessions), _having(built, "mismatches"))


def visit_agreement(workspace: Workspace, days: Days) -> Finding:
    """It only warns, because Metrica also cuts a visit at each click on an advert."""
    limit = workspace.settings.warehouse.min_visit_agreement
    sessions, agreeing = _total(days, "with_visit_id"), _total(days, "agreeing")
    if not sessions:
        is_built = any(day.is_sessionised for day in days)
        return Finding("sessions with a VisitID", "none has one" if is_built else "none built yet", status="pending")
    odd = [
        {"date": day.date, "sessions": day.with_visit_id, "agreeing": day.agreeing}
        for day in days
        if day.agreeing < limit * day.with_visit_id
    ]
    actual = f"{agreeing / sessions:.2%} of {sessions:,} sessions are one to one"
    actual += f", but fewer on {counted(len(odd), 'day')}" if odd and agreeing >= limit * sessions else ""
    return Finding(f"at least {limit:.0%}", actual, sessions - agreeing, odd, "warn" if odd else "pass")


def order_ids(days: Days) -> Finding:
    return shared_orders(_total(days, "shared_orders"), _having(days, "shared_orders"))


def shared_orders(ids: int, offenders: Rows) -> Finding:
    """An id that many visitors send is probably a placeholder, and hides their purchases."""
    actual = f"{counted(ids, 'id')}, each counted as one order" if ids else "none"
    return Finding(f"none from {MANY_VISITORS} or more visitors", actual, ids, offenders, "warn" if ids else "pass")


def too_many_rejects(workspace: Workspace, files: Iterable[FileDay]) -> list[FileDay]:
    """The worst first."""
    over = [one for one in files if one.share > workspace.settings.warehouse.max_reject_share]
    return sorted(over, key=lambda one: (-one.share, str(one.date), one.file))


def rejects(workspace: Workspace, files: Collection[FileDay]) -> Finding:
    over, lines = too_many_rejects(workspace, files), sum(one.lines for one in files)
    actual = f"{sum(one.rejects for one in files) / max(lines, 1):.2%}"
    actual += f" in all, and {over[0].share:.2%} of {over[0].file}" if over else ""
    actual += f" on {over[0].date}" if over and over[0].date else ""
    offenders = [{"file": one.file, "date": one.date or "none", "lines": one.lines, **one.faults} for one in over]
    expected = f"at most {workspace.settings.warehouse.max_reject_share:.2%} of a file's day"
    return health(workspace, expected, actual, sum(one.rejects for one in over), offenders)


def volume(workspace: Workspace, days: Mapping[date, int], comparable: Mapping[date, int]) -> Finding:
    """Both give events by day. A difference that chance explains, as on a small site, is none."""
    limit = workspace.settings.warehouse.max_volume_change
    peers = {day: [comparable[peer] for peer in weeks_before(day) if peer in comparable] for day in days}
    usual = {day: round(median(events)) for day, events in peers.items() if events}
    shown = list(usual or days)
    actual = f"{sum(days[day] for day in shown):,} events on {clock.name_days(shown)}"
    if not usual:
        return Finding("an earlier week to compare with", actual, status="pending")
    odd = [
        {"date": day, "events": days[day], "usual": events}
        for day, events in usual.items()
        if abs(days[day] - events) > max(limit * events, 4 * math.sqrt(max(events, days[day])))
    ]
    actual += f", with {counted(len(odd), 'day')} far from the usual" if odd and len(usual) > 1 else ""
    return health(workspace, f"within {limit:.0%} of {sum(usual.values()):,}", actual, 0, odd)


def event_dates(workspace: Workspace, days: Days) -> Finding:
    limit, misdated = workspace.settings.warehouse.max_misdated_share, _total(days, "misdated")
    odd = [
        {"date": day.date, "events": day.stored_rows, "misdated": day.misdated}
        for day in days
        if day.misdated > limit * day.stored_rows
    ]
    expected = f"EventDate is the day in {workspace.zone}"
    return health(workspace, expected, f"{misdated:,} on another day", misdated if odd else 0, odd)
