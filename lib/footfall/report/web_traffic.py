"""The section on a site's traffic: its headline figures, what stands out, and what a reader must know."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cached_property, partial
from statistics import median

import pyarrow.compute as pc

from footfall.core.clock import DAY, days_between
from footfall.core.messages import counted
from footfall.metrics.period import Period
from footfall.metrics.quality import Alert, problems
from footfall.metrics.web_definitions import DIMENSIONS
from footfall.report import history, site, web_charts
from footfall.report.event_files import in_words
from footfall.report.headlines import Headline, headline
from footfall.report.history import Parts
from footfall.report.web_figures import WebFigures
from footfall.report.web_tables import sums
from footfall.report.words import days_named
from footfall.sessions.rule import Rule
from footfall.web.built import out_of_date, read_built
from footfall.workspace import marts

_SALES = ("purchases", "revenue", "refunds")


class Traffic(WebFigures):
    name, title, CHARTS = "web", "Web", web_charts.CHARTS

    def headlines(self, metrics: Sequence[str]) -> list[Headline]:
        if not self.sells and any(metric in _SALES for metric in metrics):
            metrics = [*dict.fromkeys(name for name in [*metrics, "mean_duration_seconds"] if name not in _SALES)]
        return [
            headline(
                column.heading,
                partial(self.total, column.amount),
                self.days,
                column.style,
                is_lower_better=column.amount in ("bounce_rate", "refunds"),
            )
            for column in map(self.column, metrics)
        ]

    def alerts(self) -> list[Alert]:
        unusual = self._unusual(self.period.last) if len(self.period) == 1 else []
        stale = [Alert("warn", text) for text in out_of_date(self.workspace)]
        return [*stale, *problems(self.workspace, "hits", self.period), *(Alert("note", text) for text in unusual)]

    def notes(self) -> list[str]:
        if not self.days.present:
            return [site.lacking("hits", self.period)]
        settings, notes = self.workspace.settings.web, [self.days.reach]
        if days := days_named(self.days.provisional):
            notes.append(f"Provisional: {days} had not ended when its hits were loaded, so the figures may still grow.")
        if owners := {DIMENSIONS[name].of for name in self.scope.segment.dimensions} - {"session"}:
            notes.append(
                "This segment picks events. Page views, purchases and revenue are those of the matching events, and "
                "sessions and visitors those that have one."
                + " An order counts in full for each product in it."
                * ("items" in owners)
            )
        if "currency" in self.scope.segment.dimensions:
            notes.append("A rate is taken over all sessions, whether or not they paid in the currency.")
        if self.days.estimated:
            notes.append(f"These are estimates, from a sample of {settings.sample:.2%} of visitors.")
        if len(self.period) == 1 and self.scope.is_whole("counter") and marts.has(self.workspace, "people"):
            people = pc.sum(self.table("people")["people"]).as_py() or 0
            notes.append(f"By the identity map, the visitors are {people:,} people.")
        # A longer period names its own unusual days, and a day those of the week behind it.
        last = self.period.last
        others = self.days.present if len(self.period) > 1 else days_between(last - 6 * DAY, last - DAY)
        unusual = [text for day in others[:-32:-1] for text in self._unusual(day)]
        return [*notes, *self._other_money(), *self._left_out(), *unusual]

    def _other_money(self) -> list[str]:
        def listed(amount: str, leaving_out: str | None = None) -> str:
            totals = sums(self.sales, "currency", amount) if amount in self.sales.column_names else {}
            shown = (name for name in sorted(totals) if totals[name][amount] and name != leaving_out)
            return ", ".join(f"{totals[name][amount]:,.2f} {name}".strip() for name in shown)

        sentences = {
            "Revenue in other currencies": listed("revenue", leaving_out=self.currency),
            "Refunds, which do not lower revenue": listed("refunds"),
        }
        return [f"{words}: {amounts}." for words, amounts in sentences.items() if amounts]

    def _left_out(self) -> list[str]:
        marks = [mark for day, mark in read_built(self.workspace).marks.items() if day in self.period]
        if not (hits := sum(mark.left_out + mark.excluded.get("events", 0) for mark in marks)):
            return []
        whose = "from bots or named by web.exclude" if self.workspace.settings.web.exclude else "from bots"
        where = ", in the whole workspace" if self.scope.segment else ""
        return [f"Left out of every figure: {counted(hits, 'hit')} {whose}{where}."]

    @cached_property
    def _series(self) -> dict[str, dict[date, float]]:
        recent = history.looking_back(self.period)
        tables = dict.fromkeys(("sessions", "pageviews", "purchases"), "daily_traffic") | {"revenue": "revenue"}
        return {
            name: {day: row[name] for day, row in sums(self.table(table, recent), "date", name).items()}
            for name, table in tables.items()
        }

    def _unusual(self, day: date) -> list[str]:
        """A sentence on the traffic and one on the sales, where each stands out."""
        series, before = self._series, days_between(day - history.LOOK_BACK, day - DAY)
        sold = [other for other in before if series["revenue"].get(other, 0) > 0]
        orders = [series["revenue"][other] / series["purchases"][other] for other in sold]

        def unusual(metric: str, noun: str, unit: float = 1) -> str:
            column = self.column(metric)._replace(heading=noun)
            return history.unusual(column, series[metric], day, self.days, partial(self._parts, metric), unit)

        views, sessions = (sum(series[name].get(other, 0) for other in before) for name in ("pageviews", "sessions"))
        views_in_a_visit = max(views / max(sessions, 1), 1)
        found = [unusual("sessions", "sessions") or unusual("pageviews", "page views", views_in_a_visit)]
        if orders:
            found.append(
                unusual("purchases", "purchases")
                or unusual("revenue", f"{self.currency} of revenue".strip(), median(orders))
            )
        return list(filter(None, found))

    def _parts(self, metric: str, period: Period) -> Parts:
        """A figure by day for each page, or for each source and campaign."""
        parts: dict[str, dict[date, float]] = defaultdict(lambda: defaultdict(float))
        if metric == "pageviews":
            rows = self.table("pages", period)
            names = [f"Page {page}" for page in self.tables.page_names(rows).to_pylist()]
        else:
            rows = self.table("sources", period).filter(pc.field("model") == "session")
            names = [
                f"Source “{row['source']}”" + (f", campaign “{row['campaign']}”," if row["campaign"] else "")
                for row in rows.select(["source", "campaign"]).to_pylist()
            ]
        amounts = rows["views" if metric == "pageviews" else metric].to_pylist()
        for name, day, amount in zip(names, rows["date"].to_pylist(), amounts, strict=True):
            parts[name][day] += amount
        return parts

    def method(self) -> list[str]:
        return [
            in_words(read_built(self.workspace).rule or Rule.of_workspace(self.workspace)),
            "A visitor is one cookie on one counter, and counts once in a period. A bounce is a session with one page "
            "view and no other interaction; automatic events, such as scrolling, are none.",
            "A session's source is its first campaign tag, click on an advert, or referrer from outside.",
            "An order counts once, however often it is sent. Refunds do not lower revenue. Currencies are never added "
            "together.",
            "Bots are left out. E-mail addresses and long random tokens in pages and tags are masked.",
            "A day is called unusual when it differs from the median of the same weekday in the four weeks before by "
            "more than a quarter, and by more than chance and the usual swings from week to week explain.",
        ]
