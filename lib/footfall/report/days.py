"""What is known of a period's days, and the earlier days with which it can be compared."""

from collections.abc import Collection
from datetime import date
from functools import cached_property
from typing import NamedTuple

from footfall.core import strays
from footfall.core.clock import DAY
from footfall.metrics.period import Period
from footfall.metrics.question import Coverage
from footfall.report.words import days_named, full_name, name_beside

WEEK = 7 * DAY


class Comparison(NamedTuple):
    now: Period  # the period, without the days at its end that are not whole yet
    earlier: Period | None
    why_not: str = ""


class Days:
    """A day for which the input has no records is unknown, and not zero.

    Nothing here depends on days after the period, so a page stays as it is when later data arrives.
    """

    def __init__(self, coverage: Coverage, period: Period, imported: Collection[date] = ()) -> None:
        """The `imported` days are history from another host."""
        self.period = period
        regular = strays.regular_days(coverage.days)
        self.present = sorted(day for day in coverage.days if day in period)
        self.known = {day for day in regular if day < period.first}.union(self.present)
        self.partial = {day: words for day, words in coverage.partial.items() if day in self.known}
        self.whole = self.known - self.partial.keys()
        self.unfinished = (coverage.provisional & self.known) | self.partial.keys()
        self.provisional = [day for day in self.present if day in coverage.provisional]
        self.estimated = [day for day in self.present if day in coverage.estimated]
        self.imported = [day for day in self.present if day in imported]
        self.other_methods = ["estimated"] * bool(self.estimated) + ["with imported history"] * bool(self.imported)

    @cached_property
    def covers(self) -> str:
        """The period's name, with whatever makes its figures less than whole and final."""
        period, marks = self.period, []
        if not self.present:
            marks.append("no data")
        elif len(self.present) < len(period):
            marks.append(f"{len(self.present)} of {len(period)} days")
        for day in (day for day in self.present if day in self.partial):
            marks.append(self.partial[day] if len(period) == 1 else f"{days_named([day])} {self.partial[day]}")
        marks += ["provisional"] * bool(self.provisional) + self.other_methods
        return f"{full_name(period)} ({'; '.join(marks)})" if marks else full_name(period)

    @property
    def reach(self) -> str:
        """How far the data reaches, and the gaps before that."""
        if not self.present:
            return ""
        last = self.present[-1]
        text = f"The data reaches to the end of {days_named([last])}."
        if last in self.partial:
            text = f"The data reaches into {days_named([last])}, which {self.partial[last]}."
        if gaps := [day for day in self.period.days if day < last and day not in self.known]:
            text += f" There is none for {days_named(gaps)}, which the figures leave out."
        return text

    @cached_property
    def comparison(self) -> Comparison:
        """A day is set against the same weekday a week before, and any other period against the one before it."""
        period = now = self.period
        earlier = Period(period.first - WEEK, period.last - WEEK) if len(period) == 1 else period.earlier("previous")
        whole = [day for day in self.present if day in self.whole]
        if not whole:
            return Comparison(now, None, "not compared: only part of a day" if self.present else "")
        if whole[-1] < period.last:
            now = Period(period.first, whole[-1]).first_days(len(earlier))
            earlier = earlier.first_days(len(now))
        if self.known.isdisjoint(earlier.days):
            return Comparison(now, None, f"nothing to compare: no data for {name_beside(earlier, period)}")
        for side in (now, earlier):
            if not self.whole.issuperset(side.days):
                return Comparison(now, None, f"not compared: data is missing in {name_beside(side, period)}")
        return Comparison(now, earlier)
