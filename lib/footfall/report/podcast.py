"""The operator's podcast section, on the page of each day, week, month and segment."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

from footfall.core import strays
from footfall.core.errors import InputError, require_known
from footfall.metrics import ask, quality
from footfall.metrics.period import Period
from footfall.report.kinds import Kind
from footfall.report.pages import safe_name
from footfall.report.podcast_marks import marks_of
from footfall.report.podcast_tables import PodcastTables
from footfall.report.podcast_topics import AllShows
from footfall.report.scope import Scope
from footfall.report.topics import Layout, Topic
from footfall.workspace import marts


class PodcastKind(Kind):
    """What the operator's pages and the shows' have in common."""

    subject = "podcast"
    HEADLINES = ("downloads", "mean_daily_listeners", "subscribers")

    @cached_property
    def tables(self) -> PodcastTables:
        if not marts.has(self.workspace, "episode_stats"):
            raise InputError(f"{self.workspace.root} has no podcast figures yet. Give `footfall run` some logs.")
        return PodcastTables.of(self.workspace)

    def check(self, scope: Scope) -> None:
        ask.check_dimensions("podcast", scope.segment.dimensions)
        if not scope.is_whole("tenant"):
            ask.ask(self.workspace, scope.period.last, "downloads", [], scope.period, scope.segment)
        elif (tenant := scope.segment.only_value("tenant")) is not None:
            require_known("tenant", [tenant], self.tables.first_days)

    def records(self) -> Mapping[str, Mapping[date, int]]:
        return {"podcast": self.tables.coverage.days}

    def marks(self) -> tuple[Any, Mapping[date, Any]]:
        """Those that all tenants share, but for which days are provisional."""
        tables, workspace = self.tables, self.workspace
        coverage, logged = tables.coverage, set(tables.logged)
        flags = [logged, tables.damaged_days, *map(tables.days_marked, ("is_estimate", "is_approximate"))]
        by_day = {
            day: ([day in days for days in flags], coverage.partial.get(day), tables.methods(Period(day, day)))
            for day in coverage.days
        }
        return [workspace.zone, workspace.is_demo, workspace.settings.podcast.max_daily_downloads], by_day


class PodcastPages(PodcastKind):
    name, TOPICS = "podcast", (AllShows,)
    _has_links = False

    def topics(self, scope: Scope) -> list[Topic]:
        topic = AllShows(self.tables, scope)
        if self._has_links and len(scope.period) == 1:
            tenants = self.tables.tenants_by(scope.period.last)
            topic.addresses = {self.tables.full_name(one): f"podcast/{safe_name(one)}.html" for one in tenants}
        return [topic]

    def publish(self, layout: Layout, days: list[date]) -> None:
        self._has_links = True
        super().publish(layout, days)

    def marks(self) -> tuple[Any, Mapping[date, Any]]:
        whole, shared = super().marks()
        figures, problems = marks_of(self.tables).by_day(), quality.marks(self.workspace, "podcast")
        # History counts towards all time, however far it lies from the other days.
        far = sorted(strays.stray_days(self.tables.coverage.days) - self.tables.stray_days)
        by_day = {
            day: (shared.get(day), day in self.tables.provisional, figures.get(day), problems.get(day))
            for day in {*shared, *problems}
        }
        return [whole, [figures[day] for day in far]], by_day
