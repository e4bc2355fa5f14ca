"""Messages that the warehouse holds and the intake has no marks for.

Workspaces of format 1 kept no marks. Nor does a restored copy of a workspace have the latest, or a replay leave any.
Such a hit is known by its receipt and such a reject by its text. The line that brings it again adopts it: nothing is
stored, but forgetting that line's file then takes it back.
"""

import hashlib
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import clock, engine
from footfall.core.engine import sql
from footfall.inputs import files
from footfall.inputs.files import Found
from footfall.inputs.marks import among
from footfall.warehouse import cluster, parser
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.contract import COLUMNS
from footfall.warehouse.hit_files import marks_of
from footfall.warehouse.ledger import KEY, LOAD_MS, PLACE, Batch, of_batches
from footfall.warehouse.schema import ADOPTED, ERRORS, EVENT, RECEIPT, REPLAY, SEEN_FILE
from footfall.workspace.folder import Workspace

STAGED = REPLAY[0]
_WATCH_ID = r"""toUInt64OrZero(extract(replaceAll(raw, '\0', ''), '"WatchID"\\s*:\\s*"?(\\d+)')) AS watch_id"""
_CONTENT = f"cityHash64(toString(tuple({', '.join(COLUMNS)}))) AS content"


class Matches(NamedTuple):
    adopted: pa.Table  # a line's `row`, and the place of a message that it repeats, which is null if that expired
    superseded: pa.Table  # the places of messages that these lines gave when they were read in another way


def unchanged(workspace: Workspace, warehouse: Warehouse, found: list[Found]) -> set[Found]:
    """The files that format 1 noted as read to their end, unless a setting asks for them to be read anew."""
    settings = workspace.settings
    has_new_zone = workspace.named_zone != workspace.recall("timezone")
    if not warehouse.has(SEEN_FILE) or has_new_zone or settings.model_fields_set & {"encoding", "date_order"}:
        return set()
    seen = set(warehouse.table(f"SELECT stamp FROM {SEEN_FILE.dist}")[0].to_pylist())
    stamps = {file: bytes(file.path) + files.stamp(file.path).encode() for file in found if file.path.exists()}
    return {file for file, stamp in stamps.items() if hashlib.sha256(stamp).hexdigest()[:32] in seen}


