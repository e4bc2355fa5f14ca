"""Our own record of a run, since a saved notebook says that all went well even after its kernel died."""

from datetime import date
from typing import Any

from footfall.core import clock
from footfall.core.state import read_state, write_state
from footfall.run.stages import stage_named
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


class RunRecord:
    def __init__(self, workspace: Workspace, days: list[date], is_whole: bool) -> None:
        self._file = workspace.last_run
        # A run of a few stages, or on one of the inputs, must not hide how the others last ended.
        self._stages = {
            name: stage
            for name, stage in read_state(self._file).get("stages", {}).items()
            if not is_whole or (stage["status"] == "failed" and _has_figures(workspace, name))
        }
        self._state = {"status": "running", "started_at": _now(), "days": [days[0], days[-1]], "stages": self._stages}
        write_state(self._file, self._state)

    def stage(self, name: str, **outcome: Any) -> None:
        self._stages[name] = outcome | {"ended_at": _now(), "days": self._state["days"]}
        write_state(self._file, self._state)

    def end(self, status: str, error: str = "", is_refused: bool = False) -> None:
        """A run is refused when all went well, but there is no data for its days."""
        ending = {"status": status, "ended_at": _now(), "error": error, "is_refused": is_refused}
        write_state(self._file, self._state | ending)


def _has_figures(workspace: Workspace, name: str) -> bool:
    return bool(table := stage_named(name).leaves) and marts.has(workspace, table)


def _now() -> str:
    return clock.now().isoformat(timespec="seconds")
