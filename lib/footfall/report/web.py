"""The web pages: traffic from hits, event files, and the checks."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

from footfall.core.clock import DAY
from footfall.core.errors import require_known
from footfall.metrics import ask, events, quality
from footfall.report.charts import Chart
from footfall.report.days import Days
from footfall.report.event_files import EventFiles
from footfall.report.kinds import Kind
from footfall.report.plots import Column
from footfall.report.scope import Scope
from footfall.report.topics import Topic
from footfall.report.web_tables import WebTables
from footfall.report.web_traffic import Traffic
from footfall.sessions.stored import stored_rule
from footfall.web.built import out_of_date, read_built
from footfall.workspace import marts


class Checks(Topic):
    """The section with the checks on a period's hits."""

    name, title = "quality", "Data quality"

    def _table(self) -> Chart:
        columns = [Column(heading, "text") for heading in ("Check", "Status", "Expected", "Actual")]
        return Chart("table", "Checks", columns, list(map(tuple, quality.checks(self.workspace, self.period))))

    CHARTS = {"checks": _table}


class WebPages(Kind):
    name = subject = "web"
    TOPICS = (Traffic, EventFiles, Checks)
    HEADLINES = ("visitors", "sessions", "pageviews", "bounce_rate", "purchases", "revenue")

    @cached_property
    def _tables(self) -> WebTables:
        return WebTables(self.workspace, self)

    def check(self, scope: Scope) -> None:
        ask.check_dimensions("web", scope.segment.dimensions)
        if not scope.is_whole("counter"):
            ask.ask(self.workspace, scope.period.last, "events", [], scope.period, scope.segment)
        elif (counter := scope.segment.only_value("counter")) is not None:
            counters = list(map(str, marts.read(self.workspace, "daily_traffic")["counter_id"].unique().to_pylist()))
            require_known("counter", [counter], counters)

    def topics(self, scope: Scope) -> list[Topic]:
        workspace, topics = self.workspace, list[Topic]()
        days = Days(self._tables.coverage, scope.period)
        if has_hits := marts.has(workspace, "daily_traffic"):
            topics.append(Traffic(self._tables, scope, days))
        if marts.has(workspace, "event_days") and not scope.segment:
            topics.append(EventFiles(workspace, scope, Days(events.coverage(workspace), scope.period)))
        return [*topics, Checks(workspace, Scope(scope.period), days)] if has_hits else topics

    def records(self) -> Mapping[str, Mapping[date, int]]:
        hits = self._tables.coverage.days
        return {Traffic.name: hits, Checks.name: hits, EventFiles.name: marts.records_by_day(self.workspace, "events")}

    def marks(self) -> tuple[Any, Mapping[date, Any]]:
        workspace, built = self.workspace, read_built(self.workspace)
        by_day: dict[date, list[Any]] = defaultdict(list)
        for day, mark in sorted(built.marks.items()):
            # A session counts on the day on which it starts, whatever it does after midnight.
            for touched in (day, day - DAY) if day - DAY in built.marks else (day,):
                by_day[touched].append((mark.events, mark.newest_ms, mark.repeated_orders, mark.excluded))
        for table in ("daily_traffic", "people", "event_days"):
            for row in marts.rows_of(workspace, table):
                by_day[row["date"]].append(row)
        for source, coverage in {"hits": self._tables.coverage, "events": events.coverage(workspace)}.items():
            states = {day: (day in coverage.provisional, coverage.partial.get(day)) for day in coverage.days}
            for day, state in [*states.items(), *quality.marks(workspace, source).items()]:
                by_day[day].append(state)
        settings = workspace.settings
        whole = [built.built_as, built.method, built.usual_funnel, self._tables.with_hosts, out_of_date(workspace)]
        return [whole, stored_rule(workspace), settings.web], {day: marks for day, marks in by_day.items() if day}
