"""The record of every batch, which is what makes a load repeatable.

A batch is entered before its first row is written, and marked done after its last. One that a kill left unfinished is
undone by the next load and then read afresh.
"""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import pyarrow as pa

from footfall.core import clock
from footfall.warehouse import cluster
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.nodes import EMBEDDED
from footfall.warehouse.schema import ADOPTED, BATCH, ERASED, ERRORS, EVENT, EVENT_KEY, RAW, RECEIPT, Table

DAY_MS = 86_400_000
DELETED_AT_ONCE = 10_000  # as many as fit in a statement of the size that servers allow by default
LOAD_MS = "toUnixTimestamp64Milli(_load_ts)"
# A message is known by its batch, and its line or offset.
PLACE = f"{LOAD_MS} AS batch_ms, toInt64(kafka_offset) AS batch_offset"
KEY = ", ".join(EVENT_KEY)


class Step(IntEnum):
    STARTED = 1
    DECIDED = 2  # a replay or an erasure that will be completed, and may have reached only some shards
    DONE = 3
    UNDONE = 4


@dataclass(frozen=True)
class Batch:
    source: str
    anchor: str = ""  # identifies its place in a topic, or names the intake's source that it is a piece of
    digest: str = ""  # says which part of a file it is, and is empty if it is not from a file
    end: int = 0  # the Kafka offset after its last, or the number of the commit that it belongs to
    messages: int = 0
    rejects: int = 0
    replayed_day: str = ""
    replayed_counters: list[int] = field(default_factory=list)
    load_ms: int = 0  # its rows' `_load_ts`, which no other batch shares
    loader: str = ""
    step: int = Step.STARTED


def horizon_ms() -> int:
    """A stamp later than this was made under a wrong clock."""
    return clock.to_us(clock.now()) // 1000 + DAY_MS


def of_batches(some: Iterable[Batch]) -> str:
    """SQL for the rows of some batches. Most were stamped together, and make one range."""
    ranges: list[list[int]] = []
    for load_ms in sorted(batch.load_ms for batch in some):
        if ranges and load_ms == ranges[-1][1] + 1:
            ranges[-1][1] = load_ms
        else:
            ranges.append([load_ms, load_ms])
    stamp = "fromUnixTimestamp64Milli(toInt64({}), 'UTC')".format
    return f"({' OR '.join(f'_load_ts BETWEEN {stamp(first)} AND {stamp(last)}' for first, last in ranges) or 0})"


def delete(warehouse: Warehouse, table: Table, where: str) -> None:
    if warehouse.name == EMBEDDED:  # a load pauses merges, and with them deletions
        warehouse.run(f"SYSTEM START MERGES {table.rep}")
    cluster.on_shards(warehouse, f"ALTER TABLE {table.rep} $on_cluster DELETE WHERE {where}")


def delete_found(warehouse: Warehouse, table: Table, where: str) -> None:
    """For a condition with a subquery, which neither replicas nor the embedded engine run within a deletion."""
    # Whole batches go first, since one short statement takes any number of their rows.
    whole = f"SELECT {LOAD_MS} AS load_ms FROM {table.dist} GROUP BY load_ms HAVING countIf({where}) = count()"
    _delete_listed(warehouse, table, f"toUInt64({LOAD_MS})", whole)
    identity = f"cityHash64({LOAD_MS}, {KEY if table.version else 'kafka_offset'})"
    # In this order, the rows of one statement lie in few parts.
    rest = f"SELECT {identity} FROM {table.dist} WHERE {where} ORDER BY {table.partition}, _load_ts"
    _delete_listed(warehouse, table, identity, rest)


def _delete_listed(warehouse: Warehouse, table: Table, number: str, query: str) -> None:
    found = warehouse.table(query)[0]
    for start in range(0, len(found), DELETED_AT_ONCE):
        # As one text, since the engine analyses the statement for each part, and a list item by item.
        some = found[start : start + DELETED_AT_ONCE].to_pylist()
        # Only the last is waited for, so that the others gather, and a part is rewritten once for many of them.
        queued = " SETTINGS mutations_sync = 0" if start + DELETED_AT_ONCE < len(found) else ""
        delete(warehouse, table, f"{number} IN CAST('{some}', 'Array(UInt64)'){queued}")


class Ledger:
    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._lock = warehouse, threading.Lock()
        # Stamps go on from the last sound one, so that one wrong reading of the clock does not date all later loads.
        self.horizon_ms = horizon_ms()
        query = f"SELECT maxIf(load_ms, load_ms <= {self.horizon_ms}) AS sound, max(load_ms) AS last FROM {BATCH.dist}"
        stamps = warehouse.rows(query)[0]
        self._last_ms: int = stamps["sound"]
        self.has_future_stamps: bool = stamps["last"] > self.horizon_ms
        self.forgotten: set[str] = set()  # the digests of the visitors whom no batch may bring

    def stamp(self, some: Sequence[Batch]) -> list[Batch]:
        """Give each a millisecond of its own, in a row."""
        with self._lock:
            first = max(self._last_ms + 1, clock.to_us(clock.now()) // 1000)
            self._last_ms = first + len(some) - 1
        loader = self._warehouse.loader
        return [replace(batch, load_ms=load_ms, loader=loader) for load_ms, batch in enumerate(some, first)]

    def record(self, some: Sequence[Batch], step: Step | None = None) -> list[Batch]:
        """Enter them at a step, or each at its own. They share a shard and an insert, so all are entered or none."""
        some = [replace(batch, step=int(step or batch.step)) for batch in some]
        if some:
            rows = pa.Table.from_pylist(list(map(vars, some)))
            counters = rows["replayed_counters"].cast(pa.list_(pa.uint32()))
            rows = rows.drop_columns("replayed_counters").append_column("replayed_counters", counters)
            cluster.insert(self._warehouse, BATCH, rows)
        return some

    def undo_unfinished(self) -> None:
        """An event that was delivered before stays, since its new copy may have replaced the older one."""
        warehouse, mine = self._warehouse, "loader = {loader:String}"
        if not (started := batches(warehouse, f"step = {Step.STARTED} AND {mine}", loader=warehouse.loader)):
            return
        cluster.stop_leftovers(warehouse)
        written = list(filter(warehouse.has, (RAW, ERRORS, RECEIPT, ADOPTED, ERASED)))
        cluster.sync(warehouse, EVENT, *written)
        theirs = of_batches(started)
        keys = f"SELECT {KEY} FROM {RECEIPT.dist} WHERE {theirs}"
        delivered_before = f"SELECT {KEY} FROM {RECEIPT.dist} WHERE NOT {theirs} AND ({KEY}) GLOBAL IN ({keys})"
        delete_found(
            warehouse, EVENT, f"{theirs} AND ({KEY}) GLOBAL IN ({keys}) AND ({KEY}) GLOBAL NOT IN ({delivered_before})"
        )
        for table in written:
            if warehouse.value(f"SELECT count() FROM {table.dist} WHERE {theirs}"):
                delete(warehouse, table, theirs)
        self.record(started, Step.UNDONE)


def batches(warehouse: Warehouse, where: str, **values: Any) -> list[Batch]:
    query = f"SELECT * FROM {BATCH.dist} FINAL WHERE {where} ORDER BY load_ms"
    return [Batch(**row) for row in warehouse.rows(query, None, **values)]
