"""How a notebook begins: its parameters become a workbook, and it says what it shows."""

import atexit
import os
import re
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from footfall.core import clock, strays, temporary
from footfall.core.errors import InputError, nearest, plain_errors, require_known
from footfall.inputs import files
from footfall.run import parameters
from footfall.run.parameters import COMPUTED, DAYS, OF_A_PAGE, OF_THE_RUN, SETTINGS
from footfall.run.stages import STAGES
from footfall.workbook import Workbook
from footfall.workspace import marts
from footfall.workspace.folder import Workspace, enclosing_workspace, is_workspace, require_workspace, shipped
from footfall.workspace.settings import read_settings

_INPUTS = {"hits", "events", "logs", "kafka", "warehouse"}
_INJECTED = "# Parameters\n"  # how papermill opens the cell that it adds
_INPUT_NAMES = {"hits": "hits", "events": "event files", "podcast": "podcast logs"}
_UNTIL_EXIT = ExitStack()
atexit.register(_UNTIL_EXIT.close)


class _Parameters(NamedTuple):
    settings: dict[str, Any]
    own: list[str]  # the other names in the parameters cell


@plain_errors
def begin(variables: Mapping[str, Any], after: str | tuple[str, ...] = ()) -> Workbook:
    """Open the workspace that the parameters cell names, and print what the notebook shows.

        book = footfall.begin(globals())

    With no workspace and no input, that is the workspace in which the notebook lies, or else a temporary sample.
    `demo = True` asks for the sample. On the sample, the stages named in `after` are run first if they have not been.
    """
    stages = [after] if isinstance(after, str) else after
    require_known("stage", stages, STAGES)
    given = _parameters_of(variables)
    _set_style()
    workspace = _workspace_of(given.settings, only_reads=bool({*stages} - {"load"}))
    if OF_THE_RUN not in variables:
        _require_no_mixture(workspace)
    book = Workbook(workspace, {name for stage in stages for name in STAGES[stage].inputs} or marts.RECORDS)
    for stage in stages if book.settings.demo else ():
        _catch_up(book, stage)
    print(_introduction(book))
    if given.own and OF_THE_RUN not in variables:
        print(f"Taken as your own parameters, not as settings: {', '.join(given.own)}.")
    return book


def _parameters_of(variables: Mapping[str, Any]) -> _Parameters:
    typed, injected = _cells(variables)
    is_run = OF_THE_RUN in variables
    # A value is read from its cell where it can be, since a later cell may have used the name for something else.
    values = {name: variables.get(name) if value is COMPUTED else value for name, value in (typed | injected).items()}
    root = Path(str(values.get("workspace") or ".")).expanduser()
    root = (enclosing_workspace() or root) if root == Path() else root
    if unknown := sorted(injected.keys() - {*typed, *SETTINGS, *OF_A_PAGE, OF_THE_RUN}):
        raise InputError(f"Unknown parameter {unknown[0]!r}. {nearest(unknown[0], {*SETTINGS, *typed})}")
    for name in typed:
        if meant := parameters.meant_by(name, values[name], root):
            raise InputError(
                f"Unknown parameter {name!r}. Did you mean {meant!r}? Correct it and run the parameters cell again. "
                "If it is your own variable, move it to another cell."
            )
    if not (typed or injected or is_run) and "In" in variables:
        raise InputError(
            "The parameters cell has not been run. Run the cell above that sets `workspace`, and then this one."
        )
    is_passed = {name for name in injected if name in SETTINGS and typed.get(name) is None}
    names = is_passed | {name for name, value in values.items() if parameters.is_setting(name, value, root)}
    if injected.keys() & {*DAYS}:  # a range that is passed replaces a day that was left, and the other way round
        names -= {*DAYS} - injected.keys()
    settings = variables[OF_THE_RUN] if is_run else {name: values[name] for name in names}
    own = [name for name in typed if name not in {*names, *OF_A_PAGE} and _has_history(variables)]
    return _Parameters({name: value for name, value in settings.items() if value is not None}, own)


