"""Run every check, and store the results before any failure is raised."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from footfall.core import clock
from footfall.core.errors import CHECKS_FAILED, FootfallError, InputError
from footfall.core.state import read_state, write_state
from footfall.inputs.tally import Tally, save_lines
from footfall.warehouse import checks as layers
from footfall.warehouse.balance import Scope, balance
from footfall.warehouse.checks import Subject
from footfall.warehouse.connection import WarehouseError, connect
from footfall.warehouse.findings import Finding
from footfall.warehouse.lines import Part, tally_lines
from footfall.warehouse.schema import EVENT
from footfall.web import checked, verdicts
from footfall.web.built import Built, read_built
from footfall.web.checks import Census
from footfall.web.verdicts import AN_ANSWER
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

SAMPLE_ROWS = 5
CHECKS = (
    *("Layer balance", "No duplicates", "Placement", "Delivery: Kafka offsets"),
    *("Sessions cover events", "Agreement with VisitID", "Order ids"),
    *("Health: rejects", "Health: freshness", "Health: volume", "Health: event dates"),
)


@dataclass(frozen=True)
class Results:
    findings: dict[str, Finding]
    scope: Scope

    def table(self) -> pa.Table:
        rows = [
            {
                "check": name,
                "status": found.verdict,
                "expected": found.expected,
                "actual": found.actual,
                "failed_rows": found.failed_rows,
                "offenders": "\n".join(
                    ", ".join(f"{key}: {value}" for key, value in row.items()) for row in found.offenders[:SAMPLE_ROWS]
                ),
            }
            for name, found in self.findings.items()
        ]
        return pa.Table.from_pylist(rows)

    def with_status(self, status: str) -> list[str]:
        return [name for name, found in self.findings.items() if found.verdict == status]

    def summary(self) -> str:
        counts = {"passed": "pass", "warned": "warn", "failed": "fail", "pending": "pending"}
        return "checks: " + ", ".join(
            f"{len(names)} {word}" for word, status in counts.items() if (names := self.with_status(status))
        )

    def __str__(self) -> str:
        rows = self.table().to_pylist()
        width = max(len(row["expected"]) for row in rows)
        lines = [f"{'check':<25}{'status':<9}{'expected':<{width}}  actual"]
        for row in rows:
            lines.append(f"{row['check']:<25}{row['status']:<9}{row['expected']:<{width}}  {row['actual']}")
            lines += [f"    {offender}" for offender in row["offenders"].splitlines()]
        return "\n".join(lines)

    def raise_if_failed(self) -> None:
        if failed := self.with_status("fail"):
            raise FootfallError(f"{CHECKS_FAILED}: {', '.join(failed)}. `footfall check` shows the offenders.")


def validate(workspace: Workspace, everything: bool = False) -> Results:
    scope = Scope(0, [], [])
    with connect(workspace) as warehouse:
        findings = {"Delivery": _guarded(partial(_delivery, warehouse))}
        if findings["Delivery"].expected != AN_ANSWER:
            findings["Contract"] = _guarded(partial(layers.contract, warehouse))
            try:
                built, is_attached = read_built(workspace), workspace.settings.warehouse.attach
                scope = balance(warehouse, everything, is_attached, checked.days_due(workspace, built))
                findings |= _check(Subject(workspace, warehouse, scope), built)
            except WarehouseError as error:
                findings["Layer balance"] = Finding(AN_ANSWER, str(error), status="fail")
    findings |= {
        name: Finding(AN_ANSWER, "not run", status="pending") for name in ["Contract", *CHECKS] if name not in findings
    }
    results = Results(findings, scope)
    _store(workspace, results.table())
    return results


def _check(subject: Subject, built: Built) -> dict[str, Finding]:
    workspace, census = subject.workspace, Census(subject, built)
    checks: dict[str, Callable[[], Finding]] = {
        "Layer balance": lambda: layers.layer_balance(subject),
        "No duplicates": census.no_duplicates,
        "Placement": lambda: layers.placement(subject),
        "Delivery: Kafka offsets": lambda: layers.kafka_offsets(subject),
        "Sessions cover events": lambda: verdicts.sessions_cover_events(census.sessions),
        "Agreement with VisitID": lambda: verdicts.visit_agreement(workspace, census.sessions),
        "Order ids": census.order_ids,
        "Health: rejects": lambda: _rejects(subject),
        "Health: freshness": lambda: layers.freshness(subject),
        "Health: volume": lambda: _volume(subject),
        "Health: event dates": lambda: verdicts.event_dates(workspace, census.events),
    }
    findings = {name: _guarded(checks[name]) for name in CHECKS}
    if all(found.expected != AN_ANSWER for found in findings.values()):  # or else the days stay as they were
        with workspace.lock("checks"):
            checked.publish(workspace, census.whole())
            write_state(
                workspace.checks_state, read_state(workspace.checks_state) | {"stamps": checked.stamps_of(built)}
            )
    return findings


def _rejects(subject: Subject) -> Finding:
    """Bring the table of lines up to date, and judge the scope's days, and its files that have none."""
    workspace, scope = subject.workspace, subject.scope
    with workspace.lock("checks"):
        state = read_state(workspace.checks_state)
        stored = state.get("parts", {}) if state.get("warehouse") == subject.warehouse.name else {}
        known = {key: Part(part["messages"], Tally(**part["tally"])) for key, part in stored.items()}
        lines, parts = tally_lines(workspace, subject.warehouse, known)
        stored = {key: {"messages": part.messages, "tally": vars(part.tally)} for key, part in parts.items()}
        write_state(workspace.checks_state, state | {"warehouse": subject.warehouse.name, "parts": stored})
        save_lines(workspace, "hits", lines)
    days, names = set(scope.days), {load["load"] for load in scope.loads}
    is_attached = workspace.settings.warehouse.attach  # its loads have no names
    files = verdicts.file_days(lines.to_pylist())
    return verdicts.rejects(
        workspace, [one for one in files if (one.date in days if one.date else is_attached or one.file in names)]
    )


def _volume(subject: Subject) -> Finding:
    day, events = layers.recent_volume(subject)
    return verdicts.volume(subject.workspace, {day: events.get(day, 0)}, events)


def _delivery(warehouse: layers.Warehouse) -> Finding:
    if not any(EVENT.dist in warehouse.columns(node) for node in warehouse.nodes):
        raise InputError(f"There are no hits in {warehouse.name} yet. Load some with `footfall load FILE`.")
    return layers.delivery(warehouse)


def _guarded(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except WarehouseError as error:
        return Finding(AN_ANSWER, str(error), status="fail")


def _store(workspace: Workspace, rows: pa.Table) -> None:
    with workspace.lock("checks"):
        now = clock.now()
        today = clock.day_of(clock.to_us(now), workspace.zone)
        rows = rows.add_column(0, "date", pa.repeat(today, len(rows))).add_column(
            1, "checked_at", pa.repeat(now, len(rows))
        )
        earlier = [marts.read(workspace, "checks", today, today)] if marts.has(workspace, "checks") else []
        marts.publish(workspace, "checks", pa.concat_tables([*earlier, rows]), [today])
        workspace.remember(checked_on=str(today))
