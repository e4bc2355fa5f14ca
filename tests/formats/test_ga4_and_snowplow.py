import gzip
import json
from pathlib import Path

import pytest

import footfall
from footfall.core.errors import InputError
from support import exports
from support.exports import as_ga4, as_snowplow
from support.hits import counts

EVENTS = exports.seeded(20)
VIEW = EVENTS[0]._replace(referrer="", tags=("", "", ""))
PURCHASE = next(event for event in EVENTS if event.order)


@pytest.fixture(autouse=True)
def in_a_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(name, rows=None, write=exports.write_json_lines):
    if rows is not None:
        write(name, rows)
    footfall.open(".", hits=name).load()


def stored(columns):
    query = f"SELECT toJSONString([{', '.join(f'toString({name})' for name in columns.split())}]) FROM ods.event_dist"
    return [json.loads(row) for row in footfall.open(".").sql(f"{query} ORDER BY UTCEventTime, WatchID").iloc[:, 0]]


def quoted(value):
    """As BigQuery writes JSON: numbers in quotes, and nothing for null."""
    if isinstance(value, dict):
        return {key: quoted(member) for key, member in value.items() if member not in (None, [])}
    return list(map(quoted, value)) if isinstance(value, list) else str(value)


def test_ga4_events_are_the_same_in_every_copy():
    load("daily.parquet", [as_ga4(event, source="google") for event in EVENTS], exports.write_parquet)
    intraday = [as_ga4(event) | {"traffic_source": None, "collected_traffic_source": None} for event in EVENTS[:30]]
    load("intraday.json", [quoted(row | {"event_params": row["event_params"][::-1]}) for row in intraday])
    array = json.dumps([quoted(as_ga4(event)) for event in EVENTS], indent=2)
    Path("console.json.gz").write_bytes(gzip.compress(array.encode("utf-8-sig")))
    load("console.json.gz")
    assert counts() == (len(EVENTS), 0)


def test_a_ga4_batch_keeps_its_events_and_their_order():
    names = ["page_view", "view_item", "add_to_cart", "add_to_cart", "scroll"]
    load("batch.json", [as_ga4(VIEW._replace(name=name)) | {"batch_event_index": n} for n, name in enumerate(names)])
    assert stored("EventType") == [[name] for name in names]


def test_ga4_tags_are_those_of_the_event():
    def old(number, source, medium, campaign, **more):
        return as_ga4(VIEW._replace(number=number), source=source, medium=medium, campaign=campaign, **more)

    rows = [
        as_ga4(VIEW._replace(tags=("letter", "email", "")), source="stale", campaign="stale"),
        old(2, "partner", "affiliate", "spring"),
        old(3, "google", "organic", "(organic)"),
        old(4, "(direct)", "(none)", "(direct)", term="left over"),
        old(5, "club.example", "referral", "(referral)"),
        old(6, "(data deleted)", "(data deleted)", "(data deleted)"),
        old(7, "(not set)", "", "", gclid="abc"),
    ]
    load("old.json", rows)
    assert stored("UTMSource UTMMedium UTMCampaign Referer LastTrafficSource HasGCLID") == [
        ["letter", "email", "", "", "", "0"],
        ["partner", "affiliate", "spring", "", "", "0"],
        ["google", "organic", "", "", "", "0"],
        ["", "", "", "", "", "0"],
        ["", "", "", "https://club.example/", "", "0"],
        ["", "", "", "", "unknown", "0"],
        ["", "", "", "", "", "1"],
    ]
    assert stored("UTMTerm") == [[""]] * len(rows)


def test_a_ga4_cart_add_is_of_the_items_with_a_quantity():
    items = [{"item_id": "shown"}, {"item_id": "(not set)", "item_name": "Added", "quantity": 2}]
    load("a.json", [as_ga4(VIEW._replace(name="add_to_cart")) | {"items": items}])
    assert stored("productID productQuantity productEventType") == [["['Added']", "[2]", "['add']"]]


def test_a_ga4_refund_without_consent_on_the_day_of_the_property():
    refund = as_ga4(PURCHASE._replace(name="refund", visitor=0))
    load("a.json", [refund | {"event_date": "20260531", "ecommerce": {"transaction_id": "7", "refund_value": 12.5}}])
    assert stored("ClientID VisitID EventDate purchaseID purchaseRevenue purchaseCurrency productID") == [
        ["0", "0", "2026-05-31", "['7']", "[12.5]", "['EUR']", "[]"]
    ]


def test_bad_ga4_lines_are_rejects_and_a_grown_file_is_read_on():
    bad = [as_ga4(VIEW) | {"event_timestamp": "noon"}, as_ga4(PURCHASE) | {"ecommerce": {"purchase_revenue": "much"}}]
    lines = [b'{"event_na', b"", b"\xff", b"[1]", *(json.dumps(row).encode() for row in [*bad, as_ga4(VIEW)])]
    Path("day.json").write_bytes(b"\n".join(lines) + b"\n")
    load("day.json")
    assert counts() == (1, 5)
    Path("day.json").write_bytes(b"\n".join([*lines, json.dumps(as_ga4(EVENTS[5])).encode()]))
    load("day.json")
    assert counts() == (2, 5)


