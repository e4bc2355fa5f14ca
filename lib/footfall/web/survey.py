"""What the warehouse holds now, in enough detail to see which days have changed."""

from dataclasses import replace
from datetime import date
from typing import Any

from footfall.core import clock, strays
from footfall.core.engine import sql
from footfall.warehouse import cluster
from footfall.warehouse.balance import in_chunks
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.ledger import horizon_ms
from footfall.warehouse.schema import REPEATED_ORDER
from footfall.web.built import NEVER, SHOP_EVENTS, Built, Mark
from footfall.web.meaning import Meaning

Marks = dict[date, Mark]


def marks_of(warehouse: Warehouse, where: str = "1", **values: Any) -> Marks:
    """Only `rows` and `newest_ms`, which are cheap to ask for, and sure to change with a day's events."""
    found = warehouse.rows(sql("web/marks", where=where, horizon_ms=horizon_ms()), **values)
    return {row["date"]: Mark(row["rows"], row["newest_ms"]) for row in found}


def survey(warehouse: Warehouse, meaning: Meaning, old: Marks, zone: str) -> Built:
    marks, now_ms = marks_of(warehouse), clock.to_us(clock.now()) // 1000
    _mark_repeated_orders(warehouse, meaning, marks)
    _count_events(warehouse, meaning, marks, old, zone)
    for day, mark in marks.items():
        mark.excluded = old.get(day, Mark()).excluded  # until the day's activity is built again
        is_as_before = day in old and (mark.events, mark.newest_ms) == (old[day].events, old[day].newest_ms)
        # A time before the day itself was noted under a clock that had fallen behind.
        is_noted = is_as_before and old[day].loaded_ms * 1000 >= clock.start_of(day, zone)
        mark.loaded_ms = min(old[day].loaded_ms if is_noted else mark.newest_ms, now_ms)
    regular = strays.regular_days({day: mark.events for day, mark in marks.items()})
    return Built(
        marks=marks,
        complete_through=max((_last_ended(day, marks[day].loaded_ms, zone) for day in regular), default=NEVER),
        history_from=min(regular, default=NEVER),
    )


def _last_ended(day: date, loaded_ms: int, zone: str) -> date:
    """The day if it had ended when its hits were loaded, or else the last one that had."""
    return max(min(day, clock.day_of(loaded_ms * 1000, zone) - clock.DAY), NEVER)


def _count_events(warehouse: Warehouse, meaning: Meaning, marks: Marks, old: Marks, zone: str) -> None:
    same = {day for day in marks.keys() & old.keys() if marks[day].has_same_rows(old[day]) and old[day].hours}
    for day in same:
        marks[day] = replace(old[day], repeated_orders=marks[day].repeated_orders)
    values: dict[str, Any] = meaning.values | {"shop_events": SHOP_EVENTS, "zone": zone}
    for days in in_chunks(dict.fromkeys(marks.keys() - same, 0)):
        for row in warehouse.rows(meaning.sql("day_contents"), days=days, **values):
            day = row.pop("date")
            marks[day] = replace(marks[day], **row)


def _mark_repeated_orders(warehouse: Warehouse, meaning: Meaning, marks: Marks) -> None:
    """A late hit can make a later day's order a repeat, so that day has changed too."""
    cluster.empty(warehouse, REPEATED_ORDER)
    cluster.insert_from(warehouse, REPEATED_ORDER, meaning.sql("repeated_orders"), **meaning.values)
    query = f"SELECT EventDate AS date, sum(sipHash64(*)) AS mark FROM {REPEATED_ORDER.dist} GROUP BY EventDate"
    for row in warehouse.rows(query):
        marks.setdefault(row["date"], Mark()).repeated_orders = row["mark"]
