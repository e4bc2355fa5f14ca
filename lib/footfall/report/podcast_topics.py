"""The podcast section, for the operator and for one show, with what a reader must know about it."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from functools import cached_property

from footfall.core.clock import DAY, name_days
from footfall.metrics.period import Period
from footfall.metrics.podcast import history_notes
from footfall.metrics.quality import Alert, problems
from footfall.podcast.caveats import Totals, caveats
from footfall.podcast.days import OPEN_DAYS
from footfall.report import history, podcast_charts, site
from footfall.report.plots import Column
from footfall.report.podcast_ages import Ages
from footfall.report.podcast_figures import PodcastFigures
from footfall.report.podcast_tables import PodcastTables
from footfall.report.words import days_named

_GUIDELINES = (
    "Counting follows the IAB Podcast Measurement Technical Guidelines 2.2. It is not certified.",
    "It departs from them in three ways. Where no feed or media file gives a bitrate, a minute is assumed to be "
    "960,000 bytes. No list of data centres is built in, so only networks that the operator lists are left out. Where "
    "a log has no byte ranges, a window's bytes are added up, and the figures are estimates.",
    "A download is one listener fetching enough of an episode: as a rule, a minute of audio. It does not say that "
    "anyone listened. Bots, probes and Apple Watch copies are left out.",
)
_ROLLING = (
    "Apps fetch a file in pieces, and often again. So a listener's first request for an episode opens a window of 24 "
    "hours, and all their requests for it in that window are one download, dated by the first."
)
_BY_CALENDAR = (
    "With the window calendar_day, a listener's requests for an episode on one calendar day are one download."
)
_LISTENERS = (
    "A listener is an address with an app. Addresses are hashed with a new secret each day, so listeners cannot be "
    "added up across days, or across shows. A longer period has their daily mean.",
    "Subscribers are what some apps state when they fetch the feed. Most state nothing, so the true number is higher.",
)


class Downloads(PodcastFigures):
    name, title = "podcast", "Podcast downloads"
    is_for_operator = True
    addresses: Mapping[str, str] = {}  # of the pages to link, which only a page under `reports/` has

    @cached_property
    def _totals(self) -> Totals:
        sums = Counter(self.stored("podcast_method", "topic", "detail"))
        sums.update({("funnel", outcome): lines for outcome, lines in self.stored("podcast_funnel", "outcome").items()})
        listeners = self.tables.series("podcast_listeners", self.tenant) if self.is_whole else {}
        sums["listeners", ""] = sum(listeners.get(day, 0) for day in self.days.present)
        return sums

    def notes(self) -> list[str]:
        days, coverage = self.days, self.tables.coverage
        notes = [days.reach or site.lacking("log lines", self.period), *caveats(self._totals, self.is_for_operator)]
        if days.provisional:
            notes.append("Provisional: a day takes late log lines for three days.")
        # The comparisons, the trend and all time reach back before the period.
        estimated = {day for day in coverage.estimated & self.known if day <= self.period.last}
        estimated -= set() if self.is_for_operator else self.imported
        if added_up := sorted(estimated & self.tables.days_marked("is_estimate")):
            notes.append(
                f"The figures for {name_days(added_up)} are estimates: the log does not say which bytes were served, "
                "so a listener's requests were added up."
            )
        if rough := sorted(estimated & self.tables.days_marked("is_approximate")):
            notes.append(
                f"Approximate on {name_days(rough)}: lines came after the other logs were deleted, so some may "
                "count twice."
            )
        if flagged := self._totals["flagged", ""]:
            limit = self.workspace.settings.podcast.max_daily_downloads
            when = "on this day" if len(self.period) == 1 else "in a day, counted for each such day"
            notes.append(f"Addresses with over {limit:,} downloads {when}, which is implausible: {flagged:,}.")
        notes += history_notes(self.tables.series("podcast_history", self.tenant), date.min, self.period.last)
        return [*notes, *(remark for remark in self.remarks if not remark.startswith("History"))]

    def method(self) -> list[str]:
        methods = self.tables.methods(self.period)
        windows = [_BY_CALENDAR if "calendar" in method else _ROLLING for method in methods] or [_ROLLING]
        bases = sorted((basis, count) for (topic, basis), count in self._totals.items() if topic == "threshold")
        return [
            *_GUIDELINES,
            *dict.fromkeys(windows),
            *(f"{'This day was' if len(self.period) == 1 else 'Days were'} counted with: {one}." for one in methods),
            *(f"Threshold for {count:,} of the downloads: {basis}." for basis, count in bases),
            *_LISTENERS,
        ]

    def links(self) -> dict[str, str]:
        return dict(self.addresses)


class AllShows(Downloads):
    CHARTS = {
        "downloads": podcast_charts.downloads,
        "tenants": podcast_charts.tenants,
        "episodes": podcast_charts.episodes_of_all,
        **podcast_charts.AUDIENCE,
        "log_lines": podcast_charts.log_lines,
    }

    def alerts(self) -> list[Alert]:
        alerts = problems(self.workspace, "podcast", self.period)
        if len(self.period) == 1 and self.is_whole:
            unusual = history.unusual(Column("downloads"), self.series, self.period.last, self.days, self._parts)
            alerts += [Alert("note", unusual)] if unusual else []
        return alerts

    def _parts(self, period: Period) -> history.Parts:
        tenants = self.tables.tenants_by(period.last)
        return {f"Tenant “{tenant}”": self.tables.series("podcast_hours", tenant) for tenant in tenants}


class OneShow(Downloads, Ages):
    tenant: str
    is_for_operator = False
    CHARTS = {
        "downloads": podcast_charts.downloads,
        "episodes": podcast_charts.episodes,
        "releases": Ages.releases,
        "pacing": Ages.pacing,
        **podcast_charts.AUDIENCE,
        "served": podcast_charts.served,
        "listeners": podcast_charts.listeners,
        "months": podcast_charts.months,
        "log_lines": podcast_charts.log_lines,
    }

    @staticmethod
    def provisional_on(tables: PodcastTables, period: Period) -> frozenset[date]:
        """A day's page keeps its marks until that day closes, or each run would write it again just to move a dash."""
        days = {day for day in tables.provisional if day <= period.last}
        if len(period) == 1 and period.last in days:
            days.update(period.last - back * DAY for back in range(OPEN_DAYS + 1))
        return frozenset(days)

    def alerts(self) -> list[Alert]:
        """Which files, and why, is the operator's business."""
        days = [day for day in self.days.present if day in self.tables.damaged_days and day not in self.imported]
        text = f"Part of the server's log for {days_named(days)} could not be read, so figures may be too low."
        return [Alert("warn", text)] if days else []

    def notes(self) -> list[str]:
        return [self.verdict(), *super().notes()] if self.is_whole and self.all_time else super().notes()
