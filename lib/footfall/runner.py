"""A run: execute the stages, say how each ended, and keep a record of it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from footfall import clock, marts
from footfall.errors import FootfallError, InputError, explain
from footfall.inputs import files
from footfall.messages import say
from footfall.report import run_pages
from footfall.run_record import RunRecord
from footfall.stages import NEEDS, Stage, stages_of
from footfall.workspace import Workspace


def run(workspace: Workspace, only: Sequence[str] = (), params: Path | None = None) -> Path | None:
    """Returns the last reported day's page, if a stage wrote one."""
    days, stages = workspace.reported_days(), stages_of(workspace, only)
    names = {stage.name for stage in stages}
    # The days are fixed here, so that all stages agree even if midnight passes.
    parameters = workspace.settings.parameters() | ({} if workspace.settings.date_to else {"date": str(days[0])})
    parameters |= {"params": str(params.absolute())} if params else {}
    with workspace.turn("run"):
        record = RunRecord(workspace, days, is_whole=not only)
        try:
            _check_inputs(workspace, names)
            failures = _execute(workspace, stages, parameters, record)
            reports = any(stage.is_own or stage.name.endswith("report") for stage in stages)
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


def _check_inputs(workspace: Workspace, names: set[str]) -> None:
    """Before any kernel starts."""
    settings = workspace.settings
    files.find([*(settings.hits if "load" in names else ()), *(settings.events if "sessionise" in names else ())])
    if "podcast_count" in names:
        from footfall.podcast.agents import rules_of
        from footfall.podcast.cursor import find_logs

        find_logs(settings.logs)
        rules_of(workspace)


def _execute(
    workspace: Workspace, stages: list[Stage], parameters: dict[str, Any], record: RunRecord
) -> dict[Stage, FootfallError]:
    from footfall.kernels import kernels

    failures: dict[Stage, FootfallError] = {}
    folder = workspace.report(workspace.reported_days()[-1]) / "notebooks"
    with kernels(workspace.root, len(stages)) as pool:
        for number, stage in enumerate(stages, 1):
            started, executed = time.monotonic(), folder / stage.notebook.name
            if blocked := [
                other.name for other in failures if other.name in NEEDS.get(stage.name, NEEDS.keys() - {"validate"})
            ]:
                status, detail = "skipped", f"skipped, since {blocked[0]} failed"
            else:
                try:
                    notebook = pool.execute(stage.notebook, executed, parameters, stage.is_own)
                    if stage.is_own:
                        run_pages.publish_notebook(workspace, stage.name, notebook)
                    status, detail = "ok", _summary(notebook)
                except FootfallError as error:
                    failures[stage], status, detail = error, "failed", "failed"
            seconds = round(time.monotonic() - started, 1)
            record.stage(stage.name, status=status, seconds=seconds, detail=str(failures.get(stage, detail)))
            say(f"[{number}/{len(stages)}] {stage.name}: {detail} ({seconds} s)")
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


def _summed_up(failures: dict[Stage, FootfallError], folder: Path) -> FootfallError:
    lines = []
    for stage, error in failures.items():
        lines += [
            f"The stage {stage.name} failed: {error}",
            f"Its notebook: {folder / 'notebooks' / stage.notebook.name}",
        ]
    lines += [f"The report: {folder / 'index.html'}"] if (folder / "index.html").exists() else []
    is_input = all(isinstance(error, InputError) for error in failures.values())
    return (InputError if is_input else FootfallError)("\n".join(lines))


def _check_days(workspace: Workspace, days: list[date]) -> None:
    """A quiet day between others is reported as such. One outside all the data is more likely a mistake."""
    known = sorted(marts.days_with_data(workspace))
    if not known or days[-1] < known[0] or days[0] > known[-1]:
        have = f"There is data for {clock.name_days(known)}: choose with --date." if known else "The inputs hold none."
        raise InputError(f"There is no data for {clock.name_days(days)}. {have}")
