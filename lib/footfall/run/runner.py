"""A run: execute the stages, say how each ended, and keep a record of it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from footfall.core.errors import FootfallError, InputError, explain
from footfall.core.messages import say
from footfall.report import run_pages, site
from footfall.run.plan import Step, parameters_for, plan_of
from footfall.run.record import RunRecord
from footfall.workspace.folder import Workspace


def run(workspace: Workspace, only: Sequence[str] = (), params: Path | None = None) -> Path | None:
    """Returns the last reported day's page, if a stage wrote one."""
    days, steps = workspace.reported_days(), plan_of(workspace, only)
    folder, reports = workspace.report(days[-1]), any(step.stage.writes_pages for step in steps)
    with workspace.lock("run"):
        record, is_refused = RunRecord(workspace, days, is_whole=not only), False
        try:
            for step in steps:
                _check(workspace, step, record)
            # The days are fixed here, so that all stages agree even if midnight passes.
            parameters = {step: parameters_for(workspace, step, params, days[0]) for step in steps}
            if not only:
                run_pages.clear_notebooks(folder, but=[step.notebook.name for step in steps])
            executed, failures = _execute(workspace, folder, parameters, record)
            if is_refused := reports and not failures and not site.days_with_pages(workspace, days):
                run_pages.withdraw(workspace, days[-1])
                site.require_data(workspace, days)
            own = {step.name: notebook for step, notebook in executed.items() if step.is_own}
            run_pages.publish_notebooks(workspace, days, own, is_whole=not only)
            if failures:
                raise _summed_up(failures, folder)
        except BaseException as error:
            with suppress(OSError):  # a full disk must not hide the cause
                record.end(
                    "failed" if isinstance(error, Exception) else "stopped", str(explain(error) or ""), is_refused
                )
                site.assemble(workspace)
            raise
        record.end("ok")
        site.assemble(workspace)
    return workspace.report(site.days_with_pages(workspace, days)[-1]) / "index.html" if reports else None


def _check(workspace: Workspace, step: Step, record: RunRecord) -> None:
    """Before any kernel starts."""
    try:
        step.stage.check_inputs(workspace)
        step.check_notebook()
    except InputError as error:
        record.stage(step.name, status="failed", seconds=0, detail=str(error))
        raise


def _execute(
    workspace: Workspace, folder: Path, parameters: dict[Step, dict[str, Any]], record: RunRecord
) -> tuple[dict[Step, Any], dict[Step, FootfallError]]:
    """The executed notebooks, and the failures."""
    from footfall.run.kernels import kernels

    executed: dict[Step, Any] = {}
    failures: dict[Step, FootfallError] = {}
    with kernels(workspace.root, list(parameters)) as pool:
        for number, (step, given) in enumerate(parameters.items(), 1):
            started, saved = time.monotonic(), folder / "notebooks" / step.notebook.name
            if blocked := [other.name for other in failures if other.name in step.stage.needs]:
                status, detail = "skipped", f"skipped, since {blocked[0]} failed"
            else:
                try:
                    executed[step] = pool.execute(step, saved, given)
                    status, detail = "ok", _summary(executed[step])
                except FootfallError as error:
                    failures[step], status, detail = error, "failed", "failed"
            seconds = round(time.monotonic() - started, 1)
            record.stage(step.name, status=status, seconds=seconds, detail=str(failures.get(step, detail)))
            say(f"[{number}/{len(parameters)}] {step.name}: {detail} ({seconds} s)")
    return executed, failures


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
        lines.append(f"The stage {step.name} failed: {error}")
        if (saved := folder / "notebooks" / step.notebook.name).exists():
            lines.append(f"Its notebook: {saved}")
    lines += [f"The report: {folder / 'index.html'}"] if (folder / "index.html").exists() else []
    is_input = all(isinstance(error, InputError) for error in failures.values())
    return (InputError if is_input else FootfallError)("\n".join(lines))
