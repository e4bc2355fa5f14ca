"""A topic is one section of one page: all that can be said of an input in a period and segment.

A layout picks from each topic, and so makes the section.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from footfall.core.errors import InputError
from footfall.metrics.period import Period
from footfall.metrics.quality import Alert
from footfall.report.charts import Chart
from footfall.report.days import Days
from footfall.report.headlines import Headline
from footfall.report.plots import Column
from footfall.report.scope import Scope
from footfall.report.words import Style
from footfall.workspace.folder import Workspace

_HEADINGS = {
    "pageviews": "Page views",
    "mean_duration_seconds": "Mean session",
    "conversion_rate": "Conversion",
    "mean_daily_listeners": "Listeners a day",
}
_STYLES: dict[str, Style] = {
    "bounce_rate": "share",
    "conversion_rate": "share",
    "mean_duration_seconds": "duration",
    "revenue": "money",
    "refunds": "money",
}


@dataclass
class Section:
    """What a layout made of a topic."""

    title: str
    covers: str = ""
    headlines: list[Headline] = field(default_factory=list)
    charts: dict[str, Chart] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # beside the headline figures
    alerts: list[Alert] = field(default_factory=list)  # at the top of the page
    method: list[str] = field(default_factory=list)  # at its foot
    links: dict[str, str] = field(default_factory=dict)  # other pages, by name


class Topic:
    name: ClassVar[str]  # of its section on a page
    title: ClassVar[str]
    # The one definition of each chart. It gives None where there is nothing to show.
    CHARTS: ClassVar[Mapping[str, Callable[[Any], Chart | None]]] = {}
    has_metrics: ClassVar[bool] = False  # it answers `ask`, and so takes a notebook's own charts

    def __init__(self, workspace: Workspace, scope: Scope, days: Days) -> None:
        self.workspace, self.scope, self.period, self.days = workspace, scope, scope.period, days

    @property
    def covers(self) -> str:
        return self.with_segment(self.days.covers)

    def with_segment(self, period: str) -> str:
        return f"{period}, {self.scope.segment}" if self.scope.segment else period

    def labelled(self, chart: Chart) -> Chart:
        """Each chart says for itself what it covers."""
        return replace(chart, covers=self.with_segment(chart.covers or self.days.covers))

    def column(self, metric: str) -> Column:
        heading = _HEADINGS.get(metric, metric.replace("_", " ").capitalize())
        return Column(heading, _STYLES.get(metric, "count"), metric)

    def ask(
        self, metrics: Sequence[str], by: Sequence[str] = (), model: str = "session", period: Period | None = None
    ) -> list[dict[str, Any]]:
        """The metrics' rows for the segment, and by default for the page's period."""
        raise InputError(f"{self.title} has no metrics.")

    def headlines(self, metrics: Sequence[str]) -> list[Headline]:
        return []

    def notes(self) -> list[str]:
        return []

    def alerts(self) -> list[Alert]:
        return []

    def method(self) -> list[str]:
        return []

    def links(self) -> dict[str, str]:
        return {}


OwnChart = Callable[[Any], Chart | None]


@dataclass
class Layout:
    """What stands on every page of one kind. A report notebook builds it, cell by cell.

    Its repr tells it from any other, so that a changed notebook changes the pages.
    """

    headlines: tuple[str, ...] = ()
    charts: dict[str, OwnChart | None] = field(default_factory=dict)  # None for a topic's own chart of that name
    notes: list[str] = field(default_factory=list)

    def charts_of(self, topic: Topic) -> dict[str, Chart]:
        made = {}
        for name, own in self.charts.items():
            make = topic.CHARTS.get(name) if own is None else own if topic.has_metrics else None
            if make and (chart := make(topic)) and (chart.body or chart.unnamed):
                made[name] = topic.labelled(chart)
        return made

    def section_of(self, topic: Topic) -> Section:
        """What is wrong with the data, and how it was counted, are there whatever the notebook lists."""
        return Section(
            topic.title,
            topic.covers,
            topic.headlines(self.headlines) if self.headlines else [],
            self.charts_of(topic),
            [*topic.notes(), *(self.notes if topic.has_metrics else ())],
            topic.alerts(),
            topic.method(),
            topic.links(),
        )
