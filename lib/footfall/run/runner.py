"""A run: execute the stages, say how each ended, and keep a record of it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from footfall.core import clock
from footfall.core.errors import FootfallError, InputError, explain
from footfall.core.messages import say
from footfall.report import run_pages
from footfall.run.plan import Step, parameters_for, plan_of
from footfall.run.record import RunRecord
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


def run(workspace: Workspace, only: Sequence[str] = (), params: Path | None = None) -> Path | None:
    """Returns the last reported day's page, if a stage wrote one."""
    days, steps = workspace.reported_days(), plan_of(workspace, only)
    # The days are fixed here, so that all stages agree even if midnight passes.
    parameters = {step: parameters_for(workspace, step.notebook, params, days[0]) for step in steps}
    with workspace.lock("run"):
        record = RunRecord(workspace, days, is_whole=not only)
        try:
            for step in steps:
                step.stage.check_inputs(workspace)
            failures = _execute(workspace, steps, parameters, record)
            reports = any(step.stage.writes_pages for step in steps)
            if reports:
                run_pages.note_failures(workspace, record.failures())
            if failures:
                raise _summed_up(failures, workspace.report(days[-1]))
            if reports:
                _check_days(workspace, days)
        except BaseException as error:
            with suppress(OSError):  # a full disk must not hide the cause
                record.end("failed" if isinstance(error, Exception) else "stopped", str(explain(error) or ""))
            raise
        record.end("ok")
    return workspace.report(days[-1]) / "index.html" if reports else None


def _execute(
    workspace: Workspace, steps: list[Step], parameters: dict[Step, dict[str, Any]], record: RunRecord
) -> dict[Step, FootfallError]:
    from footfall.run.kernels import kernels

    failures: dict[Step, FootfallError] = {}
    folder = workspace.report(workspace.reported_days()[-1]) / "notebooks"
    with kernels(workspace.root, [step.stage.module for step in steps]) as pool:
        for number, step in enumerate(steps, 1):
            started, executed = time.monotonic(), folder / step.notebook.name
            if blocked := [other.name for other in failures if other.name in step.stage.needs]:
                status, detail = "skipped", f"skipped, since {blocked[0]} failed"
            else:
                try:
                    notebook = pool.execute(step.notebook, executed, parameters[step], step.is_own)
                    if step.is_own:
                        run_pages.publish_notebook(workspace, step.name, notebook)
                    status, detail = "ok", _summary(notebook)
                except FootfallError as error:
                    failures[step], status, detail = error, "failed", "failed"
            seconds = round(time.monotonic() - started, 1)
            record.stage(step.name, status=status, seconds=seconds, detail=str(failures.get(step, detail)))
            say(f"[{number}/{len(steps)}] {step.name}: {detail} ({seconds} s)")
    return failures


def _summary(notebook: Any) -> str:
    """The last line that the cell tagged `summary` printed."""
    outputs = (
        output
        for cell in notebook.cells
        if "summary" in cell.metadata.get("tags", ())
        for output in cell.get("outputs", ())
    )
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    return printed.strip().rpartition("\n")[2] or "done"


def _summed_up(failures: dict[Step, FootfallError], folder: Path) -> FootfallError:
    lines = []
    for step, error in failures.items():
        lines += [
            f"The stage {step.name} failed: {error}",
            f"Its notebook: {folder / 'notebooks' / step.notebook.name}",
        ]
    lines += [f"The report: {folder / 'index.html'}"] if (folder / "index.html").exists() else []
    is_input = all(isinstance(error, InputError) for error in failures.values())
    return (InputError if is_input else FootfallError)("\n".join(lines))


def _check_days(workspace: Workspace, days: list[date]) -> None:
    """A quiet day between others is reported as such. One outside all the data is more likely a mistake."""
    known = sorted(marts.days_with_data(workspace))
    if known and days[-1] >= known[0] and days[0] <= known[-1]:
        return
    # A stray day can be reported too, though it makes no other day one with data.
    stored = {day for source in marts.RECORDS for day in marts.records_by_day(workspace, source)}
    if stored.isdisjoint(days):
        have = f"There is data for {clock.name_days(known or list(stored))}: choose with --date."
        raise InputError(f"There is no data for {clock.name_days(days)}. {have if stored else 'The inputs hold none.'}")
