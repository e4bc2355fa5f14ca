"""Which days at the ends of an input's data, or beside a gap in it, cover only a part of the day.

A day does if it had not ended when it was loaded. It also does if its silence at the outer end is beyond belief, going
by how the days beside it spread over the hours. The verdict is not stored.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from datetime import date

from footfall.core import clock, strays
from footfall.workspace.folder import Workspace

Hours = Sequence[int]  # a day's records in each of its 24 hours
NEIGHBOURS = 14
RECORDS_IN_A_VISIT = 5  # at most; they come in bursts, so there is less evidence in them than their number suggests
BEYOND_BELIEF = math.log(200)  # a whole day is so silent less than once in two hundred
LEAST_SHARE_MISSING = 0.05
# With no day to go by: a silence longer than any night, or on a site that was busy all night, beside enough records.
LONGEST_NIGHT_HOURS, ENOUGH_RECORDS, ENOUGH_HOURS = 12, 50, 3


def partial_days(records: Mapping[date, int], ended_through: date, hours: Mapping[date, Hours]) -> dict[date, str]:
    """Words that go after "the data" for each such day. `hours` leaves out the days whose hours are unknown."""
    if not (days := strays.regular_days(records)):
        return {}
    runs = clock.runs_of(days)
    ends = {day for run in runs for day in run}

    def stops_early(day: date, beside: list[date], step: int) -> bool:
        """With a `step` of -1 the clock runs backwards, and so it says whether the day begins late."""
        others = [other for other in beside if other in hours and other not in ends]  # an end may be partial too
        if not others and day != (days[-1] if step == 1 else days[0]):
            return False
        others = others or [other for other in beside if other in hours]
        return any(hours.get(day, ())) and _stops_early(hours[day][::step], [hours[other][::step] for other in others])

    words: dict[date, list[str]] = {}
    cut = {day for day in days if day > ended_through}
    for first, last in runs:
        if stops_early(first, days[bisect_right(days, first) :][:NEIGHBOURS], -1):
            words[first] = [f"begins after {24 - _end(hours[first][::-1]):02}:00"]
        if stops_early(last, days[: bisect_left(days, last)][-NEIGHBOURS:], 1):
            cut.add(last)
    for day in cut:
        end = _end(hours.get(day, []))
        words.setdefault(day, []).append(f"ends by {end:02}:00" if 0 < end < 24 else "ends before the day does")
    return {day: " and ".join(some) for day, some in sorted(words.items())}


def _end(hours: Hours) -> int:
    """The hour after the last that has records."""
    return max((hour + 1 for hour, records in enumerate(hours) if records), default=0)


def _stops_early(own: Hours, others: list[Hours]) -> bool:
    end = _end(own)
    if not others:
        never_sleeps = end < 23 and all(records >= ENOUGH_RECORDS for records in own[: end - 1])
        is_long = 24 - end > LONGEST_NIGHT_HOURS or never_sleeps
        return is_long and sum(own) >= ENOUGH_RECORDS and sum(map(bool, own)) >= ENOUGH_HOURS
    by_hour = list(zip(*others, strict=True))
    usual = [sum(records) / len(others) for records in by_hour]
    if sum(usual[end:]) <= LEAST_SHARE_MISSING * sum(usual):
        return False
    busy = [records for day in others for records in day if records]
    burst = min(sum(busy) / len(busy), RECORDS_IN_A_VISIT)
    # A quiet day, such as an office's Sunday, falls silent more easily. Its last hour may be cut, and sets no pace.
    whole = slice(max(end - 1, 0))
    pace = min((sum(own[whole]) + RECORDS_IN_A_VISIT) / (sum(usual[whole]) + RECORDS_IN_A_VISIT), 1)

    def surprise(hour: int) -> float:
        """Minus the log of the chance of an empty hour: by the visits due, or by the days on which it was empty."""
        empty_share = (by_hour[hour].count(0) + 0.25) / (len(others) + 0.25)
        return min(pace * usual[hour] / burst, -math.log(empty_share))

    return sum(map(surprise, range(end, 24))) > BEYOND_BELIEF


def last_ended(workspace: Workspace, source: str) -> date:
    """The last day that had ended when the files of `events` or `podcast` were last read."""
    noted = workspace.recall(f"{source}_read_on")
    return min(date.fromisoformat(noted) if noted else date.max, workspace.today()) - clock.DAY
