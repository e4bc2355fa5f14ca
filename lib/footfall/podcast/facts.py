"""Turn windows into facts: counts by day, tenant or episode, measure and label. Facts can be added together."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import clock, engine
from footfall.inputs.times import days_of
from footfall.podcast.episodes import Catalogue
from footfall.podcast.outcomes import Outcome
from footfall.podcast.rows import (
    CLIENT_FIELDS,
    PLACE_FIELDS,
    SEPARATOR,
    Labels,
    encoded,
    split,
    without_ending,
)
from footfall.podcast.windows import Windows
from footfall.workspace.folder import Workspace

FACT = pa.schema(
    {
        "day": pa.int32(),  # since 1970-01-01, in the workspace's zone
        "subject": pa.string(),  # a tenant, or a tenant and an episode
        "measure": pa.string(),
        "label": pa.string(),
        "amount": pa.int64(),
        "is_live": pa.bool_(),  # made from rows that are still kept, and made again when those change
        # Of the measure `download`. A null is a field that format 1 did not store together with the others.
        **dict.fromkeys((*CLIENT_FIELDS, *PLACE_FIELDS), pa.string()),
        "hour": pa.int32(),
    }
)
SERVED = ("under 25%", "25 to 49%", "50 to 74%", "75 to 99%", "whole", "unknown")
WINDOWS_AT_ONCE = 100_000


def facts_of(day: Any, subject: Any, measure: Any, label: Any, amount: Any, is_live: Any, **fields: Any) -> pa.Table:
    """Each argument is a column, or one value for all the rows."""
    given = {"day": day, "subject": subject, "measure": measure, "label": label, "amount": amount, "is_live": is_live}
    columns = [(given | fields).get(name) for name in FACT.names]
    return pa.table(
        [pa.repeat(column, len(day)) if isinstance(column, str | int | None) else column for column in columns],
        FACT.names,
    ).cast(FACT)


def line_facts(filtered: Counter[tuple[int, int, int]], labels: Labels) -> pa.Table:
    days, tenants, outcomes = (list(column) for column in zip(*filtered, strict=True)) if filtered else ([], [], [])
    names = [Outcome(outcome).label for outcome in outcomes]
    return facts_of(days, [labels.texts[tenant] for tenant in tenants], "funnel", names, list(filtered.values()), False)


def window_facts(
    found: Iterable[Windows], workspace: Workspace, catalogue: Catalogue, labels: Labels
) -> Iterator[pa.Table]:
    outcomes = {"download": Outcome.DOWNLOAD, "repeat": Outcome.REPEAT, "below": Outcome.BELOW_THRESHOLD}
    query = engine.sql("podcast/facts", **{name: labels.number(outcome.label) for name, outcome in outcomes.items()})
    carried: list[pa.Table] = []

    def whole_days() -> Iterator[pa.Table]:
        """A day in the zone spans two UTC days, so its windows wait until both have come."""
        pending: list[pa.Table] = []
        for windows in found:
            if sum(map(len, pending)) > WINDOWS_AT_ONCE:
                today = clock.number_of(clock.day_of(windows.utc_day * clock.DAY_US, workspace.zone))
                table = pa.concat_tables(pending)
                is_whole = pc.less(table["day"], today)
                yield table.filter(is_whole)
                pending = [table.filter(pc.invert(is_whole))]
            pending.append(_judged(windows, workspace.zone, catalogue, labels))
            # A recount that starts on the next day must know which of its lines were counted here.
            day = windows.day[windows.window_of_row]
            is_carried = days_of(windows.rows["at_us"], workspace.zone) > day
            carried.append(facts_of(day[is_carried], "", "carried", windows.rows["line"][is_carried], 1, True))
        yield from [pa.concat_tables(pending)] if pending else []

    def count(windows: pa.Table) -> pa.Table:
        rows = engine.evaluate(query, windows, implausible=workspace.settings.podcast.max_daily_downloads)
        return facts_of(
            rows["day"],
            labels.decode(rows["subject"]),
            rows["measure"],
            labels.decode(rows["label"]),
            rows["amount"],
            True,
            **split(labels.decode(rows["client"]), CLIENT_FIELDS),
            **split(labels.decode(rows["place"]), PLACE_FIELDS),
            hour=rows["hour"],
        )

    for facts in engine.in_parallel(count, whole_days()):
        yield facts
        while carried:
            yield carried.pop()


def _judged(windows: Windows, zone: str, catalogue: Catalogue, labels: Labels) -> pa.Table:
    """One row for each window."""
    openers, length = windows.openers, windows.length
    places, numbers = encoded(openers["file"])
    files = [_describe(labels.texts[number], catalogue, labels) for number in numbers.to_pylist()]
    tenant, file, needed, basis, stated = (column.take(places) for column in np.array(files, np.int64).T)
    length = np.where(length > 0, length, stated)
    # An address must look the same all day in the zone, so both its UTC days use the later one's salt.
    midnight_us = windows.utc_day * clock.DAY_US
    is_first_part = windows.day > days_of(np.array([midnight_us - 1]), zone)[0]
    address = np.where(is_first_part, openers["next_address"], openers["address"])
    local = (datetime.fromtimestamp(midnight_us / 1e6 + 900 * quarter, ZoneInfo(zone)) for quarter in range(96))
    hours = np.array([instant.hour for instant in local], np.int32)
    quarters = np.where(length > 0, 4 * np.minimum(windows.covered, length) // length.clip(1), len(SERVED) - 1)
    columns = {
        "day": windows.day,
        "tenant": tenant.astype(np.int32),
        "file": file.astype(np.int32),
        **{name: openers[name] for name in ("client", "referrer", "place")},
        "hour": hours[(openers["at_us"] - midnight_us) // 900_000_000],
        "served": np.array([labels.number(name) for name in SERVED], np.int32)[quarters],
        "basis": basis.astype(np.int32),
        "address": address,
        "listener": address ^ openers["agent"],
        "requests": windows.requests,
        "is_estimate": windows.is_estimate,
        "is_counted": windows.covered >= np.where(length > 0, np.minimum(needed, length), needed),
    }
    return pa.table(columns)


def _describe(asked: str, catalogue: Catalogue, labels: Labels) -> tuple[int, ...]:
    """A file's tenant and episode, and its `Threshold`, with labels for the texts."""
    file, ending = without_ending(asked)
    needed, basis, length = catalogue.threshold(file, ending)
    return labels.number(file.partition(SEPARATOR)[0]), labels.number(file), needed, labels.number(basis), length
