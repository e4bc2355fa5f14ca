"""A day's sessions, worked out again with pandas and compared with the stored ones.

It shares no code with the engines' plans, so a fault in either, or damage to the store, shows as a difference.
"""

from datetime import date
from typing import Any

import pandas as pd
import pyarrow as pa

from footfall.core import clock, engine, strays
from footfall.core.errors import FootfallError, InputError
from footfall.core.messages import counted
from footfall.sessions.rule import Rule
from footfall.web.built import read_built
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

EVENTS = 50_000  # a day with more is checked on a sample of its visitors
_SESSION = ["visitor", "start_us", "end_us", "events", "session_id"]


def check_sessions(workspace: Workspace, reported: date) -> str:
    lines = []
    for source, name, both_ways in (("hits", "Hits", _of_hits), ("events", "Event files", _of_files)):
        records = marts.records_by_day(workspace, source)
        # Event files that the settings no longer name were not sessionised under today's rule.
        is_current = source == "hits" or workspace.settings.events or not workspace.has_hits
        if not is_current or not (days := strays.regular_days(records) or list(records)):
            continue
        day = reported if reported in days else days[-1]
        one_in = 1 + records[day] // EVENTS
        rule = (source == "hits" and read_built(workspace).rule) or Rule.of_workspace(workspace)
        expected, stored = both_ways(workspace, rule, day, one_in)
        what = f"{name} of {day}" + (f", one visitor in {one_in:,}" if one_in > 1 else "")
        paired = expected[_SESSION].merge(stored[_SESSION], how="outer", indicator=True)
        if len(stored) != len(expected) or (paired["_merge"] != "both").any():
            remedy = f"Delete {workspace.web_state}" if source == "hits" else f"Move {workspace.sessionised} away"
            raise FootfallError(
                f"{what}: the events give {counted(len(expected), 'session')} and {len(stored):,} are stored, "
                f"of which {(paired['_merge'] == 'both').sum():,} match. {remedy}, and the next run builds them again."
            )
        lines.append(f"{what}: {counted(len(stored), 'session')} both ways")
    if not lines and not (marts.has(workspace, "daily_traffic") or marts.has(workspace, "event_days")):
        raise InputError("There are no sessions to check yet. Build them with book.sessionise().")
    return "\n".join(lines) or "No day has events, so nothing was checked."


def _of_hits(workspace: Workspace, rule: Rule, day: date, one_in: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    from footfall.warehouse.connection import connect
    from footfall.web.meaning import meaning_of

    meaning, marks = meaning_of(workspace.settings.web), read_built(workspace).marks
    first, last = max(day - clock.DAY, clock.EPOCH.date()), day + clock.DAY
    values: dict[str, Any] = meaning.values | {"first": first, "last": last}
    campaign = f"lowerUTF8({meaning.fragments['campaign']})" if rule.cuts_on_campaign else "''"
    with connect(workspace) as warehouse:
        events, stored = (
            warehouse.table(meaning.sql(f"check_queries/{name}", one_in=one_in, tag=campaign), **values).to_pandas()
            for name in ("sampled_events", "sampled_sessions")
        )
    built_ms = events["date"].map({day: mark.newest_ms for day, mark in marks.items()}).fillna(0)
    # These visitors cannot be judged: a hit came after the sessions were built, or a session runs out of these days.
    unsure = {*events["visitor"][events["loaded_ms"] > built_ms], *stored["visitor"][stored["runs_out"] == 1]}
    expected = _sessions_of(_with_openings(events, rule))
    expected, stored = (some[(some["date"] == day) & ~some["visitor"].isin(unsure)] for some in (expected, stored))
    return expected, stored


def _of_files(workspace: Workspace, rule: Rule, day: date, one_in: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    from footfall.sessions.stored import rows_between

    start_us, end_us = (clock.start_of(each, rule.zone) for each in (day, day + clock.DAY))
    events = rows_between(workspace, start_us - rule.gap_us, end_us, one_in).to_pandas().assign(date=day)
    events = _with_openings(events, rule)
    # What goes on from the day before may have begun out of sight.
    events = events[events.groupby("stretch")["at_us"].transform("min") >= start_us]
    return _sessions_of(events), _summed_up(events, "session_id").reset_index()


def _with_openings(events: pd.DataFrame, rule: Rule) -> pd.DataFrame:
    """Adds `opens`, and `stretch`, which numbers the runs of events that only a campaign can cut."""
    order = ["visitor", "at_us", "event_id" if "event_id" in events else "campaign"]
    events = events.sort_values(order, ignore_index=True)
    opens = (events["visitor"] != events["visitor"].shift()) | (events["at_us"].diff() > rule.gap_us)
    if rule.cuts_at_midnight:
        times = pd.to_datetime(events["at_us"], unit="us", utc=True).dt.tz_convert(rule.zone)
        days = times.dt.tz_localize(None).dt.normalize()
        opens |= days != days.shift()
    stretch = opens.cumsum()
    if rule.cuts_on_campaign:
        # Events at one instant share a campaign: the last in alphabetical order.
        ranks = pd.Series(pd.factorize(events["campaign"], sort=True)[0]).where(events["campaign"] != "")
        named = ranks.groupby([stretch, events["at_us"]]).transform("max")
        opens |= named.notna() & (named != named.groupby(stretch).ffill().groupby(stretch).shift())
    return events.assign(opens=opens, stretch=stretch)


def _sessions_of(events: pd.DataFrame) -> pd.DataFrame:
    sessions = _summed_up(events, events["opens"].cumsum())
    starts = pa.Table.from_pandas(sessions[["visitor", "start_us"]], preserve_index=False)
    ids = engine.evaluate("SELECT sha256(visitor || '|' || start_us) FROM rows", starts)[0]
    return sessions.assign(session_id=pd.array(ids.to_pylist(), "str"))


def _summed_up(events: pd.DataFrame, by: "str | pd.Series") -> pd.DataFrame:
    return events.groupby(by).agg(
        visitor=("visitor", "first"),
        date=("date", "first"),
        start_us=("at_us", "min"),
        end_us=("at_us", "max"),
        events=("at_us", "size"),
    )
