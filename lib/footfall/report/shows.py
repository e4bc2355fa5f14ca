"""Each show's own pages: one for each reported day, and a folder that can be given away."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

from footfall.core import strays
from footfall.core.clock import DAY
from footfall.core.messages import Progress
from footfall.core.state import read_state, write_state
from footfall.metrics.period import Period
from footfall.metrics.segment import Condition, Segment
from footfall.report import index, pages, show_files, site
from footfall.report.kinds import Stamps
from footfall.report.layout import Layout
from footfall.report.pages import Part, safe_name
from footfall.report.podcast import PodcastKind
from footfall.report.podcast_marks import Marks
from footfall.report.podcast_topics import OneShow
from footfall.report.scope import Scope
from footfall.report.topics import Topic
from footfall.report.words import full_name

LATEST_DAYS = 30  # on a show's index.html
_STAMPS = ".sections/shows"
Files = Callable[[str], list[Path]]  # a tenant's files of one period, its page first


class ShowPages(PodcastKind):
    name, TOPICS = "show", (OneShow,)

    def topics(self, scope: Scope) -> list[Topic]:
        """With no tenant in the scope, those of the show with the most downloads in the 30 days to its end."""
        if scope.segment.only_value("tenant") is None:
            if not (tenants := self.tables.tenants_by(scope.period.last)):
                return []
            cut, recent = self.tables.by_episode, _latest(scope.period.last)
            tenant = max(tenants, key=lambda one: sum(cut.of(one, recent).values()))
            scope = replace(scope, segment=Segment.of(_only(tenant), scope.segment))
        return [OneShow(self.tables, scope)]

    def heading(self, scope: Scope) -> tuple[str, str]:
        if (tenant := scope.segment.only_value("tenant")) is None:
            return super().heading(scope)
        segment = "" if scope.is_whole("tenant") else f", {scope.segment}"
        return self.tables.title(tenant), full_name(scope.period) + segment

    def publish(self, layout: Layout, days: list[date]) -> None:
        """Write the shows' pages for these days, and make again every other page and file that is out of date."""
        self._layout, self._asked = layout, set(days)
        self._progress = Progress("Writing the shows' pages", "done")
        periods = {*site.periods_of(self.workspace, days), *site.summaries(self.workspace)}
        reported = sorted(period.first for period in periods if len(period) == 1)
        regular = [day for day in reported if day not in self.tables.stray_days and not strays.is_future(day)]
        for day in reported:
            self._write_day(day)
        if regular:
            self._write_folders(regular[-1])

    def _write_day(self, day: date) -> None:
        period, folder = Period(day, day), self.workspace.report(day) / "podcast"
        tenants = dict.fromkeys(self.tables.tenants_by(day), "")
        is_checked = day in self._asked or not folder.exists()
        with self._outdated(
            str(day), period, tenants, lambda one: [folder / f"{safe_name(one)}.html"], is_checked
        ) as stale:
            for tenant in stale:
                self._write_page(folder / f"{safe_name(tenant)}.html", self._show(tenant, period))

    def _write_folders(self, latest: date) -> None:
        tenants = self.tables.tenants_by(latest)
        months = {tenant: self._months(tenant, latest) for tenant in tenants}
        saved = (self.workspace.reports / _STAMPS).glob("????-??.json")
        before = {Period.of(path.stem, latest, ()) for path in saved}
        for month in sorted(before.union(*months.values()), key=str):
            self._write_month(month, {one: _neighbours(own, month) for one, own in months.items() if month in own})

        def files(tenant: str) -> list[Path]:
            return [self._folder(tenant) / name for name in ("index.html", *show_files.ALL_TIME)]

        period = _latest(latest)
        with self._outdated("latest", period, dict.fromkeys(tenants, ""), files) as stale:
            if shows := {self._folder(tenant): self._show(tenant, period) for tenant in stale}:
                show_files.write_all_time(self.tables, shows, latest)
            for folder, show in shows.items():
                links = {name: link for month in reversed(months[show.tenant]) for name, link in _link(month).items()}
                self._write_page(folder / "index.html", show, links, show_files.ALL_TIME)
        titles = {tenant: self.tables.full_name(tenant) for tenant in tenants}
        write_state(self.workspace.reports / index.SHOWS, titles)

    def _write_month(self, month: Period, links: Mapping[str, Mapping[str, str]]) -> None:
        tables = show_files.of_month(month)

        def files(tenant: str) -> list[Path]:
            return [self._folder(tenant) / name for name in (f"{month}.html", *tables)]

        with self._outdated(str(month), month, {one: repr(own) for one, own in links.items()}, files) as stale:
            if shows := {self._folder(tenant): self._show(tenant, month) for tenant in stale}:
                show_files.write_month(self.tables, shows, month)
            for folder, show in shows.items():
                self._write_page(folder / f"{month}.html", show, links[show.tenant], tables)

    def _months(self, tenant: str, latest: date) -> list[Period]:
        """Those that have data for the tenant, and the latest day's."""
        known = self.tables.known_days(tenant)
        months = self.tables.months_of(known)
        return [*(month for month in months if month.last < latest), site.around(latest)[-1]]

    def _folder(self, tenant: str) -> Path:
        return self.workspace.reports / "podcast" / safe_name(tenant)

    def _show(self, tenant: str, period: Period) -> OneShow:
        return OneShow(self.tables, Scope(period, _only(tenant)))

    def _write_page(
        self, path: Path, show: OneShow, links: Mapping[str, str] = {}, files: Mapping[str, str] = {}
    ) -> None:
        show.addresses = {title: name for name, title in files.items()}
        parts = {show.name: Part.of(self._layout.section_of(show))}
        pages.write(path, pages.compose(self.workspace, *self.heading(show.scope), parts, links))
        self._progress.add(1)

    @cached_property
    def _stamps(self) -> tuple[Stamps, Marks]:
        return self.stamps(self._layout), Marks(self.tables)

    @contextmanager
    def _outdated(
        self, name: str, period: Period, frames: Mapping[str, str], files: Files, is_checked: bool = True
    ) -> Iterator[list[str]]:
        """Yield the tenants whose files must be made again, and remove those of tenants that no longer have any.

        `frames` has each tenant, with whatever else its page depends on. With `is_checked`, a lost file is noticed.
        """
        record, (stamps, marks) = self.workspace.reports / _STAMPS / f"{name}.json", self._stamps
        shared, own, saved = f"{period} {stamps.of(period)}", marks.up_to(period), read_state(record)
        wanted = {tenant: f"{own[tenant]}{frame}" for tenant, frame in frames.items()}
        made = saved.get("tenants", {})
        stale = [
            tenant
            for tenant, stamp in wanted.items()
            if saved.get("shared") != shared
            or made.get(tenant) != stamp
            or (is_checked and not all(path.exists() for path in files(tenant)))
        ]
        gone = made.keys() - wanted.keys()
        if stale or gone:  # after a kill, none of these is taken to be right
            write_state(record, saved | {"tenants": made | dict.fromkeys([*stale, *gone])})
        for path in (path for tenant in gone for path in files(tenant)):
            path.unlink(missing_ok=True)
            with suppress(OSError):  # it is not empty
                path.parent.rmdir()
        yield stale
        if stale or gone:
            write_state(record, {"shared": shared, "tenants": wanted})


def _only(tenant: str) -> Segment:
    return Segment((Condition("tenant", (tenant,), is_literal=True),))


def _latest(day: date) -> Period:
    return Period(day - (LATEST_DAYS - 1) * DAY, day)


def _link(month: Period, name: str = "{}") -> dict[str, str]:
    return {name.format(full_name(month)): f"{month}.html"}


def _neighbours(months: list[Period], month: Period) -> dict[str, str]:
    place, links = months.index(month), dict[str, str]()
    if place:
        links |= _link(months[place - 1], "← {}")
    if place + 1 < len(months):
        links |= _link(months[place + 1], "{} →")
    return links | {"The latest figures": "index.html"}
