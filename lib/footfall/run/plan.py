"""Which notebooks a run executes: the shipped ones that its inputs need, edited copies of them, and the user's own."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from footfall.core.errors import InputError, require_known
from footfall.core.messages import say
from footfall.run import parameters
from footfall.run.stages import STAGES, Stage, stage_named
from footfall.workspace.folder import Workspace, shipped


@dataclass(frozen=True)
class Step:
    """A stage, and the notebook that runs it."""

    notebook: Path
    stands_for: str = ""  # a shipped stage, whose notebook was renamed

    @property
    def name(self) -> str:
        return self.stands_for or re.sub(r"^\d+[_ -]*(?=.)", "", self.notebook.stem)

    @property
    def stage(self) -> Stage:
        return stage_named(self.name)

    @property
    def is_shipped(self) -> bool:
        return self.notebook.parent == shipped("notebooks")

    @property
    def is_own(self) -> bool:
        return self.name not in STAGES

    @property
    def is_report(self) -> bool:
        return self.name in ("web_report", "podcast_report")

    def check_notebook(self) -> None:
        code = _code_of(read_notebook(self.notebook))
        if self.is_report and not re.search(r"\.(publish|write_\w+_report)\(", code):
            raise InputError(f"{self.notebook.name} would write no page. End it with `pages.publish(out)`.")


def read_notebook(path: Path) -> dict[str, Any]:
    try:
        notebook = json.loads(path.read_bytes())
        digest_of(notebook)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a notebook. Mend it, or move it out of the folder.") from None
    return dict(notebook)


def _code_of(notebook: dict[str, Any]) -> str:
    return "\n".join("".join(cell["source"]) for cell in notebook["cells"] if cell.get("cell_type") == "code")


def digest_of(notebook: dict[str, Any]) -> str:
    """Running a notebook does not change this; editing it does."""
    return hashlib.sha256(json.dumps(["".join(cell["source"]) for cell in notebook["cells"]]).encode()).hexdigest()[:16]


def plan_of(workspace: Workspace, only: Sequence[str] = ()) -> list[Step]:
    found = _steps_by_name(workspace)
    steps = sorted(found.values(), key=lambda step: step.notebook.name)
    if only:
        names = [Step(Path(name)).name for name in only]
        require_known("stage", names, found)
        steps = [step for step in steps if step.name in names]
    for step in steps:  # also those that will not run: `hits` left in a cell is why someone expects that they will
        _say_what_differs(workspace, step)
    if only:
        return steps
    steps = [step for step in steps if step.stage.is_wanted(workspace)]
    if all(step.is_own for step in steps):
        raise InputError(
            f"There is nothing to run in {workspace.root}. Give --hits, --events or --logs, or set them in "
            "params/footfall.yml. `footfall demo` runs on a sample."
        )
    return steps


def parameters_for(
    workspace: Workspace, step: Step, params: Path | None = None, day: date | None = None, **of_page: Any
) -> dict[str, Any]:
    """What to inject into a notebook, so that it has the workspace's settings and none from its parameters cell.

    `day` is the reported day, unless the settings give a range. `of_page` are `period`, `where` and `out`.
    """
    settings = workspace.settings.parameters() | ({"params": str(params.absolute())} if params else {})
    settings |= {} if workspace.settings.date_to else {"date": str(day or workspace.reported_days()[0])}
    cell, left = _parameters_cell(step), _settings_left(workspace, step)
    # `begin` reads the settings from one parameter. They also come one by one, for the notebook's own code.
    singly = {name: value for name, value in settings.items() if name in left or name not in cell}
    cleared = [name for name, value in left.items() if value is not None and value is not parameters.COMPUTED]
    page = dict.fromkeys(parameters.OF_A_PAGE) if step.is_report else {}
    return dict.fromkeys(cleared) | singly | page | of_page | {parameters.OF_THE_RUN: settings}


def _parameters_cell(step: Step) -> dict[str, Any]:
    tagged = (cell for cell in _readable(step.notebook)["cells"] if _is_for_parameters(cell))
    return parameters.assigned("".join(next(tagged, {"source": ""})["source"]))


def _readable(path: Path) -> dict[str, Any]:
    """A broken notebook is planned like an empty one, so that it fails as a stage, and is on record."""
    try:
        return read_notebook(path)
    except InputError:
        return {"cells": []}


def _is_for_parameters(cell: dict[str, Any]) -> bool:
    return "parameters" in cell.get("metadata", {}).get("tags", ())


def _settings_left(workspace: Workspace, step: Step) -> dict[str, Any]:
    cell = _parameters_cell(step)
    return {name: value for name, value in cell.items() if parameters.is_setting(name, value, workspace.root)}


def _say_what_differs(workspace: Workspace, step: Step) -> None:
    names = [
        name for name, value in _settings_left(workspace, step).items() if parameters.differs(name, value, workspace)
    ]
    if step.is_report:
        names += [name for name, value in _parameters_cell(step).items() if name in parameters.OF_A_PAGE and value]
    if names:
        say(
            f"{step.notebook.name} sets {', '.join(f'`{name}`' for name in names)} in its parameters cell, which a run "
            "does not use. A run takes its settings from its flags and the params file."
        )


def _steps_by_name(workspace: Workspace) -> dict[str, Step]:
    found = {step.name: step for step in map(Step, shipped("notebooks").glob("0*.ipynb")) if not step.is_own}
    for step in map(Step, sorted(workspace.notebooks.glob("[!._]*.ipynb"))):
        if re.search(r"^explore|^Untitled|-Copy\d*$", step.notebook.stem):
            continue
        notebook = _readable(step.notebook)
        step = _as_renamed_report(workspace, step, notebook)
        has_parameters = any(map(_is_for_parameters, notebook["cells"]))
        if not has_parameters and not step.notebook.name[0].isdigit():
            say(f"{step.notebook.name} is not run: it has no `parameters` cell, and its name starts with no number.")
        elif step.is_own and step.name in found:
            raise InputError(f"{found[step.name].notebook.name} and {step.notebook.name} name one stage. Rename one.")
        # A copy that nobody edited gives way to the shipped notebook, which may be newer.
        elif step.is_own or notebook.get("metadata", {}).get("footfall") != digest_of(notebook):
            found[step.name] = step
    return found


def _as_renamed_report(workspace: Workspace, step: Step, notebook: dict[str, Any]) -> Step:
    """Or else the shipped notebook would run too, and write over the pages of the user's copy."""
    kind = re.search(r"\.pages\(.(web|podcast)\b", _code_of(notebook))
    is_copy = step.is_own and "footfall" in notebook.get("metadata", {})
    if is_copy and kind and not any(workspace.notebooks.glob(f"*{kind[1]}_report.ipynb")):
        return Step(step.notebook, f"{kind[1]}_report")
    return step
