"""What a load puts right once its files are read: the lines that an edit replaced, and events that came on two days."""

from datetime import timedelta

import numpy as np
import pyarrow as pa

from footfall.core import clock
from footfall.core.engine import sql
from footfall.inputs.content import Cursor
from footfall.inputs.intake import Intake
from footfall.inputs.marks import NO_TIME, Flags, Ints, Marks, among
from footfall.inputs.memory import Memory, Source
from footfall.warehouse.connection import Warehouse
from footfall.warehouse.erasure import PLACES, erase
from footfall.warehouse.ledger import KEY, LOAD_MS, PLACE, Ledger, of_batches
from footfall.warehouse.remembered import Remembered
from footfall.warehouse.schema import ADOPTED, RECEIPT


def settle_edits(warehouse: Warehouse, ledger: Ledger, remembered: Remembered, intake: Intake) -> int:
    """Erase the rejects that were mended in place, and return their number. An edit never removes a hit."""
    memory, mended = remembered.memory, 0
    for old, new in _edited(intake):
        family = {old.number, *old.repeats}
        kin = (each for each in memory.sources.values() if not family.isdisjoint([each.number, *each.repeats]))
        held = memory.marks_of([new.number, *(each.number for each in kin if intake.is_in_place(each))]).mark
        lines, given = memory.marks_of([old.number]), memory.marks_of(family)
        given = remembered.messages(given[given.is_given & among(given.mark, lines.mark)])
        hits, replaced = _hits_among(warehouse, remembered, given, family, new)
        lines = lines[np.argsort(lines.record)]
        is_hit, is_held = among(lines.mark, hits), among(lines.mark, held)
        # A reject whose neighbours left too was not mended: the file has moved on to later hits.
        is_mended = ~is_hit & ~is_held & _like_last_hit(is_hit, is_held | among(lines.mark, replaced))
        rejects = given.filter(among(np.asarray(given["mark"]), lines.mark[is_mended]))
        _retire(memory, family, lines.mark[is_mended], replaced[~among(replaced, held)])
        old.cursor, old.stamps = Cursor(), []  # it is settled, and should it come back it is an edit in its turn
        erase(warehouse, ledger, rejects.select(PLACES.names), remembered.save([]))
        mended += len(rejects)
    return mended


def _edited(intake: Intake) -> list[tuple[Source, Source]]:
    """Each source that no file holds any more, with the later one in its place, if their days overlap."""
    sources = [source for _, source in sorted(intake.memory.sources.items()) if source.cursor.length]
    latest = {source.path: source for source in sources}

    def overlap(old: Source, new: Source) -> bool:
        first, last = max(old.first_us, new.first_us), min(old.last_us, new.last_us)
        return old.first_us == NO_TIME or first // clock.DAY_US <= last // clock.DAY_US

    pairs = [(old, new) for old in sources if (new := latest[old.path]) is not old and overlap(old, new)]
    return [(old, new) for old, new in pairs if new.stamps and not intake.is_in_place(old)]


def _hits_among(
    warehouse: Warehouse, remembered: Remembered, given: pa.Table, family: set[int], new: Source
) -> tuple[Ints, Ints]:
    """The marks of the messages that are no rejects, and of those among them whose event `new` delivered again."""
    theirs, again = (of_batches(remembered.batches_of(numbers)) for numbers in (family, [new.number]))
    is_replaced = f"({KEY}) GLOBAL IN (SELECT {KEY} FROM {RECEIPT.dist} WHERE {again})"
    stored = warehouse.table(f"""
        SELECT {PLACE}, toBool({is_replaced}) AS is_replaced FROM {RECEIPT.dist} WHERE {theirs}
        UNION ALL SELECT {LOAD_MS}, toInt64(kafka_offset), false FROM {ADOPTED.dist} WHERE {theirs}
    """)
    hits = given.join(stored, PLACES.names, join_type="inner")
    return np.asarray(hits["mark"], np.int64), np.asarray(hits.filter(hits["is_replaced"])["mark"], np.int64)


def _like_last_hit(is_hit: Flags, has_stayed: Flags) -> Flags:
    """For each line, whether the hit before it has stayed, or else the first hit. With no hit at all, yes."""
    if not len(hits := np.flatnonzero(is_hit)):
        return np.ones(len(is_hit), bool)
    return np.asarray(has_stayed[hits][np.maximum(np.cumsum(is_hit) - 1, 0)])


def _retire(memory: Memory, family: set[int], erased: Ints, replaced: Ints) -> None:
    """These lines are new if they come again. A replaced hit stays its file's, under a mark that no line has."""
    for sheet in memory.sheets.holding(family):
        marks = memory.sheets.read(sheet.name)
        is_theirs = among(marks.source, np.array(list(family), np.int64))
        goes, changes = (is_theirs & among(marks.mark, some) for some in (erased, replaced))
        if goes.any() or changes.any():
            renamed = Marks(**vars(marks) | {"mark": np.where(changes, ~marks.mark, marks.mark)})
            memory.rewrite(sheet, renamed[~goes])


def drop_midnight_twins(warehouse: Warehouse, ledger: Ledger, sources: list[Source], zone: str) -> int:
    """Trackers send an event again with a time that differs a little. Across midnight, the key cannot collapse it."""
    if not (dated := [source for source in sources if "zone" in source.options and source.first_us != NO_TIME]):
        return 0
    first_us = max(min(source.first_us for source in dated), 0)
    last_us = min(max(source.last_us for source in dated), 2**32 * 1_000_000)
    twins = warehouse.table(
        sql("warehouse/midnight_twins", place=PLACE, key=KEY),
        first=max(clock.day_of(first_us, zone) - timedelta(1), clock.EPOCH.date()),
        last=clock.day_of(last_us, zone) + timedelta(1),
        zone=zone,
    )
    erase(warehouse, ledger, twins)
    return len(twins)
