"""`reports/index.html`: trouble first, then the latest figures, the shows, and every month, week and day."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

from footfall.core.clock import DAY
from footfall.core.state import read_state
from footfall.metrics import quality
from footfall.metrics.period import Period
from footfall.report.markup import render
from footfall.report.pages import Part, safe_name
from footfall.report.words import full_name, short_name
from footfall.workspace.folder import Workspace

RECENT = 7 * DAY  # trouble on an older day is marked in its row
SHOWS = ".sections/shows/titles.json"  # of those that have a folder, by tenant


class Entry(NamedTuple):
    name: str
    link: str
    unit: str
    figures: list[str]
    level: str  # of its worst alert


class Trouble(NamedTuple):
    level: str
    text: str
    link: str = ""


def compose(
    workspace: Workspace, summaries: Mapping[Period, Any], latest: Mapping[str, Part], run: Mapping[str, Any]
) -> str:
    newest = max((period for period in summaries if len(period) == 1), key=lambda period: period.first)
    trouble = [*_of_the_run(workspace, run), *(Trouble(*alert) for alert in quality.undated_problems(workspace))]
    trouble += [
        Trouble(level, f"{short_name(period)}: {text}", f"{period}/index.html")
        for period in reversed(list(summaries))
        if len(period) == 1 and period.first > newest.first - RECENT
        for level, text in summaries[period].get("alerts", ())
        if level != "note"
    ]
    # A week stands above its days, in the month of the last of them that has a page.
    days = [period.first for period in summaries if len(period) == 1]
    ends = {period: max((day for day in days if day in period), default=period.first) for period in summaries}
    ordered = sorted(summaries, key=lambda period: (ends[period], len(period)), reverse=True)
    months = [
        (month, [_entry(period, summaries[period]) for period in periods])
        for month, periods in groupby(ordered, lambda period: f"{ends[period]:%B %Y}")
    ]
    return render(
        "index",
        workspace=workspace,
        trouble=sorted(trouble, key=lambda one: one.level),
        newest=_entry(newest, summaries[newest])._replace(name=full_name(newest)),
        latest=[part for part in latest.values() if part.headlines],
        shows=_shows(workspace),
        months=months,
    )


def _entry(period: Period, summary: Mapping[str, Any]) -> Entry:
    names = {"days": short_name(period), "week": full_name(period).partition(",")[0], "month": "The month"}
    level = next((level for level, _ in summary.get("alerts", ())), "")
    return Entry(names[period.unit], f"{period}/index.html", period.unit, summary.get("figures", []), level)


def _of_the_run(workspace: Workspace, run: Mapping[str, Any]) -> list[Trouble]:
    stages = []
    for name, stage in run.get("stages", {}).items():
        if stage["status"] == "failed":
            link = f"{stage.get('days', run['days'])[-1]}/notebooks/index.html"
            text = f"The stage {name} failed when it last ran, so figures may be stale: {stage['detail']}"
            stages.append(Trouble("fail", text, link if (workspace.reports / link).exists() else ""))
    if stages or run.get("status") not in ("failed", "stopped") or run.get("is_refused"):
        return stages
    return [Trouble("fail", f"The last run {run['status']}, so figures may be stale. {run['error']}".strip())]


def _shows(workspace: Workspace) -> dict[str, str]:
    """The address of each show's folder, by its title."""
    titles = read_state(workspace.reports / SHOWS)
    return {title: f"podcast/{safe_name(tenant)}/index.html" for tenant, title in titles.items()}
