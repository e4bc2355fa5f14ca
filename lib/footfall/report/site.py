"""The pages under `reports/`: one for each reported day, its week and its month, and their index.

Each stage saves its own parts of a page. `assemble` puts them in a frame of links and failures, which follows from
the other pages and the last run.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any

from footfall.core import clock, strays
from footfall.core.errors import CHECKS_FAILED, InputError
from footfall.core.state import read_state, write_state
from footfall.metrics.period import Period, Unit
from footfall.report import index, pages
from footfall.report.pages import LEVELS, Part
from footfall.report.topics import Section
from footfall.report.words import full_name, short_name
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

_PARTS, _SUMMARY = ".sections/parts.json", ".sections/summary.json"
ORDER = ("web", "events", "podcast", "notebooks", "quality")
# By section: the table that shows that the workspace has its input, its title, and what a period may lack.
INPUTS = {
    "web": ("daily_traffic", "Web", "hits"),
    "events": ("event_days", "Event files", "events"),
    "podcast": ("episode_stats", "Podcast downloads", "log lines"),
}
_KICKERS: dict[Unit, str] = {"days": "Daily report", "week": "Weekly report", "month": "Monthly report"}
Summary = dict[str, Any]


def folder_of(workspace: Workspace, period: Period) -> Path:
    return workspace.reports / str(period)


def periods_of(workspace: Workspace, days: Iterable[date]) -> set[Period]:
    """The pages for some reported days. A quiet day between others gets one, and a day outside all the data none."""
    known, stored = marts.days_with_data(workspace), _stored_days(workspace)
    first, last = min(known, default=date.max), max(known, default=date.min)
    periods = {Period.around(day, unit) for day in days if first <= day <= last for unit in _KICKERS}
    return periods | {Period(day, day) for day in days if day in stored}  # a stray day too


def days_with_pages(workspace: Workspace, days: Iterable[date]) -> list[date]:
    return sorted(period.first for period in periods_of(workspace, days) if len(period) == 1)


def require_data(workspace: Workspace, days: list[date]) -> None:
    """A day outside all the data is more likely a mistake than a quiet day."""
    if not periods_of(workspace, days):
        known = list(marts.days_with_data(workspace) or _stored_days(workspace))
        have = f"There is data for {clock.name_days(known)}: choose with --date." if known else "The inputs hold none."
        raise InputError(f"There is no data for {clock.name_days(days)}. {have}")


def _stored_days(workspace: Workspace) -> set[date]:
    return {day for source in marts.RECORDS for day in marts.records_by_day(workspace, source)}


def summaries(workspace: Workspace) -> dict[Period, Summary]:
    """Of every page, in order of time."""
    found = {
        Period.of(path.parts[-3], date.min, ()): read_state(path)
        for pattern in ("????-??-??", "????-W??", "????-??")
        for path in workspace.reports.glob(f"{pattern.replace('?', '[0-9]')}/{_SUMMARY}")
        if path.with_name("parts.json").exists()
    }
    return dict(sorted(found.items(), key=lambda item: (item[0].first, item[0].last)))


def read_parts(folder: Path) -> dict[str, Part]:
    saved = read_state(folder / _PARTS)
    return {name: Part(**saved[name]) for name in ORDER if name in saved}


def save_parts(folder: Path, parts: Mapping[str, Part | None]) -> dict[str, Part]:
    """Replace some parts of a page. None removes one."""
    merged = {**read_parts(folder), **parts}
    kept = {name: part for name in ORDER if (part := merged.get(name))}
    write_state(folder / _PARTS, {name: asdict(part) for name, part in kept.items()})
    return kept


def save(
    workspace: Workspace, period: Period, parts: Mapping[str, Part | None], stamps: Mapping[str, str] | None = None
) -> None:
    """The summary is written last, and with no frame, so that `assemble` makes the page even after a kill."""
    folder = folder_of(workspace, period)
    with workspace.lock("reports"):
        kept = save_parts(folder, parts).items()
        summary = {
            "stamps": {**read_state(folder / _SUMMARY).get("stamps", {}), **(stamps or {})},
            "figures": [
                f"{figure} in event files" if name == "events" else figure
                for name, part in kept
                for figure in part.figures
            ],
            "alerts": sorted((alert for _, part in kept for alert in part.alerts), key=lambda a: LEVELS.index(a[0])),
        }
        write_state(folder / _SUMMARY, summary)


def assemble(workspace: Workspace) -> None:
    """Write each page whose parts or frame have changed, and the index."""
    with workspace.lock("reports"):
        found, run = summaries(workspace), read_state(workspace.last_run)
        inputs = [name for name, (table, _, _) in INPUTS.items() if marts.has(workspace, table)]
        for period, links in _links(workspace, list(found)).items():
            folder = folder_of(workspace, period)
            failures = _failures(run, period)
            frame = {"links": links, "failures": failures, "inputs": inputs}
            if found[period].get("frame") != frame or not (folder / "index.html").exists():
                parts = {"run": Part(alerts=failures), **_with_empty(read_parts(folder), inputs, period)}
                page = pages.compose(workspace, full_name(period), _KICKERS[period.unit], parts, links)
                pages.write(folder / "index.html", page)
                write_state(folder / _SUMMARY, found[period] | {"frame": frame})
        listed = {period: summary for period, summary in found.items() if not strays.is_future(period.first)}
        if newest := [period for period in listed if len(period) == 1][-1:]:
            latest = _with_empty(read_parts(folder_of(workspace, newest[0])), inputs, newest[0])
            pages.write(workspace.reports / "index.html", index.compose(workspace, listed, latest, run))


def _links(workspace: Workspace, periods: list[Period]) -> dict[Period, dict[str, str]]:
    """For each page: the ones before and after it, the longer periods that it is part of, and the index."""
    links: dict[Period, dict[str, str]] = {period: {} for period in periods}
    for unit in _KICKERS:
        row = [period for period in periods if period.unit == unit and not strays.is_future(period.first)]
        for earlier, later in zip(row, row[1:], strict=False):
            links[later][f"← {_link_name(earlier)}"] = f"../{earlier}/index.html"
            links[earlier][f"{_link_name(later)} →"] = f"../{later}/index.html"
    for period, own in links.items():
        for other in (Period.around(period.first, unit) for unit in _KICKERS):
            if other in links and len(other) > len(period):
                own[_link_name(other)] = f"../{other}/index.html"
        own["All reports"] = "../index.html"
        if (folder_of(workspace, period) / "notebooks/index.html").exists():
            own["The run's notebooks"] = "notebooks/index.html"
    return links


def _link_name(period: Period) -> str:
    return short_name(period) if len(period) == 1 else full_name(period).partition(",")[0]


def _failures(run: Mapping[str, Any], period: Period) -> list[list[str]]:
    """A page must not look sound when a stage behind it has failed. A failed check is on the days that it concerns."""
    return [
        ["fail", f"The stage {name} failed, so figures here may be stale or missing: {stage['detail']}"]
        for name, stage in run.get("stages", {}).items()
        for first, last in [stage.get("days", run["days"])]
        if first <= str(period.last) and str(period.first) <= last
        if stage["status"] == "failed" and not stage["detail"].startswith(CHECKS_FAILED)
    ]


def _with_empty(parts: dict[str, Part], inputs: list[str], period: Period) -> dict[str, Part]:
    """An input that ended before the period, or began after it, has no part of its own."""
    for name in set(inputs) - parts.keys():
        _, title, records = INPUTS[name]
        empty = Part.of(Section(title, notes=[lacking(records, period)]))
        parts[name] = replace(empty, headlines=empty.html)  # so the index says it too
    return {name: parts[name] for name in ORDER if name in parts}


def lacking(records: str, period: Period) -> str:
    return f"No {records} {'on this day' if len(period) == 1 else 'in this period'}."
