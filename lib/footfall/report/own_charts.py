"""Charts that a notebook defines for itself, from any metrics."""

import math
from dataclasses import dataclass
from typing import Any

from footfall.metrics import ask
from footfall.report import history
from footfall.report.charts import Chart, ranking
from footfall.report.plots import Column
from footfall.report.topics import Topic
from footfall.report.words import format_value


@dataclass(frozen=True)
class Ranking:
    title: str
    metrics: tuple[str, ...]
    by: tuple[str, ...]
    model: str

    def __call__(self, topic: Topic) -> Chart | None:
        if not topic.days.present:
            return None
        columns = [self._column(topic, metric) for metric in self.metrics]
        wanted = list(dict.fromkeys(name for column in columns for name in (column.amount, column.per) if name))
        rows = topic.ask(wanted, self.by, self.model)
        amounts = {self._label(row): {name: row[name] for name in wanted} for row in rows}
        label, (total,) = " and ".join(self.by).replace("_", " ").capitalize(), topic.ask(wanted)
        if "currency" in self.by:  # currencies are never added together
            total |= {column.amount: math.nan for column in columns if column.style == "money"}
        note = "The total is the whole period's. Where rows overlap or leave some out, they do not add up to it."
        return ranking(self.title, label, columns, amounts, note, unnamed="None or unknown", total=total)

    def _column(self, topic: Topic, metric: str) -> Column:
        if "currency" in self.by:
            return Topic.column(topic, metric)  # with no currency in its heading
        if metric == "conversion_rate" and "currency" not in topic.scope.segment.dimensions:
            # It is worked out from its parts, so that the row for the others has one too.
            return topic.column(metric)._replace(amount="converting_sessions", per="sessions")
        return topic.column(metric)

    def _label(self, row: dict[str, Any]) -> str:
        parts = [str(row[name]) if row[name] is not None else "" for name in self.by]
        return " · ".join(part or format_value(None) for part in parts) if any(parts) else ""


@dataclass(frozen=True)
class Trend:
    title: str
    metric: str

    def __call__(self, topic: Topic) -> Chart | None:
        rows = topic.ask([self.metric], ["date"], period=history.looking_back(topic.period))
        is_count = ask.subject_named(ask.subject_of((self.metric,))).METRICS[self.metric].is_count
        series = {row["date"]: row[self.metric] for row in rows}
        return history.trend(self.title, topic.column(self.metric), series, topic.days, 0 if is_count else None)
