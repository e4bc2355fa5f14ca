"""Take back what a file of hits gave, or all that is stored of a visitor."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa

from footfall.formats import forgotten
from footfall.inputs.intake import Intake
from footfall.inputs.memory import Source
from footfall.warehouse import cluster, schema, visitors
from footfall.warehouse.connection import Warehouse, connect
from footfall.warehouse.erasure import PLACES, erase
from footfall.warehouse.format1 import Unmarked
from footfall.warehouse.hit_files import HitFiles
from footfall.warehouse.ledger import LOAD_MS, Batch, Ledger
from footfall.warehouse.remembered import Remembered
from footfall.warehouse.replay import recover
from footfall.warehouse.schema import ADOPTED, SEEN_FILE
from footfall.workspace.folder import Workspace


def forget_file(workspace: Workspace, name: str) -> int | None:
    """Returns the number of messages taken back, or None if no file of hits has that name."""
    with connect(workspace, is_writer=True) as warehouse:
        if not warehouse.has(schema.BATCH):
            return None
        cluster.require(warehouse, schema.LOADING)
        ledger = recover(workspace, warehouse)
        remembered = Remembered(workspace, warehouse, ledger)
        intake = HitFiles(workspace, remembered.memory).intake
        sources = intake.named(name)
        namesakes = [batch for batch in remembered.unknown if batch.source == Path(name).name]
        if not sources and not namesakes:
            # It may have been taken back by a command that was then killed, before the figures followed.
            withdrawn = (number for number, source in remembered.memory.sources.items() if not source.path)
            return 0 if Path(name).name in {batch.source for batch in remembered.batches_of(withdrawn)} else None
        if namesakes and warehouse.has(SEEN_FILE):  # or the file could never be loaded again
            cluster.empty(warehouse, SEEN_FILE)
        erased = withdraw(warehouse, ledger, remembered, intake, sources, namesakes)
        remembered.memory.sweep()
        return erased


def forget_visitor(workspace: Workspace, digest: str) -> int | None:
    """Returns the number of messages erased, or None if the warehouse has never been loaded."""
    with connect(workspace, is_writer=True) as warehouse:
        if not warehouse.has(schema.EVENT):
            return None
        cluster.require(warehouse, schema.LOADING)
        ledger = recover(workspace, warehouse)
        forgotten.add(workspace, digest)
        return visitors.erase(workspace, warehouse, ledger, [digest])


def file_names(workspace: Workspace) -> set[str]:
    """Of the files that have given hits."""
    with connect(workspace) as warehouse:
        query = f"SELECT DISTINCT source FROM {schema.BATCH.dist} WHERE digest != ''"
        return set(warehouse.table(query)[0].to_pylist()) if warehouse.has(schema.BATCH) else set()


def withdraw(
    warehouse: Warehouse,
    ledger: Ledger,
    remembered: Remembered,
    intake: Intake,
    sources: Collection[Source],
    unmarked: list[Batch],
    sparing: pa.Table | None = None,
) -> int:
    """Erase the messages of some sources and unmarked batches, and commit a memory that is without them.

    The messages in `sparing` stay, and their batches become unmarked ones.
    """
    places = _followed(warehouse, remembered.messages(intake.withdraw(sources)).select(PLACES.names))
    if unmarked:
        places = pa.concat_tables([places, Unmarked(warehouse, unmarked).places().cast(PLACES)])
    places = places.group_by(PLACES.names).aggregate([])
    orphans = []
    if sparing:
        places = places.join(sparing, PLACES.names, join_type="left anti")
        orphans = remembered.disown(set(sparing["batch_ms"].unique().to_pylist()))
    erase(warehouse, ledger, places, [*orphans, *remembered.save([])])
    return len(places)


def _followed(warehouse: Warehouse, places: pa.Table) -> pa.Table:
    """A line that adopted a message stands for that message."""
    columns = f"{LOAD_MS} AS line_ms, toInt64(kafka_offset) AS line, batch_ms, batch_offset"
    adopted = warehouse.table(f"SELECT {columns} FROM {ADOPTED.dist}")
    if not len(adopted):
        return places
    own = places.join(adopted, PLACES.names, ["line_ms", "line"], "left anti")
    theirs = adopted.join(places, ["line_ms", "line"], PLACES.names, "left semi").select(PLACES.names)
    return pa.concat_tables([own.cast(PLACES), theirs.filter(np.asarray(theirs["batch_ms"]) != 0).cast(PLACES)])
