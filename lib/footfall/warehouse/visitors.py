"""Erase forgotten visitors from the warehouse, and keep them out of it.

`ops.forgotten` lists those whose erasure is complete, so one that only the workspace lists is still to be done. No
statement here holds an id, since ClickHouse keeps the text of its statements.
"""

import os
import time
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import engine
from footfall.formats import forgotten
from footfall.inputs.marks import Flags
from footfall.warehouse import cluster, erasure, schema
from footfall.warehouse.connection import Warehouse, WarehouseError
from footfall.warehouse.erasure import PLACES
from footfall.warehouse.ledger import PLACE, Batch, Ledger, delete, of_batches
from footfall.warehouse.nodes import EMBEDDED
from footfall.warehouse.parser import literal
from footfall.warehouse.schema import ERASED, ERRORS, FORGOTTEN, RAW, RECEIPT, Table
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

BYTES_AT_ONCE = 64 << 20
PATIENCE_SECONDS = 120


def catch_up(workspace: Workspace, warehouse: Warehouse, ledger: Ledger) -> None:
    """Erase those whom the workspace has forgotten and the warehouse has not, and tell the ledger of them all."""
    query = f"SELECT digest FROM {FORGOTTEN.dist}"
    erased = set(warehouse.table(query)[0].to_pylist()) if warehouse.has(FORGOTTEN) else set()
    if waiting := set(forgotten.digests(workspace)) - erased:
        erase(workspace, warehouse, ledger, waiting)
    ledger.forgotten = erased | waiting


def erase(workspace: Workspace, warehouse: Warehouse, ledger: Ledger, digests: Collection[str]) -> int:
    """Returns the number of their messages. Doing it twice does no harm."""
    cluster.require(warehouse, (*schema.ERASING, FORGOTTEN))
    is_theirs = f"{forgotten.DIGEST_OF_CLIENT} IN ({', '.join(map(literal, digests))})"
    hits = warehouse.table(f"SELECT {PLACE} FROM {RECEIPT.dist} WHERE {is_theirs}")
    places = pa.concat_tables(some.cast(PLACES) for some in (hits, *_rejects(warehouse, digests)))
    places = places.group_by(PLACES.names).aggregate([])
    erasure.erase(warehouse, ledger, places)
    for table in filter(warehouse.has, schema.REPLAY):
        cluster.empty(warehouse, table)
    # What was built from the events, and any event that another program inserted.
    for table in (table for table in schema.ALL if "ClientID" in table.columns and warehouse.has(table)):
        if warehouse.value(f"SELECT count() FROM {table.dist} WHERE {is_theirs}"):
            delete(warehouse, table, is_theirs)
    marts.withdraw(workspace, "identities", "people")  # the next refresh publishes them again
    for name in ("hits", "replay", "people"):
        with workspace.scratch(name):  # which clears what a killed job left there
            pass
    if warehouse.name == EMBEDDED:
        _remove_old_parts(warehouse)
    cluster.insert(warehouse, FORGOTTEN, pa.table({"digest": list(digests)}))
    return len(places)


def _rejects(warehouse: Warehouse, digests: Collection[str]) -> Iterator[pa.Table]:
    """The places of their messages that have no receipt. STG may hold one for longer than ODS, if it expires late."""
    since = f"_load_ts >= (SELECT min(_load_ts) FROM {RAW.dist})"
    accepted = f"SELECT _load_ts, kafka_offset FROM {RECEIPT.dist} WHERE {since}"
    for source in (ERRORS.dist, f"{RAW.dist} WHERE (_load_ts, kafka_offset) GLOBAL NOT IN ({accepted})"):
        rejects = f"(SELECT {PLACE}, raw FROM {source})"
        shares = 1 + warehouse.value(f"SELECT sum(length(raw)) FROM {rejects}") // BYTES_AT_ONCE
        for share in range(shares):
            rows = warehouse.table(f"SELECT * FROM {rejects} WHERE modulo(batch_offset, {shares}) = {share}")
            yield rows.select(PLACES.names).filter(_are_theirs(rows["raw"], digests))


def _are_theirs(raw: pa.ChunkedArray, digests: Collection[str]) -> Flags:
    ids = engine.evaluate(engine.sql("warehouse/message_ids"), pa.table({"raw": raw.cast(pa.binary())}))[0]
    is_theirs, lists = np.zeros(len(raw), bool), ids.combine_chunks()
    is_theirs[np.asarray(pc.list_parent_indices(lists))[forgotten.are_among(lists.flatten(), digests)]] = True
    return is_theirs


def _remove_old_parts(warehouse: Warehouse) -> None:
    """Deleted rows stay on disk in the parts that were replaced, which ClickHouse keeps in case the power fails."""
    tables: list[Table] = list(filter(warehouse.has, schema.ALL))
    os.sync()
    for table in tables:
        warehouse.run(f"SYSTEM WAIT LOADING PARTS {table.rep}")
        warehouse.run(f"ALTER TABLE {table.rep} MODIFY SETTING old_parts_lifetime = 0")
    query = """
        SELECT DISTINCT concat(database, '.', table) AS name FROM system.parts
        -- Parts that are being deleted are listed only to a query that names `_state`.
        WHERE _state != 'Active' AND has({names:Array(String)}, concat(database, '.', table))
    """
    deadline = time.monotonic() + PATIENCE_SECONDS
    while left := warehouse.table(query, names=[table.rep for table in tables])[0].to_pylist():
        if time.monotonic() > deadline:
            raise WarehouseError(f"ClickHouse has not removed the old parts of {left[0]}. Run the command again.")
        for name in left:
            warehouse.run(f"SYSTEM START CLEANUP {name}")
        time.sleep(0.1)
    for table in tables:
        warehouse.run(f"ALTER TABLE {table.rep} RESET SETTING old_parts_lifetime")


def keep_out(
    warehouse: Warehouse, digests: Collection[str], batches: list[Batch], messages: pa.Table, is_counted: bool
) -> tuple[list[Batch], pa.Table]:
    """The batches and their messages without those of forgotten visitors, which the balance may count as erased."""
    if not digests or not (is_theirs := _are_theirs(messages["raw"], digests)).any():
        return batches, messages
    batch_of_row = np.repeat(np.arange(len(batches)), [batch.messages for batch in batches])[is_theirs]
    if is_counted:
        stamps = np.array([batch.load_ms for batch in batches])[batch_of_row]
        places = pa.table([stamps, messages["kafka_offset"].filter(is_theirs).cast(pa.int64())], PLACES)
        # Under their batch's own stamp, so that undoing the batch undoes these too.
        cluster.insert(warehouse, ERASED, places.append_column("_load_ts", pa.array(stamps, pa.timestamp("ms", "UTC"))))
    counts = np.bincount(batch_of_row, minlength=len(batches)).tolist()
    fewer = [replace(batch, messages=batch.messages - count) for batch, count in zip(batches, counts, strict=True)]
    return fewer, messages.filter(~is_theirs)


def count_kept_out(warehouse: Warehouse, ledger: Ledger, batches: list[Batch]) -> int:
    query = f"SELECT count() FROM {ERASED.dist} WHERE {of_batches(batches)}"
    return int(warehouse.value(query)) if ledger.forgotten else 0