def test_an_array_that_is_cut_short_is_named():
    Path("console.json").write_text(json.dumps([as_ga4(event) for event in EVENTS], indent=1)[:-200])
    with pytest.raises(InputError, match=r"console\.json is a JSON array that is broken or cut short"):
        load("console.json")


def test_snowplow_cells_are_in_the_publishers_places():
    cells = [""] * 131
    places = {3: "2026-06-01 12:00:00.000", 5: "transaction", 6: "e1", 13: "198.51.100.7", 15: "41", 29: "https://a.b/"}
    places |= {30: '"Quoted', 59: "A-1", 61: "19.50", 108: "NOK", 123: "42", 124: "2026-06-01 09:00:00.900"}
    line = "\t".join(places.get(place, cell) for place, cell in enumerate(cells))
    Path("part-0000").write_text(f"{line}\n{line.replace('00.900', '00.100')}\ncut\tshort\n")
    load("part-0000")
    assert stored("ClientID VisitID UTCEventTime EventType Title purchaseID purchaseRevenue purchaseCurrency") == [
        ["41", "42", "2026-06-01 09:00:00", "purchase", '"Quoted', "['A-1']", "[19.5]", "['NOK']"]
    ]
    assert (stored("IPAddress"), counts()) == ([[""]], (1, 1))


@pytest.mark.slow
def test_the_lines_of_a_snowplow_order_that_is_sent_again_count_once():
    lines = [("A-1", "tent", 2), ("A-1", "stove", 1), ("A-2", "tent", 2), ("A-1", "tent", 2), ("A-1", "stove", 1)]
    rows = [
        as_snowplow(VIEW._replace(number=number))
        | {"event": "transaction_item", "event_name": "transaction_item"}
        | {"ti_orderid": order, "ti_sku": product, "ti_quantity": units}
        for number, (order, product, units) in enumerate(lines)
    ]
    load("events.parquet", rows, exports.write_parquet)
    book = footfall.open()
    book.sessionise()
    assert book.metrics("units", "product", "all").to_numpy().tolist() == [["tent", 4], ["stove", 1]]


def test_snowplow_products_from_a_warehouse():
    prefix = "com_snowplowanalytics_snowplow_ecommerce"
    item = {"event": "transaction_item", "event_name": "transaction_item", "ti_sku": "tent", "ti_quantity": 2}
    refund = {
        "event": "unstruct",
        "event_name": "snowplow_ecommerce_action",
        f"unstruct_event_{prefix}_snowplow_ecommerce_action_1": {"type": "refund"},
        f"contexts_{prefix}_refund_1": [{"transaction_id": "A-1", "refund_amount": 5.5, "currency": "EUR"}],
    }
    added = refund | {
        f"unstruct_event_{prefix}_snowplow_ecommerce_action_1": {"type": "add_to_cart"},
        f"contexts_{prefix}_product_1": [{"id": "stove", "price": 59.0}],
    }
    rows = [as_snowplow(VIEW._replace(number=n)) | row for n, row in enumerate([item, refund, added])]
    load("events.parquet", rows, exports.write_parquet)
    assert sorted(stored("EventType productID productQuantity productEventType purchaseRevenue")) == [
        ["add_to_cart", "['stove']", "[1]", "['add']", "[]"],
        ["refund", "[]", "[]", "[]", "[5.5]"],
        ["transaction_item", "['tent']", "[2]", "['purchase']", "[]"],
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "period", "figures"),
    [
        (
            "ga4/events_20201226.parquet",
            "2020-12-26",
            {"events": 22_121, "visitors": 2472, "pageviews": 6291, "sessions": 2656, "purchases": 16, "revenue": 725},
        ),
        ("events/snowplow_web_events.csv", "2020-07-01..2021-03-31", {"events": 157, "pageviews": 49}),
    ],
)
def test_the_publishers_samples(shared, name, period, figures):
    book = footfall.open(".", hits=shared / name)
    book.load()
    book.sessionise()
    assert book.metrics(list(figures), period=period).iloc[0].to_dict() == figures


@pytest.mark.slow
def test_the_default_funnel_follows_ga4s_events():
    names = ["page_view", "add_to_cart", "begin_checkout", "purchase"]
    load("day.json", [as_ga4(VIEW._replace(name=name, number=n)) for n, name in enumerate(names)])
    book = footfall.open(".")
    book.sessionise()
    steps = book.mart("funnel").sort_values("step")
    assert (list(steps["name"]), list(steps["sessions"])) == (["session", *names[1:]], [1, 1, 1, 1])
