"""Where the web pages get their rows: the published marts as far as they reach, and else the warehouse."""

from contextlib import ExitStack
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.frames import with_floats
from footfall.metrics import web
from footfall.metrics.question import Coverage, Question
from footfall.report.scope import Scope
from footfall.web.hosts import counters_with_hosts
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


class WebTables:
    """A day's page for a whole site never waits for the warehouse. Other pages share one connection to it."""

    def __init__(self, workspace: Workspace, until_closed: ExitStack) -> None:
        self.workspace, self._until_closed = workspace, until_closed

    @cached_property
    def coverage(self) -> Coverage:
        return web.coverage(self.workspace)

    @cached_property
    def with_hosts(self) -> list[int]:
        return counters_with_hosts(self.workspace)

    def by_day(self, name: str, scope: Scope) -> pa.Table:
        """A mart's rows for any period and segment."""
        if scope.is_whole("counter"):
            rows = marts.read(self.workspace, name, scope.period.first, scope.period.last)
            return with_floats(marts.by_counter(rows, scope.segment.only_value("counter")))
        from footfall.metrics.web_marts import asked

        self._connect()
        return with_floats(asked(self.workspace, name, scope.period, scope.segment))

    def answer(self, question: Question) -> pa.Table:
        self._connect()
        return with_floats(web.answer(self.workspace, question).rows)

    def page_names(self, rows: pa.Table, prefix: str = "") -> pa.ChunkedArray:
        """Each row's page, with its host where the counter has several."""
        if not self.with_hosts:
            return rows[f"{prefix}path"]
        has_several = pc.is_in(rows["counter_id"], pa.array(self.with_hosts, rows["counter_id"].type))
        return pc.binary_join_element_wise(
            pc.if_else(has_several, rows[f"{prefix}host"], ""), rows[f"{prefix}path"], ""
        )

    def _connect(self) -> None:
        from footfall.metrics.web_store import opened

        self._until_closed.enter_context(opened(self.workspace))  # only the first call opens it


def sums(rows: pa.Table, labels: str | pa.ChunkedArray, *names: str) -> dict[Any, dict[str, float]]:
    """Some columns, added up for each label. The labels are a column's, or are given row by row."""
    table = rows.select(names).append_column("label", rows[labels] if isinstance(labels, str) else labels)
    # On one thread, floats are added in one order.
    totals = table.group_by("label", use_threads=False).aggregate([(name, "sum") for name in names])
    amounts = zip(*(totals[f"{name}_sum"].fill_null(0).to_pylist() for name in names), strict=True)
    return {
        label: dict(zip(names, row, strict=True))
        for label, row in zip(totals["label"].to_pylist(), amounts, strict=True)
    }
