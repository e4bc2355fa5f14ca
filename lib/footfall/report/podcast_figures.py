"""The figures behind a podcast section: of all tenants, of one, or of any segment."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

from footfall.core.clock import DAY
from footfall.core.errors import InputError
from footfall.metrics import podcast
from footfall.metrics.period import Period
from footfall.metrics.question import Question
from footfall.report import history
from footfall.report.days import Days
from footfall.report.headlines import Headline, headline
from footfall.report.podcast_tables import PodcastTables, days_in
from footfall.report.scope import Scope
from footfall.report.topics import Topic
from footfall.report.words import full_name

SPANS = (1, 7, 30)  # a page of one of these lengths also gives the downloads of the others
# By dimension: the smallest table that has it on every day, whichever format stored that, and its column.
_STORED = {
    "episode": ("episode_stats", "episode_id"),
    "app": ("episode_stats", "client_name"),
    "device": ("podcast_devices", "device"),
    "country": ("podcast_countries", "country"),
    "hour": ("podcast_hours", "hour"),
}


class PodcastFigures(Topic):
    has_metrics = True

    def __init__(self, tables: PodcastTables, scope: Scope) -> None:
        self.tables, self.workspace, self.scope, self.period = tables, tables.workspace, scope, scope.period
        self.tenant, self.is_whole = scope.segment.only_value("tenant"), scope.is_whole("tenant")
        self.imported = tables.imported_days(self.tenant)
        self.known, self.provisional = tables.known_days(self.tenant), self.provisional_on(tables, self.period)
        if own_strays := {day for day in tables.stray_days if day in self.period}:
            self.known |= own_strays
        self.remarks: dict[str, None] = {}  # what the metrics had to say of a segment
        self.series = tables.series("podcast_hours", self.tenant) if self.is_whole else self._segment_series()
        super().__init__(tables.workspace, scope, self.days_of(self.period))

    @staticmethod
    def provisional_on(tables: PodcastTables, period: Period) -> frozenset[date]:
        """The days that a page of the period marks as able to grow."""
        return tables.provisional

    def _segment_series(self) -> Mapping[date, int]:
        try:
            rows = self.ask(["downloads"], ["date"], period=history.looking_back(self.period))
        except InputError:  # earlier days were stored too coarsely for this segment, so they are unknown
            rows = self.ask(["downloads"], ["date"])
            self.known = frozenset(day for day in self.known if day in self.period)
        return {row["date"]: row["downloads"] for row in rows}

    def with_segment(self, period: str) -> str:
        """A show's own pages carry its title, and need not repeat it."""
        return period if self.is_whole else super().with_segment(period)

    def ask(
        self, metrics: Sequence[str], by: Sequence[str] = (), model: str = "session", period: Period | None = None
    ) -> list[dict[str, Any]]:
        question = Question(tuple(metrics), period or self.period, tuple(by), self.scope.segment)
        figures = podcast.answer(self.workspace, question)
        self.remarks |= dict.fromkeys(figures.notes if period is None else ())
        return list(figures.rows.to_pylist())

    def last(self, days: int) -> Period:
        return Period(self.period.last - (days - 1) * DAY, self.period.last)

    def days_of(self, period: Period, with_history: bool = True) -> Days:
        known = self.known if with_history or not self.imported else self.known - self.imported
        return self.tables.days_of(period, known, self.imported, self.provisional, self.tenant is not None)

    def downloads(self, by: str, period: Period | None = None) -> Mapping[Any, int]:
        """By a dimension. Without one tenant, an episode is its tenant and its id."""
        when = period or self.period
        if not self.is_whole:
            keys = ["tenant", by] if by == "episode" and self.tenant is None else [by]
            rows = self.ask(["downloads"], keys, period=period)
            return {row[by] if len(keys) == 1 else (row["tenant"], row[by]): row["downloads"] for row in rows}
        if self.tenant is not None and by == "tenant":
            return {self.tenant: self.total(when)}
        if self.tenant is None and by in ("tenant", "episode"):
            each = {tenant: self.tables.by_episode.of(tenant, when) for tenant in self.tables.by_episode.tenants}
            if by == "tenant":
                return {tenant: sum(episodes.values()) for tenant, episodes in each.items() if episodes}
            return {(tenant, one): count for tenant, episodes in each.items() for one, count in episodes.items()}
        return self.stored(*_STORED[by], period=when)

    def stored(self, table: str, *labels: str, period: Period | None = None) -> Mapping[Any, int]:
        """A table that no segment can cut has nothing for one."""
        period = period or self.period
        if not self.is_whole:
            return {}
        return self.tables.cut(table, *labels, since=period.first).of(self.tenant, period)

    def total(self, period: Period) -> int:
        return sum(self.series.get(day, 0) for day in days_in(period))

    @cached_property
    def all_time(self) -> Mapping[str, int]:
        """By episode, up to the end of the period. So it has every episode that a page of the period knows."""
        return self.tables.by_episode.of(self.tenant, self.period, with_earlier=True)

    @cached_property
    def all_days(self) -> Days:
        first = min([self.period.last, *self.known])
        return self.days_of(Period(first, self.period.last))

    @cached_property
    def episode_names(self) -> dict[str, str]:
        """Of one tenant: titles, with the id where two episodes share one."""
        episodes = self.tables.episodes.get(self.tenant or "", {})
        names = {episode: episodes[episode].title for episode in self.all_time}
        if len(set(names.values())) == len(names):
            return names
        uses = Counter(names.values())
        return {episode: title if uses[title] == 1 else f"{title} ({episode})" for episode, title in names.items()}

    @cached_property
    def listeners(self) -> Mapping[date, int] | None:
        """By day. One listener of three shows cannot be told from three listeners, so several tenants have none."""
        if not self.is_whole or (self.tenant is None and len(self.tables.tenants_by(self.period.last)) != 1):
            return None
        return self.tables.series("podcast_listeners", self.tenant)

    def headlines(self, metrics: Sequence[str]) -> list[Headline]:
        makers = {
            "downloads": self._downloads,
            "mean_daily_listeners": self._listeners,
            "subscribers": self._subscribers,
        }
        lines = [line for metric in metrics for line in makers[metric]()]
        # The period's own figures stand together, before those of other periods.
        return sorted(lines, key=lambda line: not line.covers.startswith(full_name(self.period)))

    def _downloads(self) -> list[Headline]:
        spans = SPANS if self.is_whole and self.period.unit == "days" and len(self.period) in SPANS else ()
        periods = {"Downloads": self.period}
        periods |= {f"Last {n} days" if n > 1 else "Last day": self.last(n) for n in spans if n != len(self.period)}
        lines = [self._marked(name, self.days_of(period)) for name, period in periods.items()]
        if self.is_whole and self.all_days.present:
            lines.append(Headline("All time", sum(self.all_time.values()), self.all_days.covers))
        return lines

    def _marked(self, name: str, days: Days) -> Headline:
        """The earlier figure may have been counted in another way too."""
        line = headline(name, self.total, days)
        if (earlier := days.comparison.earlier) and (flags := self.days_of(earlier).other_methods):
            return replace(line, compared_with=f"{line.compared_with} (the earlier figure: {'; '.join(flags)})")
        return line

    def _listeners(self) -> list[Headline]:
        days = self.days_of(self.period, with_history=False)
        if (listeners := self.listeners) is None or not days.present:
            return []

        def mean(period: Period) -> float:
            counts = [listeners.get(day, 0) for day in days_in(period) if day in days.known]
            return sum(counts) / len(counts)

        if len(self.period) == 1:
            return [headline("Listeners", mean, days)]
        return [headline("Listeners a day", mean, days, "mean")]

    def _subscribers(self) -> list[Headline]:
        def stated(period: Period) -> float:
            return self.tables.subscribers(self.tenant, period) or math.nan

        if not self.is_whole or math.isnan(stated(self.period)):
            return []
        line = headline("Subscribers", stated, self.days)
        return [replace(line, compared_with="") if math.isnan(line.earlier) else line]
