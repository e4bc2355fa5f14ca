"""The section on sessions in event files."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

from footfall.core.messages import counted
from footfall.metrics.period import Period
from footfall.metrics.quality import Alert, problems
from footfall.report import history, site
from footfall.report.charts import Chart
from footfall.report.headlines import Headline, headline
from footfall.report.plots import Column
from footfall.report.topics import Topic
from footfall.sessions.rule import Rule
from footfall.sessions.stored import stored_rule
from footfall.workspace import marts


def in_words(rule: Rule) -> str:
    minutes, seconds = divmod(rule.gap_us / 1e6, 60)
    gap = f"{rule.gap_us / 1e6:g} seconds" if seconds else counted(int(minutes), "minute")
    cuts = ", or at midnight" * rule.cuts_at_midnight + ", or when a new campaign appears" * rule.cuts_on_campaign
    return f"A session ends after more than {gap} between two events{cuts}. It counts on the day on which it starts."


class EventFiles(Topic):
    name, title = "events", "Event files"

    @cached_property
    def _rows(self) -> list[dict]:
        recent = history.looking_back(self.period)
        return list(marts.read(self.workspace, "event_days", recent.first, recent.last).to_pylist())

    def _figure(self, name: str, period: Period) -> float:
        values = [row[name] for row in self._rows if row["date"] in period]
        return sum(values) / (len(values) or math.nan) if name == "visitors" else sum(values)

    def headlines(self, metrics: Sequence[str]) -> list[Headline]:
        # The table has each day's visitors, which cannot be added up.
        names = {"visitors": "Visitors" if len(self.period) == 1 else "Visitors a day"}
        names |= {"sessions": "Sessions", "events": "Events"}
        return [headline(heading, partial(self._figure, name), self.days) for name, heading in names.items()]

    @property
    def _sessions(self) -> history.Series:
        return {row["date"]: row["sessions"] for row in self._rows}

    def _trend(self) -> Chart | None:
        return history.trend("Sessions by day", self.column("sessions"), self._sessions, self.days)

    CHARTS = {"event_trend": _trend}

    def notes(self) -> list[str]:
        return [self.days.reach or site.lacking("events", self.period)]

    def alerts(self) -> list[Alert]:
        alerts, column = problems(self.workspace, "events", self.period), Column("sessions in event files")
        if len(self.period) == 1:
            unusual = history.unusual(column, self._sessions, self.period.last, self.days, parts=lambda _: {})
            alerts += [Alert("note", unusual)] if unusual else []
        return alerts

    def method(self) -> list[str]:
        return [in_words(stored_rule(self.workspace))]
