"""Any column of times as epoch microseconds."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from footfall.core import clock
from footfall.core.engine import evaluate, sql
from footfall.core.errors import InputError
from footfall.inputs.date_order import YEAR_LAST, Orders, find_orders

# Databases write the years 1 and 9999 for "never". The day to spare puts those years outside in every zone.
FIRST_DAY, END_DAY = clock.number_of(date(2, 1, 2)), clock.number_of(date(9998, 12, 31))
_NO_TIME = (
    r"(?i)^\s*(null|none|na|n/a|nan|nat|\\N|-|[+-]?infinity)?\s*$"
    r"|^\s*(000[01]|9999)-\d\d-\d\d|^\s*\d\d?[./-]\d\d?[./-](0001|9999)\b"
)
# A spreadsheet's numbers for the days from 1968 to 2105, when they are taken for epoch seconds.
_SERIAL, _FIRST_SERIAL_US, _END_SERIAL_US = r"^\s*\d{5}([.,]\d+)?\s*$", 25_000_000_000, 75_000_000_000
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400_000, "us": clock.DAY_US}
_TICK_US_BY_DIGITS = {10: 1_000_000, 13: 1000, 16: 1}  # epochs of 2001 to 2286
_OTHER_COLUMN = "name another column with --time for `footfall sessionise`, or the `sessions.time` setting for a run"


def days_of(at_us: NDArray[np.int64], zone: str) -> NDArray[np.int32]:
    """Each instant's day in a zone, counted from 1970-01-01."""
    utc = at_us // clock.DAY_US
    if zone == "UTC" or not len(utc):
        return utc.astype(np.int32)
    seen = np.arange(utc.min(), utc.max() + 1) if np.ptp(utc) < 400 else np.unique(utc)
    days = np.unique((seen[:, None] + [-1, 0, 1]).clip(FIRST_DAY - 1, END_DAY + 1))  # within Python's calendar
    midnights = [clock.start_of(clock.day_numbered(day), zone) for day in days.tolist()]
    return days[(np.searchsorted(midnights, at_us, "right") - 1).clip(0)].astype(np.int32)


def _within(numbers: pa.ChunkedArray, first: int, end: int) -> pa.ChunkedArray:
    """The numbers, with null for those outside a range."""
    least, most = (bound.as_py() for bound in pc.min_max(numbers).values())
    if least is None or first <= least <= most < end:
        return numbers
    return pc.if_else(pc.and_(pc.greater_equal(numbers, first), pc.less(numbers, end)), numbers, None)


def _real(at_us: pa.ChunkedArray) -> pa.ChunkedArray:
    return _within(at_us, FIRST_DAY * clock.DAY_US, END_DAY * clock.DAY_US)


