"""A change is given only between two sides that hold as much."""

import pytest

from support.logs import counted
from support.shows import plays

pytestmark = pytest.mark.usefixtures("command")


def changes(book, period, by=None):
    rows = book.metrics("downloads", by, period, compare="previous")
    is_explained = any("given no change" in note for note in rows.attrs["notes"])
    return [round(change, 2) if change == change else None for change in rows["downloads_change"]], is_explained


def one_a_day(days):
    return counted([line for day in days for line in plays(day)])


@pytest.mark.parametrize(
    "days",
    [range(6, 15), [1, 2, *range(4, 15)], [*range(1, 10), *range(11, 15)], [*range(1, 12), 15]],
    ids=["the data begins late", "a gap before", "a gap now", "a gap at the period's end"],
)
def test_a_side_that_lacks_a_day_gives_no_change(days):
    book = one_a_day(days)
    assert changes(book, "2026-W24") == changes(book, "2026-W24", "episode") == ([None], True)


def test_only_the_row_that_lacks_a_day_loses_its_change():
    book = one_a_day(day for day in range(1, 29) if day != 3)
    assert changes(book, "2026-W25..2026-W26", "week") == ([None, 0], True)


def test_an_unfinished_period_and_months_of_unlike_length_keep_their_change():
    book = one_a_day(range(-30, 32))
    assert changes(book, "2026-07") == changes(book, "2026-07", "month") == ([0], False)
    assert changes(book, "2026-06") == changes(book, "2026-06", "month") == ([-0.03], False)


def test_a_week_that_the_period_cuts_short_is_not_set_against_a_whole_one():
    # May begins with three days of a week, and June ends with two.
    assert changes(one_a_day(range(-30, 31)), "2026-06", "week") == ([None, 0, 0, 0, None], True)
