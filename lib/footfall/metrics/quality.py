"""What is wrong with a period's data, in plain words. It opens no engine."""

from collections import Counter
from datetime import date
from functools import cached_property
from typing import NamedTuple

import pyarrow.compute as pc

from footfall.core import strays
from footfall.core.clock import name_days, runs_of
from footfall.core.errors import require_known
from footfall.core.messages import counted
from footfall.inputs.tally import read_lines
from footfall.metrics import web
from footfall.metrics.period import Period
from footfall.warehouse.findings import Finding
from footfall.web import verdicts
from footfall.web.checked import checked_days
from footfall.web.verdicts import FileDay
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

NAMED_AT_MOST = 3
_NOT_COUNTED = {"hits": "lines were rejected", "events": "rows were left out", "podcast": "log lines were left out"}
_CAUSES = {
    "not_an_object": "broken JSON or a broken row",
    "keyset_mismatch": "a missing or unknown field",
    "key_field_unparsed": "an unreadable id, date or time",
    "field_unparsed": "a value of the wrong type",
    "expired": "a fault that is no longer on record",
    "no time": "no usable time",
    "no visitor": "no visitor",
    "unparsed": "a form that could not be parsed",
}
# Those of `footfall check` that can find what belongs to no day.
_UNDATED = ("Delivery", "Contract", "Layer balance", "Placement", "Delivery: Kafka offsets")
_REJECTS, _VOLUME = "Health: rejects", "Health: volume"


class Alert(NamedTuple):
    level: str  # fail or warn, or on a page also note
    text: str


class DayCheck(NamedTuple):
    check: str
    status: str  # pass, warn, fail or pending
    expected: str
    actual: str


class _Hits:
    """The checks of any days, from one reading of the tables."""

    def __init__(self, workspace: Workspace, period: Period | None = None) -> None:
        self._workspace, self.counts = workspace, checked_days(workspace)
        self.coverage, self.files = web.coverage(workspace), _by_day(_file_days(workspace, "hits", period))

    @cached_property
    def _comparable(self) -> dict[date, int]:
        events = {day: counts.distinct_keys for day, counts in self.counts.items() if counts.distinct_keys}
        return {day: events[day] for day in strays.regular_days(events) if day not in self.coverage.partial}

    def unchecked(self, days: list[date]) -> list[date]:
        return [day for day in days if day in self.coverage.days and day not in self.counts]

    def findings(self, days: list[date]) -> dict[str, Finding]:
        workspace, days = self._workspace, [day for day in days if day in self.counts]
        counts, files = [self.counts[day] for day in days], [one for day in days for one in self.files.get(day, [])]
        whole = {day: self._comparable[day] for day in days if day in self._comparable}
        no_whole_day = Finding("a whole day to compare", "none", status="pending")
        return {
            "Layer balance": verdicts.lines_accounted_for(counts, files),
            "No duplicates": verdicts.no_duplicates(counts),
            "Sessions cover events": verdicts.sessions_cover_events(counts),
            "Agreement with VisitID": verdicts.visit_agreement(workspace, counts),
            "Order ids": verdicts.order_ids(counts),
            _REJECTS: verdicts.rejects(workspace, files),
            _VOLUME: verdicts.volume(workspace, whole, self._comparable) if whole else no_whole_day,
            "Health: event dates": verdicts.event_dates(workspace, counts),
        }

    def checks(self, days: list[date]) -> list[DayCheck]:
        unchecked, findings = self.unchecked(days), self.findings(days)
        if self.counts.keys().isdisjoint(days):
            return [DayCheck(name, "pending", "–", "not checked" if unchecked else "no hits") for name in findings]
        remark = f"; {counted(len(unchecked), 'day')} not checked" if unchecked else ""
        return [
            DayCheck(name, status, found.expected, found.actual + remark)
            for name, found in findings.items()
            for status in ["pending" if unchecked and found.verdict == "pass" else found.verdict]
        ]

    def problems(self, days: list[date]) -> list[Alert]:
        found = []
        for name, finding in self.findings(days).items():
            if finding.offenders and name != _REJECTS:
                odd = sorted({row["date"] for row in finding.offenders})
                own = self.findings(odd)[name]
                detail = own.offenders[0].get("mismatches", "")
                found.append(_of_check(name, own.verdict, own.expected, own.actual, detail, f" on {_some_of(odd)}"))
        if unchecked := self.unchecked(days):
            text = f"The hits of {_some_of(unchecked)} have not been checked. Run `footfall check`."
            found.append(Alert("warn", text))
        return found


def problems(workspace: Workspace, source: str, period: Period) -> list[Alert]:
    """For the top of a page on `hits`, `events` or `podcast`. Failures come first."""
    found = _of_lines(workspace, source, _flagged(workspace, source, _file_days(workspace, source, period)))
    found += _Hits(workspace, period).problems(period.days) if source == "hits" else []
    return sorted(found, key=lambda problem: problem.level)


def checks(workspace: Workspace, period: Period) -> list[DayCheck]:
    """The checks of the hits, summed up over the period. Each has the status of its worst day."""
    return _Hits(workspace, period).checks(period.days)