def _microseconds(times: pa.ChunkedArray) -> pa.ChunkedArray:
    """Dates or timestamps as numbers. Far ones are pulled in to the years 1 and 9999, lest they wrap round."""
    if pa.types.is_date(times.type):
        times = times.cast(pa.timestamp("ms"))
    ticks = times.cast(pa.int64())
    if times.type.unit == "ns":
        floored = pc.floor_temporal(ticks.cast(pa.timestamp("ns")), unit="microsecond")
        return floored.cast(pa.timestamp("us")).cast(pa.int64())
    a_day = _TICKS_A_DAY[times.type.unit]
    first, end = (FIRST_DAY - 2) * a_day, (END_DAY + 2) * a_day
    if _within(ticks, first, end).null_count > ticks.null_count:
        ticks = pc.min_element_wise(pc.max_element_wise(ticks, first, skip_nulls=False), end, skip_nulls=False)
    return ticks if a_day == clock.DAY_US else pc.multiply(ticks, clock.DAY_US // a_day)


def _number_time(number: str) -> str:
    epoch, compact_time = sql("inputs/epoch", number=number), sql("inputs/compact_time", number=number)
    return sql("inputs/number_time", number=number, epoch=epoch, compact_time=compact_time)


def _serials(column: pa.ChunkedArray, at_us: pa.ChunkedArray) -> pa.ChunkedArray:
    """Those values that could be a spreadsheet's days, as text."""
    text = column.filter(_within(at_us, _FIRST_SERIAL_US, _END_SERIAL_US).is_valid()).cast(pa.string())
    return text.filter(pc.match_substring_regex(text, _SERIAL))


@dataclass
class TimeReader:
    """Reads one column of one file, a part at a time. How it is cut into parts makes no difference."""

    where: str  # names the column and its file in messages
    zone: str
    date_order: str | None
    whole_column: Callable[[], Iterable[pa.ChunkedArray]]  # searched only where a part could be read two ways
    orders: Orders | None = None  # what that search found, now or when the column was longer

    def strictly(self, column: pa.ChunkedArray, first_row: int = 0) -> pa.ChunkedArray:
        """As `read`, but a value that is there and is not a time is an error."""
        at_us = self._read(column)
        self._refuse_serials(column, at_us)
        if at_us.null_count > column.null_count:
            text = column.cast(pa.string())
            is_bad = pc.and_(at_us.is_null(), pc.invert(pc.match_substring_regex(text, _NO_TIME)))
            if (row := pc.index(is_bad, True).as_py()) >= 0:
                raise InputError(
                    f"{self.where}, data row {first_row + row + 1}: {text[row].as_py()[:60]!r} is not a time. "
                    f"Use ISO 8601 or epoch numbers, or {_OTHER_COLUMN}."
                )
        return _real(at_us)

    def read(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Null stands for what is missing, unreadable, or in the year 1 or 9999."""
        at_us = self._read(column)
        self._refuse_serials(column, at_us)
        return _real(at_us)

    def _refuse_serials(self, column: pa.ChunkedArray, at_us: pa.ChunkedArray) -> None:
        if _is_dated(column.type) or not pc.less(pc.min(at_us), _END_SERIAL_US).as_py():
            return
        if len(serials := _serials(column, at_us)) and self._is_mostly_serials:
            raise InputError(
                f"{self.where}: numbers such as {serials[0].as_py().strip()} may be a spreadsheet's days, or "
                "seconds of 1 January 1970. Format the column as a date and time, and save it again."
            )

    @cached_property
    def _is_mostly_serials(self) -> bool:
        serials = times = 0
        for part in self.whole_column():
            at_us = _real(self._read(part))
            serials += len(_serials(part, at_us))
            times += len(at_us) - at_us.null_count
        return 2 * serials >= times > 0

    @property
    def _found_orders(self) -> Orders:
        self.orders = self.orders or find_orders(self.whole_column(), self.where)
        return self.orders

    def _read(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        kind = column.type
        if _is_dated(kind):
            at_us = _microseconds(column)
            if getattr(kind, "tz", None) or self.zone == "UTC":
                return at_us
            return self._evaluate("SELECT epoch_us(timezone($zone, t)) FROM rows", at_us.cast(pa.timestamp("us")))
        if pa.types.is_integer(kind):
            return self._read_integers(column)
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            exact = "SELECT try_cast(t::VARCHAR AS DECIMAL(28, 9)) AS number FROM rows"
            return self._evaluate(f"SELECT {_number_time('number')} FROM ({exact})", column)
        try:
            text = column.cast(pa.string())
        except pa.ArrowException:
            raise InputError(f"{self.where} holds {kind}, not times. Convert it, or {_OTHER_COLUMN}.") from None
        return self._read_text(text)

    def _read_integers(self, numbers: pa.ChunkedArray) -> pa.ChunkedArray:
        # Most columns have one spelling throughout. These short cuts give what the general query would, but faster.
        least, most = (bound.as_py() or 0 for bound in pc.min_max(numbers).values())
        digits = len(str(most)) if least > 0 and len(str(least)) == len(str(most)) else 0
        if digits in _TICK_US_BY_DIGITS:
            return pc.multiply(numbers.cast(pa.int64()), _TICK_US_BY_DIGITS[digits])
        if digits == len("20260601090000"):
            query = f"SELECT {sql('inputs/compact_time', number='t')} FROM rows"
            return self._read(evaluate(query, pa.table({"t": numbers}))[0])
        return self._evaluate(f"SELECT {_number_time('t')} FROM rows", numbers)

    def _read_text(self, text: pa.ChunkedArray) -> pa.ChunkedArray:
        # Arrow's strict casts take uniform columns many times faster than the general query.
        # A failing cast is slow, so each is first tried on a few values.
        is_bigquery = pc.any(pc.ends_with(text[:50], " UTC")).as_py()
        iso = pc.replace_substring(text, " UTC", "Z") if is_bigquery else text
        for kind in (pa.int64(), pa.timestamp("us", "UTC"), pa.timestamp("us")):
            with suppress(pa.ArrowInvalid):
                iso[:50].cast(kind)
                return self._read(iso.cast(kind))
        if self.date_order:
            orders = Orders(self.date_order, self.date_order)
        else:
            orders = self._found_orders if pc.any(pc.match_substring_regex(text, YEAR_LAST)).as_py() else Orders()
        query = sql("inputs/text_time", number_time=_number_time("number"))
        return self._evaluate(query, text, dotted_order=orders.dotted, other_order=orders.other)

    def _evaluate(self, query: str, column: pa.ChunkedArray, **parameters: str) -> pa.ChunkedArray:
        return evaluate(query, pa.table({"t": column}), zone=self.zone, **parameters)[0]


def _is_dated(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))
