"""A period: a run of whole days in the workspace's zone."""

import re
from calendar import monthrange
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

from footfall.core.clock import DAY, as_day, days_between
from footfall.core.errors import InputError

FIRST_DAY, LAST_DAY = date(1971, 1, 1), date(2105, 12, 31)
Unit = Literal["days", "week", "month", "year"]
COMPARISONS = ("previous", "year")
_FORMS = "Write it like 2026-06-14, 2026-W24, 2026-06, 2026, 2026-06-01..2026-06-14, 30d or all."


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    unit: Unit = "days"

    @classmethod
    def of(cls, given: "Period | date | str | int | None", day: date, known: Collection[date]) -> "Period":
        """`day` is the reported day, which is the default and ends `30d`. `all` spans the `known` days."""
        if isinstance(given, Period):
            return given
        text = f"{given:%Y-%m-%d}" if isinstance(given, date) else str(day if given is None else given).strip()
        if text.lower() == "all":
            return cls(min(known, default=day), max(known, default=day))
        with suppress(ValueError, OverflowError):
            if back := re.fullmatch(r"(?i)(\d{1,5}) ?d", text):
                period = cls(day - (int(back[1]) - 1) * DAY, day)
            elif ".." in text:
                start, end = (cls._named(part.strip()) for part in text.split("..", 1))
                period = cls(start.first, end.last)
            else:
                period = cls._named(text)
            if FIRST_DAY <= period.first <= period.last <= LAST_DAY:
                return period
        raise InputError(f"{text!r} is no period that runs forwards within the years 1971 to 2105. {_FORMS}")

    @classmethod
    def _named(cls, text: str) -> Self:
        if week := re.fullmatch(r"(?i)(\d{4})-?W(\d\d?)", text):
            return cls.around(date.fromisocalendar(int(week[1]), int(week[2]), 1), "week")
        if month := re.fullmatch(r"(\d{4})[-/](\d\d?)", text):
            return cls.around(date(int(month[1]), int(month[2]), 1), "month")
        if re.fullmatch(r"\d{4}", text):
            return cls.around(date(int(text), 1, 1), "year")
        with suppress(InputError):
            if day := as_day(text):
                return cls(day, day)
        raise ValueError(text)

    @classmethod
    def around(cls, day: date, unit: Unit) -> Self:
        """The week, month or year that holds the day, or else just the day."""
        match unit:
            case "week":
                return cls(monday := day - day.weekday() * DAY, monday + 6 * DAY, unit)
            case "month":
                return cls(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]), unit)
            case "year":
                return cls(date(day.year, 1, 1), date(day.year, 12, 31), unit)
        return cls(day, day)

    def __str__(self) -> str:
        if self.unit == "days":
            return str(self.first) if self.first == self.last else f"{self.first}..{self.last}"
        return format(self.first, {"week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}[self.unit])

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    @property
    def days(self) -> list[date]:
        return days_between(self.first, self.last)

    def earlier(self, comparison: str) -> "Period":
        """The `previous` period of its kind, or the same a `year` before."""
        if comparison not in COMPARISONS:
            raise InputError(f"A period is compared with 'previous' or 'year', not with {comparison!r}.")
        if self.unit in ("month", "year"):
            return self.around(self.first - DAY if comparison == "previous" else _year_before(self.first), self.unit)
        if comparison == "previous":
            return Period(self.first - len(self) * DAY, self.first - DAY, self.unit)
        if self.unit == "week":
            year, week, _ = self.first.isocalendar()
            return self._named(f"{year - 1}-W{min(week, date(year - 1, 12, 28).isocalendar().week)}")
        return Period(_year_before(self.first), _year_before(self.last))

    def first_days(self, count: int) -> "Period":
        return self if count >= len(self) else Period(self.first, self.first + (count - 1) * DAY)


def _year_before(day: date) -> date:
    return day.replace(year=day.year - 1, day=min(day.day, monthrange(day.year - 1, day.month)[1]))