def undated_problems(workspace: Workspace) -> list[Alert]:
    """What the latest checks found wrong with the warehouse as a whole, and the files that gave nothing."""
    found = [
        _of_check(row["check"], row["status"], row["expected"], row["actual"], _first_offender(row))
        for row in marts.latest_checks(workspace)
        if row["status"] in ("fail", "warn") and (row["check"] in _UNDATED or row["expected"] == verdicts.AN_ANSWER)
    ]
    for source in marts.RECORDS:
        rows = read_lines(workspace, source)
        found += _of_lines(workspace, source, verdicts.file_days(rows.filter(pc.is_null(rows["date"])).to_pylist()))
    return sorted(found, key=lambda problem: problem.level)


def marks(workspace: Workspace, source: str) -> dict[date, object]:
    """For each day, a value whose repr changes whenever the problems or checks of a period that holds the day would."""
    flagged = _by_day(_flagged(workspace, source, _file_days(workspace, source, None)))
    if source != "hits":
        return {day: flagged.get(day, []) for day in sorted({*marts.records_by_day(workspace, source), *flagged})}
    hits = _Hits(workspace)
    days = sorted({*hits.coverage.days, *hits.counts, *hits.files})
    return {day: (hits.counts.get(day), hits.files.get(day), flagged.get(day), hits.checks([day])) for day in days}


def _file_days(workspace: Workspace, source: str, period: Period | None) -> list[FileDay]:
    """Without those that belong to no day."""
    require_known("input", [source], marts.RECORDS)
    rows = read_lines(workspace, source)
    is_wanted = marts.is_on(rows, period.days) if period else pc.is_valid(rows["date"])
    found = verdicts.file_days(rows.filter(is_wanted).to_pylist())
    return _whole_days(workspace, found) if source == "podcast" and found else found


def _whole_days(workspace: Workspace, files: list[FileDay]) -> list[FileDay]:
    """A CDN writes a day into thousands of small logs, so unparsed lines are set against all the lines of their day."""
    by_day, lines = _by_day(files), Counter[date]()
    funnel = marts.read_days(workspace, "podcast_funnel", by_day)
    parsed = funnel.filter(pc.not_equal(funnel["outcome"], "unparsed"))
    for row in parsed.group_by("date").aggregate([("lines", "sum")]).to_pylist():
        lines[row["date"]] = row["lines_sum"]
    return [
        FileDay(day, _listed([one.file for one in some], "file"), lines[day] + unparsed, {"unparsed": unparsed})
        for day, some in by_day.items()
        for unparsed in [sum(one.rejects for one in some)]
    ]


def _by_day(files: list[FileDay]) -> dict[date, list[FileDay]]:
    found: dict[date, list[FileDay]] = {}
    for one in files:
        if one.date:
            found.setdefault(one.date, []).append(one)
    return found


def _flagged(workspace: Workspace, source: str, files: list[FileDay]) -> list[FileDay]:
    """No other figure of an event file's shows its rows with no time, so even a few are named."""
    over = verdicts.too_many_rejects(workspace, files)
    return over + [one for one in files if source == "events" and "no time" in one.faults and one not in over]


def _of_lines(workspace: Workspace, source: str, files: list[FileDay]) -> list[Alert]:
    """The files either all have a day or all have none."""

    def described(one: FileDay) -> str:
        cause = min(one.faults, key=lambda outcome: (-one.faults[outcome], outcome))
        others = [_CAUSES.get(outcome, outcome) for outcome in one.faults if outcome != cause]
        why = _CAUSES.get(cause, cause) + (f", and some for {' or '.join(others)}" if others else "")
        share = f"{one.share:.1%}" if one.share >= 0.001 else "under 0.1%"
        if not one.date:
            return f"all {one.rejects:,} in {one.file}, for {why}"
        if source == "podcast":
            return f"{share} of those on {one.date} ({one.rejects:,} of {one.lines:,}), in {one.file}, for {why}"
        return f"{share} of {one.file} on {one.date} ({one.rejects:,} of {one.lines:,}), for {why}"

    if not files:
        return []
    text = f"Some {_NOT_COUNTED[source]}: {'; '.join(map(described, files[:NAMED_AT_MOST]))}."
    if rest := files[NAMED_AT_MOST:]:
        days = [one.date for one in rest if one.date]
        text += f" So were {sum(one.rejects for one in rest):,} more, in {_listed([one.file for one in rest], 'file')}"
        text += f" on {_some_of(days)}." if days else "."
    text += " The figures are too low." if files[0].date else " They belong to no day, and some figures may be too low."
    return [Alert("fail" if source == "hits" and workspace.settings.warehouse.health_fails else "warn", text)]


def _of_check(name: str, status: str, expected: str, actual: str, detail: str, when: str = "") -> Alert:
    verb = "failed" if status == "fail" else "warns"
    found = f"{actual} ({detail})" if detail else actual
    return Alert(status, f"The check “{name}” {verb}{when}. Expected: {expected}. Found: {found}.")


def _first_offender(row: dict) -> str:
    return str(row["offenders"]).partition("\n")[0] if row["status"] == "fail" else ""


def _listed(names: list[str], noun: str) -> str:
    names = sorted(set(names))
    return ", ".join(names) if len(names) <= NAMED_AT_MOST else counted(len(names), noun)


def _some_of(days: list[date]) -> str:
    if len(runs_of(days)) <= NAMED_AT_MOST:
        return name_days(days)
    return f"{len(set(days))} days from {min(days)} to {max(days)}"
