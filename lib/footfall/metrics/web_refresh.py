"""Bring sessions and web marts up to date with the days that changed in the warehouse, whoever loaded them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import date

import pyarrow as pa

from footfall.core import clock, strays
from footfall.core.engine import in_parallel
from footfall.core.errors import InputError
from footfall.core.messages import counted
from footfall.inputs import files
from footfall.metrics.period import Period
from footfall.metrics.segment import Segment
from footfall.metrics.web_marts import CUMULATIVE, DAILY, cohorts, saved
from footfall.metrics.web_store import Store
from footfall.sessions.rule import Rule
from footfall.warehouse import cluster, schema
from footfall.warehouse.balance import in_chunks
from footfall.warehouse.connection import connect
from footfall.warehouse.replay import recover
from footfall.warehouse.schema import EVENT
from footfall.web import activity, people, sessions
from footfall.web.built import FORMAT, NEVER, Built, Mark, read_built, write_built
from footfall.web.meaning import meaning_of
from footfall.web.survey import survey
from footfall.workspace import marts
from footfall.workspace.folder import Workspace


@dataclass(frozen=True)
class Refreshed:
    days: list[date]

    def __str__(self) -> str:
        return (
            f"sessions and marts refreshed for {counted(len(self.days), 'day')}"
            if self.days
            else "marts are up to date"
        )


def refresh(workspace: Workspace) -> Refreshed:
    settings = workspace.settings
    rule, meaning = Rule.of_workspace(workspace), meaning_of(settings.web)
    links = people.read_links(settings.web.identities, settings.encoding) if settings.web.identities else None
    with connect(workspace, is_writer=True) as warehouse:
        if not warehouse.has(EVENT):
            raise InputError(f"There are no hits in {warehouse.name} yet. Load some with `footfall load FILE`.")
        cluster.require(warehouse, [EVENT], create=False)
        cluster.require(warehouse, schema.SESSIONS)
        if not settings.warehouse.attach and warehouse.has(schema.BATCH):
            recover(workspace, warehouse)
        cluster.stop_leftovers(warehouse)
        cluster.sync(warehouse, EVENT, schema.SESSION)  # whoever wrote them
        method = [warehouse.name, asdict(rule), settings.web.model_dump(mode="json", exclude={"identities"})]
        before = read_built(workspace)
        is_same = (before.built_as, before.method) == (FORMAT, method)
        is_whole = is_same and all(marts.has(workspace, name) for name in DAILY + CUMULATIVE)
        built = survey(warehouse, meaning, before.marks if is_whole else {}, workspace.zone)
        rows = {day: built.marks.get(day, Mark()).rows for day in _changed_days(before, built, is_whole)}
        days = set(rows)

        def note(replaced: list[date]) -> None:
            """After a kill or a failed swap, the stored sessions no longer show how far back the change reached."""
            days.update(replaced)
            write_built(workspace, replace(before, unfinished=sorted(days)))

        for chunk in in_chunks(rows, sessions.EVENTS_AT_ONCE):
            for first, last in clock.runs_of(chunk):
                sessions.rebuild(warehouse, rule, meaning, first, last, before_swap=note)
        following = _following(days, before, built)
        for first, last in _spans(following, built, sessions.EVENTS_AT_ONCE):
            excluded = activity.rebuild(workspace, warehouse, clock.days_between(first, last), built.history_from)
            for day in excluded.keys() & built.marks.keys():
                built.marks[day].excluded = excluded[day]
        _publish(Store(workspace, warehouse, built), days, following, before)
        stamp = files.stamp(settings.web.identities) if settings.web.identities else None
        if links is not None and (days or before.identities != stamp or not marts.has(workspace, "people")):
            people.stitch(workspace, warehouse, links)
        elif days:  # with no map any more, these would go stale
            marts.withdraw(workspace, "people", "identities")
        write_built(workspace, replace(built, built_as=FORMAT, method=method, identities=stamp))
        workspace.remember(has_unbuilt_hits=None)
    workspace.keep_zone()
    return Refreshed(sorted(days))


def _changed_days(before: Built, built: Built, is_whole: bool) -> set[date]:
    old, new = before.marks, built.marks
    same = {day for day in old.keys() & new.keys() if is_whole and new[day].has_same_events(old[day])}
    return {*old, *new} - same | set(before.unfinished)


def _spans(days: set[date], built: Built, *limit: int) -> list[tuple[date, date]]:
    """Runs of days, each small enough for one statement."""
    chunks = in_chunks({day: built.marks.get(day, Mark()).rows for day in days}, *limit)
    return [span for chunk in chunks for span in clock.runs_of(chunk)]


def _publish(store: Store, changed: set[date], following: set[date], before: Built) -> None:
    workspace, built = store.workspace, store.built
    periods = following | _newly_complete(before, built)

    def publish(name: str) -> None:
        days = periods if name == "retention" else following if name in CUMULATIVE else changed
        if name == "funnel" and built.usual_funnel != before.usual_funnel:
            days = days | {*built.marks}
        if not days and marts.has(workspace, name):
            return
        days = days or {built.history_from}  # a table with no rows is still published
        if name == "retention":  # its weeks are dated by their Mondays
            stretches = strays.stretches(_whole_weeks(days, built.marks))
            spans = [(max(_monday(some[0]), NEVER), some[-1]) for some in stretches]
            found = [cohorts(store, Period(*span), built.complete_through) for span in spans]
        else:
            spans = _spans(days, built)
            found = [saved(store, name, Period(*span), Segment()) for span in spans]
        replaced = [day for span in spans for day in clock.days_between(*span)]
        marts.publish(workspace, name, pa.concat_tables(found), replaced)

    list(in_parallel(publish, CUMULATIVE + DAILY, sessions.PARTS_AT_ONCE))


def _following(changed: set[date], before: Built, built: Built) -> set[date]:
    """The changed days, and the later ones whose visitors' history they are part of."""
    start = built.history_from
    # Strays before the start are no part of any regular day's history.
    earliest_stray = min((day for day in changed if day < start), default=date.max)
    earliest = min((day for day in changed if day >= start), default=date.max)
    if start != before.history_from:
        earliest = start
    return changed | {day for day in built.marks if day >= (earliest_stray if day < start else earliest)}


def _newly_complete(before: Built, built: Built) -> set[date]:
    """The days whose periods in `retention` may have changed between complete and not."""
    low, high = sorted([before.complete_through, built.complete_through])
    return {day for day in built.marks if low != high and _monday(low) <= day <= high + 6 * clock.DAY}


def _whole_weeks(days: set[date], stored: Iterable[date]) -> set[date]:
    mondays = set(map(_monday, days))
    return days | {day for day in stored if _monday(day) in mondays}


def _monday(day: date) -> date:
    return day - day.weekday() * clock.DAY
