"""What became of each file's or topic's messages, by day. A batch's tally is kept, and outlives its rejects."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any

import pyarrow as pa

from footfall.core import clock
from footfall.core.engine import sql
from footfall.inputs.tally import ACCEPTED, UNDATED, Tally, lines_table
from footfall.warehouse import parser
from footfall.warehouse.balance import ROWS_AT_ONCE, erased_by_batch
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.ledger import LOAD_MS, Batch, Step, batches, of_batches
from footfall.warehouse.remembered import SOURCE, file_names
from footfall.warehouse.schema import BATCH, ERRORS, RAW, RECEIPT
from footfall.workspace.folder import Workspace

EXPIRED = "expired"  # the outcome of a reject that was gone before it was tallied
BATCHES_AT_ONCE = 500  # as many as a statement can name
# With no ledger, a part is what one partition delivered on one day.
_PART = "concat(toString(toDate(_load_ts, 'UTC')), ' ', toString(kafka_partition), ' ', kafka_topic)"


@dataclass
class Part:
    messages: int  # that it had when it was tallied
    tally: Tally


Parts = dict[str, Part]


def tally_lines(workspace: Workspace, warehouse: Warehouse, known: Parts) -> tuple[pa.Table, Parts]:
    """The table of lines, and the parts to give to the next call."""
    has_ledger = not workspace.settings.warehouse.attach and warehouse.has(BATCH)
    if not has_ledger or not (entered := batches(warehouse, f"step != {Step.UNDONE}")):
        return _without_ledger(warehouse, known)
    done, erased = [batch for batch in entered if batch.step == Step.DONE], erased_by_batch(warehouse)
    left = {str(batch.load_ms): batch.messages - erased[batch.load_ms] for batch in done}
    loaded = [batch for batch in done if left[str(batch.load_ms)] > 0]
    parts = {key: part for key, part in known.items() if part.messages == left.get(key)}
    for some in _in_groups([batch for batch in loaded if str(batch.load_ms) not in parts]):
        source = f"SELECT toString({LOAD_MS}) AS part, * FROM {{}} WHERE {of_batches(some)}".format
        found = _tallies(warehouse, source(RECEIPT.dist), source(ERRORS.dist))
        for batch in some:
            key = str(batch.load_ms)
            parts[key] = Part(left[key], found.get(key, Tally()))
            _add_expired(parts[key], batch, known.get(key))
    return lines_table(_files(loaded, parts, file_names(workspace, warehouse, done))), parts


def _in_groups(some: list[Batch]) -> list[list[Batch]]:
    """As many at a time as fit in memory."""
    totals = accumulate(max(batch.messages, ROWS_AT_ONCE // BATCHES_AT_ONCE) for batch in some)
    groups = groupby(zip(totals, some, strict=True), lambda pair: pair[0] // ROWS_AT_ONCE)
    return [[batch for _, batch in group] for _, group in groups]


def _tallies(warehouse: Warehouse, receipts: str, rejects: str, **values: Any) -> dict[str, Tally]:
    rows = warehouse.rows(sql("warehouse/lines_by_day", receipts=receipts, rejects=rejects), **values)
    tallies: dict[str, Tally] = {}
    for row in rows:
        day = UNDATED if row["day"] == clock.EPOCH.date() else str(row["day"])
        tallies.setdefault(row["part"], Tally()).add(day, row["outcome"], row["lines"])
    accepted = [row for row in rows if row["outcome"] == ACCEPTED]
    for row in sorted(accepted, key=lambda row: -row["first"]):
        tallies[row["part"]].first_day = str(row["day"])
    for row in sorted(accepted, key=lambda row: row["last"]):
        tallies[row["part"]].last_day = str(row["day"])
    return tallies


def _add_expired(part: Part, batch: Batch, before: Part | None) -> None:
    """Rejects that are gone stay as they were tallied before an erasure. If they never were, its days share them."""
    tally = part.tally
    missing = min(batch.rejects, part.messages - sum(lines for _, _, lines in tally.entries()))
    earlier = [entry for entry in before.tally.entries() if entry[1] != ACCEPTED] if before else []
    if missing <= 0:
        return
    if missing == sum(lines for _, _, lines in earlier):
        for entry in earlier:
            tally.add(*entry)
        return
    weights = {day: lines for day, outcome, lines in sorted(tally.entries()) if outcome == ACCEPTED} or {UNDATED: 1}
    given, total = 0, sum(weights.values())
    for day, so_far in zip(weights, accumulate(weights.values()), strict=True):
        due = missing * so_far // total
        tally.add(day, EXPIRED, due - given)
        given = due


def _files(loaded: list[Batch], parts: Parts, names: dict[int, str]) -> list[tuple[str, Tally]]:
    """Each file's name and whole tally. A replay's files stand by themselves, since they deliver a day once more."""
    files: dict[tuple[str, str], Tally] = {}
    for day, run in groupby(loaded, lambda batch: batch.replayed_day):
        some = [(batch, parts[str(batch.load_ms)].tally) for batch in run]
        replayed = sum(tally.lines.get(day, {}).get(ACCEPTED, 0) for _, tally in some)
        # A replay with a hit for each of the day's earlier lines has made up for their rejects.
        if day and replayed >= sum(sum(tally.lines.get(day, {}).values()) for tally in files.values()):
            for tally in files.values():
                tally.lines.pop(day, None)
                if tally.first_day == day:
                    tally.lines.pop(UNDATED, None)
        for batch, tally in some:
            name = f"{batch.source} (replayed)" if day else names.get(batch.load_ms, batch.source)
            source = batch.anchor if batch.anchor.startswith(SOURCE) else ""
            files.setdefault((name, source), Tally()).extend(tally)
    return [(name, tally) for (name, _), tally in files.items()]


def _without_ledger(warehouse: Warehouse, known: Parts) -> tuple[pa.Table, Parts]:
    """STG says what was delivered. A part that has begun to expire keeps the tally that it had."""
    query = f"SELECT {_PART} AS part, count() AS messages FROM {RAW.dist} GROUP BY part"
    staged = Counter({row["part"]: row["messages"] for row in warehouse.rows(query)})
    parts = {key: part for key, part in known.items() if " " in key}
    rejects = f"SELECT {_PART} AS part, kafka_offset, error_class FROM {ERRORS.dist} WHERE part = {{part:String}}"
    receipts = f"""
        SELECT {_PART} AS part, kafka_offset, {parser.key_fields(["EventDate"])} FROM {RAW.dist}
        WHERE part = {{part:String}} AND kafka_offset GLOBAL NOT IN (SELECT kafka_offset FROM ({rejects}))
    """
    for key, messages in staged.items():
        if key not in parts or messages > parts[key].messages:
            parts[key] = Part(messages, _tallies(warehouse, receipts, rejects, part=key).get(key, Tally()))
    partitions: dict[str, Tally] = {}
    for key in sorted(parts):
        partitions.setdefault(key.partition(" ")[2], Tally()).extend(parts[key].tally)
    return lines_table((key.partition(" ")[2], tally) for key, tally in partitions.items()), parts
