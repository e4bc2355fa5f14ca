"""The published podcast tables, added up for all tenants at once.

A run makes several pages for each of hundreds of tenants, so a query for each chart would take minutes.
"""

from bisect import bisect_left
from datetime import date
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow.compute as pc

from footfall.core import clock, strays
from footfall.metrics import podcast, quality
from footfall.metrics.period import Period
from footfall.metrics.question import Coverage
from footfall.report import history
from footfall.report.cuts import Cut, Ints
from footfall.report.days import Days
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

FIRST_DAYS = 30  # of an episode, by which it is compared with others
Dates = frozenset[date]


class Episode(NamedTuple):
    title: str
    released: date | None


class PodcastTables:
    _last: ClassVar["tuple[object, PodcastTables] | None"] = None

    @classmethod
    def of(cls, workspace: Workspace) -> "PodcastTables":
        """The same as last time if nothing has changed, since each cell of a notebook asks."""
        paths = sorted(
            path for table in ("episode_stats", "podcast_*") for path in workspace.marts.glob(f"{table}/*.parquet")
        )
        stats = [(path, stat.st_ino, stat.st_size, stat.st_ctime_ns) for path in paths for stat in [path.stat()]]
        coverage = podcast.coverage(workspace)
        state = (stats, coverage, strays.stray_days(coverage.days))
        if not cls._last or cls._last[1].workspace is not workspace or cls._last[0] != state:
            cls._last = state, cls(workspace, coverage)
        return cls._last[1]

    def __init__(self, workspace: Workspace, coverage: Coverage) -> None:
        self.workspace, self.coverage = workspace, coverage
        self.provisional = frozenset(coverage.provisional)
        imported = {day for day in podcast.history_days(workspace) if not strays.is_future(day)}
        self.stray_days = strays.stray_days(self.coverage.days) - imported
        self.logged = sorted(marts.records_by_day(workspace, "podcast").keys() - self.stray_days)
        self._cuts: dict[tuple[str, ...], tuple[date, Cut]] = {}
        self.series = cache(self._series)
        self.known_days = cache(self._known_days)
        self.days_marked, self.methods = cache(self._days_marked), cache(self._methods)
        self.months_of = cache(_months_of)
        # Most tenants have the same days, and more of them the same recent days.
        self.days_of, self._recent_days = lru_cache(4096)(self._days_of), lru_cache(1024)(self._days_from)
        self._same: dict[Dates, Dates] = {}

    def cut(self, table: str, *labels: str, since: date = date.min) -> Cut:
        """Only the months from `since` on are read, so ask for the oldest first."""
        if (key := (table, *labels)) not in self._cuts or since < self._cuts[key][0]:
            since = since.replace(day=1)
            amount = _AMOUNTS.get(table, "unique_downloads")
            columns = list(dict.fromkeys(["tenant_id", "date", *labels, amount]))
            rows = marts.read(self.workspace, table, max(since, date(1000, 1, 1)), columns=columns).select(columns)
            self._cuts[key] = since, Cut(rows, labels, self.stray_days)
        return self._cuts[key][1]

    def _series(self, table: str, tenant: str | None) -> dict[date, int]:
        """A table's amounts on every day that has any."""
        if table not in self._stored:
            return {}
        return self.cut(table, "date").of(tenant, Period(date.min, date.max))

    @cached_property
    def _stored(self) -> set[str]:
        return set(marts.names(self.workspace))

    def _known_days(self, tenant: str | None) -> Dates:
        """The logs say nothing of a show before its first line, since it may then have been on another host."""
        first = date.min if tenant is None else self.first_day_in("podcast_funnel", tenant)
        imported = self.series("podcast_history", tenant).keys() - self.stray_days
        known = frozenset([*self.logged[bisect_left(self.logged, first) :], *imported])
        return self._same.setdefault(known, known)  # a cache need not compare a set with itself

    def imported_days(self, tenant: str | None) -> Dates:
        return frozenset(self.series("podcast_history", tenant))

    def _days_of(self, period: Period, known: Dates, imported: Dates, provisional: Dates, is_one_show: bool) -> Days:
        recent = days_in(history.looking_back(period))
        known, imported = known.intersection(recent), imported.intersection(recent)
        # On a day of one show's history, the logs may have other shows.
        return self._recent_days(period, known, imported, provisional, known - imported if is_one_show else known)

    def _days_from(self, period: Period, known: Dates, imported: Dates, provisional: Dates, logged: Dates) -> Days:
        coverage = self.coverage
        own = Coverage(
            {day: coverage.days[day] for day in known},
            provisional=set(provisional & logged),
            estimated=coverage.estimated & logged,
            partial={day: words for day, words in coverage.partial.items() if day in logged},
        )
        return Days(own, period, imported)

    def _days_marked(self, flag: str) -> set[date]:
        """By a column of `podcast_days`."""
        return {day["date"] for day in marts.read(self.workspace, "podcast_days").to_pylist() if day.get(flag)}

    @cached_property
    def damaged_days(self) -> set[date]:
        """Those on which too many lines could not be read."""
        return {day for day, problems in quality.marks(self.workspace, "podcast").items() if problems}

    def _methods(self, period: Period) -> list[str]:
        """The rules and settings by which the period's days were counted."""
        return sorted({method for day in period.days for method in self._methods_by_day.get(day, ())})

    @cached_property
    def _methods_by_day(self) -> dict[date, list[str]]:
        rows, found = marts.read(self.workspace, "podcast_method"), dict[date, list[str]]()
        for row in rows.filter(pc.match_like(rows["topic"], "method")).to_pylist():
            found.setdefault(row["date"], []).append(row["detail"])
        return found

    def first_day_in(self, table: str, tenant: str) -> date:
        return next((day for day in self.series(table, tenant) if day not in self.stray_days), date.max)

    @cached_property
    def first_days(self) -> dict[str, date]:
        """Of every tenant, by the logs or by its history."""
        tables = [table for table in ("podcast_funnel", "podcast_history") if table in self._stored]
        tenants = sorted({tenant for table in tables for tenant in self.cut(table, "date").tenants} - {None})
        return {tenant: min(self.first_day_in(table, tenant) for table in tables) for tenant in tenants}

    def tenants_by(self, day: date) -> list[str]:
        return [tenant for tenant, first in self.first_days.items() if first <= day]

    def title(self, tenant: str) -> str:
        return self._titles.get(tenant, tenant)

    def full_name(self, tenant: str) -> str:
        """For the operator, who may host two shows of one title."""
        return tenant if self.title(tenant) == tenant else f"{self.title(tenant)} ({tenant})"

    @cached_property
    def _titles(self) -> dict[str, str]:
        return {show["tenant_id"]: show["title"] for show in marts.rows_of(self.workspace, "podcast_shows")}

    @cached_property
    def episodes(self) -> dict[str, dict[str, Episode]]:
        """By tenant and id, each episode that was ever downloaded."""
        rows, cut = marts.read(self.workspace, "podcast_episodes"), self.by_episode
        found = {
            tenant: {one: Episode(one, None) for one in cut.labels[pairs]} for tenant, pairs in cut.tenants.items()
        }
        columns = (rows[name].to_pylist() for name in ("tenant_id", "episode_id", "title", "date"))
        for tenant, episode, title, released in zip(*columns, strict=True):
            if episode in found.get(tenant, ()):
                found[tenant][episode] = Episode(title or episode, released)
        return found

    @cached_property
    def by_episode(self) -> Cut:
        return self.cut("episode_stats", "episode_id")

    def first_downloads(self, tenant: str, episode: str) -> list[int]:
        """An episode's downloads so far on each of its first days, of which the day of release is the first."""
        pairs = self.by_episode.tenants[tenant]
        return self._by_age[bisect_left(self.by_episode.labels, episode, pairs.start, pairs.stop)].tolist()

    @cached_property
    def _by_age(self) -> Ints:
        cut, never = self.by_episode, date.max
        releases = (one.released or never for episodes in self.episodes.values() for one in episodes.values())
        ages = cut.days - np.fromiter(map(clock.number_of, releases), np.int32)[cut.pairs]
        (rows,) = ((ages >= 0) & (ages < FIRST_DAYS)).nonzero()
        cells = np.bincount(cut.pairs[rows] * FIRST_DAYS + ages[rows], cut.amounts[rows], len(cut.labels) * FIRST_DAYS)
        return cells.astype(np.int64).reshape(-1, FIRST_DAYS).cumsum(axis=1)

    def subscribers(self, tenant: str | None, period: Period) -> float | None:
        """As the metric has it: what each aggregator last stated for each feed in the period."""
        if "podcast_subscribers" not in self._stored:
            return None
        cut = self.cut("podcast_subscribers", "date", "feed", since=period.first)
        owners = [tenant] if tenant is not None else cut.tenants
        latest = {
            (owner, feed): count for owner in owners for (_, feed), count in sorted(cut.own(owner, period).items())
        }
        return sum(latest.values()) if latest else None


@lru_cache(256)
def days_in(period: Period) -> list[date]:
    return period.days


def _months_of(days: Dates) -> list[Period]:
    return [Period.around(first, "month") for first in sorted({day.replace(day=1) for day in days})]


_AMOUNTS = {
    "podcast_listeners": "listeners",
    "podcast_funnel": "lines",
    "podcast_method": "amount",
    "podcast_subscribers": "subscribers",
}


@cache
def country_names() -> dict[str, str]:
    """By two-letter code, from the time zone database. That turns a few names round, so that they sort well."""
    lines = files("tzdata").joinpath("zoneinfo/iso3166.tab").read_text(encoding="utf-8").splitlines()
    usual = {"GB": "United Kingdom", "KR": "South Korea", "KP": "North Korea", "AS": "American Samoa", "WS": "Samoa"}
    return {line[:2]: line[3:] for line in lines if not line.startswith("#")} | usual