class Unmarked:
    def __init__(self, warehouse: Warehouse, batches: list[Batch]) -> None:
        self._warehouse, self.batches = warehouse, [batch for batch in batches if batch.messages]

    def _select(self, columns: str, source: str, where: str = "1", **values: object) -> pa.Table:
        """From the rows of these batches."""
        stamps = [batch.load_ms for batch in self.batches]
        query = (
            f"SELECT {columns}, {LOAD_MS} AS stamp FROM {source} WHERE stamp BETWEEN {min(stamps)} AND {max(stamps)}"
        )
        rows = self._warehouse.table(f"{query} AND {where}", None, None, **values)
        return rows.filter(pc.is_in(rows["stamp"], pa.array(stamps))).drop_columns("stamp")

    def is_overruled(self, names: Collection[str]) -> str:
        """SQL for a receipt whose event a replay has removed, or has replaced from a file with none of these names."""
        replays = [batch for batch in self.batches if batch.replayed_day]
        if not (days := sorted({batch.replayed_day for batch in replays})):
            return "false"
        others = of_batches(batch for batch in replays if batch.source not in names)
        standing = f"SELECT {KEY} FROM {EVENT.dist} WHERE EventDate IN {days} AND NOT {others}"
        return f"EventDate IN {days} AND ({KEY}) GLOBAL NOT IN ({standing})"

    @cached_property
    def _days(self) -> np.ndarray:
        """Those on which their hits' times may lie."""
        days = np.unique(self._select("DISTINCT toInt64(toUInt16(EventDate)) AS day", RECEIPT.dist)["day"])
        return np.concatenate([days - 1, days, days + 1]).astype(np.int64)

    @cached_property
    def _rejects(self) -> pa.Table:
        rows = self._select(f"{PLACE}, {_WATCH_ID}, base64Encode(raw) AS text", ERRORS.dist)
        raw = engine.evaluate("SELECT from_base64(text) FROM rows", rows.select(["text"]))[0]
        return rows.drop_columns("text").append_column("mark", pa.array(marks_of(raw)))

    def match(self, lines: pa.Table) -> Matches | None:
        """`lines` has row, raw, at_us, mark, name, line, and is_converted where settings shaped the message."""
        warehouse, names = self._warehouse, pa.array([batch.source for batch in self.batches])
        is_reread = np.asarray(pc.and_(lines["is_converted"], pc.is_in(lines["name"], names)))
        is_near = among(np.asarray(lines["at_us"]) // clock.DAY_US, self._days)
        if not (is_reread | is_near | among(np.asarray(lines["mark"]), np.asarray(self._rejects["mark"]))).any():
            return None
        parsed = self._parse(lines)
        days = [day for day in pc.unique(parsed["day"]).to_pylist() if day]
        on_days = "toUInt16(EventDate) IN {days:Array(UInt16)}"
        reread = set(pc.unique(lines["name"].filter(is_reread)).to_pylist())
        namesakes = [batch.load_ms for batch in self.batches if batch.source in reread]
        key = f"cityHash64({KEY}) AS key"
        tables = {
            "lines": lines.drop_columns("raw"),
            "parsed": parsed,
            "rejects": self._rejects,
            "receipts": self._select(
                f"{PLACE}, {key}, WatchID AS watch_id, toBool({self.is_overruled(reread)}) AS is_overruled",
                RECEIPT.dist,
                f"({on_days} OR stamp IN {{namesakes:Array(Int64)}})",
                days=days,
                namesakes=namesakes,
            ),
            "events": warehouse.table(
                f"SELECT {key}, {LOAD_MS} AS batch_ms, {_CONTENT} FROM {EVENT.final} WHERE {on_days}", days=days
            ),
            "batches": pa.Table.from_pylist(
                [{"batch_ms": batch.load_ms, "name": batch.source, "rejects": batch.rejects} for batch in self.batches]
            ),
        }
        with engine.connect() as connection:
            for name, table in tables.items():
                connection.register(name, table)
            found = connection.sql(sql("warehouse/unmarked")).to_arrow_table()
        return Matches(
            found.filter(found["is_same"]).drop_columns("is_same"),
            found.filter(pc.invert(found["is_same"])).select(["batch_ms", "batch_offset"]),
        )

    def _parse(self, lines: pa.Table) -> pa.Table:
        warehouse = self._warehouse
        cluster.require(warehouse, [STAGED])
        cluster.empty(warehouse, STAGED)
        cluster.insert(warehouse, STAGED, pa.table({"raw": lines["raw"], "kafka_offset": lines["row"]}))
        hits = f"WITH {parser.PARSE} SELECT kafka_offset, {parser.IS_VALID} AS is_valid, {_WATCH_ID}, {parser.FIELDS}"
        parsed = warehouse.table(
            f"SELECT toInt64(kafka_offset) AS row, toUInt8(is_valid) AS is_hit, watch_id, toUInt16(EventDate) AS day, "
            f"cityHash64({KEY}) AS key, {_CONTENT} FROM ({hits} FROM {STAGED.dist})"
        )
        cluster.empty(warehouse, STAGED)
        return parsed

    def places(self) -> pa.Table:
        """Of all their messages that are still stored, and that no line has adopted."""
        adopted = f"SELECT batch_ms, batch_offset FROM {ADOPTED.dist}"
        is_free = f"(batch_ms, batch_offset) GLOBAL NOT IN ({adopted})"
        return pa.concat_tables(self._select(PLACE, table.dist, is_free) for table in (RECEIPT, ERRORS))
