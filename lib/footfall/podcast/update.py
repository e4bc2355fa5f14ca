"""Bring the stored facts up to date with a harvest of lines."""

from collections.abc import Iterator
from enum import Enum, auto

import pyarrow as pa
import pyarrow.compute as pc

from footfall.podcast import days, facts, subscribers
from footfall.podcast.episodes import Catalogue
from footfall.podcast.harvest import Harvest
from footfall.podcast.outcomes import NO_DAY
from footfall.podcast.rows import Labels, without_ending
from footfall.podcast.store import Store
from footfall.podcast.windows import Windows, find_windows
from footfall.workspace.folder import Workspace


class Fate(Enum):
    """What becomes of a day's stored facts. Those that are live were made from its kept rows."""

    RECOUNTED = auto()  # all are made again, from the logs
    REMADE = auto()  # the live ones are made again, from the kept rows and the new
    UNCHANGED = auto()  # it has kept rows, which no new request is near
    FINAL = auto()  # it has no rows, so what it had stays for good, and anything new is added


def update_facts(
    workspace: Workspace,
    store: Store,
    harvest: Harvest,
    recounted: set[int],
    catalogue: Catalogue,
    labels: Labels,
    method: str,
) -> pa.Table:
    """Returns all the facts of the days that changed."""
    state, calendar = store.state, days.Calendar(workspace.zone)
    reach = calendar.eve(min(harvest.request_days - recounted)) if harvest.request_days - recounted else None
    if state.is_remake_due:
        reach, state.is_remake_due = min(state.rows, default=None), False
    fates = {day: Fate.REMADE if reach is not None and day >= reach else Fate.UNCHANGED for day in state.rows}
    fates |= dict.fromkeys(recounted.intersection([*state.facts, *state.rows]), Fate.RECOUNTED)
    kept = days.days_to_keep(state, calendar, [*state.facts, *harvest.days])
    for day, fate in fates.items():
        if fate is Fate.REMADE:
            harvest.spool.add(store.kept_rows(day, labels))
        if fate is not Fate.UNCHANGED:
            store.clear_rows(day)
    with_windows = set(state.rows)

    def keeping(found: Iterator[Windows]) -> Iterator[Windows]:
        for windows in found:
            opened_on = set(pc.unique(pa.array(windows.day)).to_pylist())
            with_windows.update(opened_on)
            for day in opened_on.intersection(kept):
                store.keep_rows(day, windows.rows.compress(windows.day[windows.window_of_row] == day), labels)
            yield windows

    is_rolling = workspace.settings.podcast.window == "rolling"
    files = {number: without_ending(labels.texts[number])[0] for number in harvest.spool.files}
    catalogue.note_served(files.values())
    catalogue.save()
    same_as = {number: labels.number(catalogue.same_as.get(file, file)) for number, file in files.items()}
    found = keeping(find_windows(harvest.spool.days(), is_rolling, workspace.zone, labels, same_as))
    new = [
        facts.line_facts(harvest.filtered, labels),
        subscribers.stated_facts(harvest.stated),
        *facts.window_facts(found, workspace, catalogue, labels),
        facts.facts_of(sorted(harvest.days - {NO_DAY}), "", "method", method, 1, False),
    ]
    days.destroy_secrets(store, calendar, kept)
    # Rows that were made afresh have their addresses, so such a day takes lines again.
    still_closed = {day for day in state.closed if fates.get(day) is not Fate.RECOUNTED} - (with_windows - fates.keys())
    state.closed = sorted(
        still_closed | {day for day in with_windows if day not in state.rows or day < state.open_from}
    )

    changed = {day for day, fate in fates.items() if fate is not Fate.UNCHANGED}
    changed = changed.union(*(part["day"].unique().to_pylist() for part in new))
    old = [_surviving(store, day, fates.get(day, Fate.FINAL)) for day in changed]
    merged = pa.concat_tables([*old, *new])
    estimated = merged["day"].filter(pc.equal(merged["measure"], "estimated")).to_pylist()
    state.estimated = sorted({*state.estimated} - changed | {*estimated})
    store.write_facts(merged, changed)
    return merged


def _surviving(store: Store, day: int, fate: Fate) -> pa.Table:
    old = store.read_facts([] if fate is Fate.RECOUNTED else [day])
    if fate is Fate.REMADE:
        return old.filter(pc.invert(old["is_live"]))
    if fate is Fate.FINAL:
        return old.set_column(old.column_names.index("is_live"), "is_live", pa.repeat(False, len(old)))
    return old
