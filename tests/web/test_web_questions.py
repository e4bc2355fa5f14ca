"""Questions about the web, on a few hits whose answers can be seen by eye."""

from datetime import date

import pytest

import footfall
from footfall.core.errors import InputError
from footfall.core.state import read_state, write_state
from footfall.metrics import web_marts, web_store
from footfall.metrics.ask import ask
from footfall.metrics.period import Period
from footfall.metrics.segment import Segment
from support.hits import day_of_hits, visit, write

pytestmark = pytest.mark.usefixtures("command")
DAYS = Period(date(2026, 6, 1), date(2026, 6, 2))
EMAIL, AD = {"LastTrafficSource": "email", "UTMSource": "news"}, {"LastTrafficSource": "ad", "UTMSource": "search"}
DIRECT = {"LastTrafficSource": "direct", "UTMSource": "", "Referer": ""}


def paid(order, amount, currency="EUR", kind="purchase"):
    return {"EventType": kind, "purchaseID": [order], "purchaseRevenue": [amount], "purchaseCurrency": [currency]}


def loaded(name, hits):
    book = footfall.open(hits=write(name, hits).absolute(), timezone="UTC")
    book.load()
    book.sessionise()
    return book.workspace


def figures(workspace, *question, **more):
    answer = ask(workspace, DAYS.last, *question, **{"period": DAYS} | more)
    return [tuple(row.values()) for row in answer.rows.to_pylist()]


def test_midnight_no_cookie_currencies_and_misspellings(layout):
    tents = {"productID": ["tent"], "productEventType": ["purchase"], "productQuantity": [2]}
    hits = [
        visit(1, "2026-06-01T23:50", 1, "/product/tent", **EMAIL),
        visit(1, "2026-06-02T00:10", 2, "/thanks", **paid("a", 500), **tents, GoalsReached=[7]),
        visit(0, "2026-06-02T09:00", 3, "/thanks", **paid("b", 40), **AD),
        visit(2, "2026-06-02T10:00", 4, "/thanks", **paid("c", 900, "NOK"), **EMAIL),
        visit(2, "2026-06-02T10:01", 5, "/thanks", **paid("c", 100, "NOK", "refund")),
        visit(3, "2026-06-02T10:00", 6, "/o'brien", **EMAIL),
    ]
    space = loaded("hits.jsonl", hits)
    with web_store.opened(space):
        assert figures(space, "revenue,sessions", "source", period="2026-06-02") == [("email", 500, 2), ("ad", 40, 0)]
        assert "leaves out 900.00 NOK" in ask(space, DAYS.last, "revenue").notes[-1]
        assert figures(space, "revenue", where="hour=10") == [(0,)]  # in the period's currency, as in any other cut
        assert figures(space, "revenue", where="currency!=EUR") == [(900,)]
        assert figures(space, "revenue,refunds,conversion_rate", "currency") == [
            ("NOK", 900, 100, 1 / 3),
            ("EUR", 540, 0, 1 / 3),
        ]
        assert figures(space, "sessions,events", "hour") == [(0, 0, 1), (9, 0, 1), (10, 2, 3), (23, 1, 1)]
        assert figures(space, "sessions,events,mean_duration_seconds", where="page=/thanks") == [(2, 4, 630)]
        assert figures(space, "pageviews,units,visitors", "product") == [("tent", 1, 2, 1)]
        assert figures(space, "converting_sessions", "date", conversion="goal:7") == [(DAYS.first, 1), (DAYS.last, 0)]
        assert figures(space, "events,bounce_rate", where="did=/o'b*") == [(1, 1)]
        assert figures(space, "events", where=["goal!=7", "is_new=true"]) == [(4,)]
        assert figures(space, "visitors", ["week", "month"]) == [("2026-W23", "2026-06", 3)]

        sources = web_marts.asked(space, "sources", DAYS, Segment()).to_pandas().query("model == 'first_touch'")
        assert sources.groupby("source")["sessions"].sum().to_dict() == {"ad": 0, "email": 3}
        earned = sources.query("purchases > 0").groupby(["source", "currency"])["revenue"].sum()
        assert earned.to_dict() == {("ad", "EUR"): 40, ("email", "EUR"): 500, ("email", "NOK"): 900}
        steps = web_marts.own_funnel(space, ["/product/*", "goal:7"], DAYS, Segment.of("page=/thanks"))
        assert steps["sessions"].to_pylist() == [1, 1, 1, 1, 0, 0]
        cohorts = web_marts.own_retention(space, "purchase", "", DAYS, Segment.of("currency=NOK")).to_pandas()
        assert cohorts.query("period == 'day'")[["cohort", "visitors"]].to_numpy().tolist() == [[DAYS.last, 1]]

        for step, meant in {"product/*": r"/product/\*", "purchases": "purchase", "goal:8": "goal:7"}.items():
            with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
                web_marts.own_funnel(space, [step], DAYS, Segment())
        for where in ("source=emial", "source!=emial", ["source=ad", "source=emial"]):
            with pytest.raises(InputError, match="Did you mean 'email'"):
                figures(space, "sessions", where=where)
        assert figures(space, "purchases", where="source=ad", period="2026-06-01") == [(0,)]


@pytest.mark.slow
def test_a_late_first_visit_changes_later_days_and_an_older_build_is_made_again():
    loaded("second.jsonl", [visit(1, "2026-06-09T09:00", 2, **DIRECT)])
    space = loaded("first.jsonl", [visit(1, "2026-06-01T09:00", 1, **AD)])
    question = {"by": "source", "period": "2026-06-09", "model": "last_non_direct"}
    assert figures(space, "sessions,new_visitors", **question) == [("ad", 1, 0)]

    write_state(space.web_state, {key: it for key, it in read_state(space.web_state).items() if key != "built_as"})
    with pytest.raises(InputError, match="footfall run"):
        figures(space, "sessions")
    footfall.open().sessionise()
    assert figures(space, "sessions", period="all") == [(2,)]


@pytest.mark.slow
def test_figures_say_that_they_lack_the_hits_that_were_loaded_last(command):
    book = footfall.open(hits=write("first.jsonl", day_of_hits()))
    book.load(), book.sessionise()
    command("load", write("late.jsonl", day_of_hits(first=100)))
    for said in (
        command("metrics", "events").err,
        book.report("a.html").read_text(),
        book.write_web_report().read_text(),
    ):
        assert "lack the hits that were loaded last" in said
    book.sessionise(), command("load", "late.jsonl")
    assert "lack the hits" not in book.write_web_report().read_text()
    answer = command("metrics", "events")
    assert answer.rows == [{"events": "80"}] and "lack" not in answer.err
