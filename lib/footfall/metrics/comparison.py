"""A period's figures beside those of an earlier one."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import strays
from footfall.core.errors import InputError
from footfall.metrics.period import Period
from footfall.metrics.question import CALENDAR, NOT_STORED, Coverage, Question

NO_CHANGE = "A figure is given no change where one of its two sides lacks a day, or a part of one."


def period_to_compare(period: Period, comparison: str, coverage: Coverage) -> Period:
    """A period that reaches past the data is set against as many days of the other."""
    earlier, newest = period.earlier(comparison), _newest(coverage, period)
    return earlier.first_days((newest - period.first).days + 1) if period.first <= newest < period.last else earlier


def _newest(coverage: Coverage, period: Period) -> date:
    return max(strays.regular_days(coverage.days), default=period.last)


def uneven_places(question: Question, earlier: Period, coverage: Coverage) -> set[tuple]:
    """The places in the calendar, such as weeks, where a change would only show that one side holds less.

    A question that is not by the calendar has one place, which is empty.
    """
    period, calendar = question.period, [name for name in question.by if name in CALENDAR]
    pairs = {name: _pairs(name, period, earlier) for name in calendar}
    newest, whole = _newest(coverage, period), coverage.days.keys() - coverage.partial.keys()
    now: dict[tuple, list[date]] = defaultdict(list)
    then: dict[tuple, list[date]] = defaultdict(list)
    for day in period.days:
        if day <= newest or day in coverage.days:
            now[tuple(_label(name, day) for name in calendar)].append(day)
    for day in earlier.days:
        then[tuple(pairs[name].get(_label(name, day)) for name in calendar)].append(day)

    def is_even(new: list[date], old: list[date]) -> bool:
        # Months differ in length by nature. A week or a month that the period cuts short does not.
        are_months = all(days and days == Period.around(days[0], "month").days for days in (new, old))
        return whole.issuperset(new + old) and (not calendar or len(new) == len(old) or are_months)

    return {place for place, days in now.items() if not is_even(days, then[place])}


def side_by_side(
    rows: pa.Table,
    before: pa.Table | None,
    question: Question,
    earlier: Period,
    suffix: str,
    is_count: Mapping[str, bool],
    coverage: Coverage,
    uneven: set[tuple],
) -> pa.Table:
    """After each metric, its earlier value and the change as a share of that. `before` is None if there was no data.

    A row in one of the `uneven` places has no change.
    """
    if set(CALENDAR).intersection(question.segment.dimensions):
        raise InputError("A segment of dates has nothing in an earlier period. Give the dates as the period.")
    calendar = [name for name in question.by if name in CALENDAR]
    pairs = {name: _pairs(name, question.period, earlier) for name in calendar}
    now = {tuple(row[name] for name in question.by): row for row in rows.to_pylist()}
    then = {
        tuple(pairs[name].get(row[name]) if name in pairs else row[name] for name in question.by): row
        for row in (before.to_pylist() if before is not None else [])
    }
    keys = [
        *now,
        *(key for key in then if key not in now and None not in (key[question.by.index(n)] for n in calendar)),
    ]

    # Where a period has data and a row is missing, nothing happened. Where it has none, nothing is known.
    known_now = {name: {_label(name, day) for day in coverage.days if day in question.period} for name in calendar}
    known_then = {
        name: {pairs[name].get(_label(name, day)) for day in coverage.days if day in earlier} for name in calendar
    }

    def column(found: dict, metric: str, known: dict[str, set], has_data: bool) -> pa.Array:
        # Such a row holds an unknown part of each of the others.
        is_whole = not any(
            part == NOT_STORED or (name == "hour" and part is None)
            for key in found
            for name, part in zip(question.by, key, strict=True)
        )

        def value(key: tuple) -> object:
            if key in found:
                return found[key][metric]
            is_known = has_data and is_whole and all(key[question.by.index(name)] in known[name] for name in calendar)
            return 0 if is_known and is_count[metric] else None

        return pa.array(map(value, keys), rows[metric].type)

    places = (tuple(key[question.by.index(name)] for name in calendar) for key in keys)
    is_uneven = pa.array([place in uneven for place in places], pa.bool_())

    columns = {name: pa.array([key[place] for key in keys], rows[name].type) for place, name in enumerate(question.by)}
    for metric in question.metrics:
        new, old = column(now, metric, known_now, True), column(then, metric, known_then, before is not None)
        base = pc.if_else(pc.or_(is_uneven, pc.equal(old.cast(pa.float64()), 0)), None, old.cast(pa.float64()))
        change = pc.round(pc.divide(pc.subtract(new.cast(pa.float64()), base), pc.abs(base)), 6)
        columns |= {metric: new, f"{metric}_{suffix}": old, f"{metric}_change": change}
    return pa.table(columns)


def _label(name: str, day: date) -> date | str:
    """The day's value of a dimension of the calendar."""
    return day if name == "date" else str(Period.around(day, "week" if name == "week" else "month"))


def _pairs(name: str, period: Period, earlier: Period) -> dict[date | str, date | str]:
    """The first day, week or month of the earlier period goes with the first of this one, and so on."""
    then, now = (dict.fromkeys(_label(name, day) for day in some.days) for some in (earlier, period))
    return dict(zip(then, now, strict=False))
