"""One batch's way through the layers: into STG as it came, and from there to exactly one ODS table."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from footfall.warehouse import parser
from footfall.warehouse.connection import Warehouse, WarehouseError
from footfall.warehouse.ledger import IN_BATCH, Batch, Ledger, Step
from footfall.warehouse.schema import CONTRACT, DELIVERY, EVENT_KEY, RECEIPT, Table

# While one batch is read or written, ClickHouse parses the other.
BATCHES_IN_FLIGHT = 2
# Small blocks keep the parser's working set in cache. One insert still makes one part. Readers use FINAL anyway, so
# the insert need not look for duplicates.
_PARSING = {"max_block_size": 4096, "optimize_on_insert": 0, "min_insert_block_size_bytes": 1 << 30}


@dataclass(frozen=True)
class Delivery:
    batch: Batch
    messages: pa.Table  # raw and kafka_offset, and from Kafka also kafka_timestamp
    partition: int = 0


def deliver(warehouse: Warehouse, ledger: Ledger, delivery: Delivery) -> Batch:
    """Load a stamped batch under the ledger's protection."""
    ledger.record(delivery.batch, Step.STARTED)
    return ledger.record(pass_through(warehouse, delivery), Step.DONE)


def pass_through(warehouse: Warehouse, delivery: Delivery, tables: Sequence[Table] = (*CONTRACT, RECEIPT)) -> Batch:
    raw, event, errors, receipt = tables
    batch, rows = delivery.batch, delivery.messages
    constants = {
        "kafka_topic": pa.scalar(batch.source),
        "kafka_partition": pa.scalar(delivery.partition, pa.uint64()),
        "consumer_host": pa.scalar(socket.gethostname()),
        "_load_ts": pa.scalar(batch.load_ms, pa.timestamp("ms", "UTC")),
    }
    for name, value in constants.items():
        rows = rows.append_column(name, pa.repeat(value, len(rows)))
    warehouse.insert(raw, rows)

    def insert(table: Table, select: str, with_: str = "", where: str = "") -> None:
        query = f"{with_ and 'WITH'} {with_} SELECT {select} FROM {raw.dist} WHERE {IN_BATCH} {where}"
        warehouse.run(f"INSERT INTO {table.dist} {query}", settings=_PARSING, load_ms=batch.load_ms)

    def count(table: Table) -> int:
        return int(warehouse.value(f"SELECT count() FROM {table.dist} WHERE {IN_BATCH}", load_ms=batch.load_ms))

    # Each message is judged once. Whatever is not among the rejects is then a hit.
    insert(errors, f"raw, {parser.ERROR_CLASS}, {', '.join(DELIVERY)}", where=f"AND NOT {parser.IS_VALID}")
    rejects = count(errors)
    accepted = (
        f"AND kafka_offset GLOBAL NOT IN (SELECT kafka_offset FROM {errors.dist} WHERE {IN_BATCH})" if rejects else ""
    )
    insert(event, f"{parser.FIELDS}, _load_ts", parser.PARSE, accepted)
    insert(receipt, f"_load_ts, kafka_offset, {parser.key_fields(EVENT_KEY)}", where=accepted)
    if (stored := count(receipt) + rejects) != batch.messages:
        raise WarehouseError(
            f"{batch.messages:,} messages of {batch.source} were sent but {stored:,} arrived. A replica may be "
            "lagging. Load again: the batch is then undone and repeated."
        )
    return replace(batch, rejects=rejects)