def _cells(variables: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """What the parameters cell assigns, and what papermill's does. With no record of the cells, all variables count."""
    if not _has_history(variables):
        if "In" in variables and "workspace" not in variables:
            return {}, {}
        return {name: value for name, value in variables.items() if name not in ("In", "Out")}, {}
    # A kernel is not told a cell's tags. The parameters cell is the last one run that says where the data is.
    sources = [*variables["In"], ""]
    cells = [parameters.assigned(source) for source in sources]
    places = [place for place, cell in enumerate(cells) if _names_a_workspace(sources[place], cell)]
    places = places or [place for place, cell in enumerate(cells) if cell.keys() & {"params", "hits", "logs", "demo"}]
    if not places:
        return {}, {}
    place = places[-1]
    if sources[place].startswith(_INJECTED) and place - 1 in places:
        place -= 1
    return cells[place], cells[place + 1] if sources[place + 1].startswith(_INJECTED) else {}


def _has_history(variables: Mapping[str, Any]) -> bool:
    """A script has none, and nbval tells the kernel to keep none."""
    return any(variables.get("In", ()))


def _names_a_workspace(source: str, cell: dict[str, Any]) -> bool:
    if re.search(r"(?m)^workspace *= *\w+\.workspace\b", source):  # it asks a workbook that is open already
        return False
    return any("workspace" in (name, parameters.meant_by(name, ".", Path())) for name in cell)


def _workspace_of(given: dict[str, Any], only_reads: bool) -> Workspace:
    wants_sample = str(given.get("demo")).lower() == "true"
    if not wants_sample:
        given.pop("demo", None)  # the cell's default must not overrule a params file
    here = enclosing_workspace()
    if "PYTEST_CURRENT_TEST" in os.environ and Path.cwd() == shipped("notebooks").resolve():
        here = None  # nbval compares the shipped notebooks with the sample, even in a checkout that is a workspace
    if str(given.get("workspace")) == "." and Path.cwd().name == "notebooks":
        given["workspace"] = ".."  # JupyterLab runs a notebook in its own folder, and papermill in the caller's
    if wants_sample and here and str(given.get("workspace")) in (".", "..") and not Workspace.open(here).is_demo:
        del given["workspace"]  # as `footfall init` left it; the sample stays out of a real workspace
    is_placed = given.keys() & {"workspace", "params"}
    if not is_placed and (wants_sample or not (here or given.keys() & _INPUTS)):
        return _sample(given | {"workspace": _UNTIL_EXIT.enter_context(temporary.folder()).path}, one_day=True)
    if here and not is_placed:
        given["workspace"] = here
    if wants_sample:
        return _sample(given, one_day=False)
    params = given.pop("params", None)
    settings = read_settings(Path(params) if params else None, **given)
    if (only_reads and not settings.demo) or not settings.has_input:
        require_workspace(settings.workspace)
    elif not is_workspace(settings.workspace):  # inputs that are not there show that the folder is misspelt
        files.find_with_archives([*settings.hits, *settings.events, *settings.logs])
    workspace = Workspace(settings)
    is_the_demos = workspace.is_demo and workspace.sample.is_dir()
    return _sample(given | {"workspace": workspace.root}, one_day=True) if is_the_demos else workspace


def _require_no_mixture(workspace: Workspace) -> None:
    settings = workspace.settings
    own = [path for path in (*settings.hits, *settings.events, *settings.logs) if "data/sample" not in str(path)]
    if workspace.is_demo and own:
        raise InputError(f"{own[0]} would be mixed with the sample. Set `demo = False`, and name a workspace of yours.")


def _sample(given: dict[str, Any], one_day: bool) -> Workspace:
    from footfall.sample.demo import LAST, open_demo

    day: dict[str, Any] = {"date": LAST} if one_day and given.keys().isdisjoint(DAYS) else {}
    return open_demo(**day | given)


def _introduction(book: Workbook) -> str:
    workspace = book.workspace
    what = f"Workspace: {workspace.root} (days in {workspace.zone_of_figures})"
    if workspace.zone != workspace.zone_of_figures:
        what += f". {workspace.zone} applies only once the data has been counted again with it."
    if workspace.is_demo:
        what = "THIS IS THE SAMPLE: generated data, not yours. For your own, set `workspace` in the parameters cell."
    held = {name: strays.regular_days(marts.records_by_day(workspace, source)) for source, name in _INPUT_NAMES.items()}
    lines = [f"Days with {name}: {_stretch(days)}" for name, days in held.items() if days] or [
        "No day has been counted yet."
    ]
    reported = f"Reported day{'s' * (len(book.days) > 1)}: {clock.name_days(book.days)}"
    if not any(held.values()):
        is_chosen = book.settings.date or book.settings.date_to
        reported = (
            reported if is_chosen else "Reported day: yesterday, or else the newest day that turns out to have data"
        )
    elif all(set(days).isdisjoint(book.days) for days in held.values()):
        reported += ", for which there is no data so far"
    elif book.days != workspace.reported_days():
        reported += ", since yesterday has no data. Set `date` for another."
    return "\n".join([what, *lines, reported])


def _stretch(days: list[date]) -> str:
    if len(clock.runs_of(days)) <= 3:
        return clock.name_days(days)
    return f"{len(days):,} of those from {days[0]} to {days[-1]}"


def _catch_up(book: Workbook, name: str) -> None:
    """With the sample, any notebook runs alone."""
    stage = STAGES[name]
    if stage.call and not marts.has(book.workspace, stage.leaves):
        for needed in stage.needs[-1:]:
            _catch_up(book, needed)
        getattr(book, stage.call)()


def _set_style() -> None:
    theme = Path(__file__).parent / "report" / "matplotlibrc"
    if matplotlib := sys.modules.get("matplotlib"):
        matplotlib.rcParams.update(matplotlib.rc_params_from_file(theme, use_default_template=False))
    else:
        os.environ.setdefault("MATPLOTLIBRC", str(theme))
    # nbval does not compare what is hidden by truncation.
    pd.set_option("display.max_colwidth", 200, "display.max_columns", 40, "display.width", 160)
