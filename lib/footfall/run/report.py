"""One page for any period and segment, laid out as the workspace's report notebooks say."""

from pathlib import Path

from footfall.core import atomic, temporary
from footfall.core.errors import InputError
from footfall.core.messages import say
from footfall.report.asked import kinds_for
from footfall.report.editor import kind_named
from footfall.report.scope import Scope
from footfall.run import parameters
from footfall.run.plan import Step, parameters_for, plan_of, read_notebook
from footfall.workspace.folder import Workspace


def write_report(workspace: Workspace, scope: Scope, out: Path, params: Path | None = None) -> Path:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file, such as {out / 'report.html'}.")
    with temporary.folder() as (folder, _):
        for kind in map(kind_named, kinds_for(workspace, scope)):
            (step,) = plan_of(workspace, [f"{kind.subject}_report"])
            if step.notebook.parent == workspace.notebooks and _writes_one_page(step.notebook):
                _execute(workspace, step, scope, folder, params)
            else:  # the shipped notebooks list every chart, so no kernel is needed
                if not step.is_shipped:
                    say(f"{step.notebook.name} has no parameter `out`, so this page has the usual charts.")
                with kind(workspace) as pages:
                    pages.write_alone(kind.full_layout(), scope, folder)
        if not (folder / "index.html").exists():
            raise InputError("The report notebooks wrote no page. Each must end with `pages.publish(out)`.")
        atomic.write_text(out, (folder / "index.html").read_text(encoding="utf-8"))
    return out


def _writes_one_page(notebook: Path) -> bool:
    return any("out" in parameters.assigned("".join(cell["source"])) for cell in read_notebook(notebook)["cells"])


def _execute(workspace: Workspace, step: Step, scope: Scope, folder: Path, params: Path | None) -> None:
    from footfall.run.kernels import kernels

    where = [f"{one.dimension}{'!' * one.is_negated}={value}" for one in scope.segment for value in one.values]
    page = {"period": str(scope.period), "where": where, "out": str(folder)}
    given = parameters_for(workspace, step, params, scope.period.last, **page)
    with kernels(workspace.root, [step]) as pool:
        pool.execute(step, folder / step.notebook.name, given)
