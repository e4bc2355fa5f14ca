"""What a run itself adds under `reports/`: its executed notebooks as pages, and the user's own as reports."""

import shutil
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any

import mistune

from footfall.metrics.period import Period
from footfall.report import pages, site
from footfall.report.markup import render, render_part
from footfall.report.pages import Part
from footfall.workspace.folder import Workspace

_MARKDOWN = mistune.create_markdown(escape=False, plugins=["table", "strikethrough"])


def _page(title: str, cells: Any, has_code: bool) -> str:
    return render("notebook", title=title, cells=cells, has_code=has_code, markdown=_MARKDOWN)


def publish_notebooks(workspace: Workspace, days: list[date], own: Mapping[str, Any], is_whole: bool) -> None:
    """`own` are the user's executed notebooks, by stage. After a whole run, no other of theirs stays linked."""
    folder, last = workspace.report(days[-1]), Period(days[-1], days[-1])
    executed = sorted((folder / "notebooks").glob("*.ipynb"))
    for path in executed:
        page = _page(path.stem, _cells(path.read_bytes()), has_code=True)
        pages.write(path.with_suffix(".html"), page)
    links = {path.stem: f"../../{last}/notebooks/{path.stem}.html" for path in executed}
    published = site.summaries(workspace)
    for day in (day for day in days if Period(day, day) in published or day == days[-1]):
        has_report = Period(day, day) in published
        pages.write(
            workspace.report(day) / "notebooks/index.html", render("notebooks", notebooks=links, has_report=has_report)
        )

    before = site.read_parts(folder).get("notebooks", Part()).links
    links = {stage: f"notebook-{pages.safe_name(stage)}.html" for stage in own}
    for stage, notebook in own.items():
        pages.write(folder / links[stage], _page(stage, notebook["cells"], has_code=False))
    links = links if is_whole else {**before, **links}
    for stage in before.keys() - links.keys():
        (folder / before[stage]).unlink(missing_ok=True)
    if links != before:
        part = Part("Notebooks", render_part("links", links), links=links) if links else None
        site.save(workspace, last, {"notebooks": part})


def _cells(saved: bytes) -> Any:
    import nbformat

    return nbformat.reads(saved.decode(), as_version=4)["cells"]


def clear_notebooks(workspace: Workspace, day: date, but: Collection[str]) -> None:
    """Remove the executed notebooks of stages that are gone. `but` are the file names of those that are not."""
    for path in (workspace.report(day) / "notebooks").glob("*.ipynb"):
        if path.name not in but:
            path.unlink()
            path.with_suffix(".html").unlink(missing_ok=True)


def withdraw(workspace: Workspace, day: date) -> None:
    """A refused run leaves nothing of its day."""
    if Period(day, day) not in site.summaries(workspace):
        shutil.rmtree(workspace.report(day), ignore_errors=True)
