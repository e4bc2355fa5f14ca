"""What a run itself adds under `reports/`: its executed notebooks as pages, and the user's own as reports."""

import json
import shutil
from collections.abc import Collection, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import mistune

from footfall.metrics.period import Period
from footfall.report import pages, site
from footfall.report.markup import render, render_part
from footfall.report.pages import Part
from footfall.workspace.folder import Workspace

_MARKDOWN = mistune.create_markdown(escape=False, plugins=["table", "strikethrough"])


def _page(title: str, notebook: Any, has_code: bool) -> str:
    return render("notebook", title=title, cells=notebook["cells"], has_code=has_code, markdown=_MARKDOWN)


def publish_notebooks(workspace: Workspace, days: list[date], own: Mapping[str, Any], is_whole: bool) -> None:
    """`own` are the user's executed notebooks, by stage. After a whole run, no other of theirs stays linked."""
    _publish_own(workspace, days[-1], own, is_whole)
    executed = sorted((workspace.report(days[-1]) / "notebooks").glob("*.ipynb"))
    for path in executed:
        pages.write(path.with_suffix(".html"), _page(path.stem, json.loads(path.read_bytes()), has_code=True))
    links = {path.stem: f"../../{days[-1]}/notebooks/{path.stem}.html" for path in executed}
    published = {period.first for period in site.summaries(workspace) if len(period) == 1}
    for day in published.intersection(days) | {days[-1]}:
        listing = render("notebooks", notebooks=links, has_report=day in published)
        pages.write(workspace.report(day) / "notebooks/index.html", listing)


def _publish_own(workspace: Workspace, day: date, own: Mapping[str, Any], is_whole: bool) -> None:
    folder = workspace.report(day)
    before = site.read_parts(folder).get("notebooks", Part()).links
    links = {stage: f"notebook-{pages.safe_name(stage)}.html" for stage in own}
    for stage, notebook in own.items():
        pages.write(folder / links[stage], _page(stage, notebook, has_code=False))
    links = links if is_whole else {**before, **links}
    for stage in before.keys() - links.keys():
        (folder / before[stage]).unlink(missing_ok=True)
    if links != before and site.days_with_pages(workspace, [day]):
        part = Part("Notebooks", render_part("links", links), links=links) if links else None
        site.save(workspace, Period(day, day), {"notebooks": part})


def clear_notebooks(folder: Path, but: Collection[str]) -> None:
    """Remove the executed notebooks of stages that are gone. `but` are the file names of those that are not."""
    for path in (folder / "notebooks").glob("*.ipynb"):
        if path.name not in but:
            path.unlink()
            path.with_suffix(".html").unlink(missing_ok=True)


def withdraw(workspace: Workspace, day: date) -> None:
    """A refused run leaves nothing of its day."""
    if Period(day, day) not in site.summaries(workspace):
        shutil.rmtree(workspace.report(day), ignore_errors=True)
