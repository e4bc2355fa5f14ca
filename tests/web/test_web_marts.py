"""The web marts, against pandas and against scenarios of a few rows."""

import gzip
import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import footfall
from footfall.sample.hits import write_hits
from support import pandas_marts
from support.hits import day_of_hits, visit, write

pytestmark = pytest.mark.usefixtures("command")


def built(workspace=".", *inputs, **settings):
    """Load each input in turn, with a refresh after each."""
    for number, source in enumerate(inputs):
        path = write(f"{Path(workspace).name}{number}.jsonl", source) if isinstance(source, list) else source
        book = footfall.open(workspace, hits=path.absolute(), **settings)
        book.load()
        book.sessionise()
    return book


def published(book):
    return {name: book.mart(name).to_csv() for name in book.marts() if name not in ("checks", "checked_days")}


def assert_agrees_with_pandas(book, paths):
    for name, wanted in pandas_marts.marts(pandas_marts.read_events(paths)).items():
        found = book.mart(name).groupby(list(wanted.index.names))[list(wanted)].sum()
        pd.testing.assert_frame_equal(
            found,
            wanted.sort_index(),
            check_dtype=False,
            check_freq=False,
            check_index_type=False,
            rtol=1e-10,
            obj=name,
        )


def test_the_shop_on_both_layouts(shared, cluster, monkeypatch):
    sharded = built("sharded", shared / "hits", timezone="Europe/Samara", date="2026-06-02")
    results = sharded.validate()
    assert results.with_status("pass") == [name for name in results.findings if "volume" not in name]
    monkeypatch.delenv("FOOTFALL_CLICKHOUSE_URL")
    # Here a seventh of the first day comes with the second.
    first, second = (
        gzip.decompress(path.read_bytes()).decode().splitlines() for path in sorted((shared / "hits").iterdir())
    )
    on_time = [line for number, line in enumerate(first) if number % 7]
    book = built("embedded", on_time, first[::7] + second, timezone="Europe/Samara")
    assert published(book) == published(sharded)
    columns = ["events", "visitors", "sessions", "pageviews", "purchases", "revenue"]
    assert book.mart("daily_traffic")[columns].to_numpy().tolist() == [
        [50_626, 7_343, 10_078, 48_358, 223, 770_772.99],
        [49_722, 7_156, 9_896, 47_369, 218, 988_674.75],
    ]
    assert list(book.mart("funnel", last="2026-06-01")["sessions"][1:]) == [1_264, 706, 369, 223]
    assert book.validate().findings["Agreement with VisitID"].actual == "100.00% of 19,974 sessions are one to one"
    assert_agrees_with_pandas(book, (shared / "hits").iterdir())


@pytest.mark.slow
def test_late_days_of_the_sample_agree_with_pandas():
    paths = [Path(f"{day}.jsonl") for day in (6, 9, 7, 8)]  # across a Monday, and out of order
    for path in paths:
        write_hits(path, date(2026, 6, int(path.stem)), 150, rejects=0)
        write(path, [line for line in path.read_text(encoding="utf-8").splitlines() if json.loads(line)["ClientID"]])
    assert_agrees_with_pandas(built(".", *paths), paths)


def purchase(client, at, watch, order, amount, currency="EUR", **more):
    paid = {"purchaseID": [order], "purchaseRevenue": [amount], "purchaseCurrency": [currency]}
    return visit(client, at, watch, EventType="purchase", **paid, **more)


@pytest.mark.slow
def test_an_order_counts_once_and_currencies_stay_apart(layout):
    later = [purchase(1, "2026-06-03T09:00", 1, "a", 0.1), purchase(2, "2026-06-03T09:00", 2, "b", 0.2)]
    later += [purchase(3, "2026-06-03T09:00", 3, "c", 0.1), purchase(3, "2026-06-03T09:01", 4, "d", 500, "NOK")]
    book = built(
        ".", later, [purchase(4, "2026-06-01T09:00", 5, "a", 0.1), purchase(4, "2026-06-01T09:01", 6, "a", 0.1)]
    )
    assert book.mart("revenue")[["currency", "purchases", "revenue"]].to_numpy().tolist() == [
        ["EUR", 1, 0.1],
        ["EUR", 2, 0.3],
        ["NOK", 1, 500],
    ]
    assert list(book.mart("daily_traffic")["revenue"]) == [0.1, 0.3]
    sources = book.mart("sources").query("model == 'session'").groupby("currency")["revenue"].sum()
    assert sources.to_dict() == pytest.approx({"EUR": 0.4, "NOK": 500})


