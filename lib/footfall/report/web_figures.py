"""The web's totals and tables for one page."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from footfall.metrics.period import Period
from footfall.metrics.question import Question
from footfall.report.days import Days
from footfall.report.history import looking_back
from footfall.report.plots import Column
from footfall.report.scope import Scope
from footfall.report.topics import Topic
from footfall.report.web_tables import WebTables, sums

_COUNTS = ("new_visitors", "sessions", "events", "pageviews", "purchases")
_MEANS = ("bounce_rate", "mean_duration_seconds")


class WebFigures(Topic):
    has_metrics = True

    def __init__(self, tables: WebTables, scope: Scope, days: Days) -> None:
        super().__init__(tables.workspace, scope, days)
        self.tables = tables
        self._read: dict[tuple[str, Period], pa.Table] = {}
        self._totals: dict[Period, dict[str, float]] = {}

    def table(self, name: str, period: Period | None = None) -> pa.Table:
        """A mart's rows. Money in any currency but the page's is 0."""
        if (key := (name, period or self.period)) not in self._read:
            rows = self.tables.by_day(name, replace(self.scope, period=key[1]))
            for money in {"revenue", "refunds"}.intersection(rows.column_names):
                amounts = pc.if_else(pc.equal(rows["currency"], self.currency), rows[money], 0)
                rows = rows.drop_columns(money).append_column(money, amounts)
            self._read[key] = rows
        return self._read[key]

    @cached_property
    def recent_sales(self) -> pa.Table:
        """In every currency."""
        return self.tables.by_day("revenue", replace(self.scope, period=looking_back(self.period)))

    @cached_property
    def sales(self) -> pa.Table:
        return self.recent_sales.filter(pc.field("date") >= self.period.first)

    @cached_property
    def currency(self) -> str:
        """That of most of the period's orders, or with none of the recent ones."""
        orders = sums(self.sales if len(self.sales) else self.recent_sales, "currency", "purchases")
        return str(max(orders, key=lambda name: (orders[name]["purchases"], name), default=""))

    @property
    def sells(self) -> bool:
        return bool(len(self.recent_sales))

    def column(self, metric: str) -> Column:
        column = super().column(metric)
        return (
            column._replace(heading=f"{column.heading} {self.currency}".strip()) if column.style == "money" else column
        )

    def ask(
        self, metrics: Sequence[str], by: Sequence[str] = (), model: str = "session", period: Period | None = None
    ) -> list[dict[str, Any]]:
        question = Question(tuple(metrics), period or self.period, tuple(by), self.scope.segment, model)
        question = replace(question, currency=self.currency, segment_model="session")
        return list(self.tables.answer(question).to_pylist())

    def total(self, metric: str, period: Period | None = None) -> float:
        period = period or self.period
        if period not in self._totals:
            self._totals[period] = self._from_marts(period)
        if metric not in (totals := self._totals[period]):
            totals |= self.ask([metric], period=period)[0]
        return math.nan if totals[metric] is None else totals[metric]

    def _from_marts(self, period: Period) -> dict[str, float]:
        """Visitors can be added up across counters, but not across days."""
        rows = [
            row for row in self.table("daily_traffic", looking_back(self.period)).to_pylist() if row["date"] in period
        ]
        totals = {name: sum(row[name] for row in rows) for name in _COUNTS + ("visitors",) * (len(period) == 1)}
        for mean in _MEANS if "currency" not in self.scope.segment.dimensions else ():
            totals[mean] = sum((row[mean] or 0) * row["sessions"] for row in rows) / (totals["sessions"] or math.nan)
        sales = self.recent_sales.to_pylist()
        paid = (row["revenue"] for row in sales if row["date"] in period and row["currency"] == self.currency)
        return totals | {"revenue": math.fsum(paid)}
