"""One shipment's way through the layers: into STG as it came, and from there to exactly one ODS table."""

import socket
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from footfall.warehouse import cluster, parser, visitors
from footfall.warehouse.connection import Warehouse, WarehouseError
from footfall.warehouse.ledger import KEY, LOAD_MS, Batch, Ledger, Step, delete_found, of_batches
from footfall.warehouse.schema import CONTRACT, DELIVERY, EVENT_KEY, RAW, RECEIPT, Table

# While one shipment is read or written, ClickHouse parses the other.
SHIPMENTS_IN_FLIGHT = 2
# Each block costs a fixed time, in which ClickHouse compiles the patterns, so its default of 1 MB is too small. One
# insert still makes one part. Readers use FINAL anyway, so the insert need not look for duplicates.
_PARSING = {
    "max_block_size": 16_384,
    "preferred_block_size_bytes": 32 << 20,
    "min_insert_block_size_bytes": 1 << 30,
    "optimize_on_insert": 0,
}


@dataclass(frozen=True)
class Shipment:
    """Stamped batches that share their statements."""

    batches: list[Batch]
    messages: pa.Table  # batch after batch: raw and kafka_offset, and from Kafka also kafka_timestamp
    partition: int = 0


def deliver(warehouse: Warehouse, ledger: Ledger, shipment: Shipment) -> list[Batch]:
    """Load it under the ledger's protection."""
    ledger.record(shipment.batches, Step.STARTED)
    return ledger.record(pass_through(warehouse, ledger, shipment), Step.DONE)


def count_by_batch(warehouse: Warehouse, table: Table, where: str) -> Counter[int]:
    query = f"SELECT {LOAD_MS} AS load_ms, count() AS rows FROM {table.dist} WHERE {where} GROUP BY load_ms"
    return Counter({row["load_ms"]: row["rows"] for row in warehouse.rows(query)})


def pass_through(
    warehouse: Warehouse, ledger: Ledger, shipment: Shipment, tables: Sequence[Table] = (*CONTRACT, RECEIPT)
) -> list[Batch]:
    """Returns the batches with their counts of rejects. A forgotten visitor's messages reach no table."""
    is_load = tables[0] is RAW  # a replay accounts only for what it stores
    batches, messages = visitors.keep_out(warehouse, ledger.forgotten, shipment.batches, shipment.messages, is_load)
    stored = _store(warehouse, ledger, replace(shipment, batches=batches, messages=messages), tables)
    if not is_load:
        return stored
    return [replace(batch, messages=sent.messages) for batch, sent in zip(stored, shipment.batches, strict=True)]


def _store(warehouse: Warehouse, ledger: Ledger, shipment: Shipment, tables: Sequence[Table]) -> list[Batch]:
    if not len(shipment.messages):
        return shipment.batches
    raw, event, errors, receipt = tables
    shipped = of_batches(shipment.batches)
    cluster.insert(warehouse, raw, _with_delivery(shipment))

    def select(columns: str, where: str) -> str:
        return f"SELECT {columns} FROM {raw.dist} WHERE {shipped} {where}"

    # Each message is judged once. Whatever is not among the rejects is then a hit.
    refused = select(f"raw, {parser.ERROR_CLASS}, {', '.join(DELIVERY)}", f"AND NOT {parser.IS_VALID}")
    cluster.insert_from(warehouse, errors, refused, _PARSING)
    rejects, place = count_by_batch(warehouse, errors, shipped), "_load_ts, kafka_offset"
    accepted = f"AND ({place}) GLOBAL NOT IN (SELECT {place} FROM {errors.dist} WHERE {shipped})" if rejects else ""
    cluster.insert_from(warehouse, receipt, select(f"{place}, {parser.key_fields(EVENT_KEY)}", accepted), _PARSING)
    if ledger.has_future_stamps:
        _drop_future_copies(warehouse, event, receipt, shipped, ledger.horizon_ms)
    parsed = select(f"{parser.PARSE}, _load_ts", accepted)
    cluster.insert_from(warehouse, event, f"SELECT {parser.FIELDS}, _load_ts FROM ({parsed})", _PARSING)
    stored = count_by_batch(warehouse, receipt, shipped) + rejects
    for batch in shipment.batches:
        if stored[batch.load_ms] != batch.messages:
            raise WarehouseError(
                f"{batch.messages:,} messages of {batch.source} were sent but {stored[batch.load_ms]:,} arrived. "
                "Load again: the batch is then undone and repeated."
            )
    return [replace(batch, rejects=rejects[batch.load_ms]) for batch in shipment.batches]


def _with_delivery(shipment: Shipment) -> pa.Table:
    rows, batches = shipment.messages, shipment.batches
    batch_of_row = np.repeat(np.arange(len(batches)), [batch.messages for batch in batches])
    columns = {
        "kafka_topic": pa.array([batch.source for batch in batches]).take(batch_of_row),
        "kafka_partition": pa.repeat(pa.scalar(shipment.partition, pa.uint64()), len(rows)),
        "consumer_host": pa.repeat(socket.gethostname(), len(rows)),
        "_load_ts": pa.array([batch.load_ms for batch in batches], pa.timestamp("ms", "UTC")).take(batch_of_row),
    }
    for name, values in columns.items():
        rows = rows.append_column(name, values)
    return rows


def _drop_future_copies(warehouse: Warehouse, event: Table, receipt: Table, shipped: str, horizon_ms: int) -> None:
    """A copy that was loaded under a wrong clock would win over the one that comes now."""
    where = f"{LOAD_MS} > {horizon_ms} AND ({KEY}) GLOBAL IN (SELECT {KEY} FROM {receipt.dist} WHERE {shipped})"
    delete_found(warehouse, event, where)
