"""Load whatever is new in a workspace's sources of hits."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.core.messages import Progress, counted, say
from footfall.inputs import files, readings
from footfall.inputs.files import Found
from footfall.inputs.marks import NO_TIME, Ints
from footfall.inputs.memory import Source
from footfall.warehouse import cluster, corrections, format1, layers, schema, visitors
from footfall.warehouse.connection import Warehouse, connect
from footfall.warehouse.erasure import erase
from footfall.warehouse.forget import withdraw
from footfall.warehouse.hit_files import HitFiles, Messages
from footfall.warehouse.layers import SHIPMENTS_IN_FLIGHT, Shipment
from footfall.warehouse.ledger import PLACE, Batch, Ledger, Step, of_batches
from footfall.warehouse.remembered import Remembered
from footfall.warehouse.replay import recover
from footfall.warehouse.shipping import Packing
from footfall.warehouse.views import reject_samples
from footfall.workspace.folder import Workspace


@dataclass(frozen=True)
class Loaded:
    messages: int = 0
    rejects: int = 0
    known: int = 0  # lines that were read, and had been loaded before
    withdrawn: int = 0  # messages of files that are now read in another way, or were mended
    identical: int = 0  # rows of an export that equal an earlier one, and so are one event with it
    erased: int = 0  # among the messages, those of forgotten visitors

    def __str__(self) -> str:
        accepted = self.messages - self.rejects - self.erased
        new = f"{counted(self.messages, 'new message')}: {accepted:,} accepted, {self.rejects:,} rejected"
        new += f", {self.erased:,} of forgotten visitors erased" if self.erased else ""
        parts = [new if self.messages else "no new hits"]
        if self.identical:
            parts.append(f"{counted(self.identical, 'identical row')} counted once")
        if self.known:
            parts.append(f"{counted(self.known, 'known line')} skipped")
        if self.withdrawn:
            parts.append(f"{counted(self.withdrawn, 'message')} of an earlier reading taken back")
        return "; ".join(parts)


def load_hits(workspace: Workspace, from_kafka: bool = True) -> Loaded:
    settings = workspace.settings
    topic = settings.kafka if from_kafka and not workspace.is_demo else None
    if not settings.hits and not topic:
        raise InputError("There is nothing to load. Name some files, or set `hits` or `kafka`.")
    found = files.find_with_archives(settings.hits)
    with connect(workspace, is_writer=True) as warehouse:
        cluster.require(warehouse, schema.LOADING)
        ledger = recover(workspace, warehouse)
        warehouse.pause_merges([schema.RAW, schema.EVENT])
        batches, loaded = _FileLoad(workspace, warehouse, ledger).run(found) if found else ([], Loaded())
        if topic:
            from footfall.warehouse.kafka import drain

            batches += drain(workspace, topic, warehouse, ledger)
        _explain_rejects(warehouse, batches)
        erased = visitors.count_kept_out(warehouse, ledger, batches)
        messages, rejects = sum(batch.messages for batch in batches), sum(batch.rejects for batch in batches)
        if messages > rejects + erased or loaded.withdrawn:
            workspace.remember(has_unbuilt_hits=True)
    workspace.keep_zone()
    return replace(loaded, messages=messages, rejects=rejects, erased=erased)


class _Sifted(NamedTuple):
    marks: readings.Batch
    shipment: Shipment
    adoptions: pa.Table | None  # rows for `ADOPTED`


class _FileLoad:
    def __init__(self, workspace: Workspace, warehouse: Warehouse, ledger: Ledger) -> None:
        self._workspace, self._warehouse, self._ledger = workspace, warehouse, ledger
        self._remembered = Remembered(workspace, warehouse, ledger)
        self._files = HitFiles(workspace, self._remembered.memory)
        self._intake = self._files.intake
        self._unmarked = format1.Unmarked(warehouse, self._remembered.unknown)
        self.known = self.withdrawn = 0
        self._converted_marks: list[Ints] = [np.empty(0, np.int64)]

    def run(self, found: list[Found]) -> tuple[list[Batch], Loaded]:
        unchanged = format1.unchanged(self._workspace, self._warehouse, found)
        self._correct(self._intake.survey([file for file in found if file not in unchanged], bool(unchanged)))
        done, progress = [], Progress("Loading", "messages")
        for sifted, batches in engine.in_parallel(
            self._send, map(self._sift, self._files.messages()), SHIPMENTS_IN_FLIGHT
        ):
            self._intake.accept(sifted.marks)
            self._ledger.record(self._remembered.save(batches))
            done += batches
            progress.add(len(sifted.shipment.messages))
        warehouse, ledger, remembered = self._warehouse, self._ledger, self._remembered
        twins = corrections.drop_midnight_twins(warehouse, ledger, remembered.recent_sources(), self._workspace.zone)
        self.withdrawn += corrections.settle_edits(warehouse, ledger, remembered, self._intake)
        remembered.close()
        is_read = unchanged or self.known or self._files.has_waiting_lines or any(batch.messages for batch in done)
        holders = (self._intake.holder(file.path) for file in found)
        if not is_read and not any(source and source.cursor.records for source in holders):
            where = found[0].path if len(found) == 1 else "any of the files"
            raise InputError(f"There are no hits in {where}: it is empty.")
        marks = np.concatenate(self._converted_marks)
        identical = len(marks) - len(np.unique(marks)) + twins
        return done, Loaded(known=self.known, withdrawn=self.withdrawn, identical=identical)

    def _correct(self, sources: list[Source]) -> None:
        """Take back what files gave that are now to be read in another way, through a replay too."""
        if not sources:
            return
        warehouse, remembered = self._warehouse, self._remembered
        names = {Path(source.path).name for source in sources}
        namesakes = [batch for batch in self._unmarked.batches if batch.source in names]
        replayed = [batch for batch in namesakes if batch.replayed_day]
        theirs = of_batches([*namesakes, *remembered.batches_of(source.number for source in sources)])
        # These stay as they are, and their lines adopt them, lest what a replay removed come back.
        overruled = warehouse.table(
            f"SELECT {PLACE} FROM {schema.RECEIPT.dist} WHERE {theirs} AND {self._unmarked.is_overruled(names)}"
        )
        self.withdrawn += withdraw(warehouse, self._ledger, remembered, self._intake, sources, replayed, overruled)
        self._unmarked = format1.Unmarked(warehouse, remembered.unknown)

    def _sift(self, block: Messages) -> _Sifted:
        marks = self._intake.sift(block.pieces, block.at_us, block.mark, block.is_unique, block.is_record)
        packing, is_new = Packing(block, self._files.header_lines), marks.marks.is_given.copy()
        matches = self._unmarked.match(packing.described(is_new)) if self._unmarked.batches and is_new.any() else None
        if matches:
            erase(self._warehouse, self._ledger, matches.superseded)
            self.withdrawn += len(matches.superseded)
            is_new[np.asarray(matches.adopted["row"])] = False
        self.known += int(np.count_nonzero(block.is_record & ~is_new))
        if "zone" in block.pieces[0].reading.options:  # a block has one format, and only conversion needs the zone
            self._converted_marks.append(block.mark[is_new & (block.at_us != NO_TIME)])
        shipment = packing.shipment(self._ledger, is_new)
        return _Sifted(marks, shipment, packing.adoptions(shipment, matches.adopted) if matches else None)

    def _send(self, sifted: _Sifted) -> tuple[_Sifted, list[Batch]]:
        if not len(sifted.shipment.messages) and not sifted.adoptions:
            return sifted, []
        self._ledger.record(sifted.shipment.batches, Step.STARTED)
        if sifted.adoptions:
            cluster.insert(self._warehouse, schema.ADOPTED, sifted.adoptions)
        return sifted, layers.pass_through(self._warehouse, self._ledger, sifted.shipment)


def _explain_rejects(warehouse: Warehouse, batches: list[Batch]) -> None:
    """Where most of a source is refused, the cause is seldom in single rows."""
    if batch := next((batch for batch in batches if 2 * batch.rejects > batch.messages), None):
        sample = reject_samples(warehouse, batch.load_ms, batch.load_ms).to_pylist()[0]
        hint = " Name the encoding with --encoding." if sample["fault"] == "not UTF-8" else ""
        say(
            f"Most of {batch.source} was rejected. At line or offset {sample['line']}: "
            f"{sample['error_class']}, {sample['fault']}.{hint}"
        )
