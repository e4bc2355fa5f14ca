"""A figure day by day: its trend, and the days on which it was unusual."""

import math
from collections.abc import Callable, Mapping
from datetime import date
from statistics import median

from footfall.core.clock import DAY, days_between
from footfall.metrics.period import Period
from footfall.report.charts import Chart
from footfall.report.days import WEEK, Days
from footfall.report.plots import Column
from footfall.report.words import days_named, format_value, full_name

TREND_DAYS = 28
LOOK_BACK = 60 * DAY
# A figure by day. A known day that is not in it has zero, as when only another counter or tenant had records.
Series = Mapping[date, float]
Parts = Mapping[str, Series]


def looking_back(period: Period) -> Period:
    """The days that `trend` and `unusual` read."""
    return Period(min(period.first - LOOK_BACK, period.earlier("previous").first), period.last)


def trend(title: str, column: Column, series: Series, days: Days, absent: float | None = 0) -> Chart | None:
    """The period's days, or for one day the four weeks up to it. `absent` is None for a rate or a mean."""
    period, shift, before = days.period, WEEK, "A week before"
    if len(period) == 1:
        first, last = period.last - (TREND_DAYS - 1) * DAY, period.last
    else:
        first, last = period.first, max(days.present, default=period.last)
        shift = period.first - period.earlier("previous").first
        before = full_name(period.earlier("previous")) if shift != WEEK else before
    if not (known := [day for day in days_between(first, last) if day in days.known]):
        return None
    shown = days_between(known[0] if len(period) == 1 else first, last)
    compared = days.whole if len(period) == 1 else {day for day in days.whole if day < period.first}
    now = [series.get(day, absent) if day in days.known else None for day in shown]
    then = [series.get(day - shift, absent) if day - shift in compared else None for day in shown]
    columns, values = [Column("Day", "text"), column], [shown, now]
    if any(value is not None for value in then):
        columns, values = [*columns, Column(before, column.style)], [*values, then]
    unfinished = frozenset((row, 1) for row, day in enumerate(shown) if day in days.unfinished)
    notes = ["A dashed day is partial, or may still grow."] * bool(unfinished)
    notes += ["A gap is a day with no data."] * (len(known) < len(shown))
    covers = full_name(Period(shown[0], last)) if len(period) == 1 else ""
    return Chart("line", title, columns, list(zip(*values, strict=True)), " ".join(notes), covers, unfinished)


def unusual(
    column: Column, series: Series, day: date, days: Days, parts: Callable[[Period], Parts], unit: float = 1
) -> str:
    """A sentence if the day is far outside its usual range. `unit` is what one record adds, as an order to revenue."""
    earlier = {other: series.get(other, 0) for other in days.whole if day - LOOK_BACK <= other < day}
    peers = [day - weeks * WEEK for weeks in range(1, 5) if day - weeks * WEEK in earlier]
    value = series.get(day, 0)
    if day not in days.known or not (peers or len(earlier) >= 3):
        return ""
    usual = median(earlier[peer] for peer in peers or earlier)
    swings = [abs(amount - earlier[other - WEEK]) for other, amount in earlier.items() if other - WEEK in earlier]
    margin = max(usual / 4, 4 * math.sqrt(unit * max(usual, value, 0)), 4 * median(swings or [0]))
    # One or two weeks could themselves be odd, so then the day must also lie outside all that came before.
    is_outside = len(peers) > 2 or not min(earlier.values()) <= value <= max(earlier.values())
    is_far = bool(peers) and is_outside and abs(value - usual) > margin
    # The margin would let a small shop's checkout break unseen.
    has_stopped = value == 0 and usual >= (3 if min(earlier.values()) > 0 else 5) * unit
    if not (is_far or has_stopped) or (value < usual and day in days.partial):
        return ""
    amount, noun = format_value(value, column.style) if value else "no", column.heading
    side = "above" if value > usual else "below"
    text = f"{days_named([day])} had {amount} {noun}, far {side} the usual {format_value(usual, column.style)}."
    if not value:
        return text
    shares = {
        part: (amounts.get(day, 0) - median(amounts.get(peer, 0) for peer in peers)) / (value - usual)
        for part, amounts in sorted(parts(Period(peers[-1], day)).items())
    }
    if not shares:
        return text
    largest = max(shares, key=shares.__getitem__)
    if shares[largest] < 0.5:
        return f"{text} The change is spread widely; its largest part is {largest} ({shares[largest]:.0%})."
    return f"{text} {largest} explains {min(shares[largest], 1):.0%} of the change."
