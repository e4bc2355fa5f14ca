"""Which days at the ends of an input's data cover only a part of the day.

The newest does if it had not ended when it was loaded. It also does, as does the first, if its silence at the outer end
is beyond belief, going by how the days beside it spread over the hours. The verdict is not stored.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date

from footfall.core import clock, strays
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

Hours = Sequence[int]  # a day's records in each of its 24 hours
NEIGHBOURS = 14
RECORDS_IN_A_VISIT = 5  # records come in bursts, so there is less evidence in them than their number suggests
BEYOND_BELIEF = math.log(200)  # a whole day is so silent less than once in two hundred
LEAST_SHARE_MISSING = 0.05
# With no day to go by: a silence longer than any night, beside enough records in enough hours.
LONGEST_NIGHT_HOURS, ENOUGH_RECORDS, ENOUGH_HOURS = 12, 50, 3


def partial_days(
    records: Mapping[date, int], ended_through: date, hours_on: Callable[[list[date]], Mapping[date, Hours]]
) -> dict[date, str]:
    """Words that go after "the data" for each such day. `hours_on` leaves out the days whose hours are unknown."""
    if not (days := strays.regular_days(records)):
        return {}
    early, late = days[1 : NEIGHBOURS + 1], days[-NEIGHBOURS - 1 : -1]
    hours = hours_on(sorted({days[0], *early, *late, days[-1]}))

    def beside(some: list[date]) -> list[Hours]:
        inner = [day for day in some if day not in (days[0], days[-1])]  # the other end may be partial too
        return [hours[day] for day in inner or some if day in hours]

    words: dict[date, list[str]] = {}
    if (own := hours.get(days[0])) and any(own) and _stops_early(own[::-1], [day[::-1] for day in beside(early)]):
        words[days[0]] = [f"begins after {24 - _end(own[::-1]):02}:00"]
    cut = [days[-1]] if days[-1] in hours and _stops_early(hours[days[-1]], beside(late)) else []
    for day in {*cut, *(day for day in days if day > ended_through)}:
        if 0 < (end := _end(hours.get(day, []))) < 24:
            words.setdefault(day, []).append(f"ends by {end:02}:00")
        else:
            words.setdefault(day, []).append("ends before the day does")
    return {day: " and ".join(some) for day, some in sorted(words.items())}


def _end(hours: Hours) -> int:
    """The hour after the last that has records."""
    return max((hour + 1 for hour, records in enumerate(hours) if records), default=0)


def _stops_early(own: Hours, others: list[Hours]) -> bool:
    end = _end(own)
    if not others:
        return 24 - end > LONGEST_NIGHT_HOURS and sum(own) >= ENOUGH_RECORDS and sum(map(bool, own)) >= ENOUGH_HOURS
    by_hour = list(zip(*others, strict=True))
    usual = [sum(records) / len(others) for records in by_hour]
    if sum(usual[end:]) < LEAST_SHARE_MISSING * sum(usual):
        return False
    # A quiet day, such as an office's Sunday, falls silent more easily. Its last hour may be cut, and sets no pace.
    whole = slice(max(end - 1, 0))
    pace = min((sum(own[whole]) + RECORDS_IN_A_VISIT) / (sum(usual[whole]) + RECORDS_IN_A_VISIT), 1)

    def surprise(hour: int) -> float:
        """Minus the log of the chance of an empty hour: by the visits due, or by the days on which it was empty."""
        empty_share = (by_hour[hour].count(0) + 0.25) / (len(others) + 0.25)
        return min(pace * usual[hour] / RECORDS_IN_A_VISIT, -math.log(empty_share))

    return sum(map(surprise, range(end, 24))) > BEYOND_BELIEF


def published_hours(workspace: Workspace, table: str, column: str, days: list[date]) -> dict[date, Hours]:
    """From a table with `date` and `hour`."""
    if not marts.has(workspace, table):
        return {}
    rows = marts.read_days(workspace, table, days).select(["date", "hour", column]).drop_null()
    hours = {day: [0] * 24 for day in days}
    for row in rows.group_by(["date", "hour"]).aggregate([(column, "sum")]).to_pylist():
        hours[row["date"]][row["hour"]] = row[f"{column}_sum"]
    return dict(hours)


def last_ended(workspace: Workspace, source: str) -> date:
    """The last day that had ended when the files of `events` or `podcast` were last read."""
    noted = workspace.recall(f"{source}_read_on")
    return min(date.fromisoformat(noted) if noted else date.max, workspace.today()) - clock.DAY
