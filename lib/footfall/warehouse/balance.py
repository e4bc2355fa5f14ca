"""Layer balance: for each load, through `_dist`, raw = accepted + duplicates + rejects + erased."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from footfall.core import clock
from footfall.core.engine import sql
from footfall.warehouse import parser
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.ledger import DAY_MS, Batch, Step, batches, horizon_ms
from footfall.warehouse.schema import BATCH, ERASED, ERRORS, EVENT, EVENT_KEY, RAW, RECEIPT, Table

LOAD_DAYS = 7
RAW_KEPT_MS, REJECTS_KEPT_MS = 3 * DAY_MS, 28 * DAY_MS
SINCE = "_load_ts >= fromUnixTimestamp64Milli({since_ms:Int64}, 'UTC')"
ROWS_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Scope:
    """What a validation looks at: the loads since an instant, and the event days that they touched or are due."""

    since_ms: int
    days: list[date]
    loads: list[dict[str, Any]]  # load, raw, accepted, duplicates, rejects, erased, problem
    lost: Counter[date] = field(default_factory=Counter)  # accepted messages that are not in ODS


def in_chunks(rows_by_day: dict[date, int], limit: int = ROWS_AT_ONCE) -> Iterator[list[date]]:
    """Days in order, as many at a time as fit in memory."""
    chunk: list[date] = []
    rows = 0
    for day in sorted(rows_by_day):
        if chunk and (rows + rows_by_day[day] > limit or len(chunk) == 90):
            yield chunk
            chunk, rows = [], 0
        chunk.append(day)
        rows += rows_by_day[day]
    if chunk:
        yield chunk


def balance(warehouse: Warehouse, everything: bool, is_attached: bool, due: Collection[date] = ()) -> Scope:
    """`due` are days to look at, whenever they were loaded."""
    if not is_attached and warehouse.has(BATCH) and (entered := batches(warehouse, f"step != {Step.UNDONE}")):
        return _by_ledger(warehouse, entered, everything, due)
    return _by_load_day(warehouse, everything, due)


def _by_ledger(warehouse: Warehouse, entered: list[Batch], everything: bool, due: Collection[date]) -> Scope:
    entered = [batch for batch in entered if batch.messages or batch.replayed_counters or batch.step != Step.DONE]
    # A day that a wrong clock put in the future is checked, but is not one of the last seven.
    load_days = sorted({batch.load_ms // DAY_MS for batch in entered if batch.load_ms <= horizon_ms()})
    since_ms = 0 if everything or not load_days else load_days[-LOAD_DAYS:][0] * DAY_MS
    now_ms, load = clock.to_us(clock.now()) // 1000, "toUnixTimestamp64Milli(_load_ts)"
    replays = [
        (counter, date.fromisoformat(batch.replayed_day), batch.load_ms)
        for batch in entered
        for counter in batch.replayed_counters
        if batch.step >= Step.DECIDED
    ]
    receipts = f"SELECT {load} AS load, * FROM {RECEIPT.dist} WHERE {SINCE}"
    days, found, lost = _trace(warehouse, receipts, load, since_ms, replays)
    if older := set(due).difference(days):
        lost += _trace(warehouse, receipts, load, 0, replays, older)[2]
    staged, rejected = (_count(warehouse, table, load, since_ms) for table in (RAW, ERRORS))
    erased, loads = erased_by_batch(warehouse), []
    for batch in (batch for batch in entered if batch.load_ms >= since_ms or batch.step == Step.DECIDED):
        age_ms, rejects, problem = now_ms - batch.load_ms, rejected[batch.load_ms], ""
        left, counts = batch.messages - erased[batch.load_ms], found.get(batch.load_ms, Counter())
        counts["erased"] = erased[batch.load_ms]
        if age_ms > REJECTS_KEPT_MS:
            rejects = max(rejects, min(batch.rejects, left - counts["held"]))
        # STG expires in whole parts, so a young batch is there whole or not at all.
        if age_ms < RAW_KEPT_MS and staged[batch.load_ms] not in (0, left):
            problem = f"STG holds {staged[batch.load_ms]:,} of its messages"
        if batch.step != Step.DONE:
            work = "replay" if batch.replayed_day else "erasure" if batch.step == Step.DECIDED else "load"
            problem = f"the {work} was interrupted; `footfall load` completes it"
        if batch.messages or problem:
            loads.append(_row(batch.source, batch.messages, rejects, counts, problem))
    return Scope(since_ms, sorted({*days, *due}), loads, lost)


def erased_by_batch(warehouse: Warehouse) -> Counter[int]:
    query = f"SELECT batch_ms, uniqExact(batch_offset) AS rows FROM {ERASED.dist} GROUP BY batch_ms"
    return Counter({row["batch_ms"]: row["rows"] for row in (warehouse.rows(query) if warehouse.has(ERASED) else [])})


def _by_load_day(warehouse: Warehouse, everything: bool, due: Collection[date]) -> Scope:
    """With no ledger, STG itself says what was delivered, as far back as it reaches."""
    load = "toRelativeDayNum(_load_ts, 'UTC')"
    staged = _count(warehouse, RAW, load, 0)
    since_ms = (sorted(staged)[0 if everything else -min(LOAD_DAYS, len(staged))] if staged else 0) * DAY_MS
    place = "kafka_topic, kafka_partition, kafka_offset"
    is_reject = f"({place}) GLOBAL IN (SELECT {place} FROM {ERRORS.dist} WHERE {SINCE})"
    receipts = f"""
        SELECT {load} AS load, _load_ts, kafka_offset, {parser.key_fields(EVENT_KEY)}
        FROM {RAW.dist} WHERE {SINCE} AND NOT {is_reject}
    """
    days, found, lost = _trace(warehouse, receipts, load, since_ms, [])
    rejected = _count(warehouse, RAW, load, since_ms, is_reject)
    loads = [
        _row(
            f"loaded on {datetime.fromtimestamp(day * 86_400, UTC):%Y-%m-%d}",
            raw,
            rejected[day],
            found.get(day, Counter()),
            "",
        )
        for day, raw in sorted(staged.items())
        if day * DAY_MS >= since_ms
    ]
    query = f"SELECT DISTINCT EventDate FROM {EVENT.dist} WHERE {SINCE}"
    recent_ms = 0 if everything else since_ms or clock.to_us(clock.now() - LOAD_DAYS * clock.DAY) // 1000
    recent = warehouse.table(query, since_ms=recent_ms)[0].to_pylist()
    return Scope(since_ms, sorted({*days, *recent, *due}), loads, lost)


def _count(
    warehouse: Warehouse, table: Table, load: str, since_ms: int, where: str = "1", **values: Any
) -> Counter[int]:
    query = f"SELECT {load} AS load, count() AS rows FROM {table.final} WHERE {SINCE} AND {where} GROUP BY load"
    return Counter({row["load"]: row["rows"] for row in warehouse.rows(query, since_ms=since_ms, **values)})


def _trace(
    warehouse: Warehouse,
    receipts: str,
    load: str,
    since_ms: int,
    replays: list[tuple[int, date, int]],
    only: Collection[date] = (),
) -> tuple[list[date], dict[int, Counter[str]], Counter[date]]:
    """Look for every accepted message in ODS. Returns the event days, counts for each load, and each day's losses."""
    query = f"SELECT EventDate, count() AS rows FROM ({receipts}) GROUP BY EventDate"
    rows_by_day = {row["EventDate"]: row["rows"] for row in warehouse.rows(query, since_ms=since_ms)}
    rows_by_day = {day: rows for day, rows in rows_by_day.items() if not only or day in only}
    found: dict[int, Counter[str]] = {}
    lost: Counter[date] = Counter()
    for days in in_chunks(rows_by_day):
        near = [replay for replay in replays if replay[1] in days]
        for row in warehouse.rows(
            sql("warehouse/balance", receipts=receipts, horizon_ms=horizon_ms()),
            since_ms=since_ms,
            days=days,
            replays=near,
        ):
            counts = found.setdefault(row["load"], Counter())
            counts.update(held=row["held"], lost=row["lost"])
            lost[row["day"]] += row["lost"]
            counts["first_lost"] = counts["first_lost"] or row["first_lost"]
        for key, rows in _count(warehouse, EVENT, load, since_ms, "EventDate IN {days:Array(Date)}", days=days).items():
            found.setdefault(key, Counter()).update(newest=rows)
    return sorted(rows_by_day), found, lost


def _row(load: str, raw: int, rejects: int, found: Counter[str], problem: str) -> dict[str, Any]:
    """A message is accepted if it is the copy that ODS shows, and a duplicate if another copy or a replay is."""
    accepted = min(found["newest"], found["held"])
    if found["lost"] and not problem:
        problem = f"{found['lost']:,} of its events are not in ODS, such as line or offset {found['first_lost']}"
    if (unexplained := raw - found["held"] - rejects - found["erased"]) and not problem:
        problem = f"{abs(unexplained):,} messages are in {'neither ODS table' if unexplained > 0 else 'ODS twice'}"
    counts = {"raw": raw, "accepted": accepted, "duplicates": found["held"] - accepted, "rejects": rejects}
    return {"load": load, **counts, "erased": found["erased"], "problem": problem}
