"""Which notebooks a run executes: the shipped ones that its inputs need, edited copies of them, and the user's own."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from footfall import marts
from footfall.errors import InputError, nearest
from footfall.messages import say
from footfall.workspace import Workspace, shipped

# A stage is skipped when one that it needs has failed. A failed check stops nothing, since the report must show it.
NEEDS = {
    "load": (),
    "sessionise": ("load",),
    "validate": ("load", "sessionise"),
    "web_report": ("load", "sessionise"),
    "podcast_count": (),
    "podcast_report": ("podcast_count",),
}


@dataclass(frozen=True)
class Stage:
    notebook: Path

    @property
    def name(self) -> str:
        return re.sub(r"^\d+[_ -]*(?=.)", "", self.notebook.stem)

    @property
    def is_own(self) -> bool:
        return self.name not in NEEDS


def read_notebook(path: Path) -> dict[str, Any]:
    try:
        notebook = json.loads(path.read_bytes())
        digest_of(notebook)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a notebook. Mend it, or move it out of the folder.") from None
    return dict(notebook)


def digest_of(notebook: dict[str, Any]) -> str:
    """Running a notebook does not change this; editing it does."""
    return hashlib.sha256(json.dumps(["".join(cell["source"]) for cell in notebook["cells"]]).encode()).hexdigest()[:16]


def stages_of(workspace: Workspace, only: Sequence[str] = ()) -> list[Stage]:
    found = {stage.name: stage for stage in map(Stage, shipped("notebooks").glob("0*.ipynb")) if not stage.is_own}
    for stage in map(Stage, sorted(workspace.notebooks.glob("[!._]*.ipynb"))):
        if re.search(r"^explore|^Untitled|-Copy\d*$", stage.notebook.stem):
            continue
        notebook = read_notebook(stage.notebook)
        has_parameters = any("parameters" in cell.get("metadata", {}).get("tags", ()) for cell in notebook["cells"])
        if not has_parameters and not stage.notebook.name[0].isdigit():
            say(f"{stage.notebook.name} is not run: it has no `parameters` cell, and its name starts with no number.")
        elif stage.is_own and stage.name in found:
            raise InputError(f"{found[stage.name].notebook.name} and {stage.notebook.name} name one stage. Rename one.")
        # A copy that nobody edited gives way to the shipped notebook, which may be newer.
        elif stage.is_own or notebook.get("metadata", {}).get("footfall") != digest_of(notebook):
            found[stage.name] = stage
    stages = sorted(found.values(), key=lambda stage: stage.notebook.name)
    if only:
        names = [Stage(Path(name)).name for name in only]
        for name in set(names) - found.keys():
            raise InputError(f"There is no stage {name!r}. {nearest(name, found)}")
        return [stage for stage in stages if stage.name in names]
    settings = workspace.settings
    wanted = {
        "load": settings.hits or settings.kafka,
        "sessionise": workspace.has_hits or settings.events,
        "validate": workspace.has_hits,
        "web_report": workspace.has_hits or settings.events or marts.has(workspace, "event_days"),
        "podcast_count": settings.logs,
        "podcast_report": settings.logs or marts.has(workspace, "episode_stats"),
    }
    if not any(wanted.values()):
        raise InputError(
            f"There is nothing to run in {workspace.root}. Give --hits, --events or --logs, or set them in "
            "params/footfall.yml. `footfall demo` runs on a sample."
        )
    return [stage for stage in stages if wanted.get(stage.name, True)]
