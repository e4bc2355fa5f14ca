"""One WatchID under two days or cookies, which the table's key cannot collapse."""

import pytest

import footfall
from footfall.warehouse import checks
from support.hits import day_of_hits, visit, write

pytestmark = pytest.mark.usefixtures("command")
FIRST = visit(1, "2026-06-01T10:00:00", 900)


def finding(lines):
    book = footfall.open(hits=write("hits.jsonl", [*day_of_hits(), FIRST, *lines]))
    book.load()
    return book.validate().findings["No duplicates"]


def test_other_cookies_and_days_warn(layout, monkeypatch):
    monkeypatch.setattr(checks, "IDS_AT_ONCE", 20)
    found = finding(
        [
            *(visit(client, "2026-06-01T10:00:00", 900) for client in (2, 3, 4)),
            visit(2, "2026-06-02T00:00:00", 1),
            visit(3, "2026-09-20T10:00:00", 2),
        ]
    )
    assert (found.verdict, found.failed_rows) == ("warn", 3)
    assert "3 WatchIDs under two days or cookies" in found.actual
    spans = {(row["example"], row["last_day"]) for row in found.offenders}
    assert spans == {(900, "2026-06-01"), (1, "2026-06-02"), (2, "2026-09-20")}


@pytest.mark.slow
def test_a_redelivery_and_another_counter_pass():
    again = visit(1, "2026-06-01T10:00:00", 900, Title="edited")
    assert finding([again, visit(2, "2026-06-02T10:00:00", 900, CounterID=77)]).verdict == "pass"


@pytest.mark.parametrize("again", ["2026-06-02T00:00:01", "2026-06-09T12:00:00"])
def test_an_order_whose_hit_comes_under_two_days_counts_once(again):
    paid = {"EventType": "purchase", "purchaseID": ["A1"], "purchaseRevenue": [50.0], "productID": ["tent"]}
    lines = [visit(1, at, 9, **paid) for at in ("2026-06-01T23:59:59", again)]
    book = footfall.open(hits=write("hits.jsonl", lines))
    book.load(), book.sessionise()
    by_day = book.metrics(["purchases", "revenue", "units"], by="date", period="all")
    assert by_day.drop(columns="date").to_numpy().tolist() == [[1, 50, 1], [0, 0, 0]]
