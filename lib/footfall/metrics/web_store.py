"""Where the web's questions are put: one connection to the warehouse, which several of them may share."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.errors import InputError
from footfall.metrics.question import Question
from footfall.metrics.web_query import DIMENSIONS, Query
from footfall.warehouse.connection import Warehouse, connect
from footfall.web.activity import GROUPING_BY_VISITOR
from footfall.web.built import FORMAT, Built, read_built
from footfall.web.hosts import counters_with_hosts
from footfall.workspace.folder import Workspace


@dataclass(frozen=True)
class Store:
    workspace: Workspace
    warehouse: Warehouse
    built: Built

    @property
    def sample(self) -> float:
        return self.workspace.settings.web.sample

    def ask(self, question: Question) -> pa.Table:
        is_by_page = any(DIMENSIONS[name].host for name in question.by)
        query = Query(self.sample, with_hosts=counters_with_hosts(self.workspace) if is_by_page else ())
        return self.counted(query.select(question), query)

    def counted(self, statement: str, query: Query) -> pa.Table:
        """With signed counts that can be subtracted, scaled up if they come from a sample."""
        rows = self.warehouse.table(statement, None, GROUPING_BY_VISITOR, **query.values)
        return pa.table([self._scaled(column) for column in rows.columns], rows.column_names)

    def _scaled(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.type == pa.uint64():
            return (column if self.sample == 1 else pc.round(pc.divide(column, self.sample))).cast(pa.int64())
        if pa.types.is_decimal(column.type) and self.sample < 1:
            share, cent = Decimal(str(self.sample)), Decimal("0.01")
            return pa.array([(amount / share).quantize(cent) for amount in column.to_pylist()], column.type)
        return column


_OPEN: ContextVar[Store | None] = ContextVar("store", default=None)


@contextmanager
def opened(workspace: Workspace) -> Iterator[Store]:
    """The store that is open for this workspace, or else a new one, which all questions inside the block share."""
    if (store := _OPEN.get()) and store.workspace is workspace:
        yield store
        return
    if not workspace.web_state.exists():
        raise InputError(f"{workspace.root} has no sessions yet. Run `footfall run` with some hits.")
    with connect(workspace) as warehouse:
        if (built := read_built(workspace)).built_as != FORMAT:
            raise InputError(f"The web figures of {workspace.root} need building. `footfall run` builds them.")
        token = _OPEN.set(store := Store(workspace, warehouse, built))
        try:
            yield store
        finally:
            _OPEN.reset(token)
