"""Take messages back out of every layer. The balance then counts them as erased.

The messages are listed first, and one entry in the ledger decides the erasure. A kill before that entry leaves
everything, and after it the next writer completes the work.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from footfall.core.engine import sql
from footfall.warehouse import cluster
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.contract import COLUMNS
from footfall.warehouse.ledger import KEY, LOAD_MS, Batch, Ledger, Step, delete_found, of_batches
from footfall.warehouse.schema import ERASED, ERASING, ERRORS, EVENT, RAW, RECEIPT, SPARED_EVENT

PLACES = pa.schema({"batch_ms": pa.int64(), "batch_offset": pa.int64()})


def erase(warehouse: Warehouse, ledger: Ledger, places: pa.Table, together_with: Sequence[Batch] = ()) -> None:
    """An event stays if another message delivered it too. `together_with` is entered as part of the decision."""
    if not len(places):
        ledger.record(together_with)
        return
    cluster.require(warehouse, ERASING)
    [erasure] = ledger.record(ledger.stamp([Batch("erasure")]), Step.STARTED)
    stamp = pa.scalar(erasure.load_ms, pa.timestamp("ms", "UTC"))
    listed = places.cast(PLACES).append_column("_load_ts", pa.repeat(stamp, len(places)))
    cluster.insert(warehouse, ERASED, listed)
    cluster.empty(warehouse, SPARED_EVENT)
    spared = sql("warehouse/spared", key=KEY, columns=", ".join(COLUMNS), places=_listed(erasure))
    cluster.insert_from(warehouse, SPARED_EVENT, spared)
    ledger.record([replace(erasure, step=Step.DECIDED), *together_with])
    complete(warehouse, ledger, erasure)


def complete(warehouse: Warehouse, ledger: Ledger, erasure: Batch) -> None:
    """Doing it twice does no harm, since the receipts that name the events go last."""
    is_listed = f"({LOAD_MS}, toInt64(kafka_offset)) GLOBAL IN ({_listed(erasure)})"
    delete_found(warehouse, EVENT, f"({KEY}) GLOBAL IN (SELECT {KEY} FROM {RECEIPT.dist} WHERE {is_listed})")
    cluster.insert_from(warehouse, EVENT, f"SELECT * FROM {SPARED_EVENT.dist}")
    for table in (RAW, ERRORS, RECEIPT):
        delete_found(warehouse, table, is_listed)
    ledger.record([erasure], Step.DONE)
    cluster.empty(warehouse, SPARED_EVENT)


def _listed(erasure: Batch) -> str:
    return f"SELECT batch_ms, batch_offset FROM {ERASED.dist} WHERE {of_batches([erasure])}"