def test_a_payment_site_takes_no_credit():
    hits = [
        visit(1, "2026-06-01T09:00", 1, LastTrafficSource="ad", UTMSource="search", UTMCampaign="tents"),
        visit(1, "2026-06-01T12:00", 2, LastTrafficSource="email", UTMSource="news"),
        purchase(
            1, "2026-06-02T09:00", 3, "a", 10, LastTrafficSource="referral", Referer="https://www.paypal.com/done"
        ),
    ]
    credit = built(".", hits).mart("sources").query("purchases > 0").set_index("model")["source"]
    assert credit.to_dict() == {"session": "direct", "first_touch": "ad", "last_non_direct": "email"}


def test_own_funnels_and_retention_and_unfinished_periods():
    hits = [
        visit(1, "2026-06-01T09:00", 2, "/b?x=1"),
        visit(1, "2026-06-01T09:00", 1, "/a/1"),
        visit(1, "2026-06-02T09:00", 3, "/b"),
    ]
    book = built(".", [*hits, visit(2, "2026-06-01T09:00", 4, "/b"), visit(2, "2026-06-01T09:01", 5, "/a/2")])
    assert list(book.funnel(["/a/*", "/b"]).rows["Sessions"]) == [3, 2, 1]
    with pytest.raises(footfall.FootfallError, match="No hit takes the step '/never'"):
        book.funnel(["/never"])
    assert book.retention(begins="/a/*", returns="/b").cells() == [["1 Jun", "2", "50.0%"]]
    assert book.mart("retention").groupby("period")["is_complete"].all().to_dict() == {"day": True, "week": False}


@pytest.mark.slow
def test_people_are_stitched_for_past_days_and_sessions_stay():
    hits = [
        visit(1, "2026-06-01T09:00", 1),
        visit(2, "2026-06-01T09:05", 2),
        purchase(2, "2026-06-02T09:00", 3, "007", 5),
    ]
    before = published(built(".", [*hits, visit(3, "2026-06-01T09:00", 4)]))
    write("people.csv", ["User ID;Order ID;Cookie", "ada;007;", "ada; ;1.0"])
    book = footfall.open(web={"identities": "people.csv"})
    book.sessionise()
    assert book.mart("people")[["visitors", "people"]].to_numpy().tolist() == [[3, 2], [1, 1]]
    assert published(book).items() > before.items()
    assert "people" not in built(".", [visit(9, "2026-06-03T09:00", 9)]).marts()


def test_values_from_a_mart_serve_as_parameters():
    book = built(".", day_of_hits())
    day, counter = book.mart("daily_traffic")["date"].max(), book.mart("daily_traffic")["counter_id"].max()
    assert book.sql("SELECT count() FROM ods.event_dist WHERE EventDate = {day:Date}", day=day).iat[0, 0] == 40
    assert (
        book.query("SELECT events FROM daily_traffic WHERE counter_id = $id AND date = $day", id=counter, day=day).iat[
            0, 0
        ]
        == 40
    )


def test_a_sample_is_an_estimate_and_says_so():
    book = built(
        ".", [visit(n, "2026-06-01T09:00", n) for n in range(1, 2001)], web={"sample": 0.25}, date="2026-06-01"
    )
    day = book.mart("daily_traffic").iloc[0]
    assert day["is_estimate"] and day["visitors"] == pytest.approx(2000, rel=0.15) and day["visitors"] != 2000
    assert "estimates" in book.write_web_report().read_text(encoding="utf-8")


@pytest.mark.slow
def test_only_the_touched_days_are_refreshed():
    book = built(".", [line for day in range(1, 30, 7) for line in day_of_hits(f"2026-05-{day:02}", 5, 10 * day)])
    before = {path: path.stat().st_mtime_ns for path in Path("data/marts").glob("*/2026-05.parquet")}
    footfall.open(hits=write("june.jsonl", day_of_hits("2026-06-20", first=900))).load()
    assert book.sessionise().endswith("for 1 day")
    assert {path.parent.name for path, at in before.items() if path.stat().st_mtime_ns != at} <= {"retention"}
    footfall.open(hits=write("again.jsonl", day_of_hits("2026-06-20", first=900, Title="edited"))).load()
    assert book.sessionise().endswith("for 1 day")
    book.sql("OPTIMIZE TABLE ods.event_rep FINAL", write=True)
    assert book.sessionise() == "marts are up to date"
