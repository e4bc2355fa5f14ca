"""Each show's own pages: one for each reported day, and a folder that can be given away."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path

from footfall.core import strays
from footfall.core.clock import DAY, name_days
from footfall.core.messages import Progress
from footfall.core.state import read_state, write_state
from footfall.metrics.period import Period
from footfall.metrics.segment import Condition, Segment
from footfall.report import index, pages, show_files, site
from footfall.report.markup import render_part
from footfall.report.pages import Part, safe_name
from footfall.report.podcast import PodcastKind
from footfall.report.podcast_marks import marks_of
from footfall.report.podcast_topics import OneShow
from footfall.report.scope import Scope
from footfall.report.topics import Layout, Topic
from footfall.report.words import full_name

LATEST_DAYS = 30  # on a show's index.html
_STAMPS = ".sections/shows"
Files = Callable[[str], tuple[Path, list[str]]]  # a tenant's files of one period: their folder and names
Links = Mapping[str, str]  # addresses by name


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
        periods = {*site.periods_of(self.workspace, days), *site.summaries(self.workspace)}
        reported = sorted(period.first for period in periods if len(period) == 1)
        regular = [day for day in reported if day not in self.tables.stray_days and not strays.is_future(day)]
        writer = _Writer(self, layout)
        for day in reported:
            writer.write_day(day)
        if regular:
            writer.write_folders(regular[-1])


class _Writer:
    """One publication. Each period goes to all shows before the next, since the tables are added up by period."""

    def __init__(self, kind: ShowPages, layout: Layout) -> None:
        self._kind, self._layout, self._tables, self._workspace = kind, layout, kind.tables, kind.workspace
        self._stamps, self._progress = kind.stamps(layout), Progress("Writing the shows' pages", "done")
        self._listing, self._folder = cache(_listing), cache(self._folder_of)

    def write_day(self, day: date) -> None:
        period, folder = Period(day, day), self._workspace.report(day) / "podcast"
        frames = dict.fromkeys(self._tables.tenants_by(day), "")
        with self._outdated(str(day), period, frames, lambda tenant: (folder, [f"{safe_name(tenant)}.html"])) as shows:
            for show in shows:
                self._write_page(folder / f"{safe_name(show.tenant)}.html", show, {}, {})

    def write_folders(self, latest: date) -> None:
        tenants = self._tables.tenants_by(latest)
        months = {tenant: self._months(tenant, latest) for tenant in tenants}
        saved = (self._workspace.reports / _STAMPS).glob("????-??.json")
        links: dict[Period, dict[str, Links]] = {Period.of(path.stem, latest, ()): {} for path in saved}
        for tenant, own in months.items():
            for place, month in enumerate(own):
                links.setdefault(month, {})[tenant] = _neighbours(own, place)
        for month in sorted(links, key=str):
            self._write_month(month, links[month])
        self._write_latest(latest, months)
        write_state(self._workspace.reports / index.SHOWS, {one: self._tables.full_name(one) for one in tenants})

    def _write_month(self, month: Period, links: Mapping[str, Links]) -> None:
        files = show_files.of_month(month)
        names, frames = [f"{month}.html", *files], {tenant: " ".join(own.values()) for tenant, own in links.items()}
        with self._outdated(str(month), month, frames, lambda tenant: (self._folder(tenant), names)) as stale:
            if shows := {self._folder(show.tenant): show for show in stale}:
                show_files.write_month(self._tables, shows, month)
            for folder, show in shows.items():
                self._write_page(folder / f"{month}.html", show, links[show.tenant], files)

    def _write_latest(self, day: date, months: Mapping[str, list[Period]]) -> None:
        names, frames = ["index.html", *show_files.ALL_TIME], dict.fromkeys(months, "")
        with self._outdated("latest", _latest(day), frames, lambda tenant: (self._folder(tenant), names)) as stale:
            if shows := {self._folder(show.tenant): show for show in stale}:
                show_files.write_all_time(self._tables, shows, day)
            for folder, show in shows.items():
                links = {full_name(month): f"{month}.html" for month in reversed(months[show.tenant])}
                self._write_page(folder / "index.html", show, links, show_files.ALL_TIME)

    def _months(self, tenant: str, latest: date) -> list[Period]:
        """Those that have data for the tenant, and the latest day's."""
        months = self._tables.months_of(self._tables.known_days(tenant))
        return [*(month for month in months if month.last < latest), Period.around(latest, "month")]

    def _folder_of(self, tenant: str) -> Path:
        return self._workspace.reports / "podcast" / safe_name(tenant)

    def _write_page(self, path: Path, show: OneShow, links: Links, files: Mapping[str, str]) -> None:
        show.addresses = {title: name for name, title in files.items()}
        section = self._layout.section_of(show)
        parts = {show.name: Part(section.title, render_part("body", section), section.alerts, section.method)}
        pages.write(path, pages.compose(self._workspace, *self._kind.heading(show.scope), parts, links))
        self._progress.add(1)

    @contextmanager
    def _outdated(
        self, name: str, period: Period, frames: Mapping[str, str], files: Files
    ) -> Iterator[Iterator[OneShow]]:
        """Yield the shows whose files must be made again, and remove those of tenants that no longer have any.

        `frames` has each tenant, with whatever its page depends on besides its data.
        """
        record, marks = self._workspace.reports / _STAMPS / f"{name}.json", marks_of(self._tables).up_to(period)
        shared = f"{period} {self._stamps.of(period)} {name_days(sorted(OneShow.provisional_on(self._tables, period)))}"
        wanted, saved = {tenant: f"{marks[tenant]}{frame}" for tenant, frame in frames.items()}, read_state(record)
        made = saved.get("tenants", {})

        def is_right(tenant: str) -> bool:
            folder, names = files(tenant)
            return made.get(tenant) == wanted[tenant] and self._listing(folder).issuperset(names)

        stale = [tenant for tenant in wanted if saved.get("shared") != shared or not is_right(tenant)]
        gone = made.keys() - wanted.keys()
        if stale or gone:  # after a kill, none of these is taken to be right
            write_state(record, saved | {"tenants": made | dict.fromkeys([*stale, *gone])})
        for folder, names in map(files, gone):
            for file in names:
                (folder / file).unlink(missing_ok=True)
            with suppress(OSError):  # it holds more
                folder.rmdir()
        yield (OneShow(self._tables, Scope(period, _only(tenant))) for tenant in stale)
        if stale or gone:
            write_state(record, {"shared": shared, "tenants": wanted})


def _listing(folder: Path) -> set[str]:
    return set(os.listdir(folder)) if folder.is_dir() else set()  # noqa: PTH208 (a year has 100,000 pages)


def _only(tenant: str) -> Segment:
    return Segment((Condition("tenant", (tenant,), is_literal=True),))


def _latest(day: date) -> Period:
    return Period(day - (LATEST_DAYS - 1) * DAY, day)


def _neighbours(months: list[Period], place: int) -> Links:
    before = {f"← {full_name(month)}": f"{month}.html" for month in months[:place][-1:]}
    after = {f"{full_name(month)} →": f"{month}.html" for month in months[place + 1 : place + 2]}
    return before | after | {"The latest figures": "index.html"}
