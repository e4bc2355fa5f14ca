"""What stands on every page of one kind. A report notebook builds it, cell by cell."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from footfall.report.charts import Chart
from footfall.report.topics import Section, Topic

OwnChart = Callable[[Any], Chart | None]


@dataclass
class Layout:
    """Its repr tells it from any other, so that a changed notebook changes the pages."""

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
