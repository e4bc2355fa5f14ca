"""Numbers, days and periods as a reader sees them."""

from collections.abc import Callable
from datetime import date
from functools import cache, lru_cache, partial
from typing import Any, Literal

from footfall.core.clock import runs_of
from footfall.metrics.period import Period

Style = Literal["text", "count", "mean", "money", "share", "duration"]
UNKNOWN = "–"
_FORMATS = {"count": ",.0f", "mean": ",.1f", "money": ",.2f", "share": ".1%"}


def format_value(value: Any, style: Style = "count") -> str:
    if value is None or value != value:  # NaN alone differs from itself
        return UNKNOWN
    if style == "text":
        return f"{value:%a} {value.day} {value:%b}" if isinstance(value, date) else str(value)
    if style == "duration":
        return "{}m {:02}s".format(*divmod(round(value), 60))
    return format(value or 0, _FORMATS[style])  # -0.0 has no sign


@cache
def formatter(style: Style) -> Callable[[Any], str]:
    """The same days and small numbers come up on page after page."""
    return lru_cache(8192, typed=True)(partial(format_value, style=style))


@lru_cache(1024)
def short_name(period: Period) -> str:
    """Like `Sun 14 Jun`, `8–14 Jun` or `25 May–7 Jun`."""
    first, last = period.first, period.last
    if first == last:
        return format_value(first, "text")
    if first.year != last.year:
        return f"{first.day} {first:%b %Y}–{last.day} {last:%b %Y}"
    start = first.day if first.month == last.month else f"{first.day} {first:%b}"
    return f"{start}–{last.day} {last:%b}"


@lru_cache(1024)
def name_beside(period: Period, other: Period) -> str:
    """A short name, with its year where that is not the other period's."""
    is_elsewhen = period.first.year == period.last.year != other.last.year
    return f"{short_name(period)} {period.last.year}" if is_elsewhen else short_name(period)


def full_name(period: Period) -> str:
    """Like `Sunday 14 June 2026`, `Week 24, 8–14 Jun 2026` or `June 2026`."""
    first, last = period.first, period.last
    if first == last:
        return f"{first:%A} {first.day} {first:%B %Y}"
    days = f"{short_name(period)} {last.year}" if first.year == last.year else short_name(period)
    names = {"week": f"Week {first.isocalendar().week}, {days}", "month": f"{first:%B %Y}", "year": str(first.year)}
    return names.get(period.unit, days)


def days_named(days: list[date]) -> str:
    return ", ".join(short_name(Period(first, last)) for first, last in runs_of(days))
