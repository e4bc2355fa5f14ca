"""The stages that footfall ships. All that the runner and the notebooks know of one stands in this table."""

from collections.abc import Callable
from dataclasses import dataclass

from footfall.workspace import marts
from footfall.workspace.folder import Workspace


@dataclass(frozen=True)
class Stage:
    name: str  # of its notebook, without the number
    is_wanted: Callable[[Workspace], object] = lambda _: True  # by a run that names no stages
    needs: tuple[str, ...] = ()  # it is skipped when one of these has failed
    reads: str = ""  # the setting that names its files
    inputs: tuple[str, ...] = ("hits", "events")  # those whose days a notebook after it reports
    call: str = ""  # the workbook's method that does its work
    leaves: str = ""  # a published table that shows that it has run
    module: str = "workbook"  # the slowest that it imports, which its kernel loads ahead
    writes_pages: bool = False

    def check_inputs(self, workspace: Workspace) -> None:
        """Raises before any kernel starts."""
        if self.reads:
            from footfall.inputs import files

            files.find_with_archives(getattr(workspace.settings, self.reads))
        if self.reads == "logs":
            from footfall.podcast.agents import rules_of

            rules_of(workspace)


def _has_traffic(workspace: Workspace) -> bool:
    return bool(workspace.has_hits or workspace.settings.events)


_TABLE = (
    Stage(
        "load",
        is_wanted=lambda workspace: workspace.settings.hits or workspace.settings.kafka,
        reads="hits",
        call="load",
        module="warehouse.load",
        leaves="daily_traffic",
    ),
    Stage(
        "sessionise",
        is_wanted=_has_traffic,
        needs=("load",),
        reads="events",
        call="sessionise",
        module="metrics.web_refresh",
        leaves="event_days",
    ),
    # No stage needs this one: a failed check stops nothing, since the report must show it.
    Stage(
        "validate",
        is_wanted=lambda workspace: workspace.has_hits,
        needs=("load", "sessionise"),
        call="validate",
        module="web.validate",
        leaves="checks",
    ),
    Stage(
        "web_report",
        is_wanted=lambda workspace: _has_traffic(workspace) or marts.has(workspace, "event_days"),
        needs=("load", "sessionise"),
        writes_pages=True,
    ),
    Stage(
        "podcast_count",
        is_wanted=lambda workspace: workspace.settings.logs,
        reads="logs",
        inputs=("podcast",),
        call="count_downloads",
        module="podcast.count",
        leaves="episode_stats",
    ),
    Stage(
        "podcast_report",
        is_wanted=lambda workspace: workspace.settings.logs or marts.has(workspace, "episode_stats"),
        needs=("podcast_count",),
        inputs=("podcast",),
        writes_pages=True,
    ),
)
STAGES = {stage.name: stage for stage in _TABLE}


def stage_named(name: str) -> Stage:
    """A shipped stage, or else a user's own, which may read anything and becomes a page."""
    return STAGES.get(name) or Stage(
        name, needs=tuple(name for name in STAGES if name != "validate"), writes_pages=True
    )
