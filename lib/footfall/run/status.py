"""What a workspace holds, how fresh it is, and how its runs ended. It opens no engine, so it never waits."""

import json
from datetime import datetime
from typing import Any

import pyarrow.compute as pc

from footfall.core import clock, strays
from footfall.core.state import read_state
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

_COUNTED = {
    "hits": ("daily_traffic", "events"),
    "events": ("event_days", "events"),
    "podcast": ("episode_stats", "unique_downloads"),
}
_BAD = ("failed", "stopped", "killed", "skipped", "fail")


def status_of(workspace: Workspace) -> dict[str, Any]:
    run = read_state(workspace.last_run, "Delete it, or run again.")
    if run.get("status") == "running" and not workspace.is_locked("run"):
        run["status"] = "killed"
    stages = run.pop("stages", {})
    data = {source: found for source in _COUNTED if (found := _holdings(workspace, source))}
    checks = {row["check"]: row["status"] for row in marts.latest_checks(workspace)}
    outcomes = {run.get("status", "ok"), *(stage["status"] for stage in stages.values()), *checks.values()}
    return {
        "ok": outcomes.isdisjoint(_BAD),
        "problems": [*_faults(run, stages, checks), *_staleness(workspace, run, data)],
        "workspace": workspace.root,
        "timezone": workspace.zone,
        "warehouse": workspace.recall("warehouse"),
        "data": data,
        "checks": checks,
        "last_run": run or None,
        "stages": stages,
    }


def _faults(run: dict[str, Any], stages: dict[str, Any], checks: dict[str, str]) -> list[str]:
    found = [
        f"The stage {name} {'failed:' if stage['status'] == 'failed' else 'was'} {_first_line(stage['detail'])}"
        for name, stage in stages.items()
        if stage["status"] in _BAD
    ]
    if run.get("status") in _BAD:
        ending = "failed" if run["status"] == "failed" else f"was {run['status']}"
        cause = "" if found else _first_line(run.get("error", ""))
        found.insert(0, f"The last run, started {run['started_at']}, {ending}. {cause}".strip())
    return found + [f"The check “{name}” failed." for name, verdict in checks.items() if verdict in _BAD]


def _staleness(workspace: Workspace, run: dict[str, Any], data: dict[str, Any]) -> list[str]:
    settings, found = workspace.settings, []
    if not run:
        found.append("There has been no run yet. Start one with `footfall run`.")
    elif clock.now() - datetime.fromisoformat(run["started_at"]) > 2 * clock.DAY:
        found.append(f"No run has started since {run['started_at']}. Check the schedule.")
    expected = {"hits": workspace.has_hits, "events": settings.events, "podcast": settings.logs}
    for source, is_expected in expected.items():
        held = data.get(source, {})
        if held.get("last_day") and held["days_behind"] > 1:
            found.append(f"The input {source} is stale: its newest day is {held['last_day']}, before yesterday.")
        elif not held.get("last_day") and (held or is_expected):
            found.append(f"The input {source} has no day with data.")
    return found if data or any(expected.values()) else [*found, "There is no data."]


def _first_line(text: str) -> str:
    return text.partition("\n")[0]


def _holdings(workspace: Workspace, source: str) -> dict[str, Any] | None:
    table, column = _COUNTED[source]
    if not marts.has(workspace, table):
        return None
    # A small show has days with log lines and no download, and another host's history has downloads and no lines.
    records, rows = marts.records_by_day(workspace, source), marts.read(workspace, table, columns=["date", column])
    if not records and not len(rows):
        return None
    stray_days = strays.stray_days(records)
    days = sorted({*records, *rows["date"].unique().to_pylist()} - stray_days - {None})
    today = workspace.today()
    return {
        "first_day": days[0] if days else None,
        "last_day": days[-1] if days else None,
        "days_behind": max((today - days[-1]).days, 0) if days else None,  # a counter's zone may be ahead of ours
        "stray_days": sorted(stray_days),
        column: pc.sum(rows[column]).as_py() or 0,
    }


def describe(status: dict[str, Any], as_json: bool) -> str:
    if as_json:
        return json.dumps(status, indent=2, default=str)
    lines = {"workspace": "{workspace} ({timezone})".format(**status), "warehouse": status["warehouse"]}
    for name, found in status["data"].items():
        column = _COUNTED[name][1]
        parts = [f"{found[column]:,} {column.replace('_', ' ')}"]
        if found["last_day"]:
            parts[0] += ", {first_day} to {last_day}; days behind: {days_behind}".format(**found)
        if found["stray_days"]:
            parts.append(f"stray days, probably from a bad clock: {clock.name_days(found['stray_days'])}")
        lines[name] = "; ".join(parts)
    if checks := status["checks"]:
        lines["checks"] = (
            ", ".join(f"{name}: {verdict}" for name, verdict in checks.items() if verdict in ("fail", "warn"))
            or "none fails or warns"
        )
    run = status["last_run"]
    lines["last run"] = f"{run['status']}, started {run['started_at']}" if run else "none yet"
    for name, stage in status["stages"].items():
        lines[f"  {name}"] = f"{stage['status']} at {stage['ended_at']}: {_first_line(stage['detail'])}"
    lines["error"] = run and run.get("error")
    return "\n".join(f"{name:<17} {text}" for name, text in lines.items() if text)
